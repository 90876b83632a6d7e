//! All that a run does between its steps, and that a benchmark does not: outputs, checkpoints and signals.

use std::mem;
use std::time::{Duration, Instant};

use gridlark::{Label, Pace, Program, Simulation, Stop};

use super::checkpoints::{Checkpoints, had_stopped};
use super::parameters::GivenParameters;
use super::resume::Candidates;
use super::signals::{Listener, Signal};
use super::store::{CheckpointStore, step_of};
use crate::outputs::{Outputs, Resumption};
use crate::{Case, Error, Report, Result, RunConfig};

/// Brings a program's own files up to date.
pub type Flush<'a> = &'a mut dyn FnMut(&mut Simulation) -> Result<()>;

#[derive(Debug)]
pub struct Supervisor {
    outputs: Outputs,
    pub checkpoints: Checkpoints,
    pub origin: Origin,
    pace: Pace,
    listener: Option<Listener>,
    /// One that has reached any rank.
    signal: Option<Signal>,
    /// A checkpoint waits until the next steps are asked for, so the program has had its chance to reject the state.
    is_checkpoint_due: bool,
    has_stopped: bool,
    /// The checkpoint's model had stopped itself, and the program has yet to be told.
    owes_stop: bool,
    /// The state that a checkpoint has given, until the first step. The program may change it before then.
    restored: Option<Fingerprint>,
    /// Whether that checkpoint is the folder's newest.
    is_saved: bool,
    /// As in [`Case::streamed`].
    is_streamed: bool,
    /// As in [`Case::steps`].
    end: u64,
}

/// The digest and the parameters.
#[derive(Debug, PartialEq, Eq)]
struct Fingerprint(u64, String);

impl Fingerprint {
    /// Collective.
    fn of(simulation: &mut Simulation) -> Result<Self> {
        Ok(Self(simulation.digest()?, format!("{:?}", GivenParameters::of(simulation)?)))
    }
}

/// Where a run's first state came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Model,
    /// One in the output folder, whose other files the run continues.
    OwnCheckpoint,
    OtherCheckpoint,
}

impl Supervisor {
    /// Restores one of the `candidates`, if there are any, and only then takes over the output folder. Collective.
    pub fn open(
        case: &Case,
        config: &RunConfig,
        candidates: Option<Candidates>,
        program: &Program,
        mut simulation: Simulation,
    ) -> Result<(Self, Simulation)> {
        let (console, cluster) = (config.console(), program.cluster());
        cluster.ranks().require_same("their flags for checkpoints", &config.checkpoints)?;
        let (store, given) = (CheckpointStore::in_folder(&config.out), GivenParameters::of(&mut simulation)?);
        let label = given.note_in(label_of(case));
        let label = if config.checkpoints.allow_changed_equations { label.allow_changed_equations() } else { label };

        let (mut own, mut origin, mut has_stopped, mut has_changed) = (None, Origin::Model, false, false);
        if let Some(candidates) = candidates {
            let resumed;
            (simulation, resumed) = candidates.restore(program, simulation, &label, console)?;
            let checkpoint = &resumed.checkpoint;
            console.note(format_args!(
                "Resuming after step {} from {}",
                checkpoint.step(),
                checkpoint.path().display()
            ));
            if !checkpoint.has_same_numerics() {
                console
                    .warn("its release of Gridlark rounds differently, so the last bits may not be an unbroken run's");
            }
            let changed = checkpoint.changed_equations(&simulation);
            if !changed.is_empty() {
                console.warn(format_args!(
                    "the equations for `{}` have changed, and the new ones hold from here on",
                    changed.join("`, `")
                ));
            }
            has_changed = given.apply_changes(checkpoint, &mut simulation, console)? || !changed.is_empty();
            has_stopped = !has_changed && had_stopped(checkpoint);
            own = Some(resumed).filter(|resumed| cluster.ranks().all(resumed.continues(&store)));
            origin = if own.is_some() { Origin::OwnCheckpoint } else { Origin::OtherCheckpoint };
        }

        let restored = (origin != Origin::Model).then(|| Fingerprint::of(&mut simulation)).transpose()?;
        let make_way = || own.iter().try_for_each(|own| own.clear_the_way(&store, console));
        let newest = own.as_ref().map(|own| own.checkpoint.clone()).filter(|it| step_of(it.path()) == Some(it.step()));
        let resumption =
            own.is_some().then(|| Resumption { is_set_aside: newest.is_none(), has_changed, make_way: &make_way });
        let outputs = Outputs::open(config, case, &mut simulation, cluster, &given, resumption)?;
        let checkpoint_every = outputs.checkpoint_every;
        let supervisor = Self {
            outputs,
            restored,
            is_saved: newest.is_some(),
            checkpoints: Checkpoints::new(checkpoint_every, store, label, newest, console),
            origin,
            pace: program.pace(),
            listener: config.handle_signals.then(Listener::start),
            signal: None,
            is_checkpoint_due: false,
            has_stopped,
            owes_stop: has_stopped,
            is_streamed: case.is_streamed,
            end: case.last_step,
        };
        Ok((supervisor, simulation))
    }

    /// Saves any checkpoint that is due, and takes one batch of the steps up to `last_step`. Collective.
    pub fn advance(&mut self, simulation: &mut Simulation, last_step: u64, flush: Flush) -> Result<Stop> {
        if self.owes_stop {
            self.notice_changes(simulation)?;
        }
        if mem::take(&mut self.owes_stop) {
            return Ok(Stop::Condition);
        }
        let (first, is_due) = (simulation.step(), mem::take(&mut self.is_checkpoint_due));
        if let Some(signal) = self.signal.filter(|_| self.is_streamed) {
            return Err(Error::interruption(
                format!("{signal} stopped the run, which has saved nothing"),
                signal.exit_status(),
            ));
        }
        if is_due || self.signal.is_some() {
            flush(simulation).inspect_err(|error| self.outputs.record_failure(error))?;
            self.outputs.flush(simulation)?;
            let place = self.save(simulation, false)?;
            // A signal that came while the file was being written needs no second one.
            self.share_signals(simulation, Duration::ZERO);
            if let Some(signal) = self.signal {
                let message = format!("{signal} stopped the run after step {first}; {place}");
                return Err(self.checkpoints.explain(Error::interruption(message, signal.exit_status())));
            }
        }

        let due = self.checkpoints.next_due(first);
        // A program may step past the end of its case.
        self.outputs.announce(simulation, if last_step <= self.end { due.min(self.end) } else { due })?;
        let began = Instant::now();
        let outcome = self.outputs.advance(simulation, last_step.min(due).min(self.pace.end_of_batch(first)) - first);
        let duration = began.elapsed();
        self.checkpoints.review(simulation, &outcome);
        let stop = outcome?;
        let duration = self.share_signals(simulation, duration);
        self.pace.observe(simulation.step() - first, duration);
        (self.is_checkpoint_due, self.has_stopped) = (simulation.step() == due, stop == Stop::Condition);
        (self.restored, self.is_saved) = (None, false);
        Ok(stop)
    }

    /// Collective.
    pub fn save_now(&mut self, simulation: &mut Simulation) -> Result<()> {
        self.outputs.flush(simulation)?;
        self.notice_changes(simulation)?;
        self.is_checkpoint_due = false;
        self.save(simulation, self.has_stopped).map(drop)
    }

    /// Completes the outputs, and saves the checkpoint from which the run can be extended. Collective.
    pub fn finish(&mut self, simulation: &mut Simulation, report: &mut Report) -> Result<()> {
        self.outputs.finish(simulation, report)?;
        self.notice_changes(simulation)?;
        // Otherwise the next resume would go back to where this one began.
        let needs_last = self.checkpoints.are_regular() || self.origin == Origin::OwnCheckpoint;
        if needs_last && !self.is_saved {
            self.save(simulation, self.has_stopped)?;
        }
        self.listener = None;
        Ok(())
    }

    /// Collective.
    pub fn reject(&mut self, simulation: &mut Simulation, error: &Error) {
        self.checkpoints.withdraw_unproven(simulation.ranks());
        self.outputs.save_failed_state(simulation);
        self.outputs.record_failure(error);
    }

    pub fn record_failure(&mut self, error: &Error) {
        self.outputs.record_failure(error);
    }

    /// What the checkpoint said no longer holds of a state that the program has changed. Collective.
    fn notice_changes(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.restored.is_some() && self.restored != Some(Fingerprint::of(simulation)?) {
            (self.restored, self.is_saved, self.has_stopped, self.owes_stop) = (None, false, false, false);
        }
        Ok(())
    }

    fn save(&mut self, simulation: &mut Simulation, has_stopped: bool) -> Result<String> {
        self.checkpoints.save(simulation, has_stopped).inspect_err(|error| self.outputs.record_failure(error))
    }

    /// Learns whether any rank has had a signal, and returns the longest of their `duration`s.
    fn share_signals(&mut self, simulation: &Simulation, duration: Duration) -> Duration {
        let own = self.listener.as_ref().and_then(Listener::received).map_or(0, |signal| signal.0);
        let [signal, nanoseconds] = simulation.ranks().greatest([own.into(), duration.as_nanos() as u64]);
        self.signal = (signal > 0).then_some(Signal(signal as u8));
        Duration::from_nanos(nanoseconds)
    }
}

fn label_of(case: &Case) -> Label {
    case.settings.iter().fold(Label::new(&case.name), |label, (key, value)| match value.as_str() {
        Some(text) => label.setting(key, text),
        None => label.setting(key, value),
    })
}
