//! What a model has declared, and how that becomes a [`Definition`].

use std::collections::BTreeMap;

use super::Grid;
use super::builder::{Builder, Fault};
use super::failures::Failure;
use super::lower::lower;
use crate::Result;
use crate::graph::{
    Binary, Check, Definition, Domain, Given, IeeeMode, Named, NodeId, Op, Output, Parameter, Pointwise, State,
    TIME_STATE, TimeLimit, Type, Unary,
};

#[derive(Default)]
pub(super) struct Declarations {
    pub states: Vec<State>,
    pub parameters: Vec<Parameter>,
    pub outputs: Vec<Named>,
    pub records: Vec<Named>,
    pub stops: Vec<NodeId>,
    /// Zero until the model has a cycle.
    pub cycle: usize,
    /// The failures of the checks on initial values.
    pub start_failures: Vec<NodeId>,
    /// Each condition, and its failure.
    requirements: Vec<(NodeId, NodeId)>,
    names: Vec<String>,
    units: BTreeMap<String, String>,
}

impl Declarations {
    /// States, parameters and outputs share one set of names.
    pub fn claim(&mut self, name: &str) -> Result<(), Fault> {
        if self.names.iter().any(|taken| taken == name) {
            return Err(Fault::new(format!("the name `{name}` is already taken")));
        }
        self.names.push(name.to_owned());
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.names.len() + self.records.len() + self.requirements.len() + self.stops.len()
    }

    pub fn set_unit(&mut self, name: &str, unit: &str) -> Result<(), Fault> {
        if !["x", "y", "z"].contains(&name) && self.names.iter().all(|taken| taken != name) {
            return Err(Fault::new(format!("`{name}` is given a unit, but no such name has been declared")));
        }
        self.units.insert(name.to_owned(), unit.to_owned());
        Ok(())
    }

    /// `node` must be the next state's.
    pub fn given_state(&mut self, name: &str, node: NodeId, given: Given) -> Result<NodeId, Fault> {
        self.claim(name)?;
        self.push_state(name, node, node, Some(given));
        Ok(node)
    }

    pub fn push_state(&mut self, name: &str, node: NodeId, initial: NodeId, given: Option<Given>) {
        self.states.push(State { name: name.to_owned(), node, initial, given, next: None, allows_non_finite: false });
    }

    pub fn require(&mut self, builder: &mut Builder, condition: NodeId, message: &str) -> Result<NodeId, Fault> {
        let domain = builder.graph[condition].domain;
        let fails = builder.pointwise(Pointwise::Unary(Unary::Not), &[condition])?;
        let check = Check { message: message.to_owned(), domain, line: None, help: None };
        self.requirements.push((condition, builder.failure_where(fails, check)?));
        Ok(condition)
    }

    /// Whether a step is healthy, and its first failure.
    fn health(&self, builder: &mut Builder) -> Result<(NodeId, Failure), Fault> {
        let (mut conditions, mut failures): (Vec<NodeId>, Vec<NodeId>) = self.requirements.iter().copied().unzip();
        let (updates, records) = (self.states.iter().filter_map(|it| it.next), self.records.iter().map(|it| it.node));
        for used in updates.chain(records).chain(self.stops.clone()).chain(conditions.clone()) {
            if let Some(failure) = builder.failure_of(&[used])?.filter(|failure| !failures.contains(failure)) {
                conditions.push(builder.passes(failure)?);
                failures.push(failure);
            }
        }
        let mut healthy = builder.constant(Type::Bool, 1);
        for condition in conditions {
            let holds = builder.least(condition)?;
            healthy = builder.binary(Binary::And, healthy, holds)?;
        }
        Ok((healthy, first_anywhere(builder, &failures)?))
    }

    #[track_caller]
    pub fn finish(&self, builder: &mut Builder, grid: &Grid) -> Result<Definition> {
        // Constants are folded on the way.
        let _mode = IeeeMode::enter();
        let (mut healthy, mut stop) = (builder.constant(Type::Bool, 1), builder.constant(Type::Bool, 0));
        let (mut parameters, mut records, mut time_limit) = (self.parameters.clone(), self.records.clone(), None);
        let (mut step_failure, mut start_failure, mut outputs) = (None, None, Vec::new());
        builder.attempt(crate::SourceLocation::caller(), |builder| {
            (healthy, step_failure) = self.health(builder)?;
            let inherited = builder.failure_anywhere(&self.states.iter().map(|it| it.initial).collect::<Vec<_>>())?;
            start_failure = first_anywhere(builder, &[&self.start_failures, inherited.as_slice()].concat())?;
            for Named { name, node } in self.outputs.iter().cloned() {
                outputs.push(Output { name, node, failure: builder.failure_anywhere(&[node])? });
            }
            stop = self.stops.iter().try_fold(stop, |any, &next| builder.binary(Binary::Or, any, next))?;
            if let Some(later) = self.states[TIME_STATE].next {
                let (parameter, own_stop) = (parameters.len(), (!self.stops.is_empty()).then_some(records.len()));
                parameters.push(Parameter { name: "time_limit".to_owned(), ty: Type::F64, value: f64::NAN.to_bits() });
                records.extend(own_stop.map(|_| Named { name: "stop".to_owned(), node: stop }));
                time_limit = Some(TimeLimit { parameter, own_stop });

                let limit = builder.add(Op::Parameter(parameter), Type::F64, Domain::SCALAR);
                let is_reached = builder.binary(Binary::LessOrEqual, limit, later)?;
                stop = builder.binary(Binary::Or, stop, is_reached)?;
            }
            Ok(stop)
        });
        if let Some(error) = &builder.first_error {
            return Err(error.clone());
        }
        builder.refuse_hidden_rules()?;

        let lowered = lower(builder, &self.states)?;
        let copy = |written: NodeId| lowered.copy(written);
        let named = |named: &Named| Named { node: copy(named.node), ..named.clone() };
        let state = |state: &State| State {
            node: copy(state.node),
            initial: copy(state.initial),
            next: state.next.map(copy),
            ..state.clone()
        };
        let output = |output: Output| Output { node: copy(output.node), failure: output.failure.map(copy), ..output };
        Ok(Definition {
            states: self.states.iter().map(state).collect(),
            parameters,
            outputs: outputs.into_iter().map(output).collect(),
            records: records.iter().map(named).collect(),
            checks: builder.failures.checks.clone(),
            healthy: copy(healthy),
            step_failure: step_failure.map(copy),
            start_failure: start_failure.map(copy),
            stop: copy(stop),
            time_limit,
            graph: lowered.graph,
            cycle: self.cycle.max(1),
            origins_and_spacings: std::array::from_fn(|axis| grid.origin_and_spacing(axis)),
            units: self.units.clone(),
        })
    }
}

fn first_anywhere(builder: &mut Builder, failures: &[NodeId]) -> Result<Failure, Fault> {
    let scalars = failures.iter().map(|&failure| builder.least(failure).map(Some)).collect::<Result<Vec<_>, _>>()?;
    builder.earliest(scalars)
}
