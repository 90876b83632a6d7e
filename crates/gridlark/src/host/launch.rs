//! One run of a kernel.

use crate::plan::{Field, Shift};

#[derive(Clone, Debug)]
pub(crate) struct Launch {
    /// A place among the module's functions.
    pub function: usize,
    /// Which of the plan's kernels it is a part of.
    pub kernel: usize,
    pub role: LaunchRole,
    /// Whether it reads no halo, and so can run during an exchange.
    pub is_early: bool,
    /// A state that is updated in place moves up and down in its memory by turns. A launch that has a direction runs only
    /// in the steps that move it that way.
    pub direction: Option<Shift>,
    pub geometry: Geometry,
    pub buffers: Vec<BufferName>,
    /// They are passed by value, after the buffers.
    pub uniforms: Vec<i64>,
}

impl Launch {
    pub fn runs_when_moving(&self, direction: Shift) -> bool {
        self.direction.is_none_or(|own| own == direction)
    }
}

/// How many workers run a kernel.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Geometry {
    /// Work-groups; on the CPU, calls of the kernel. Never zero.
    pub groups: usize,
    /// Work-items in each group; 1 on the CPU.
    pub group_size: usize,
    /// For each group. A CPU thread has its own; GPU groups divide [`BufferName::Scratch`] between them.
    pub scratch_words: usize,
    /// Whether one thread of a CPU takes all the groups, since they would end before another had joined in.
    pub is_brief: bool,
}

impl Geometry {
    pub fn new(groups: usize, group_size: usize) -> Self {
        Self { groups, group_size, scratch_words: 0, is_brief: false }
    }
}

/// One of a block's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum BufferName {
    /// See [`ScalarLayout`](crate::plan::ScalarLayout).
    Scalars,
    /// It holds nothing from one launch to the next.
    Scratch,
    /// Where blocks leave their parts of a shared field, and find them put together. Column programs count their tasks
    /// there too.
    Parts,
    /// For each cell of the activity grid, the step before which it is awake.
    WakeTimes,
    /// What this routine alone keeps between its runs, about its sleeping tasks or its sweeps' messages.
    Workspace,
    /// One of the module's tables, which never change.
    Table(usize),
    /// A [swap](super::Instruction::Swap) changes which memory this stands for.
    Field(Field),
}

/// What a launch does for its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LaunchRole {
    Scalars,
    Collapse,
    /// Finds exactly the sums that a collapse could not prove.
    Redo,
    Gather,
    /// What is left of a collapse or a gather after its all-reduce.
    Finish,
    Scatter,
    Record,
    Ghosts,
    Strips,
    Tiles,
    /// Both strips and tiles, or tiles in registers.
    Group,
    /// Looks for halos that have changed.
    CompareHalos,
    /// Lists the tasks that are awake, or the columns that a mask leaves.
    Compact,
    /// Those of so many tasks that are awake.
    Awake(usize),
    Sweep,
    Rearrange,
    /// Sets the counters of a column program to zero.
    Reset,
    Columns,
}
