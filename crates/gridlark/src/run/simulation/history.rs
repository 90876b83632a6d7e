//! What it takes to repeat a simulation: the values that the host has written, each with the step that it came after.
//!
//! Every run has the same bits, so nothing else need be kept. A snapshot is a write of every state, and takes the place
//! of all that came before it. One is taken now and then, so that a replay stays short.

use std::time::Duration;

use super::Simulation;
use crate::Result;
use crate::device::free_host_bytes;
use crate::graph::{Bounds, Domain, Word};
use crate::run::engine::Item;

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
    written_bytes: usize,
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

impl Simulation {
    /// Takes a snapshot of a state that has passed its check, if one is due. Collective.
    pub(super) fn renew_history(&mut self) -> Result<()> {
        let (stepping, bytes) = (self.history.stepping, self.snapshot_bytes());
        let is_due = stepping >= LEAST_INTERVAL && stepping.as_nanos() >= NANOSECONDS_PER_BYTE * bytes;
        if self.ranks().all(is_due) && !self.take_snapshot()? && stepping > LONGEST_REPLAY {
            self.history.writes = None;
        }
        Ok(())
    }

    /// Returns whether every rank had room for it. Collective.
    pub(super) fn take_snapshot(&mut self) -> Result<bool> {
        let ranks = self.ranks().clone();
        let neighbours = (0..ranks.count()).filter(|&rank| ranks.shares_machine_with(rank)).count().max(1);
        if !ranks.all(MEMORY_PARTS * neighbours as u128 * self.snapshot_bytes() <= free_host_bytes().into()) {
            return Ok(false);
        }
        self.history = History { start: self.taken, writes: None, ..History::new(self.history.parameters.clone()) };
        let (subdomain, mut writes) = (self.boxes.blocks.subdomain_of_rank(ranks.rank()), Vec::new());
        for value in self.stored_values() {
            let bounds = subdomain.owned(value.1);
            writes.push(Write {
                taken: self.taken,
                value,
                bounds,
                words: self.boxes.fetch(&mut *self.engine, value, bounds)?,
            });
        }
        self.history.writes = Some(writes);
        Ok(true)
    }

    fn snapshot_bytes(&self) -> u128 {
        let subdomain = self.boxes.blocks.subdomain_of_rank(self.ranks().rank());
        self.stored_values().into_iter().map(|(_, domain)| 8 * subdomain.owned(domain).wide_count()).sum()
    }
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;

    #[test]
    fn a_snapshot_takes_the_place_of_the_writes_before_it() {
        let model = Model::new(Grid::new([5]));
        let (u, factor) = (model.state("u", model.constant(1.0).on(Place::CELLS)), model.parameter("factor", 1.0));
        model.update(u, factor * u);
        for device in [Device::reference(), Device::cpu().unwrap()] {
            let mut simulation = Program::compile(&model, device).unwrap().start().unwrap();
            simulation.history.writes = None;
            simulation.write_box("u", std::slice::from_ref(&(3..4)), &[1e100]).unwrap();
            simulation.set("factor", 1e10).unwrap();
            simulation.run(7).unwrap();
            assert!(simulation.take_snapshot().unwrap());
            simulation.run(3).unwrap();
            let error = simulation.run(100).unwrap_err().to_string();
            assert!(error.starts_with("step 21: `u` turns infinite at (3)") && simulation.step() == 20, "{error}");
        }
    }
}
