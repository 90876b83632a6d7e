//! Turns what a model has declared into a [`Definition`], with the checks that a run must pass.

use super::hidden_rules::refuse_hidden_rules;
use super::lower::lower;
use super::{Builder, Failure};
use crate::Result;
use crate::graph::{
    Binary, Definition, Domain, Graph, IeeeMode, Named, NodeId, Op, Output, Parameter, Reducer, TIME_STATE, TimeLimit,
    Type,
};

impl Builder {
    /// The model as it stands. More can be declared afterwards.
    pub(crate) fn finish(&mut self) -> Result<Definition> {
        // Constants are folded on the way.
        let _mode = IeeeMode::enter();
        let (always, never) = (self.node(true), self.node(false));
        let (healthy, step_failure) = self.health(always)?;
        let initial: Vec<NodeId> = self.declared.states.iter().map(|state| state.initial).collect();
        let inherited = self.failure_anywhere(&initial)?;
        let start_failure = self.first_anywhere([&self.declared.start_failures, inherited.as_slice()].concat())?;
        let mut outputs = Vec::new();
        for Named { name, node } in self.declared.outputs.clone() {
            outputs.push(Output { name, node, failure: self.failure_anywhere(&[node])? });
        }

        let (mut parameters, mut records) = (self.declared.parameters.clone(), self.declared.records.clone());
        let stops = self.declared.stops.clone();
        let mut stop = stops.iter().try_fold(never, |any, &stop| self.binary(Binary::Or, any, stop))?;
        let mut time_limit = None;
        if let Some(later) = self.declared.states[TIME_STATE].next {
            let (parameter, own_stop) = (parameters.len(), (!stops.is_empty()).then_some(records.len()));
            parameters.push(Parameter { name: "time_limit".to_owned(), ty: Type::F64, value: f64::NAN.to_bits() });
            records.extend(own_stop.map(|_| Named { name: "stop".to_owned(), node: stop }));
            time_limit = Some(TimeLimit { parameter, own_stop });

            let limit = self.add(Op::Parameter(parameter), Type::F64, Domain::SCALAR)?;
            let is_reached = self.binary(Binary::LessOrEqual, limit, later)?;
            stop = self.binary(Binary::Or, stop, is_reached)?;
        }
        refuse_hidden_rules(&self.trace, &self.declared.rule_sides)?;

        let declared = Definition {
            graph: Graph::new(self.trace.graph.shape),
            states: self.declared.states.clone(),
            parameters,
            outputs,
            records,
            checks: self.declared.checks.clone(),
            healthy,
            step_failure,
            start_failure,
            stop,
            time_limit,
            cycle: self.declared.cycle.max(1),
            origins_and_spacings: std::array::from_fn(|axis| self.grid.origin_and_spacing(axis)),
            units: self.declared.units.clone(),
        };
        declared.with_graph(|_, roots| lower(self, roots))
    }

    /// Whether a step passes every check, and its first failure.
    fn health(&mut self, mut healthy: NodeId) -> Result<(NodeId, Failure)> {
        let declared = &self.declared;
        let (mut conditions, mut failures): (Vec<NodeId>, Vec<NodeId>) = declared.requirements.iter().copied().unzip();
        let updates = declared.states.iter().filter_map(|state| state.next);
        let results: Vec<NodeId> = updates.chain(declared.records.iter().map(|record| record.node)).collect();
        for used in [&results[..], &declared.stops, &conditions].concat() {
            if let Some(failure) = self.failure_of(&[used])?.filter(|failure| !failures.contains(failure)) {
                conditions.push(self.passes(failure)?);
                failures.push(failure);
            }
        }
        for condition in conditions {
            let holds = self.reduce_all(condition, Reducer::Min)?;
            healthy = self.binary(Binary::And, healthy, holds)?;
        }
        Ok((healthy, self.first_anywhere(failures)?))
    }
}
