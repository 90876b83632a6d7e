//! What the host gets: a routine's text, the calls that run it, and the meetings between them.

use super::Relay;
use crate::graph::NodeId;
use crate::plan::Field;

/// One routine as text.
#[derive(Debug)]
pub(crate) struct Module {
    pub source: String,
    pub calls: Vec<Call>,
    /// Where the source goes on after the prelude.
    pub kernels_start: usize,
    /// What kernels know as `tables`, but for the first word, which is the call's [turn](Call::turn).
    pub(super) tables: Vec<u64>,
    /// The first call that needs the halos.
    pub awaits_halos: usize,
    /// The size of [`Field::Parts`].
    pub parts_words: u128,
    /// That of its [`Field::Ledger`].
    pub ledger_words: usize,
}

impl Module {
    /// The contents of `tables` for each turn.
    pub fn tables(&self) -> impl Iterator<Item = Vec<u64>> {
        let last = self.calls.iter().map(Call::turn).max().unwrap_or(0);
        (0..=last).map(|turn| [&[turn as u64], &self.tables[1..]].concat())
    }

    /// The function of each call.
    pub fn names(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.name.clone()).collect()
    }
}

/// One kernel's run. Its arguments are the scalars, the shared scratch, the tables, and then `fields`.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub name: String,
    /// Which of the plan's kernels it is a part of.
    pub kernel: usize,
    pub part: Part,
    pub launch: Launch,
    /// What it needs of the shared scratch. A CPU's threads have their own instead.
    pub shared_scratch_words: u128,
    pub fields: Vec<Field>,
    /// Whether it runs only the strips that need no halo. Another call of the same function runs the others.
    pub is_early: bool,
    /// The only band that it runs.
    pub band: Option<usize>,
    /// Which launch of a sweep it is.
    pub lap: Option<usize>,
    /// If it runs only the tasks that are awake, how many there are in all.
    pub sleeping_tasks: Option<usize>,
    /// What the blocks put together before it. Every block has the same meetings in the same order.
    pub meeting: Option<Meeting>,
}

impl Call {
    /// Tells a function that is called several times which of its tasks to do.
    pub fn turn(&self) -> usize {
        self.band.or(self.lap).unwrap_or(self.is_early.into())
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Meeting {
    /// Accumulators among the scalars, each with its first word.
    Scalars(Vec<(Accumulator, usize)>),
    /// [`Field::Parts`] has an accumulator for each owned point of a field. It gets one for each point that is held.
    Lines(Accumulator),
    /// [`Field::Parts`] has this many words, each of which is zero except in the blocks that looked it up.
    Samples(usize),
    /// The host launches the calls of a sweep, and carries its messages.
    Sweep(Relay),
}

impl Meeting {
    pub fn relay(&self) -> Option<&Relay> {
        if let Self::Sweep(relay) = self { Some(relay) } else { None }
    }
}

/// Where the terms of a reduction gather.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accumulator {
    pub node: NodeId,
    pub words: usize,
    /// Whether the words of several blocks add up. If not, the greatest holds.
    pub is_total: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Scalars,
    Collapse,
    Gather,
    /// What is left of a collapse or a gather, once the blocks have met.
    Finish,
    Scatter,
    Record,
    Ghosts,
    /// Looks for halos that have changed.
    Watch,
    /// Lists the tasks that are awake.
    Roll,
    Strips,
    Tiles,
    /// Both strips and tiles.
    Group,
    Sweep,
    Rearrange,
    /// Sets the counters of a column program to zero.
    Reset,
    /// Lists the columns that a mask leaves.
    Census,
    Columns,
}

/// How much of a kernel to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    /// Work-groups; on the CPU, calls of the kernel. Never zero.
    pub groups: usize,
    /// Work-items in each group; 1 on the CPU.
    pub group_size: usize,
    /// For each group. A CPU thread has its own; GPU groups divide the shared scratch between them.
    pub scratch_words: usize,
}
