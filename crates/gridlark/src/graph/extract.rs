//! Extracts from a model's definition the routines that a simulation runs.

use std::collections::HashMap;

use super::{
    AXES, Binary, Definition, Graph, NodeId, Op, Purpose, Routine, StepResults, Substitute, Unary, copy, demand,
    describe_stored,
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
        self.checked(self.graph.query(results, |id| match self.graph[id].op {
            Op::State(it) if self.states[it].given.is_none() => Some(Substitute::Older(self.states[it].initial)),
            _ => self.in_phase(id, 0),
        }))
    }

    pub fn query(&self, results: &[NodeId], phase: usize) -> Result<Routine> {
        self.checked(self.graph.query(results, |id| self.in_phase(id, phase)))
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
        // Those that no step changes stay in their states.
        let varies = self.varies();
        let (carried, hidden): (Vec<NodeId>, Vec<usize>) =
            carried.iter().zip(hidden).filter(|(it, _)| varies[it.0]).unzip();
        let same_as = |node: NodeId| Op::Shift(node, [0; AXES]);
        let mut graph = Graph::new(self.graph.shape);
        let (mut flags, mut updates, mut records) = (None, Vec::new(), Vec::new());
        for phase in (first_phase..).take(count) {
            let mut copy = |roots: &[NodeId], known: &HashMap<NodeId, Op>| {
                let substitute = |id| known.get(&id).cloned().map(Substitute::New).or_else(|| self.in_phase(id, phase));
                copy(&self.graph, &mut graph, roots, substitute)
            };
            let results = copy(&roots, &known);
            let step = one_step.step_results(&results).expect("it is a step");
            known.retain(|node, _| !varies[node.0]);
            known.extend(one_step.stored(&results).map(|(state, new)| (self.states[state].node, same_as(new))));
            let ahead = copy(&carried, &known);
            known.extend(carried.iter().zip(&ahead).map(|(&node, &new)| (node, same_as(new))));
            updates = [step.updates, &ahead].concat();
            records.extend(step.records);

            let healthy = flags.map_or(step.healthy, |(was_healthy, stopped)| {
                let line = self.graph.line(self.healthy);
                let went_on = graph.apply(Unary::Not, &[stopped], line);
                let got_here = graph.apply(Binary::And, &[was_healthy, went_on], line);
                graph.apply(Binary::And, &[got_here, step.healthy], line)
            });
            flags = Some((healthy, step.stop));
        }
        let (healthy, stop) = flags.expect("there is a step");
        let results = StepResults { healthy, stop, updates: &updates, records: &records }.to_vec();

        // A state that a later step overwrites unread has left dead nodes.
        let updated = changed.into_iter().chain(hidden).collect();
        Routine { graph, results, purpose: Purpose::Steps { count, updated } }.pruned()
    }

    /// A cycle becomes its operand for this `phase`.
    fn in_phase(&self, id: NodeId, phase: usize) -> Option<Substitute> {
        let Op::Cycle(operands) = &self.graph[id].op else { return None };
        Some(Substitute::Older(operands[phase % operands.len()]))
    }

    fn checked(&self, routine: Routine) -> Result<Routine> {
        demand::check(&routine, &|op| describe_stored(op, &self.states)).map(|()| routine)
    }
}
