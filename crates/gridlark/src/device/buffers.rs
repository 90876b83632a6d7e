//! The buffers of one queue, and the bounds checks that every back end needs.

use super::{Buffer, bug};
use crate::Result;

pub(super) const WORD_BYTES: usize = size_of::<u64>();

/// The bytes to allocate for `words`. Never zero, which drivers refuse; wide enough not to overflow.
pub(super) fn bytes_for(words: usize) -> u128 {
    words.max(1) as u128 * WORD_BYTES as u128
}

/// The storage of each, and the words that it holds.
pub(super) struct Buffers<Storage>(pub Vec<(Storage, usize)>);

impl<Storage> Buffers<Storage> {
    pub fn insert(&mut self, storage: Storage, words: usize) -> Buffer {
        self.0.push((storage, words));
        Buffer(self.0.len() - 1)
    }

    /// Adds the part of `buffer` from `offset` on, which must exist and lie in `storage`.
    pub fn alias(&mut self, buffer: Buffer, offset: usize, storage: Storage) -> Buffer {
        let (_, words) = self.0[buffer.0];
        self.insert(storage, words - offset)
    }

    /// The storage of `buffer`, provided that it has `count` words from `offset` on.
    pub fn holding(&mut self, buffer: Buffer, offset: usize, count: usize) -> Result<&mut Storage> {
        match self.0.get_mut(buffer.0) {
            Some((storage, words)) if offset <= *words && count <= *words - offset => Ok(storage),
            _ => Err(bug(format_args!("buffer {} does not hold {count} words at offset {offset}", buffer.0))),
        }
    }
}
