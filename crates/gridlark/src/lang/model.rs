//! A model: its state, how a step changes it, and what can be asked of it.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::builder::{Builder, Fault, Written};
use super::declarations::Declarations;
use super::handle::{lock, register};
use super::limits::{self, MAX_CYCLE};
use super::precision::Pin;
use super::value::Term;
use super::{Axis, Bool, Element, Grid, Int, Operand, Points, Precision, Real, Value};
use crate::Result;
use crate::graph::{
    Binary, Definition, Domain, Given, Named, NodeId, Op, Parameter, Pointwise, STEP_STATE, Shape, Stagger, TIME_STATE,
    Type, Unary,
};

/// What to compute, with no word of how or where.
///
/// A step reads the old state and defines the new, all at once. Mistakes are recorded as they are made, and
/// [`Program::compile`](crate::Program::compile) returns the first.
pub struct Model {
    grid: Grid,
    builder: Arc<Mutex<Builder>>,
    declarations: Mutex<Declarations>,
}

impl Model {
    /// An empty model, whose clock stands at step 0 and time 0.
    #[track_caller]
    pub fn new(grid: Grid) -> Self {
        let shape = grid.shape();
        let stand_in = Shape { rank: 3, cells: [1; 3], periodic: [false; 3] };
        let builder = register(*shape.as_ref().unwrap_or(&stand_in), crate::SourceLocation::caller());
        let model = Self { grid, builder, declarations: Mutex::default() };
        if let Err(message) = shape {
            model.declare(|_, _| Err(Fault::new(message)));
        }
        let step = model.state("step", 0_i64);
        let _ = model.state("time", 0.0);
        model.update(step, step + 1);
        model
    }

    /// Declares a field, or a scalar, that lives from step to step. It has the domain of its initial value, so write
    /// `model.constant(0.0).on(Place::CELLS)` for a field of zeros. A state that is never updated is an input.
    ///
    /// It has the precision of its initial value, or else the [default](Self::set_precision).
    #[track_caller]
    pub fn state<V: Value>(&self, name: &str, initial: impl Operand<Value = V>) -> V {
        self.build(|builder, declared| {
            declared.claim(name)?;
            let initial = builder.node(initial.term())?;
            let (ty, domain) = (builder.graph[initial].ty, builder.graph[initial].domain);
            let index = declared.states.len();
            let pin = (index != TIME_STATE).then(|| builder.pin(initial).unwrap_or(Pin::Default));
            let initial = builder.cast(initial, pin);
            let node = builder.add_pinned(Written::Plain(Op::State(index)), ty, domain, pin);
            declared.push_state(name, node, initial, None);
            Ok(node)
        })
    }

    /// Says what `state` is after a step.
    #[track_caller]
    pub fn update<V: Value>(&self, state: V, next: impl Operand<Value = V>) {
        self.declare(|builder, declared| {
            let (node, next) = (builder.node(state.term())?, builder.node(next.term())?);
            let node = builder.as_stored(node);
            let Written::Plain(Op::State(index)) = builder.graph[node].op else {
                return Err(Fault::new("only a value returned by `Model::state` can be updated"));
            };
            let state = &mut declared.states[index];
            if state.next.is_some() {
                return Err(Fault::new(format!("`{}` already has an update", state.name)));
            }
            let what = format!("the update of `{}`", state.name);
            let next = builder.broadcast(next, builder.graph[node].domain, &what)?;
            let next = builder.succeed(node, next, &what)?;
            Ok(*state.next.insert(builder.narrowed(next, builder.graph[node].ty)?))
        });
    }

    /// Says that `state` may turn NaN or infinite. In any other state, that fails the run.
    ///
    /// A state needs no such declaration for points that start so and stay so, as under a mask.
    #[track_caller]
    pub fn allow_non_finite(&self, state: Real) {
        self.declare(|builder, declared| {
            let node = builder.node(Term::Handle(state.0))?;
            let Written::Plain(Op::State(index)) = builder.graph[node].op else {
                return Err(Fault::new("only a state is checked for NaN and infinity, so only a state can allow them"));
            };
            declared.states[index].allows_non_finite = true;
            Ok(node)
        });
    }

    /// Declares a scalar that each simulation can change without recompiling.
    #[track_caller]
    pub fn parameter<E: Element>(&self, name: &str, default: E) -> E::Value {
        self.build(|builder, declared| {
            declared.claim(name)?;
            declared.parameters.push(Parameter { name: name.to_owned(), ty: E::TYPE, value: default.to_word() });
            Ok(builder.add(Op::Parameter(declared.parameters.len() - 1), E::TYPE, Domain::SCALAR))
        })
    }

    /// A literal as a value, for where an operator cannot convert it.
    #[track_caller]
    pub fn constant<E: Element>(&self, value: E) -> E::Value {
        self.build(|builder, _| builder.node(value.term()))
    }

    /// The index of each cell along `axis`; with [`Int::on`], of each node. It wraps on a periodic axis, and runs on
    /// past the ends of any other.
    #[track_caller]
    pub fn index(&self, axis: Axis) -> Int {
        self.build(|builder, _| {
            let axis = builder.axis(axis)?;
            Ok(builder.add(Op::Index(axis), Type::Int, Domain::SCALAR.with_axis(axis, Some(Stagger::Cells))))
        })
    }

    /// The coordinates of the cell centres, one for each axis: `let [x, y] = model.position();`.
    #[track_caller]
    pub fn position<const RANK: usize>(&self) -> [Real; RANK] {
        self.coordinates(Stagger::Cells)
    }

    /// The coordinates of the nodes, one for each axis.
    #[track_caller]
    pub fn node_position<const RANK: usize>(&self) -> [Real; RANK] {
        self.coordinates(Stagger::Nodes)
    }

    /// Declares a set of points, at these coordinates to begin with. They are the states `NAME.x`, `NAME.y` and
    /// `NAME.z`, which a simulation can write. A step fails if a point lies outside the walls.
    #[track_caller]
    pub fn points<const RANK: usize>(&self, name: &str, positions: &[[f64; RANK]]) -> Points<RANK> {
        let mut nodes = None;
        self.declare(
            |builder, declared| Ok(nodes.insert(declared.points(builder, &self.grid, name, positions)?)[0][0]),
        );
        let line = crate::SourceLocation::caller();
        let [position, in_cells] = [0, 1].map(|which| {
            let node = |axis: usize| nodes.map(|nodes| nodes[axis][which]).ok_or(Fault::new("its points are faulty"));
            std::array::from_fn(|axis| Real(lock(&self.builder).attempt(line, |_| node(axis))))
        });
        Points { position, in_cells }
    }

    /// Declares a state with one value for each of `points`, such as the strength of each source.
    #[track_caller]
    pub fn point_values<const RANK: usize>(&self, name: &str, points: Points<RANK>, values: &[f64]) -> Real {
        self.build(|builder, declared| {
            let x = builder.node(Term::Handle(points.handle()))?;
            let domain = builder.graph[x].domain;
            if values.len() != builder.graph.extent(x).count() {
                return Err(Fault::new(format!("`{name}` has {} values for {domain}", values.len())));
            }
            let state = Written::Plain(Op::State(declared.states.len()));
            let node = builder.add_pinned(state, Type::F64, domain, Some(Pin::Default));
            declared.given_state(name, node, Given::Listed(values.iter().map(|value| value.to_bits()).collect()))
        })
    }

    /// The number of steps completed before this one.
    #[track_caller]
    pub fn step(&self) -> Int {
        self.build(|_, declared| Ok(declared.states[STEP_STATE].node))
    }

    /// The time at the start of this step.
    #[track_caller]
    pub fn time(&self) -> Real {
        self.build(|_, declared| Ok(declared.states[TIME_STATE].node))
    }

    /// Declares the scalar by which each step advances the time, and returns the time after the step. The time
    /// is added up in f64, whatever the precision of `dt`.
    #[track_caller]
    pub fn advance_time(&self, dt: impl Operand<Value = Real>) -> Real {
        let later = self.build(|builder, declared| {
            let dt = builder.node(dt.term())?;
            let operands = [declared.states[TIME_STATE].node, builder.cast(dt, None)];
            builder.pointwise(Pointwise::Binary(Binary::Add), &operands)
        });
        self.update(self.time(), later);
        later
    }

    /// Takes `turns` in order, one a step, and then starts again. Only the value whose turn it is gets computed.
    #[track_caller]
    pub fn cycle<V: Value>(&self, turns: impl IntoIterator<Item = V>) -> V {
        let turns: Vec<V> = turns.into_iter().collect();
        self.build(|builder, declared| {
            let turns: Vec<NodeId> = turns.iter().map(|turn| builder.node(turn.term())).collect::<Result<_, _>>()?;
            let fits = |cycle: &usize| cycle.is_multiple_of(turns.len()) && cycle.is_multiple_of(declared.cycle.max(1));
            declared.cycle = (1..=MAX_CYCLE).find(fits).ok_or_else(|| {
                Fault::new(format!("a cycle needs a value, and all of a model's must repeat within {MAX_CYCLE} steps"))
            })?;
            let (ty, domain) = (builder.graph[turns[0]].ty, builder.common_domain(&turns)?);
            Ok(builder.add(Op::Cycle(turns), ty, domain))
        })
    }

    /// Ends a run after any step in which the scalar `condition` holds.
    #[track_caller]
    pub fn stop_when(&self, condition: Bool) {
        self.declare(|builder, declared| {
            let condition = builder.node(Term::Handle(condition.0))?;
            declared.stops.push(builder.broadcast(condition, Domain::SCALAR, "the stop condition")?);
            Ok(condition)
        });
    }

    /// Fails any step in which `condition` is false at some point. The error gives the step, `message` and the point.
    #[track_caller]
    pub fn require(&self, condition: Bool, message: &str) {
        self.declare(|builder, declared| {
            let condition = builder.node(Term::Handle(condition.0))?;
            declared.require(builder, condition, message)
        });
    }

    /// Names a value that [`Simulation::read`](crate::Simulation::read) computes from the state when asked.
    #[track_caller]
    pub fn output(&self, name: &str, value: impl Value) {
        self.declare(|builder, declared| {
            declared.claim(name)?;
            let node = builder.node(value.term())?;
            declared.outputs.push(Named { name: name.to_owned(), node });
            Ok(node)
        });
    }

    /// Gives the unit that files state for a declared name, for `time`, or for the coordinate `x`, `y` or `z`.
    #[track_caller]
    pub fn set_unit(&self, name: &str, unit: &str) {
        self.declare(|_, declared| declared.set_unit(name, unit).map(|()| declared.states[STEP_STATE].node));
    }

    /// Keeps a scalar, or a value on points, from every step, for
    /// [`Simulation::take_record`](crate::Simulation::take_record).
    ///
    /// Records have names of their own, which states and outputs may share.
    #[track_caller]
    pub fn record(&self, name: &str, value: impl Value) {
        self.declare(|builder, declared| {
            if declared.records.iter().any(|record| record.name == name) {
                return Err(Fault::new(format!("there is already a record named `{name}`")));
            }
            let node = builder.node(value.term())?;
            if !builder.graph[node].domain.axes().is_points() {
                builder.broadcast(node, Domain::SCALAR, &format!("the record `{name}`"))?;
            }
            declared.records.push(Named { name: name.to_owned(), node });
            Ok(node)
        });
    }

    /// Whether, in expressions written from now on, `a * b + c` and its variations round once. It is off at first.
    ///
    /// The rule looks only at the expression as written, so every device gives the same bits. Of two products the left
    /// is fused. A product is not fused through `at`, `along`, `on`, `edges`, a cast or [`Real::unfused`].
    pub fn contract_multiply_add(&self, contract: bool) {
        lock(&self.builder).contract = contract;
    }

    /// Sets the default precision, which is f64 at first. It applies to the whole model, including what is already
    /// written, except for values pinned by [`Real::to_f32`] or [`Real::to_f64`].
    ///
    /// Literals, parameters, time, coordinates, sums and whatever is computed only from them have no precision of
    /// their own. They are computed in f64, and rounded once where they meet a value that has one.
    pub fn set_precision(&self, precision: Precision) {
        lock(&self.builder).precision = precision;
    }

    /// The grid that it was made on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The default precision.
    pub fn precision(&self) -> Precision {
        lock(&self.builder).precision
    }

    #[track_caller]
    pub(crate) fn definition(&self) -> Result<Definition> {
        lock(&self.declarations).finish(&mut lock(&self.builder), &self.grid)
    }

    #[track_caller]
    fn coordinates<const RANK: usize>(&self, stagger: Stagger) -> [Real; RANK] {
        let line = crate::SourceLocation::caller();
        std::array::from_fn(|axis| {
            Real(lock(&self.builder).attempt(line, |builder| {
                let rank = builder.graph.shape.rank;
                if rank != RANK {
                    return Err(Fault::new(format!("a position on a {rank}-D grid does not have {RANK} coordinates")));
                }
                let index = builder.add(Op::Index(axis), Type::Int, Domain::SCALAR.with_axis(axis, Some(stagger)));
                let mut coordinate = builder.pointwise(Pointwise::Unary(Unary::ToReal), &[index])?;
                let (origin, spacing) = self.grid.origin_and_spacing(axis);
                let to_centre = if stagger == Stagger::Cells { 0.5 } else { 0.0 };
                for (op, constant) in [(Binary::Add, to_centre), (Binary::Multiply, spacing), (Binary::Add, origin)] {
                    let constant = builder.constant(Type::F64, constant.to_bits());
                    coordinate = builder.pointwise(Pointwise::Binary(op), &[coordinate, constant])?;
                }
                Ok(coordinate)
            }))
        })
    }

    #[track_caller]
    pub(super) fn build<V: Value>(
        &self,
        build: impl FnOnce(&mut Builder, &mut Declarations) -> Result<NodeId, Fault>,
    ) -> V {
        let mut declared = lock(&self.declarations);
        V::from_handle(lock(&self.builder).attempt(crate::SourceLocation::caller(), |builder| {
            limits::declarations(declared.count())?;
            let node = build(builder, &mut declared)?;
            limits::declarations(declared.count()).map(|()| node)
        }))
    }

    #[track_caller]
    pub(super) fn declare(&self, declare: impl FnOnce(&mut Builder, &mut Declarations) -> Result<NodeId, Fault>) {
        let _: Bool = self.build(declare);
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let states: Vec<String> = lock(&self.declarations).states.iter().map(|state| state.name.clone()).collect();
        out.debug_struct("Model").field("grid", &self.grid).field("states", &states).finish_non_exhaustive()
    }
}
