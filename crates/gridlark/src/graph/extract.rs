//! Extracts from a model's definition the routines that a simulation runs.

use std::collections::HashMap;

use super::{
    AXES, Binary, Definition, Graph, NodeId, Op, Pointwise, Purpose, Routine, StepResults, Substitute, Type, Unary,
    copy, demand, describe_stored,
};
use crate::Result;

impl Definition {
    /// Computes each initial value that is not given. In those, another state stands for its own initial value.
    pub fn start(&self) -> Result<Routine> {
        let computed = self.states.iter().enumerate().filter(|(_, state)| state.given.is_none());
        let (states, initial): (Vec<usize>, Vec<NodeId>) = computed.map(|(index, it)| (index, it.initial)).unzip();
        Ok(Routine { purpose: Purpose::Fill(states), ..self.query_at_start(&initial)? })
    }

    /// Computes `results` from the initial values that are given.
    pub fn query_at_start(&self, results: &[NodeId]) -> Result<Routine> {
        // Substitution would hide a read beyond that state's edge.
        self.query(results, 0)?;
        let mut graph = Graph::new(self.graph.shape);
        let results = self.copy_in_phase(&mut graph, results, 0, |id| match self.graph[id].op {
            Op::State(state) if self.states[state].given.is_none() => {
                Some(Substitute::Older(self.states[state].initial))
            }
            _ => None,
        });
        self.checked(Routine { graph, results, purpose: Purpose::Query })
    }

    pub fn query(&self, results: &[NodeId], phase: usize) -> Result<Routine> {
        let mut graph = Graph::new(self.graph.shape);
        let results = self.copy_in_phase(&mut graph, results, phase, |_| None);
        self.checked(Routine { graph, results, purpose: Purpose::Query })
    }

    /// One step, which takes the `carried` nodes from hidden states and leaves there what they are after it. Those
    /// states follow the model's own. No carried node may depend on a cycle.
    pub fn step(&self, phase: usize, carried: &[NodeId]) -> Result<Routine> {
        self.checked(self.steps(phase, 1, carried))
    }

    /// Fills the hidden states of [`Self::step`] from the model's own.
    pub fn refresh(&self, carried: &[NodeId]) -> Result<Routine> {
        let hidden = (self.states.len()..).take(carried.len()).collect();
        Ok(Routine { purpose: Purpose::Fill(hidden), ..self.query(carried, 0)? })
    }

    /// `count` steps in a row. Each reads only what [`Self::step`] does, so that is where reads are checked.
    pub fn steps(&self, first_phase: usize, count: usize, carried: &[NodeId]) -> Routine {
        let (changed, updates): (Vec<usize>, Vec<NodeId>) = self.updates().unzip();
        let records: Vec<NodeId> = self.records.iter().map(|record| record.node).collect();
        let roots = StepResults { healthy: self.healthy, stop: self.stop, updates: &updates, records: &records };
        let (roots, one_step) = (roots.to_vec(), Purpose::Steps { count: 1, updated: changed.clone() });
        let hidden = (self.states.len()..).take(carried.len());

        // What the states and the carried nodes are at the start of the next step.
        let mut known: HashMap<NodeId, Op> = carried.iter().copied().zip(hidden.clone().map(Op::State)).collect();
        let same_as = |node: NodeId| Op::Shift(node, [0; AXES]);
        let mut graph = Graph::new(self.graph.shape);
        let (mut flags, mut updates, mut records) = (None, Vec::new(), Vec::new());
        for phase in (first_phase..).take(count) {
            let mut copy = |roots: &[NodeId], known: &HashMap<NodeId, Op>| {
                self.copy_in_phase(&mut graph, roots, phase, |id| known.get(&id).cloned().map(Substitute::New))
            };
            let results = copy(&roots, &known);
            let step = one_step.step_results(&results).expect("it is a step");
            known = one_step.stored(&results).map(|(state, new)| (self.states[state].node, same_as(new))).collect();
            let ahead = copy(carried, &known);
            known.extend(carried.iter().zip(&ahead).map(|(&node, &new)| (node, same_as(new))));
            updates = [step.updates, &ahead].concat();
            records.extend(step.records);

            let mut logic = |op: Pointwise, operands: Vec<NodeId>| {
                graph.add_scalar(Op::Pointwise(op, operands), Type::Bool, self.graph.line(self.healthy))
            };
            let healthy = flags.map_or(step.healthy, |(was_healthy, stopped)| {
                let went_on = logic(Pointwise::Unary(Unary::Not), vec![stopped]);
                let got_here = logic(Pointwise::Binary(Binary::And), vec![was_healthy, went_on]);
                logic(Pointwise::Binary(Binary::And), vec![got_here, step.healthy])
            });
            flags = Some((healthy, step.stop));
        }
        let (healthy, stop) = flags.expect("there is a step");
        let results = StepResults { healthy, stop, updates: &updates, records: &records }.to_vec();

        // A state that a later step overwrites unread has left dead nodes.
        let updated = changed.into_iter().chain(hidden).collect();
        Routine { graph, results, purpose: Purpose::Steps { count, updated } }.pruned()
    }

    /// Like [`copy`], but a cycle that has no substitute becomes its operand for this `phase`.
    fn copy_in_phase(
        &self,
        into: &mut Graph,
        roots: &[NodeId],
        phase: usize,
        substitute: impl Fn(NodeId) -> Option<Substitute>,
    ) -> Vec<NodeId> {
        copy(&self.graph, into, roots, |id| match (substitute(id), &self.graph[id].op) {
            (None, Op::Cycle(operands)) => Some(Substitute::Older(operands[phase % operands.len()])),
            (given, _) => given,
        })
    }

    fn checked(&self, routine: Routine) -> Result<Routine> {
        demand::check(&routine, &|op| describe_stored(op, &self.states)).map(|()| routine)
    }
}
