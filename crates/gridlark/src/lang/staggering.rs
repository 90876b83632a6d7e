//! From cells to nodes, and back.

use super::builder::{Builder, Fault, Written};
use super::{Axis, Real};
use crate::graph::{AXES, AXIS_NAMES, Binary, Elementary, NodeId, Op, Pointwise, Stagger, Unary, reached_from};

impl Real {
    /// The value on the high side less that on the low side, half a cell away along `axis`. So a value on cells gives one
    /// on nodes, and a value on nodes gives one on cells. It is not divided by the spacing.
    ///
    /// A position jumps where a periodic axis wraps round, so its difference along that axis is refused.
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
        if self.graph.shape.periodic[axis] && self.grows_along(operand, axis) {
            let name = AXIS_NAMES[axis];
            return Err(Fault::new(format!(
                "this value grows with the {name} coordinate, so it jumps where that periodic axis wraps round; use \
                 `grid.spacing(axis)` for a difference of positions, and `position` or `node_position` for a midpoint"
            )));
        }
        let [high, low] = distances.map(|distance| {
            let mut offset = [0; AXES];
            offset[axis] = distance;
            self.shift(operand, offset, domain.with_axis(axis, Some(stagger)))
        });
        self.binary(op, high?, low?)
    }

    /// Whether `value` is a multiple of the coordinate along `axis`, plus something periodic.
    fn grows_along(&mut self, value: NodeId, axis: usize) -> bool {
        let is_unknown =
            |id: &NodeId| self.graph[*id].domain.axes().has(axis) && !self.trends.contains_key(&(*id, axis));
        for id in
            reached_from(&[value], |id| self.operands(&self.graph[id].op).into_iter().filter(is_unknown).collect())
        {
            let (op, operands) = (&self.graph[id].op, self.operands(&self.graph[id].op));
            let of: Vec<Trend> =
                operands.iter().map(|&it| self.trends.get(&(it, axis)).copied().unwrap_or(Trend::Level)).collect();
            let trend = match op {
                Written::Plain(Op::Index(_)) => Trend::Linear,
                Written::Plain(Op::Pointwise(op, _)) => Trend::of(*op, &of),
                Written::Plain(Op::Shift(..)) | Written::Cast(..) => of[0],
                Written::Call(Elementary::Sin | Elementary::Cos, _) => Trend::Periodic,
                _ => Trend::of_any_function(&of),
            };
            self.trends.insert((id, axis), trend);
        }
        self.trends.get(&(value, axis)) == Some(&Trend::Linear)
    }
}

/// How a value goes along a periodic axis.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Trend {
    Level,
    Periodic,
    Linear,
    /// Such as `x * x` or `x - x.floor()`, which may or may not join up.
    Unknown,
}

impl Trend {
    fn of(op: Pointwise, operands: &[Self]) -> Self {
        use Trend::{Level, Linear, Periodic};
        match (op, operands) {
            (Pointwise::Unary(Unary::Negate | Unary::ToReal), &[own]) => own,
            (
                Pointwise::Binary(Binary::Add | Binary::Subtract),
                [Linear, Level | Periodic] | [Level | Periodic, Linear],
            )
            | (Pointwise::Binary(Binary::Multiply), [Linear, Level] | [Level, Linear])
            | (Pointwise::Binary(Binary::Divide), [Linear, Level]) => Linear,
            (Pointwise::MultiplyAdd, &[a, b, c]) => {
                Self::of(Pointwise::Binary(Binary::Add), &[Self::of(Pointwise::Binary(Binary::Multiply), &[a, b]), c])
            }
            _ => Self::of_any_function(operands),
        }
    }

    fn of_any_function(operands: &[Self]) -> Self {
        match operands {
            [_, ..] if operands.iter().all(|&operand| operand == Self::Level) => Self::Level,
            _ if operands.iter().all(|&operand| operand <= Self::Periodic) => Self::Periodic,
            _ => Self::Unknown,
        }
    }
}
