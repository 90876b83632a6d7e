//! A model: its state, how a step changes it, and what can be asked of it.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::handle::{Tracer, lock};
use super::{Bool, Element, Handle, Input, Int, ModelId, Operand, Real, Value};
use crate::build::{Axis, Builder, Grid, NodeId, Precision};
use crate::graph::Definition;
use crate::{Result, SourceLocation};

/// What to compute, with no word of how or where.
///
/// A step reads the old state and defines the new, all at once. Mistakes are recorded as they are made, and
/// [`Program::compile`](crate::Program::compile) returns the first.
pub struct Model {
    pub(super) id: ModelId,
    grid: Grid,
    tracer: Arc<Mutex<Tracer>>,
}

impl Model {
    /// An empty model, whose clock stands at step 0 and time 0.
    #[track_caller]
    pub fn new(grid: Grid) -> Self {
        match Builder::new(grid.clone(), SourceLocation::caller()) {
            Ok(builder) => builder.into(),
            Err(mistake) => {
                let model = Self::new(Grid::new([1]));
                lock(&model.tracer).first_mistake = Some(mistake);
                Self { grid, ..model }
            }
        }
    }

    /// Declares a field, or a scalar, that lives from step to step. It has the domain of its initial value, so write
    /// `model.constant(0.0).on(Place::CELLS)` for a field of zeros. A state that is never updated is an input.
    ///
    /// It has the precision of its initial value, or else the [default](Self::set_precision).
    #[track_caller]
    pub fn state<V: Value>(&self, name: &str, initial: impl Operand<Value = V>) -> V {
        self.id.value(&[initial.input()], |builder, nodes| builder.state(name, nodes[0]))
    }

    /// Says what `state` is after a step.
    #[track_caller]
    pub fn update<V: Value>(&self, state: V, next: impl Operand<Value = V>) {
        self.id.call(&[state.input(), next.input()], |builder, nodes| builder.update(nodes[0], nodes[1]));
    }

    /// Says that `state` may turn NaN or infinite. In any other state, that fails the run.
    ///
    /// A state needs no such declaration for points that start so and stay so, as under a mask.
    #[track_caller]
    pub fn allow_non_finite(&self, state: Real) {
        self.id.call(&[state.input()], |builder, nodes| builder.allow_non_finite(nodes[0]));
    }

    /// Declares a scalar that each simulation can change without recompiling.
    #[track_caller]
    pub fn parameter<E: Element>(&self, name: &str, default: E) -> E::Value {
        self.id.value(&[], |builder, _| builder.parameter(name, default))
    }

    /// A literal as a value, for where an operator cannot convert it.
    #[track_caller]
    pub fn constant<E: Element>(&self, value: E) -> E::Value {
        self.id.value(&[], |builder, _| builder.constant(value))
    }

    /// The index of each cell along `axis`; with [`Int::on`], of each node. It wraps on a periodic axis, and runs on
    /// past the ends of any other.
    #[track_caller]
    pub fn index(&self, axis: Axis) -> Int {
        self.id.value(&[], |builder, _| builder.index(axis))
    }

    /// The coordinates of the cell centres, one for each axis: `let [x, y] = model.position();`.
    #[track_caller]
    pub fn position<const RANK: usize>(&self) -> [Real; RANK] {
        self.coordinates(Builder::position)
    }

    /// The coordinates of the nodes, one for each axis.
    #[track_caller]
    pub fn node_position<const RANK: usize>(&self) -> [Real; RANK] {
        self.coordinates(Builder::node_position)
    }

    /// The number of steps completed before this one.
    #[track_caller]
    pub fn step(&self) -> Int {
        self.id.value(&[], |builder, _| Ok(builder.step()))
    }

    /// The time at the start of this step.
    #[track_caller]
    pub fn time(&self) -> Real {
        self.id.value(&[], |builder, _| Ok(builder.time()))
    }

    /// Declares the scalar by which each step advances the time, and returns the time after the step. The time
    /// is added up in f64, whatever the precision of `dt`.
    #[track_caller]
    pub fn advance_time(&self, dt: impl Operand<Value = Real>) -> Real {
        self.id.value(&[dt.input()], |builder, nodes| builder.advance_time(nodes[0]))
    }

    /// Takes `turns` in order, one a step, and then starts again. Only the value whose turn it is gets computed.
    #[track_caller]
    pub fn cycle<V: Value>(&self, turns: impl IntoIterator<Item = V>) -> V {
        let turns: Vec<Input> = turns.into_iter().map(V::input).collect();
        self.id.value(&turns, Builder::cycle)
    }

    /// A random number from 0 up to but not including 1, for each cell and step: a multiple of 2⁻⁵³, rounded to the
    /// [default precision](Self::set_precision).
    ///
    /// Equal streams give equal numbers, so give each use its own. A stream may be computed from a parameter, which
    /// then serves as a seed. An initial value gets the numbers of the first step.
    #[track_caller]
    pub fn random(&self, stream: impl Operand<Value = Int>) -> Real {
        self.id.value(&[stream.input()], |builder, nodes| builder.random(nodes[0]))
    }

    /// The 64 bits whose highest [`Self::random`] takes.
    #[track_caller]
    pub fn random_bits(&self, stream: impl Operand<Value = Int>) -> Int {
        self.id.value(&[stream.input()], |builder, nodes| builder.random_bits(nodes[0]))
    }

    /// Ends a run after any step in which the scalar `condition` holds.
    #[track_caller]
    pub fn stop_when(&self, condition: Bool) {
        self.id.call(&[condition.input()], |builder, nodes| builder.stop_when(nodes[0]));
    }

    /// Fails any step in which `condition` is false at some point. The error gives the step, `message` and the point.
    #[track_caller]
    pub fn require(&self, condition: Bool, message: &str) {
        self.id.call(&[condition.input()], |builder, nodes| builder.require(nodes[0], message));
    }

    /// Names a value that [`Simulation::read`](crate::Simulation::read) computes from the state when asked.
    #[track_caller]
    pub fn output(&self, name: &str, value: impl Value) {
        self.id.call(&[value.input()], |builder, nodes| builder.output(name, nodes[0]));
    }

    /// Gives the unit that files state for a declared name, for `time`, or for the coordinate `x`, `y` or `z`.
    #[track_caller]
    pub fn set_unit(&self, name: &str, unit: &str) {
        self.id.call(&[], |builder, _| builder.set_unit(name, unit));
    }

    /// Keeps a scalar, or a value on points, from every step, for
    /// [`Simulation::take_record`](crate::Simulation::take_record).
    ///
    /// Records have names of their own, which states and outputs may share.
    #[track_caller]
    pub fn record(&self, name: &str, value: impl Value) {
        self.id.call(&[value.input()], |builder, nodes| builder.record(name, nodes[0]));
    }

    /// Whether, in expressions written from now on, `a * b + c` and its variations round once. It is off at first.
    ///
    /// The rule looks only at the expression as written, so every device gives the same bits. Of two products the left
    /// is fused. A product is not fused through `at`, `along`, `on`, `edges`, a cast or [`Real::unfused`].
    pub fn contract_multiply_add(&self, contract: bool) {
        self.with_builder(|builder| builder.contracts = contract);
    }

    /// Sets the default precision, which is f64 at first. It applies to the whole model, including what is already
    /// written, except for values whose precision [`Real::to_f32`] or [`Real::to_f64`] has fixed.
    ///
    /// Literals, parameters, time, coordinates, sums and whatever is computed only from them have no precision of
    /// their own. They are computed in f64, and rounded once where they meet a value that has one.
    pub fn set_precision(&self, precision: Precision) {
        self.with_builder(|builder| builder.default_precision = precision);
    }

    /// The grid that it was made on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The default precision.
    pub fn precision(&self) -> Precision {
        self.with_builder(|builder| builder.default_precision)
    }

    /// Lends the builder to another front end, which deals with its own mistakes. `work` must not use the model's
    /// handles.
    #[doc(hidden)]
    pub fn with_builder<T>(&self, work: impl FnOnce(&mut Builder) -> T) -> T {
        work(&mut lock(&self.tracer).builder)
    }

    #[track_caller]
    pub(crate) fn definition(&self) -> Result<Definition> {
        let Tracer { builder, first_mistake } = &mut *lock(&self.tracer);
        builder.location = SourceLocation::caller();
        first_mistake.clone().map_or_else(|| builder.finish(), Err)
    }

    /// The coordinates that `build` gives, of which there must be `RANK`.
    #[track_caller]
    pub(super) fn coordinates<const RANK: usize>(
        &self,
        build: impl FnOnce(&mut Builder) -> Result<Vec<NodeId>>,
    ) -> [Real; RANK] {
        self.id.bundle(&[Real(Handle::NOTHING); RANK], &[], |builder, _| {
            builder.require_rank(RANK, "a position on", "coordinates").and_then(|()| build(builder))
        })
    }
}

#[doc(hidden)]
impl From<Builder> for Model {
    fn from(builder: Builder) -> Self {
        let grid = builder.grid.clone();
        let tracer = Arc::new(Mutex::new(Tracer { builder, first_mistake: None }));
        Self { id: ModelId::register(&tracer), grid, tracer }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_builder(|builder| builder.fmt(out))
    }
}
