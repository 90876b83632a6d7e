//! The buffers of one queue, and the bounds checks that every back end needs.

use super::{Buffer, bug};
use crate::Result;

pub(super) const WORD_BYTES: usize = size_of::<u64>();

/// The bytes to allocate for `words`. Never zero, which drivers refuse; wide enough not to overflow.
pub(super) fn bytes_for(words: usize) -> u128 {
    words.max(1) as u128 * WORD_BYTES as u128
}

pub(super) struct Buffers<Storage> {
    entries: Vec<Entry<Storage>>,
}

struct Entry<Storage> {
    storage: Storage,
    words: usize,
}

impl<Storage> Buffers<Storage> {
    pub fn new() -> Self {
        Self { entries: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn insert(&mut self, storage: Storage, words: usize) -> Buffer {
        self.entries.push(Entry { storage, words });
        Buffer(self.entries.len() - 1)
    }

    /// Adds the part of `buffer` from `offset` on, whose storage `part_of` makes.
    pub fn alias(
        &mut self,
        buffer: Buffer,
        offset: usize,
        part_of: impl FnOnce(&Storage) -> Storage,
    ) -> Result<Buffer> {
        let part = part_of(self.holding(buffer, offset, 0)?);
        Ok(self.insert(part, self.entries[buffer.0].words - offset))
    }

    pub fn get(&mut self, buffer: Buffer) -> Result<&mut Storage> {
        self.holding(buffer, 0, 0)
    }

    /// The storage of `buffer`, provided that it has `count` words from `offset` on.
    pub fn holding(&mut self, buffer: Buffer, offset: usize, count: usize) -> Result<&mut Storage> {
        match self.entries.get_mut(buffer.0) {
            Some(entry) if offset <= entry.words && count <= entry.words - offset => Ok(&mut entry.storage),
            _ => Err(bug(format_args!("buffer {} does not hold {count} words at offset {offset}", buffer.0))),
        }
    }
}
