//! The routines that a simulation runs, each cut from a model's definition.

use std::collections::HashMap;

use super::{Binary, Definition, Domain, Graph, Node, NodeId, Op, Pointwise, Substitute, Type, Unary, copy, demand};
use crate::Result;

/// Values to compute from the state and the parameters. Its graph holds nothing else, and every read is in bounds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Routine {
    pub graph: Graph,
    pub results: Vec<NodeId>,
    pub purpose: Purpose,
}

/// What becomes of a routine's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// They are stored as these states, none of which the routine reads.
    Fill(Vec<usize>),
    /// They are the [`StepResults`] of `count` steps in a row.
    Steps {
        count: usize,
        updated: Vec<usize>,
    },
    Query,
}

/// The results of steps by name. They may be nodes, or whatever a later stage has made of those.
pub(crate) struct StepResults<'a, T> {
    /// Whether every check passed. Several steps also count as unhealthy if any but the last stops, since they must
    /// then be taken one at a time.
    pub healthy: T,
    /// Whether the last step ends the run.
    pub stop: T,
    /// The new value of each state that is updated.
    pub updates: &'a [T],
    /// The model's records, for one step after another.
    pub records: &'a [T],
}

impl<T: Copy> StepResults<'_, T> {
    /// As the results of a routine.
    pub fn to_vec(&self) -> Vec<T> {
        [&[self.healthy, self.stop], self.updates, self.records].concat()
    }
}

impl Purpose {
    pub fn is_steps(&self) -> bool {
        matches!(self, Self::Steps { .. })
    }

    /// Names the `results` of a routine, if it takes steps.
    pub fn step_results<'a, T: Copy>(&self, results: &'a [T]) -> Option<StepResults<'a, T>> {
        let (Self::Steps { updated, .. }, [healthy, stop, rest @ ..]) = (self, results) else { return None };
        let (updates, records) = rest.split_at(updated.len());
        Some(StepResults { healthy: *healthy, stop: *stop, updates, records })
    }

    /// The states that a routine fills or updates, each with the one of its `results` that goes there.
    pub fn stored<'a, T: Copy>(&'a self, results: &'a [T]) -> impl Iterator<Item = (usize, T)> + 'a {
        let (states, values): (&[usize], &[T]) = match (self, self.step_results(results)) {
            (Self::Steps { updated, .. }, Some(step)) => (updated, step.updates),
            (Self::Fill(states), _) => (states, results),
            _ => (&[], &[]),
        };
        states.iter().copied().zip(values.iter().copied())
    }
}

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
        let records = self.records.iter().map(|record| record.node);
        let roots: Vec<NodeId> = [self.healthy, self.stop].into_iter().chain(updates).chain(records).collect();
        let hidden = (self.states.len()..).take(carried.len());

        let mut graph = Graph::new(self.graph.shape);
        let mut known: HashMap<NodeId, Op> = carried.iter().copied().zip(hidden.clone().map(Op::State)).collect();
        let (mut results, mut recorded): (Vec<NodeId>, _) = (Vec::new(), Vec::new());
        for phase in (first_phase..).take(count) {
            let mut copy = |roots: &[NodeId], known: &HashMap<NodeId, Op>| {
                self.copy_in_phase(&mut graph, roots, phase, |id| known.get(&id).cloned().map(Substitute::New))
            };
            let same_as = |node: &NodeId| Op::Shift(*node, [0; 3]);
            let mut next = copy(&roots, &known);
            recorded.extend(next.drain(2 + changed.len()..));
            known = changed.iter().map(|&state| self.states[state].node).zip(next[2..].iter().map(same_as)).collect();
            let ahead = copy(carried, &known);
            known.extend(carried.iter().copied().zip(ahead.iter().map(same_as)));
            next.extend(ahead);

            if let [healthy, stop, ..] = results[..] {
                let mut truth = |op: Pointwise, operands: Vec<NodeId>| {
                    let node = Node { op: Op::Pointwise(op, operands), ty: Type::Bool, domain: Domain::SCALAR };
                    graph.add(node, self.graph.line(self.healthy))
                };
                let went_on = truth(Pointwise::Unary(Unary::Not), vec![stop]);
                let got_here = truth(Pointwise::Binary(Binary::And), vec![healthy, went_on]);
                next[0] = truth(Pointwise::Binary(Binary::And), vec![got_here, next[0]]);
            }
            results = next;
        }
        results.extend(recorded);

        // A state that a later step overwrites unread has left dead nodes.
        let updated = changed.into_iter().chain(hidden).collect();
        Routine { graph, results, purpose: Purpose::Steps { count, updated } }.pruned()
    }

    /// Like [`copy`], but a cycle that has no substitute becomes its operand for this `phase`.
    pub fn copy_in_phase(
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
        demand::check(&routine, &|op| demand::describe_stored(op, &self.states)).map(|()| routine)
    }
}

impl Routine {
    /// Without the nodes that no result and no dirty flag needs.
    pub fn pruned(self) -> Self {
        let roots: Vec<NodeId> = self.results.iter().copied().chain(self.dirty_flags()).collect();
        let (graph, mut results) = self.graph.extract(&roots, |_| None);
        results.truncate(self.results.len());
        Self { graph, results, ..self }
    }
}
