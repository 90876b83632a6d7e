//! What a model has declared, and how that becomes a [`Definition`].

use std::collections::BTreeMap;
use std::panic::Location;

use super::Grid;
use super::builder::{Builder, Fault};
use super::lower::lower;
use crate::Result;
use crate::graph::{
    Binary, Definition, Domain, Given, Named, NodeId, Op, Parameter, Pointwise, Reducer, Requirement, State,
    TIME_STATE, TimeLimit, Type, Word,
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
    requirements: Vec<Requirement>,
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
        self.states.push(State { name: name.to_owned(), node, initial: node, given: Some(given), next: None });
        Ok(node)
    }

    pub fn require(&mut self, builder: &mut Builder, condition: NodeId, message: &str) -> Result<NodeId, Fault> {
        let position = builder.position_in(builder.graph[condition].domain)?;
        let nowhere = builder.constant(Type::Int, i64::MAX as Word);
        let failures = builder.pointwise(Pointwise::Select, &[condition, nowhere, position])?;
        let first_failure = least(builder, failures)?;
        self.requirements.push(Requirement { message: message.to_owned(), condition, first_failure });
        Ok(condition)
    }

    #[track_caller]
    pub fn finish(&self, builder: &mut Builder, grid: &Grid) -> Result<Definition> {
        let (mut healthy, mut stop) = (builder.constant(Type::Bool, 1), builder.constant(Type::Bool, 0));
        let (mut parameters, mut records, mut time_limit) = (self.parameters.clone(), self.records.clone(), None);
        builder.attempt(Location::caller(), |builder| {
            for requirement in &self.requirements {
                let holds = least(builder, requirement.condition)?;
                healthy = builder.binary(Binary::And, healthy, holds)?;
            }
            stop = self.stops.iter().try_fold(stop, |any, &next| builder.binary(Binary::Or, any, next))?;
            if let Some(later) = self.states[TIME_STATE].next {
                let (parameter, own_stop) = (parameters.len(), (!self.stops.is_empty()).then_some(records.len()));
                parameters.push(Parameter { name: "time_limit".to_owned(), ty: Type::Real, value: f64::NAN.to_bits() });
                records.extend(own_stop.map(|_| Named { name: "stop".to_owned(), node: stop }));
                time_limit = Some(TimeLimit { parameter, own_stop });

                let limit = builder.add(Op::Parameter(parameter), Type::Real, Domain::SCALAR);
                let is_reached = builder.binary(Binary::LessOrEqual, limit, later)?;
                stop = builder.binary(Binary::Or, stop, is_reached)?;
            }
            Ok(stop)
        });
        if let Some(error) = &builder.first_error {
            return Err(error.clone());
        }

        let lowered = lower(builder, &self.states)?;
        let copy = |written: NodeId| lowered.copy(written);
        let named = |named: &Named| Named { node: copy(named.node), ..named.clone() };
        let state = |state: &State| State {
            name: state.name.clone(),
            node: copy(state.node),
            initial: copy(state.initial),
            given: state.given.clone(),
            next: state.next.map(copy),
        };
        let requirement = |requirement: &Requirement| Requirement {
            message: requirement.message.clone(),
            condition: copy(requirement.condition),
            first_failure: copy(requirement.first_failure),
        };
        Ok(Definition {
            states: self.states.iter().map(state).collect(),
            parameters,
            outputs: self.outputs.iter().map(named).collect(),
            records: records.iter().map(named).collect(),
            requirements: self.requirements.iter().map(requirement).collect(),
            healthy: copy(healthy),
            stop: copy(stop),
            time_limit,
            graph: lowered.graph,
            cycle: self.cycle.max(1),
            origins_and_spacings: std::array::from_fn(|axis| grid.origin_and_spacing(axis)),
            units: self.units.clone(),
        })
    }
}

fn least(builder: &mut Builder, value: NodeId) -> Result<NodeId, Fault> {
    if builder.graph[value].domain == Domain::SCALAR { Ok(value) } else { builder.reduce(value, Reducer::Min, None) }
}
