//! A routine is a graph that can run: it computes some results from the state, for a purpose.

use super::{Graph, NodeId, Op, Reducer, STEP_STATE, Substitute};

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

impl Graph {
    /// The routine that computes `results`, as [`Self::extract`] copies them.
    pub fn query(&self, results: &[NodeId], substitute: impl Fn(NodeId) -> Option<Substitute>) -> Routine {
        let (graph, results) = self.extract(results, substitute);
        Routine { graph, results, purpose: Purpose::Query }
    }
}

impl Routine {
    /// Whether it takes steps in time. The round of a loop has the same purpose, but leaves the clock alone.
    pub fn is_time_step(&self) -> bool {
        matches!(&self.purpose, Purpose::Steps { updated, .. } if updated.contains(&STEP_STATE))
    }

    /// Whether it is a step whose tasks may sleep.
    pub fn sleeps(&self) -> bool {
        self.dirty_flags().next().is_some()
    }

    pub fn dirty_flags(&self) -> impl Iterator<Item = NodeId> {
        self.graph.ids().filter(|&id| matches!(self.graph[id].op, Op::Reduce(_, Reducer::Dirty)))
    }

    /// Without the nodes that no result and no dirty flag needs.
    pub fn pruned(self) -> Self {
        let roots: Vec<NodeId> = self.results.iter().copied().chain(self.dirty_flags()).collect();
        let (graph, mut results) = self.graph.extract(&roots, |_| None);
        results.truncate(self.results.len());
        Self { graph, results, ..self }
    }
}
