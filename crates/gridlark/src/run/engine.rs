//! What a simulation needs from whatever holds its state.

use super::profile::KernelTime;
use crate::Result;
use crate::graph::{Bounds, Word};
use crate::host::RoutineId;

/// Something that can be read.
#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    State(usize),
    Parameter(usize),
    /// A result, by position, of the query that ran last.
    Result(RoutineId, usize),
}

/// How a batch of steps went.
pub(super) struct Batch {
    pub done: usize,
    pub halt: Option<Halt>,
    /// A row for each step that was done.
    pub records: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// The last step that was done met the stop condition.
    Stopped,
    /// The step after the last that was done broke a requirement, and changed nothing.
    Failed,
}

/// Steps and queries are collective.
pub(super) trait Engine: Send {
    /// Takes some or all of the `steps` that follow `first_step`, and waits for them.
    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch>;

    /// Goes back to the initial state, which these parameters give.
    fn restart(&mut self, parameters: &[Word]) -> Result<()>;

    /// The NaNs and the infinities in each of these fields, at the points that this rank is the first to own.
    fn count_non_finite(&mut self, states: &[usize]) -> Result<Vec<[u64; 2]>>;

    fn query(&mut self, routine: RoutineId) -> Result<()>;

    /// Hands each row of `bounds` to `take`, in order. The `block` is counted among this rank's, and owns those points.
    fn read(&mut self, block: usize, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()>;

    /// Sets a box of a state, or a parameter, in one block.
    fn write(&mut self, block: usize, item: Item, bounds: Bounds, words: &[Word]) -> Result<()>;

    /// Every rank must call this when any has written, so that all renew what they had derived from the state.
    fn outdate(&mut self) {}

    /// The cells of this rank that the steps before `step` have left awake, unless all are.
    fn awake_boxes(&mut self, _step: i64) -> Result<Option<Vec<Bounds>>> {
        Ok(None)
    }

    fn start_profile(&mut self) {}

    fn profile(&self) -> Vec<KernelTime> {
        Vec::new()
    }

    /// The time that each of this rank's blocks has spent in kernels, while profiling.
    fn busy_seconds(&self) -> Vec<f64> {
        Vec::new()
    }
}
