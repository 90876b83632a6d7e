//! The output folder, and what a run saves there as it goes.
//!
//! The `config` and the case give the `contents`, and so the series of files. The first rank takes over the `folder`,
//! with its `lock` and its `record`. What a fresh run or a `resumption` would replace there is kept as `earlier` results,
//! and the other ranks join in by `sharing`. Whenever `every` says so, all ranks `fetch` a snapshot and hand it to the
//! `writer`.

mod agreement;
mod config;
mod contents;
mod earlier;
mod every;
mod fetch;
mod folder;
mod kept_inputs;
mod lock;
mod pattern;
mod record;
mod resumption;
mod sharing;
mod writer;

use std::fmt::Debug;
use std::num::NonZeroU64;
use std::sync::Arc;

use gridlark::{Cluster, Simulation, Stop};
use gridlark_io::WriteError;
use gridlark_io::series::{Series, Sharing};
use serde_json::json;

pub use self::agreement::agree;
pub use self::config::{FixedRange, Format, SaveConfig};
use self::contents::Contents;
pub use self::contents::{clock, variable};
pub use self::every::{Every, next_checkpoint};
use self::folder::Folder;
use self::record::{Leg, Outcome, Record};
pub use self::resumption::Resumption;
use self::resumption::{Replaced, fingerprint, report_lost_rows};
use self::writer::Writer;
use crate::{Case, Error, Report, Result, RunConfig};

#[derive(Debug)]
pub struct Outputs {
    contents: Contents,
    // Declared before `folder`, so that the last file is written before the lock is lifted.
    writer: Writer,
    /// The first rank's.
    folder: Option<Folder>,
    /// The first state is saved as late as can be, since the program may still change it.
    owes_first: bool,
    last_saved: Option<u64>,
    closing_line: String,
    sharing: Sharing,
    /// The files that have a row for each snapshot.
    tables: Vec<String>,
    /// The run's own, or else the one that the run inherits.
    pub checkpoint_every: Option<u64>,
    /// The step up to which the record allows for results.
    announced: u64,
}

impl Outputs {
    /// Checks the settings against the model, and takes over the folder. Collective.
    ///
    /// `parameters` are those that the run was given. It has a `resumption` if it continues the folder's own.
    pub fn open(
        config: &RunConfig,
        case: &Case,
        simulation: &mut Simulation,
        cluster: &Cluster,
        parameters: &dyn Debug,
        resumption: Option<Resumption>,
    ) -> Result<Self> {
        let (console, is_resumed) = (config.console(), resumption.is_some());
        let (ranks, path, step) = (cluster.ranks(), config.out.as_path(), simulation.step());
        let mut record = if is_resumed { Record::share(path, ranks) } else { Record::default() };
        let end = case.last_step.max(step);
        agree(ranks, if config.overwrite { Ok(()) } else { record.require_nothing_after(end, path) })?;
        let checkpoint_every = config.checkpoints.every.map(NonZeroU64::get).or(record.checkpoint_every());
        let save = config.save.clone().or(record.legs.last().map(|leg| leg.outputs.clone()).unwrap_or_default());
        let contents = agree(ranks, Contents::choose(save.clone(), case, simulation, console))?;
        let mut series = contents.series(&case.name, &mut record);
        let files: Vec<String> = series.iter().flat_map(|series| series.files()).collect();
        ranks.require_same("what they are to save", (format!("{contents:?}"), &files))?;

        let named: Vec<&str> = files.iter().map(String::as_str).filter(|file| !file.contains('/')).collect();
        let closing_line = match &named[..] {
            [] => format!("Output is in {}", path.display()),
            _ => format!("Saved in {}: {}", path.display(), named.join(", ")),
        };
        let announced = next_checkpoint(checkpoint_every, step).min(end);
        let mut leg = Leg::new(case, save, cluster, step);
        (leg.checkpoint_every, leg.results_until) = (checkpoint_every, Some(announced));
        leg.fingerprint =
            config.own_arguments.as_ref().map(|own| fingerprint(own, case, &contents, parameters, simulation));
        let at_risk = resumption.as_ref().filter(|_| !config.overwrite);
        let replaced = at_risk.map_or(Replaced::Nothing, |resumption| resumption.replaces(&record, &leg, end));

        series.retain(|series| ranks.is_first() || series.is_shared());
        let prepare = |record: &mut Record, results| {
            series.iter().try_for_each(|series| series.check(path, step))?;
            replaced.keep(path, results, case, step, console)?;
            report_lost_rows(&series, path, step, record, console);
            resumption.iter().try_for_each(|resumption| (resumption.make_way)())
        };
        let prepare = is_resumed.then_some(&prepare as _);
        let folder = ranks.is_first().then(|| Folder::claim(config, case, record, leg, files, prepare));
        let folder = agree(ranks, folder.transpose().map_err(Error::input))?;
        let mut own = series.iter_mut().filter(|_| ranks.is_first());
        let opened = agree(ranks, own.try_for_each(|series| series.open(path, step)).map_err(Error::input));
        let opened = opened.and_then(|()| sharing::join(&mut series, path, ranks));

        let tables = series.iter().filter(|series| ranks.is_first() && series.steps(path).is_some());
        let mut outputs = Self {
            tables: tables.map(|series| series.files().remove(0)).collect(),
            sharing: Sharing { number: ranks.unique_number(), parts: Arc::new(ranks.bytes_to_write()) },
            owes_first: !is_resumed && contents.every != Every::End,
            writer: Writer::start(series, ranks)?,
            last_saved: None,
            contents,
            folder,
            checkpoint_every,
            announced,
            closing_line,
        };
        outputs.recording(simulation, |_, _| opened).map(|()| outputs)
    }

    /// Records that the run may go as far as `step`, unless the record says so. Collective.
    pub fn announce(&mut self, simulation: &mut Simulation, step: u64) -> Result<()> {
        if step <= self.announced {
            return Ok(());
        }
        self.announced = step;
        self.recording(simulation, |outputs, simulation| {
            agree(simulation.ranks(), outputs.folder.as_mut().map_or(Ok(()), |folder| folder.announce(step)))
        })
    }

    /// Takes from one to `steps` steps, and saves what falls due. Collective.
    ///
    /// Snapshots from several ranks are published, and failures to write are found, only between calls.
    pub fn advance(&mut self, simulation: &mut Simulation, steps: u64) -> Result<Stop> {
        self.recording(simulation, |outputs, simulation| {
            outputs.save_first(simulation)?;
            let every = if outputs.contents.is_empty() { Every::End } else { outputs.contents.every };
            let (stop, is_due) = every.advance(simulation, steps).map_err(Error::from).inspect_err(|error| {
                if error.is_broken_requirement() {
                    outputs.save_failed_state(simulation);
                }
            })?;
            if is_due {
                outputs.save(simulation)?;
            }
            // A program whose model has stopped itself may return without another call.
            if stop == Stop::Condition { outputs.drain() } else { outputs.writer.poll() }.map(|()| stop)
        })
    }

    /// Returns when all that has fallen due is on disk. Collective.
    pub fn flush(&mut self, simulation: &mut Simulation) -> Result<()> {
        self.recording(simulation, |outputs, simulation| outputs.save_first(simulation).and_then(|()| outputs.drain()))
    }

    /// Saves the final state, and completes the files. Collective.
    pub fn finish(&mut self, simulation: &mut Simulation, report: &mut Report) -> Result<()> {
        self.recording(simulation, |outputs, simulation| {
            outputs.save_last(simulation).and_then(|()| outputs.drain_with(|series| series.finish()))
        })?;
        if !self.contents.is_empty() {
            report.footer = Some(self.closing_line.clone());
        }
        let all = report.to_json();
        let facts = json!({ "precision": all["precision"], "seconds": all["seconds"], "digest": all["digest"] });
        agree(simulation.ranks(), self.folder.as_mut().map_or(Ok(()), |folder| folder.close(Outcome::Finished, facts)))
    }

    /// The state helps to find why a run has failed, but that error matters more than any here. Nothing is finished, or
    /// wild values would set the scale of a whole animation. Collective.
    pub fn save_failed_state(&mut self, simulation: &mut Simulation) {
        let _ = self.save_last(simulation).and_then(|()| self.drain());
    }

    pub fn record_failure(&mut self, error: &Error) {
        if let Some(folder) = &mut self.folder {
            // If this fails as well, dropping the folder tries again.
            let _ = folder.close(Outcome::Failed, json!({ "error": error.to_string() }));
        }
    }

    fn save_first(&mut self, simulation: &mut Simulation) -> Result<()> {
        if std::mem::take(&mut self.owes_first) { self.save(simulation) } else { Ok(()) }
    }

    fn save_last(&mut self, simulation: &mut Simulation) -> Result<()> {
        self.folder.iter_mut().for_each(Folder::note_final_results);
        self.save(simulation)
    }

    fn save(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.contents.is_empty() || self.last_saved.replace(simulation.step()) == Some(simulation.step()) {
            return Ok(());
        }
        self.writer.save(|| fetch::snapshot(&self.contents, &self.sharing, simulation))
    }

    fn drain(&mut self) -> Result<()> {
        self.drain_with(|series| series.flush())
    }

    fn drain_with(&mut self, last: fn(&mut dyn Series) -> Result<(), WriteError>) -> Result<()> {
        self.writer.drain(last)?;
        if let Some((folder, step)) = self.folder.as_mut().zip(self.last_saved) {
            folder.note_rows(&self.tables, step);
        }
        Ok(())
    }

    /// Does `work`, and keeps the record abreast of how it went.
    fn recording<T>(
        &mut self,
        simulation: &mut Simulation,
        work: impl FnOnce(&mut Self, &mut Simulation) -> Result<T>,
    ) -> Result<T> {
        let outcome = work(self, simulation);
        self.folder.iter_mut().for_each(|folder| folder.step = simulation.step());
        outcome.inspect_err(|error| self.record_failure(error))
    }
}
