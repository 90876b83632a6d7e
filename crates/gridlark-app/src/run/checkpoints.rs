//! When a run saves a checkpoint, and when it lets an old one go.
//!
//! A model tests its requirements as it steps, so a state is known to be sound only once a step from it has passed. Old
//! checkpoints go at that moment and no sooner.

use gridlark::{Checkpoint, Label, Ranks, Simulation, Stop};

use super::store::{CheckpointStore, Rejection};
use crate::outputs::next_checkpoint;
use crate::{Console, Error, Result};

/// One to resume from, and one in case that is damaged.
const KEPT: usize = 2;
/// The note on a checkpoint that was saved after the model had met its condition to stop.
const STOPPED: &str = "stopped";

#[derive(Debug)]
pub struct Checkpoints {
    store: CheckpointStore,
    label: Label,
    every: Option<u64>,
    console: Console,
    /// The newest that `--resume` would take.
    newest: Option<Checkpoint>,
    /// Whether a step has passed since then.
    is_proven: bool,
}

impl Checkpoints {
    /// `newest` is the one in `store` that the run has resumed from.
    pub fn new(
        every: Option<u64>,
        store: CheckpointStore,
        label: Label,
        newest: Option<Checkpoint>,
        console: Console,
    ) -> Self {
        Self { store, label, every, console, newest, is_proven: false }
    }

    pub fn are_regular(&self) -> bool {
        self.every.is_some()
    }

    /// The first step after `step` at which one is due.
    pub fn next_due(&self, step: u64) -> u64 {
        next_checkpoint(self.every, step)
    }

    /// Saves the state, and says where it is. `has_stopped` says that the model has stopped itself. Collective.
    pub fn save(&mut self, simulation: &mut Simulation, has_stopped: bool) -> Result<String> {
        let label = if has_stopped { self.label.clone().note(STOPPED, true) } else { self.label.clone() };
        let mut checkpoint =
            simulation.save(self.store.incoming(), &label).map_err(|error| self.explain(error.into()))?;
        checkpoint.move_to(self.store.path(simulation.step()))?;
        let report = format!("its state is in {}", checkpoint.path().display());
        (self.newest, self.is_proven) = (Some(checkpoint), false);
        Ok(report)
    }

    /// Learns how a batch of steps has ended.
    pub fn review(&mut self, simulation: &Simulation, outcome: &Result<Stop>) {
        let Some(step) = self.unproven_step() else { return };
        // A model may stop itself because of what it finds in the state that the step began with.
        let last_sound_step = simulation.step().saturating_sub(matches!(outcome, Ok(Stop::Condition)).into());
        if last_sound_step > step {
            self.is_proven = true;
            if simulation.ranks().is_first() {
                self.tolerate(self.store.prune(step, KEPT));
            }
        } else if outcome.as_ref().is_err_and(Error::may_blame_the_state) {
            self.withdraw_unproven(simulation.ranks());
        }
    }

    /// Sets the newest aside, unless a step from it has passed.
    pub fn withdraw_unproven(&mut self, ranks: &Ranks) {
        let Some(step) = self.unproven_step() else { return };
        self.newest = None;
        if ranks.is_first() {
            match self.store.set_aside(step, Rejection::Diverged) {
                Ok(path) => self.console.warn(format_args!(
                    "the run cannot go on from step {step}, so that checkpoint is set aside as {}",
                    path.display()
                )),
                Err(error) => self.console.warn(error),
            }
        }
    }

    /// Adds to `error` where the run can go on from.
    pub fn explain(&self, error: Error) -> Error {
        match &self.newest {
            Some(newest) => error.with_help(format!("add `--resume` to go on from step {}", newest.step())),
            None => error,
        }
    }

    fn unproven_step(&self) -> Option<u64> {
        self.newest.as_ref().filter(|_| !self.is_proven).map(Checkpoint::step)
    }

    /// A file too many is no reason to end a run.
    fn tolerate(&self, removal: Result<()>) {
        removal.unwrap_or_else(|error| self.console.warn(error));
    }
}

/// Whether `checkpoint` is of a model that had stopped itself.
pub fn had_stopped(checkpoint: &Checkpoint) -> bool {
    checkpoint.note(STOPPED).is_some()
}
