//! From cells to nodes, and back.

use super::builder::{Builder, Fault};
use super::{Axis, Real};
use crate::graph::{AXES, AXIS_NAMES, Binary, NodeId, Stagger};

impl Real {
    /// The value on the high side less that on the low side, half a cell away along `axis`. So a value on cells gives one
    /// on nodes, and a value on nodes gives one on cells. It is not divided by the spacing.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([3]));
    /// let [x] = model.position();
    /// let slope = (x * x).edges(Edge::mirror()).difference(Axis::X);
    /// model.output("slope", slope);
    /// model.output("mean_slope", slope.midpoint(Axis::X));
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert_eq!(simulation.read::<f64>("slope")?, [0.0, 2.0, 4.0, 0.0]);
    /// assert_eq!(simulation.read::<f64>("mean_slope")?, [1.0, 3.0, 2.0]);
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn difference(self, axis: Axis) -> Self {
        Self(self.0.derive(|builder, operand| builder.across(Binary::Subtract, operand, axis)))
    }

    /// Half the sum of the two values that [`Self::difference`] takes, at the same place.
    #[track_caller]
    pub fn midpoint(self, axis: Axis) -> Self {
        (0.5 * Self(self.0.derive(|builder, operand| builder.across(Binary::Add, operand, axis)))).unfused()
    }
}

impl Builder {
    fn across(&mut self, op: Binary, operand: NodeId, axis: Axis) -> Result<NodeId, Fault> {
        self.require_grid(operand)?;
        let (axis, domain) = (self.axis(axis)?, self.graph[operand].domain);
        let (stagger, distances) = match domain.0[axis] {
            Some(Stagger::Cells) => (Stagger::Nodes, [0, -1]),
            Some(_) => (Stagger::Cells, [1, 0]),
            None => {
                let name = AXIS_NAMES[axis];
                return Err(Fault::new(format!("this value has no {name} axis; give it one with `.on(place)`")));
            }
        };
        let [high, low] = distances.map(|distance| {
            let mut offset = [0; AXES];
            offset[axis] = distance;
            self.shift(operand, offset, domain.with_axis(axis, Some(stagger)))
        });
        self.binary(op, high?, low?)
    }
}
