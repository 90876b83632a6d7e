//! Branches, loops and sweeps. Each closure runs once, between the builder's calls that begin and end its body.

use super::bundle::flatten;
use super::{Bool, Bundle, Input, Int, Model, ModelId, Operand};
use crate::Result;
use crate::build::{AtLimit, Builder, Direction, NodeId};

impl Bool {
    /// What [`Self::select`] gives, for several values at once. But the arithmetic that is written inside `taken` is
    /// skipped wherever a whole vector of points does not need it. Its reads must exist everywhere.
    #[track_caller]
    pub fn branch<B: Bundle>(self, taken: impl FnOnce() -> B, otherwise: B) -> B {
        let inputs = flatten(&[self.input()], &otherwise);
        let model = ModelId::of(&inputs);
        model.call(&inputs, |builder, nodes| builder.begin_branch(nodes[0], &nodes[1..]));
        model.end(&otherwise, &taken())
    }
}

impl Model {
    /// A `while` loop at each point: for as long as `condition` holds there, the carried values become `next` of
    /// themselves. The run fails if a result is used from a point where the condition still holds after `limit` rounds,
    /// or where it compares a NaN. The limit must be a scalar.
    ///
    /// The closures run once, now. They may use any other value, at any offset, but carried values only at their own
    /// point. Like a state, a carried value has the precision of its initial value, or else the default.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([100]));
    /// let [x] = model.position();
    /// let root = model.repeat_while(50, x, |root| (root * root - x).abs().gt(1e-9), |root| 0.5 * (root + x / root));
    /// ```
    #[track_caller]
    pub fn repeat_while<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.trace_loop(Builder::begin_repeat, (limit.input(), AtLimit::Fail), initial, condition, next)
    }

    /// Like [`Self::repeat_while`], for a loop that may end at its limit, as the orbit of a point in a Julia set does.
    #[track_caller]
    pub fn repeat_at_most<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.trace_loop(Builder::begin_repeat, (limit.input(), AtLimit::Accept), initial, condition, next)
    }

    /// Like [`Self::repeat_while`], for a fixed number of rounds.
    #[track_caller]
    pub fn repeat_times<B: Bundle>(
        &self,
        rounds: impl Operand<Value = Int>,
        initial: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let always = self.constant(true);
        self.repeat_at_most(rounds, initial, |_| always, next)
    }

    /// A `while` loop over the whole grid, as for a solver inside a step: for as long as the scalar `condition` holds,
    /// the carried fields and scalars become `next` of themselves. The run fails if the condition still holds after
    /// `limit` rounds, or if it compares a NaN.
    ///
    /// The closures run once, now. They may hold offsets, edges, reductions, sweeps and other loops. Like a state, a
    /// carried value has the domain and the precision of its initial value.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([8]).periodic());
    /// let [x] = model.position();
    /// let is_uneven = |u: Real| (u.maximum() - u.minimum()).gt(1e-6);
    /// let level = model.iterate(1000, x, is_uneven, |u| 0.25 * (u.at([-1]) + 2.0 * u + u.at([1])));
    /// model.output("level", level);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert!(simulation.read::<f64>("level")?.iter().all(|u| (u - 4.0).abs() < 1e-6));
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn iterate<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.trace_loop(Builder::begin_iterate, (limit.input(), AtLimit::Fail), initial, condition, next)
    }

    /// Like [`Self::iterate`], for a loop that may end at its limit, such as a solver that the next step goes on with.
    #[track_caller]
    pub fn iterate_at_most<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.trace_loop(Builder::begin_iterate, (limit.input(), AtLimit::Accept), initial, condition, next)
    }

    /// Like [`Self::iterate`], for a fixed number of rounds.
    #[track_caller]
    pub fn iterate_times<B: Bundle>(
        &self,
        rounds: impl Operand<Value = Int>,
        initial: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let always = self.constant(true);
        self.iterate_at_most(rounds, initial, |_| always, next)
    }

    /// Values that depend on their own neighbours, as in an implicit solver. They are those of nested loops over the
    /// grid, which set each point to `next` of the values so far.
    ///
    /// `next` runs once, now. It may read the values that it is given, and expressions of them, only at earlier points:
    /// back along some of the `directions`, and ahead along none. Beyond an edge they are `outside`, which also gives
    /// them their precision and their staggering.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([4]));
    /// let [x] = model.position();
    /// let running_sum = model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |sum| sum.at([-1]) + x);
    /// model.output("sum", running_sum);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert_eq!(simulation.read::<f64>("sum")?, [0.5, 2.0, 4.5, 8.0]);
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn sweep<B: Bundle>(
        &self,
        directions: impl IntoIterator<Item = Direction>,
        outside: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let (directions, inputs) = (Vec::from_iter(directions), flatten(&[], &outside));
        let earlier = self.id.bundle(&outside, &inputs, |builder, outside| builder.begin_sweep(&directions, outside));
        self.id.end(&outside, &next(earlier))
    }

    #[track_caller]
    fn trace_loop<B: Bundle>(
        &self,
        begin: impl FnOnce(&mut Builder, NodeId, AtLimit, &[NodeId]) -> Result<Vec<NodeId>>,
        (limit, at_limit): (Input, AtLimit),
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let inputs = flatten(&[limit], &initial);
        let carried = self.id.bundle(&initial, &inputs, |builder, ids| begin(builder, ids[0], at_limit, &ids[1..]));
        self.id.call(&[condition(carried.clone()).input()], |builder, nodes| builder.test(nodes[0]));
        self.id.end(&initial, &next(carried))
    }
}
