//! What a model declares: its states and their updates, its parameters, and what can be asked of it.

use std::sync::Arc;

use super::bodies::Use;
use super::builder::{Builder, Literal};
use super::grid::Grid;
use super::limits::{self, MAX_CYCLE};
use super::precision::{Precision, ValuePrecision};
use super::trace::{Trace, Traced};
use crate::graph::{
    AXES, AXIS_NAMES, Binary, Check, Domain, Given, Line, Named, NodeId, Offset, Op, Parameter, STEP_STATE, Stagger,
    State, TIME_STATE, Type, Unary, Word,
};
use crate::{Error, Result};

impl Builder {
    /// An empty model, whose clock stands at step 0 and time 0.
    pub fn new(grid: Grid, location: Line) -> Result<Self> {
        let trace = Trace::new(grid.shape().map_err(|message| Error::model(message, location))?);
        let (open, declared, checks, failures, rule_sides, trends, default_precision, contracts) = Default::default();
        let mut builder = Self {
            grid,
            trace,
            open,
            declared,
            checks,
            failures,
            rule_sides,
            trends,
            default_precision,
            contracts,
            line: location,
        };
        let first_step = builder.node(0);
        let step = builder.state("step", first_step)?;
        // The time has no precision of its own, so it is added up in f64.
        let start = builder.node(0.0);
        builder.computed_state("time", start, None)?;
        let next = builder.binary(Binary::Add, step, 1)?;
        builder.update(step, next).map(|()| builder)
    }

    /// The grid that the model is on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The default precision.
    pub fn precision(&self) -> Precision {
        self.default_precision
    }

    /// Sets the default precision of the whole model.
    pub fn set_precision(&mut self, precision: Precision) {
        self.default_precision = precision;
    }

    /// The number of steps completed before this one.
    pub fn step(&self) -> NodeId {
        self.declared.states[STEP_STATE].node
    }

    /// The time at the start of this step.
    pub fn time(&self) -> NodeId {
        self.declared.states[TIME_STATE].node
    }

    /// Declares a state with the domain of its initial value, and with that value's precision or else the default.
    pub fn state(&mut self, name: &str, initial: NodeId) -> Result<NodeId> {
        self.admit(&[initial], Use::InStep)?;
        self.computed_state(name, initial, self.trace.precision(initial).or(Some(ValuePrecision::Default)))
    }

    /// Declares a field of integers that is stored as `ty`, which is `U8`, `U16` or `I32`.
    pub fn narrow_state(&mut self, name: &str, ty: Type, initial: NodeId) -> Result<NodeId> {
        self.admit_as(initial, Type::Int, Use::InStep, "the initial value of a narrow state")?;
        let domain = self.domain(initial);
        if domain == Domain::SCALAR || domain.axes().is_points() {
            return self.refuse(format!(
                "only a field on the grid can be stored narrowly; give `{name}` its axes with `.on(place)`"
            ));
        }
        let failure = self.failure_to_fit(name, initial, ty)?;
        let initial = self.unary(Unary::ToNarrow(ty), initial)?;
        let state = self.computed_state(name, initial, None)?;
        self.declared.start_failures.extend(failure);
        self.widened(state)
    }

    /// Declares a state on cells that is stored as `ty`. `initial` gives the bits of a cell's value from its indices.
    pub fn state_from_fn(
        &mut self,
        name: &str,
        ty: Type,
        initial: impl Fn([usize; AXES]) -> Word + Send + Sync + 'static,
    ) -> Result<NodeId> {
        let fill = move |[x, y, z]: Offset, row: &mut [Word]| {
            (x..).zip(row).for_each(|(x, word)| *word = initial([x, y, z].map(|index| index as usize)));
        };
        let (ty, precision) = match ty {
            Type::F32 => (Type::F64, ValuePrecision::Fixed(Precision::F32)),
            _ => (ty, ValuePrecision::Default),
        };
        let state = self.add_state(name, ty, self.cells(), Some(precision))?;
        state.given = Some(Given::Function(Arc::new(fill)));
        let node = state.node;
        self.widened(node)
    }

    /// Says what `state` is after a step.
    pub fn update(&mut self, state: NodeId, next: NodeId) -> Result<()> {
        self.admit(&[next], Use::InStep)?;
        let Some(index) = self.state_index(state) else {
            return self.refuse("only a value returned by `Model::state` can be updated");
        };
        let State { name, node, next: None, .. } = &self.declared.states[index] else {
            return self.refuse(format!("`{}` already has an update", self.declared.states[index].name));
        };
        let (what, ty) = (format!("the update of `{name}`"), self.type_of(*node));
        let next = self.broadcast(next, self.domain(state), &what)?;
        let next = self.successor(state, next, &what)?;
        self.declared.states[index].next =
            Some(if ty.is_narrow() { self.unary(Unary::ToNarrow(ty), next)? } else { next });
        Ok(())
    }

    /// Says that `state` may turn NaN or infinite.
    pub fn allow_non_finite(&mut self, state: NodeId) -> Result<()> {
        let Some(index) = self.state_index(state) else {
            return self.refuse("only a state is checked for NaN and infinity, so only a state can allow them");
        };
        self.declared.states[index].allows_non_finite = true;
        Ok(())
    }

    /// Declares a scalar that each simulation can change.
    pub fn parameter(&mut self, name: &str, default: impl Into<Literal>) -> Result<NodeId> {
        let Literal(ty, value) = default.into();
        self.claim(name)?;
        self.declared.parameters.push(Parameter { name: name.to_owned(), ty, value });
        self.add(Op::Parameter(self.declared.parameters.len() - 1), ty, Domain::SCALAR)
    }

    /// Declares the scalar by which each step advances the time, and returns the time after the step.
    pub fn advance_time(&mut self, dt: NodeId) -> Result<NodeId> {
        self.admit_as(dt, Type::F64, Use::InStep, "the time step")?;
        let dt = self.cast(dt, None);
        let later = self.binary(Binary::Add, self.time(), dt)?;
        self.update(self.time(), later).map(|()| later)
    }

    /// Takes `phases` in order, one a step, and then starts again.
    pub fn cycle(&mut self, phases: &[NodeId]) -> Result<NodeId> {
        self.admit(phases, Use::InStep)?;
        let fits =
            |cycle: &usize| cycle.is_multiple_of(phases.len()) && cycle.is_multiple_of(self.declared.cycle.max(1));
        let Some(cycle) = (1..=MAX_CYCLE).find(fits) else {
            return self
                .refuse(format!("a cycle needs a value, and all of a model's must repeat within {MAX_CYCLE} steps"));
        };
        let ty = self.type_of(phases[0]);
        phases.iter().try_for_each(|&phase| self.require_type(phase, ty, "a later value of this cycle"))?;
        self.add(Op::Cycle(phases.to_vec()), ty, self.common_domain(phases)?).inspect(|_| self.declared.cycle = cycle)
    }

    /// Ends a run after any step in which the scalar `condition` holds.
    pub fn stop_when(&mut self, condition: NodeId) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::InStep, "the stop condition")?;
        self.broadcast(condition, Domain::SCALAR, "the stop condition")?;
        self.require_room().map(|()| self.declared.stops.push(condition))
    }

    /// Fails any step in which `condition` is false at some point.
    pub fn require(&mut self, condition: NodeId, message: &str) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::InStep, "a requirement")?;
        self.require_room()?;
        let check = Check { message: message.to_owned(), domain: self.domain(condition), line: None, help: None };
        let failure = self.unary(Unary::Not, condition).and_then(|fails| self.failure_where(fails, check))?;
        self.declared.requirements.push((condition, failure));
        Ok(())
    }

    /// Names a value that is computed from the state when it is read.
    pub fn output(&mut self, name: &str, node: NodeId) -> Result<()> {
        self.admit(&[node], Use::InStep)?;
        self.claim(name).map(|()| self.declared.outputs.push(Named { name: name.to_owned(), node }))
    }

    /// Keeps a scalar, or a value on points, from every step.
    pub fn record(&mut self, name: &str, node: NodeId) -> Result<()> {
        self.admit(&[node], Use::InStep)?;
        if self.declared.records.iter().any(|record| record.name == name) {
            return self.refuse(format!("there is already a record named `{name}`"));
        } else if !self.domain(node).axes().is_points() {
            self.broadcast(node, Domain::SCALAR, &format!("the record `{name}`"))?;
        }
        self.require_room().map(|()| self.declared.records.push(Named { name: name.to_owned(), node }))
    }

    /// Gives the unit of a declared name or of a coordinate.
    pub fn set_unit(&mut self, name: &str, unit: &str) -> Result<()> {
        if !AXIS_NAMES.contains(&name) && !self.declared.names.iter().any(|taken| taken == name) {
            return self.refuse(format!("`{name}` is given a unit, but no such name has been declared"));
        }
        self.declared.units.insert(name.to_owned(), unit.to_owned());
        Ok(())
    }

    /// The domain of a new list of `count` numbers, of which every block holds all. The list is known by the number of
    /// its first state, which must be the next to be declared.
    pub(super) fn list_domain(&self, count: u32) -> Domain {
        Domain::SCALAR.with_axis(0, Some(Stagger::Points { set: self.declared.states.len() as u32, count }))
    }

    /// Declares a state on a [list](Self::list_domain), which starts with `values`.
    pub(super) fn listed_state(
        &mut self,
        name: &str,
        domain: Domain,
        precision: Option<ValuePrecision>,
        values: &[f64],
    ) -> Result<NodeId> {
        let state = self.add_state(name, Type::F64, domain, precision)?;
        state.given = Some(Given::Listed(values.iter().map(|value| value.to_bits()).collect()));
        Ok(state.node)
    }

    fn computed_state(&mut self, name: &str, initial: NodeId, precision: Option<ValuePrecision>) -> Result<NodeId> {
        let initial = self.cast(initial, precision);
        let state = self.add_state(name, self.type_of(initial), self.domain(initial), precision)?;
        state.initial = initial;
        Ok(state.node)
    }

    /// The caller must say how the state starts.
    fn add_state(
        &mut self,
        name: &str,
        ty: Type,
        domain: Domain,
        precision: Option<ValuePrecision>,
    ) -> Result<&mut State> {
        self.claim(name)?;
        let (name, index) = (name.to_owned(), self.declared.states.len());
        let node = self.add_traced(Traced::Plain(Op::State(index)), ty, domain, precision);
        self.declared.states.push(State {
            name,
            node,
            initial: node,
            given: None,
            next: None,
            allows_non_finite: false,
        });
        Ok(&mut self.declared.states[index])
    }

    /// What the model sees of a state.
    fn widened(&mut self, state: NodeId) -> Result<NodeId> {
        if self.type_of(state).is_narrow() { self.unary(Unary::ToInt, state) } else { Ok(state) }
    }

    /// The state that the model sees as `value`, if there is one.
    fn state_index(&self, value: NodeId) -> Option<usize> {
        match self.plain(value)? {
            Op::State(index) => Some(*index),
            Op::Pointwise(_, operands) if self.type_of(operands[0]).is_narrow() => self.state_index(operands[0]),
            _ => None,
        }
    }

    /// The failure where the initial value of a state does not fit its type, unless that is known now.
    fn failure_to_fit(&mut self, name: &str, initial: NodeId, ty: Type) -> Result<Option<NodeId>> {
        let Some((least, most)) = ty.narrow_range().map(|range| range.into_inner()) else {
            return self.refuse(format!("`{name}` cannot be stored narrowly as {ty:?}"));
        };
        let (interval, holds) =
            (self.trace.interval(initial, &|_| None), format!("`{name}` holds integers from {least} to {most}"));
        if interval.lies_in(least, most) {
            return Ok(None);
        } else if let Some(stray) = interval.single() {
            return self.refuse(format!("{holds}, not {stray}"));
        }
        let (below, above) = (self.binary(Binary::Less, initial, least)?, self.binary(Binary::Less, most, initial)?);
        let (is_outside, domain) = (self.binary(Binary::Or, below, above)?, self.domain(initial));
        let (message, help) =
            (format!("{holds}, but starts with another"), "store it in a wider type, or take its low bits with `&`");
        self.failure_where(is_outside, Check { message, domain, line: Some(self.line), help: Some(help) }).map(Some)
    }

    fn claim(&mut self, name: &str) -> Result<()> {
        if self.declared.names.iter().any(|taken| taken == name) {
            return self.refuse(format!("the name `{name}` is already taken"));
        }
        self.require_room().map(|()| self.declared.names.push(name.to_owned()))
    }

    /// Refuses one more declaration if the model has all that it may.
    fn require_room(&self) -> Result<()> {
        let declared = &self.declared;
        let count = declared.names.len() + declared.records.len() + declared.requirements.len() + declared.stops.len();
        limits::declarations(count + 1, self.line)
    }
}
