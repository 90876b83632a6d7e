//! A host program and its instructions.

use std::slice;

use super::launch::Launch;
use super::pipeline::SweepPipeline;
use crate::graph::{NodeId, Word};
use crate::passes::Loop;
use crate::plan::Field;

/// A routine's place among those of its program. It is the same on every block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RoutineId(pub usize);

/// All that one block needs to run one routine.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub source: String,
    /// The names in the source of the functions that are launched.
    pub functions: Vec<String>,
    /// For each, the length of its text and of the helpers that only it calls. The rest of the source is the prelude,
    /// which comes first.
    pub function_bytes: Vec<usize>,
    pub instructions: Vec<Instruction>,
    /// The contents of each [table](super::BufferName::Table).
    pub tables: Vec<Vec<u64>>,
    /// What it needs of the buffers that have these names.
    pub scratch_words: u128,
    pub parts_words: u128,
    pub workspace_words: usize,
}

impl Module {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.instructions.iter().flat_map(Instruction::launches)
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.instructions.iter().filter_map(|it| if let Instruction::StartExchange(it) = it { Some(it) } else { None })
    }

    /// The pairs of the swap that ends it, if there is one.
    pub fn swap(&self) -> &[(Field, Field)] {
        if let Some(Instruction::Swap(pairs)) = self.instructions.last() { pairs } else { &[] }
    }
}

/// Launches are a block's own affair. Every other instruction is a *collective*: all blocks have the same collectives in
/// the same order, however their devices and plans differ.
#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Launch(Launch),
    /// Packs halos and sends them off. Only launches that read none of them may come before it is finished.
    StartExchange(Exchange),
    /// Waits for the halos of the exchange that has been started, and unpacks them.
    FinishExchange,
    AllReduce(AllReduce),
    Pipeline(SweepPipeline),
    /// The first field of each pair takes the memory that the second had. All pairs change at once.
    Swap(Vec<(Field, Field)>),
    /// Runs `enter`, and then `round` until that stops. Both may have loops of their own.
    Loop(Loop<RoutineId>),
}

impl Instruction {
    pub fn is_collective(&self) -> bool {
        !matches!(self, Self::Launch(_))
    }

    pub fn launches(&self) -> &[Launch] {
        match self {
            Self::Launch(launch) => slice::from_ref(launch),
            Self::Pipeline(pipeline) => &pipeline.launches,
            _ => &[],
        }
    }

    pub fn launches_mut(&mut self) -> &mut [Launch] {
        match self {
            Self::Launch(launch) => slice::from_mut(launch),
            Self::Pipeline(pipeline) => &mut pipeline.launches,
            _ => &mut [],
        }
    }
}

/// The halos of some fields. Which points travel follows from the graph, so blocks need not tell each other.
#[derive(Clone, Debug)]
pub(crate) struct Exchange {
    /// Each node of the routine, and where this block has it.
    pub fields: Vec<(NodeId, Field)>,
    pub frequency: Frequency,
}

impl Exchange {
    pub fn field_of(&self, node: NodeId) -> Option<Field> {
        self.fields.iter().find(|&&(own, _)| own == node).map(|&(_, field)| field)
    }
}

/// When the messages of an exchange travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frequency {
    Always,
    /// Only those that differ from the last time. Where tiles sleep, most stay the same.
    IfChanged,
    /// Only if the host has written since the last time, because no step changes these fields.
    IfWritten,
}

/// Puts together the parts that the blocks have of a value, and gives each block the whole.
#[derive(Clone, Debug)]
pub(crate) enum AllReduce {
    /// Accumulators among the scalars, each with its first word.
    Scalars(Vec<(Accumulator, usize)>),
    /// The buffer of parts has an accumulator for each owned point of a field. It gets one for each point that is held.
    Lines(Accumulator),
    /// The buffer of parts has this many words, each of which is zero except in the blocks that looked it up.
    Samples(usize),
}

/// Where the terms of a reduction gather.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accumulator {
    pub node: NodeId,
    pub words: usize,
    pub combine: Combine,
}

/// How two words make one. Neither way depends on order or grouping, so many blocks find the bits that one would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    /// It wraps.
    Sum,
    Max,
}

impl Combine {
    pub fn merge(self, into: &mut [Word], words: &[Word]) {
        for (old, &new) in into.iter_mut().zip(words) {
            *old = if self == Self::Sum { old.wrapping_add(new) } else { new.max(*old) };
        }
    }
}
