//! Starts the history afresh now and then, with a copy of every state, so that a replay stays short.

use std::time::Duration;

use super::Simulation;
use super::history::{History, Write};
use crate::Result;
use crate::device::free_host_bytes;

/// A snapshot is due after so much stepping, and this much more for each byte. It then adds about 0.5 % to the time.
const LEAST_INTERVAL: Duration = Duration::from_secs(2);
const NANOSECONDS_PER_BYTE: u128 = 100;
/// The snapshots of a machine's ranks may take one part in so many of its free memory.
const MEMORY_PARTS: u128 = 4;
/// Without room for a snapshot, nobody would wait for a longer replay than this.
const LONGEST_REPLAY: Duration = Duration::from_secs(60);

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
        let mut writes = Vec::new();
        for value in self.stored_values() {
            let bounds = self.arrays.own_box(value.1);
            writes.push(Write { taken: self.taken, value, bounds, words: self.arrays.fetch(value, bounds)? });
        }
        self.history.writes = Some(writes);
        Ok(true)
    }

    fn snapshot_bytes(&self) -> u128 {
        self.stored_values().into_iter().map(|(_, domain)| 8 * self.arrays.own_box(domain).wide_count()).sum()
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
