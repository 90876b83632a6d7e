//! What it takes to repeat a simulation: the values that the host has written, each with the step that it came after.
//!
//! Every run has the same bits, so nothing else need be kept. A snapshot is a write of every state, and takes the place
//! of all that came before it.

use std::time::Duration;

use crate::graph::{Bounds, Domain, Word};
use crate::run::engine::Item;

/// Copying more than this would slow down a program that writes its fields. Its history then waits for the next snapshot.
const MAX_WRITTEN_BYTES: usize = 64 << 20;

pub(super) struct Write {
    /// The steps that had been taken.
    pub taken: u64,
    pub value: (Item, Domain),
    pub bounds: Bounds,
    pub words: Vec<Word>,
}

pub(super) struct History {
    /// Those that the simulation started with.
    pub parameters: Vec<Word>,
    /// The steps that had been taken at the snapshot, or else 0.
    pub start: u64,
    /// There are none if a replay is not possible.
    pub writes: Option<Vec<Write>>,
    pub written_bytes: usize,
    /// The time of the steps since the start.
    pub stepping: Duration,
}

impl History {
    pub fn new(parameters: Vec<Word>) -> Self {
        Self { parameters, start: 0, writes: Some(Vec::new()), written_bytes: 0, stepping: Duration::ZERO }
    }

    pub fn note_write(&mut self, taken: u64, value: (Item, Domain), bounds: Bounds, words: &[Word]) {
        self.written_bytes = self.written_bytes.saturating_add(size_of::<Write>() + size_of_val(words));
        self.writes = self.writes.take().filter(|_| self.written_bytes <= MAX_WRITTEN_BYTES);
        self.writes.iter_mut().for_each(|writes| writes.push(Write { taken, value, bounds, words: words.to_vec() }));
    }

    /// Those that came after `taken` steps or more.
    pub fn writes_since(&self, taken: u64) -> &[Write] {
        let writes = self.writes.as_deref().unwrap_or_default();
        &writes[writes.partition_point(|write| write.taken < taken)..]
    }

    pub fn take_writes_since(&mut self, taken: u64) -> Vec<Write> {
        let count = self.writes_since(taken).len();
        self.writes.as_mut().map(|writes| writes.split_off(writes.len() - count)).unwrap_or_default()
    }
}
