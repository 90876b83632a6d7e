//! All that one block needs to run one routine.

use super::instruction::{Exchange, Instruction};
use super::launch::Launch;
use crate::plan::Field;

#[derive(Debug, Default)]
pub(crate) struct Module {
    pub source: String,
    /// The names in the source of the functions that are launched.
    pub functions: Vec<String>,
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
