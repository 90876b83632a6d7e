//! Where each scalar lies.

use crate::graph::{AXES, Graph, NodeId, Op, Reducer};

/// The one buffer of scalars: progress, the block's origin, a word for each state, the parameters, each routine's
/// own words, and then a row of records for each step of a batch.
#[derive(Clone, Debug)]
pub(crate) struct ScalarLayout {
    states: usize,
    /// The words in a row of records.
    pub recorded: usize,
    records_start: usize,
}

impl ScalarLayout {
    /// While this word is not zero, every kernel returns at once.
    pub const HALT: usize = 0;
    pub const STOPPED: u64 = 1;
    pub const FAILED: u64 = 2;
    /// The steps completed in this batch.
    pub const DONE: usize = 1;
    /// The length of the list of tasks that are awake. The next word is that of an early launch's list.
    pub const AWAKE: usize = 2;
    /// For so many more steps, every task is awake.
    pub const ALERT: usize = 4;
    /// A word for each axis.
    pub const ORIGIN: usize = 5;

    pub fn new(states: usize, parameters: usize, recorded: usize) -> Self {
        Self { states, recorded, records_start: Self::ORIGIN + AXES + states + parameters }
    }

    pub fn state(&self, state: usize) -> usize {
        Self::ORIGIN + AXES + state
    }

    pub fn parameter(&self, parameter: usize) -> usize {
        self.state(self.states) + parameter
    }

    /// It holds only once every routine has been planned.
    pub fn record_row(&self, step_in_batch: usize) -> usize {
        self.records_start + step_in_batch * self.recorded
    }

    /// The most steps that can be queued at once. Their records take at most some megabytes.
    pub fn batch(&self) -> usize {
        ((1 << 20) / self.recorded.max(1)).clamp(super::MAX_FUSED_STEPS, 256 * super::MAX_FUSED_STEPS)
    }

    pub fn words(&self) -> usize {
        self.record_row(self.batch())
    }

    pub(super) fn reserve(&mut self, words: usize) -> usize {
        self.records_start += words;
        self.records_start - words
    }
}

/// The words in which a reduction or a slice gathers its terms. The preludes must agree with this.
pub(crate) fn accumulator_words(graph: &Graph, id: NodeId) -> usize {
    match graph[id].op {
        Op::Reduce(_, Reducer::Sum) if graph[id].ty.is_float() => 81,
        // A tree keeps every term of a line, so it does not matter where blocks meet.
        Op::Reduce(terms, Reducer::Tree(_)) => {
            (graph.extent(terms).wide_count() / graph.extent(id).wide_count()) as usize
        }
        _ => 1,
    }
}
