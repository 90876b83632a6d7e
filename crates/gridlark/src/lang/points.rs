//! Sets of points between the grid's own: sources, receivers, gauges and tracers.

use super::{Input, Int, Model, Operand, Real, derive};

/// A set of points, from [`Model::points`](crate::Model::points).
///
/// A value on the points has one number for each. It mixes with scalars and with values on the same points, and can be
/// reduced, recorded, or kept as a state.
///
/// ```
/// use gridlark::prelude::*;
///
/// let model = Model::new(Grid::new([8, 8]));
/// let water = model.state("water", model.constant(0.0).on(Place::CELLS));
/// let taps = model.points("taps", &[[2.0, 2.5], [6.5, 6.5]]);
/// model.update(water, taps.inject(water, model.point_values("flow", taps, &[1.0, 3.0])));
/// model.record("depth", model.points("gauge", &[[2.5, 2.5]]).sample(water));
///
/// let mut simulation = Program::compile(&model, Device::best()?)?.start()?;
/// simulation.run(3)?;
/// assert_eq!(simulation.take_record::<f64>("depth")?, [0.0, 0.5, 1.0]);
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Points<const RANK: usize>([Real; RANK]);

impl Model {
    /// Declares a set of points, at these coordinates to begin with. They are the states `NAME.x`, `NAME.y` and
    /// `NAME.z`, which a simulation can write. A step fails if a point lies outside the walls.
    #[track_caller]
    pub fn points<const RANK: usize>(&self, name: &str, positions: &[[f64; RANK]]) -> Points<RANK> {
        Points(self.coordinates(|builder| builder.points(name, positions)))
    }

    /// Declares a state with one value for each of `points`, such as the strength of each source.
    #[track_caller]
    pub fn point_values<const RANK: usize>(&self, name: &str, points: Points<RANK>, values: &[f64]) -> Real {
        self.id.value(&[points.input()], |builder, nodes| builder.point_values(name, nodes[0], values))
    }
}

impl<const RANK: usize> Points<RANK> {
    /// The coordinates. They are states, so [`Model::update`](crate::Model::update) can move the points.
    pub fn position(self) -> [Real; RANK] {
        self.0
    }

    /// The number of each point, from 0.
    #[track_caller]
    pub fn index(self) -> Int {
        derive(&[self.input()], |builder, nodes| builder.point_index(nodes[0]))
    }

    /// `field` at each point, interpolated linearly along each axis. Between its outermost values and a wall, it is
    /// taken to be constant.
    #[track_caller]
    pub fn sample(self, field: Real) -> Real {
        derive(&[self.input(), field.input()], |builder, nodes| builder.sample(nodes[0], nodes[1]))
    }

    /// `field`, with each point's amount added around it, in the shares by which [`Self::sample`] weighs. The points
    /// add in order, so the sum is the same on every device.
    #[track_caller]
    pub fn inject(self, field: Real, amounts: impl Operand<Value = Real>) -> Real {
        let inputs = [self.input(), field.input(), amounts.input()];
        derive(&inputs, |builder, nodes| builder.inject(nodes[0], nodes[1], nodes[2]))
    }

    fn input(self) -> Input {
        const { assert!(RANK > 0, "a point needs a coordinate") };
        self.0[0].input()
    }
}
