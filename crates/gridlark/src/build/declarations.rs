//! What a model declares: its states and their updates, its parameters, and what can be asked of it.

use std::sync::Arc;

use super::builder::placed;
use super::{Builder, Grid, Literal, Trace, Traced, Use, ValuePrecision};
use crate::graph::{
    AXES, AXIS_NAMES, Binary, Check, Domain, Given, Line, Named, NodeId, Offset, Op, Parameter, STEP_STATE, Stagger,
    State, TIME_STATE, Type, Unary, Word,
};
use crate::{Error, Result};

/// The longest cycle of different steps. Each is compiled separately.
const MAX_CYCLE: usize = 64;
const MAX_DECLARATIONS: usize = 4096;

impl Builder {
    pub fn new(grid: Grid, location: Line) -> Result<Self> {
        let trace = Trace::new(grid.shape().map_err(|message| Error::model(message, location))?);
        let (default_precision, contracts, open, declared) = Default::default();
        let mut builder = Self { location, default_precision, contracts, grid, trace, open, declared };
        let first_step = builder.node(0);
        let step = builder.state("step", first_step)?;
        // The time has no precision of its own, so it is added up in f64.
        let start = builder.node(0.0);
        builder.computed_state("time", start, ValuePrecision::Free)?;
        let next = builder.binary(Binary::Add, step, 1)?;
        builder.update(step, next).map(|()| builder)
    }

    pub fn step(&self) -> NodeId {
        self.declared.states[STEP_STATE].node
    }

    pub fn time(&self) -> NodeId {
        self.declared.states[TIME_STATE].node
    }

    pub fn state(&mut self, name: &str, initial: NodeId) -> Result<NodeId> {
        self.admit(&[initial], Use::InStep)?;
        self.computed_state(name, initial, self.trace.precision(initial).or(ValuePrecision::Default))
    }

    /// Declares a field of integers that is stored as `ty`, which is `U8`, `U16` or `I32`.
    pub fn narrow_state(&mut self, name: &str, ty: Type, initial: NodeId) -> Result<NodeId> {
        self.admit_as(initial, Type::Int, Use::InStep, "the initial value of a narrow state")?;
        let domain = self.domain(initial);
        let is_field = domain != Domain::SCALAR && !domain.axes().is_points();
        let rule = "only a field on the grid can be stored narrowly";
        ensure!(self, is_field, "{rule}; give `{name}` its axes with `.on(place)`");
        let failure = self.failure_to_fit(name, initial, ty)?;
        let initial = self.unary(Unary::ToNarrow(ty), initial)?;
        let state = self.computed_state(name, initial, ValuePrecision::Free)?;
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
        self.given_state(name, (ty, ValuePrecision::Default), self.cells(), Given::Function(Arc::new(fill)))
    }

    /// Declares a state that is stored as `ty`, on the domain of the node that it is `like`. `elements` has a value of
    /// that type for each point, x fastest. A float then takes the `precision`.
    pub fn state_from_elements(
        &mut self,
        name: &str,
        (ty, precision): (Type, ValuePrecision),
        like: NodeId,
        elements: Vec<u8>,
    ) -> Result<NodeId> {
        self.require_grid(like)?;
        let (extent, width) = (self.trace.graph.extent(like), ty.bytes());
        let is_whole = elements.len() as u128 == extent.wide_count() * width as u128;
        ensure!(
            self,
            is_whole && self.domain(like) != Domain::SCALAR,
            "`{name}` needs a value for each point of a field"
        );
        self.given_state(name, (ty, precision), self.domain(like), Given::Elements(ty, extent, Arc::new(elements)))
    }

    fn given_state(
        &mut self,
        name: &str,
        (ty, precision): (Type, ValuePrecision),
        domain: Domain,
        given: Given,
    ) -> Result<NodeId> {
        let state = self.add_state(name, if ty.is_float() { Type::F64 } else { ty }, domain, precision)?;
        state.given = Some(given);
        let node = state.node;
        self.widened(node)
    }

    pub fn update(&mut self, state: NodeId, next: NodeId) -> Result<()> {
        self.admit(&[next], Use::InStep)?;
        let index = self.state_index(state, "only a value returned by `Model::state` can be updated")?;
        let State { name, node, next: earlier, .. } = &self.declared.states[index];
        ensure!(self, earlier.is_none(), "`{name}` already has an update");
        let (what, ty) = (format!("the update of `{name}`"), self.type_of(*node));
        let (own, needed) = (self.domain(state), self.domain(next));
        let lacks_axes = own != needed && own.join(needed) == Some(needed) && !needed.axes().is_points();
        let help = "give that the missing axes with `.on(place)`";
        ensure!(
            self,
            !lacks_axes,
            "{what} is on {needed}, but must be {}, as its initial value is; {help}",
            placed(own)
        );
        let next = self.broadcast(next, own, &what)?;
        let next = self.successor(state, next, &what)?;
        let stored = if ty.is_narrow() { self.unary(Unary::ToNarrow(ty), next)? } else { next };
        self.declared.states[index].next = Some(stored);
        Ok(())
    }

    pub fn allow_non_finite(&mut self, state: NodeId) -> Result<()> {
        let refusal = "only a state is checked for NaN and infinity, so only a state can allow them";
        self.state_index(state, refusal).map(|index| self.declared.states[index].allows_non_finite = true)
    }

    pub fn parameter(&mut self, name: &str, default: impl Into<Literal>) -> Result<NodeId> {
        let (ty, value) = default.into().typed_word();
        self.claim(name).map(|name| self.declared.parameters.push(Parameter { name, ty, value }))?;
        self.add(Op::Parameter(self.declared.parameters.len() - 1), ty, Domain::SCALAR)
    }

    pub fn advance_time(&mut self, dt: NodeId) -> Result<NodeId> {
        self.admit_as(dt, Type::F64, Use::InStep, "the time step")?;
        let domain = self.domain(dt);
        ensure!(
            self,
            domain == Domain::SCALAR,
            "the time step is on {domain}; reduce it to a scalar, such as its least"
        );
        let dt = self.cast(dt, ValuePrecision::Free);
        let later = self.binary(Binary::Add, self.time(), dt)?;
        self.update(self.time(), later).map(|()| later)
    }

    pub fn cycle(&mut self, phases: &[NodeId]) -> Result<NodeId> {
        self.admit(phases, Use::InStep)?;
        let lengths = [phases.len(), self.declared.cycle.max(1)];
        let fits = |cycle: &usize| lengths.iter().all(|&length| cycle.is_multiple_of(length));
        let refusal = format!("a cycle needs a value, and all of a model's must repeat within {MAX_CYCLE} steps");
        let Some(cycle) = (1..=MAX_CYCLE).find(fits) else { return self.refuse(refusal) };
        let ty = self.type_of(phases[0]);
        phases.iter().try_for_each(|&phase| self.require_type(phase, ty, "a later value of this cycle"))?;
        self.add(Op::Cycle(phases.to_vec()), ty, self.common_domain(phases)?).inspect(|_| self.declared.cycle = cycle)
    }

    pub fn stop_when(&mut self, condition: NodeId) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::InStep, "the stop condition")?;
        self.broadcast(condition, Domain::SCALAR, "the stop condition")?;
        self.require_room().map(|()| self.declared.stops.push(condition))
    }

    pub fn require(&mut self, condition: NodeId, message: &str) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::InStep, "a requirement")?;
        self.require_room()?;
        let check = Check { message: message.to_owned(), domain: self.domain(condition), line: None, help: None };
        let failure = self.unary(Unary::Not, condition).and_then(|fails| self.failure_where(fails, check))?;
        self.declared.requirements.push((condition, failure));
        Ok(())
    }

    pub fn output(&mut self, name: &str, node: NodeId) -> Result<()> {
        self.admit(&[node], Use::InStep)?;
        self.claim(name).map(|name| self.declared.outputs.push(Named { name, node }))
    }

    pub fn record(&mut self, name: &str, node: NodeId) -> Result<()> {
        self.admit(&[node], Use::InStep)?;
        let is_new = self.declared.records.iter().all(|record| record.name != name);
        ensure!(self, is_new, "there is already a record named `{name}`");
        if !self.domain(node).axes().is_points() {
            self.broadcast(node, Domain::SCALAR, &format!("the record `{name}`"))?;
        }
        self.require_room().map(|()| self.declared.records.push(Named { name: name.to_owned(), node }))
    }

    pub fn set_unit(&mut self, name: &str, unit: &str) -> Result<()> {
        let is_known = AXIS_NAMES.contains(&name) || self.declared.names.contains(name);
        ensure!(self, is_known, "`{name}` is given a unit, but no such name has been declared");
        self.declared.units.insert(name.to_owned(), unit.to_owned());
        Ok(())
    }

    /// The domain of a new list of `count` numbers, of which every block holds all. The list is known by the number of
    /// its first state, which must be the next to be declared.
    pub(super) fn list_domain(&self, count: u32) -> Domain {
        Domain::SCALAR.with_axis(0, Some(Stagger::Points { set: self.declared.states.len() as u32, count }))
    }

    /// Declares a state on a [list](Self::list_domain), which starts with `values`.
    pub(super) fn list(&mut self, name: &str, on: Domain, precision: ValuePrecision, values: &[f64]) -> Result<NodeId> {
        let state = self.add_state(name, Type::F64, on, precision)?;
        state.given = Some(Given::Listed(values.iter().map(|value| value.to_bits()).collect()));
        Ok(state.node)
    }

    fn computed_state(&mut self, name: &str, initial: NodeId, precision: ValuePrecision) -> Result<NodeId> {
        let initial = self.cast(initial, precision);
        let state = self.add_state(name, self.type_of(initial), self.domain(initial), precision)?;
        state.initial = initial;
        Ok(state.node)
    }

    /// The caller must say how the state starts.
    fn add_state(&mut self, name: &str, ty: Type, domain: Domain, precision: ValuePrecision) -> Result<&mut State> {
        let (name, index) = (self.claim(name)?, self.declared.states.len());
        let node = self.add_traced(Traced::Plain(Op::State(index)), ty, domain, precision);
        let state = State { name, node, initial: node, given: None, next: None, allows_non_finite: false };
        self.declared.states.push(state);
        Ok(&mut self.declared.states[index])
    }

    /// What the model sees of a state.
    fn widened(&mut self, state: NodeId) -> Result<NodeId> {
        if self.type_of(state).is_narrow() { self.unary(Unary::ToInt, state) } else { Ok(state) }
    }

    /// The state that the model sees as `value`.
    fn state_index(&self, value: NodeId, refusal: &str) -> Result<usize> {
        match self.trace.plain(value) {
            Some(Op::State(index)) => Ok(*index),
            Some(Op::Pointwise(_, parts)) if self.type_of(parts[0]).is_narrow() => self.state_index(parts[0], refusal),
            _ => self.refuse(refusal),
        }
    }

    /// The failure where the initial value of a state does not fit its type, unless that is known now.
    fn failure_to_fit(&mut self, name: &str, initial: NodeId, ty: Type) -> Result<Option<NodeId>> {
        let Some((least, most)) = ty.narrow_range().map(|range| range.into_inner()) else {
            return self.refuse(format!("`{name}` cannot be stored narrowly as {ty:?}"));
        };
        let interval = self.trace.interval(initial, &|_| None);
        if interval.lies_in(least, most) {
            return Ok(None);
        }
        let holds = format!("`{name}` holds integers from {least} to {most}");
        ensure!(self, interval.single().is_none(), "{holds}, not {}", interval.least);
        let (is_outside, domain) = (self.is_outside(initial, least, most)?, self.domain(initial));
        let message = format!("{holds}, but starts with another");
        let help = Some("store it in a wider type, or take its low bits with `&`");
        self.failure_where(is_outside, Check { message, domain, line: Some(self.location), help }).map(Some)
    }

    fn claim(&mut self, name: &str) -> Result<String> {
        ensure!(self, !self.declared.names.contains(name), "the name `{name}` is already taken");
        self.require_room()?;
        self.declared.names.insert(name.to_owned());
        Ok(name.to_owned())
    }

    /// Refuses one more declaration if the model has all that it may.
    fn require_room(&self) -> Result<()> {
        let declared = &self.declared;
        let count = declared.names.len() + declared.records.len() + declared.requirements.len() + declared.stops.len();
        let kinds = "states, parameters, outputs, records, requirements and stop conditions";
        ensure!(self, count < MAX_DECLARATIONS, "a model may have at most {MAX_DECLARATIONS} {kinds} in all");
        Ok(())
    }
}
