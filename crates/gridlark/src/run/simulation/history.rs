//! What it takes to repeat a simulation: the values that the host has written, each with the step that it came after.
//!
//! Every run has the same bits, so nothing else need be kept. A snapshot is a write of every state, and takes the place
//! of all that came before it. One is taken now and then, so that a replay stays short.

use std::mem;
use std::time::Duration;

use crate::Result;
use crate::device::free_host_bytes;
use crate::graph::{Bounds, Word};
use crate::run::{Array, GlobalArrays};

/// Copying more than this would slow down a program that writes its fields. Its history then waits for the next snapshot.
const MAX_WRITTEN_BYTES: usize = 64 << 20;
/// A snapshot is due after so much stepping, and this much more for each byte. It then adds about 0.5 % to the time.
const LEAST_INTERVAL: Duration = Duration::from_secs(2);
const NANOSECONDS_PER_BYTE: u128 = 100;
/// The snapshots of a machine's ranks may take one part in so many of its free memory.
const MEMORY_PARTS: u128 = 4;
/// Without room for a snapshot, nobody would wait for a longer replay than this.
const LONGEST_REPLAY: Duration = Duration::from_secs(60);

pub(super) struct Write {
    /// The steps that had been taken.
    pub taken: u64,
    pub array: Array,
    pub bounds: Bounds,
    pub words: Vec<Word>,
}

#[derive(Default)]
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
    pub fn note_write(&mut self, taken: u64, array: Array, bounds: Bounds, words: impl FnOnce() -> Vec<Word>) {
        self.written_bytes = self.written_bytes.saturating_add(size_of::<Write>() + size_of::<Word>() * bounds.count());
        self.writes = self.writes.take().filter(|_| self.written_bytes <= MAX_WRITTEN_BYTES);
        if let Some(writes) = &mut self.writes {
            writes.push(Write { taken, array, bounds, words: words() });
        }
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

    /// Takes a snapshot of a state that has passed its check, if one is due. Collective.
    pub fn renew(&mut self, arrays: &mut GlobalArrays, taken: u64) -> Result<()> {
        let stepping = self.stepping;
        let is_due = stepping >= LEAST_INTERVAL && stepping.as_nanos() >= NANOSECONDS_PER_BYTE * snapshot_bytes(arrays);
        if arrays.decomposition.ranks().all(is_due) && !self.take_snapshot(arrays, taken)? && stepping > LONGEST_REPLAY
        {
            self.writes = None;
        }
        Ok(())
    }

    /// Returns whether every rank had room for it. Collective.
    pub fn take_snapshot(&mut self, arrays: &mut GlobalArrays, taken: u64) -> Result<bool> {
        let (routines, ranks) = (arrays.decomposition.routines.clone(), arrays.decomposition.ranks());
        let neighbours = (0..ranks.count()).filter(|&rank| ranks.shares_machine_with(rank)).count().max(1);
        if !ranks.all(MEMORY_PARTS * neighbours as u128 * snapshot_bytes(arrays) <= free_host_bytes().into()) {
            return Ok(false);
        }
        *self = Self { parameters: mem::take(&mut self.parameters), start: taken, ..Self::default() };
        let copy = |(_, array)| {
            let bounds = arrays.own_box(array);
            Ok(Write { taken, array, bounds, words: arrays.fetch(array, bounds)? })
        };
        self.writes = Some(routines.stored().map(copy).collect::<Result<_>>()?);
        Ok(true)
    }
}

fn snapshot_bytes(arrays: &GlobalArrays) -> u128 {
    arrays.decomposition.routines.stored().map(|(_, array)| 8 * arrays.own_box(array).wide_count()).sum()
}
