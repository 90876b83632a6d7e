//! The output folder, and what a run saves there as it goes.
//!
//! The `flags` and the case give the `contents`, and so the series of files. The first rank takes over the `folder`,
//! with its `lock` and its `record`. Whenever `every` says so, all ranks `fetch` a snapshot and hand it to the `writer`.

mod agreement;
mod contents;
mod every;
mod fetch;
mod flags;
mod folder;
mod kept_inputs;
mod lock;
mod pattern;
mod record;
mod writer;

use std::path::Path;

use gridlark::{Cluster, Ranks, Simulation, Stop};
use gridlark_io::series::Series;
use serde_json::json;

pub use self::agreement::agree;
use self::contents::Contents;
pub use self::contents::{clock, variable};
pub use self::every::Every;
pub use self::fetch::read;
pub use self::flags::OutputFlags;
use self::folder::Folder;
use self::lock::Lock;
use self::record::{Leg, Outcome, Record};
use self::writer::Writer;
use crate::{Case, Console, Error, Report, Result};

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
}

impl Outputs {
    /// Checks the flags against the model, and takes over the folder. Collective.
    ///
    /// A run that continues the folder's own is given `make_way`. The first rank calls that once no series can be refused,
    /// and before any drops what it has beyond the present step.
    pub fn open(
        flags: &OutputFlags,
        case: &Case,
        simulation: &mut Simulation,
        cluster: &Cluster,
        make_way: Option<&dyn Fn() -> Result<()>>,
        console: Console,
    ) -> Result<Self> {
        let (ranks, path, step, is_resumed) = (cluster.ranks(), flags.folder(), simulation.step(), make_way.is_some());
        let mut record = is_resumed.then(|| Record::read(path)).flatten().unwrap_or_default();
        let end = if flags.overwrite { u64::MAX } else { case.last_step.max(step) };
        agree(ranks, record.require_nothing_after(end, path))?;
        let wishes = flags.wishes.clone().or(record.legs.last().map(|leg| leg.outputs.clone()).unwrap_or_default());
        let contents = agree(ranks, Contents::choose(wishes.clone(), case, simulation, console))?;
        let mut series = contents.series(&case.name, &mut record);
        let files: Vec<String> = series.iter().flat_map(|series| series.files()).collect();
        ranks.require_same("what they are to save", (format!("{contents:?}"), &files))?;

        let named: Vec<&str> = files.iter().map(String::as_str).filter(|file| !file.contains('/')).collect();
        let closing_line = match &named[..] {
            [] => format!("Output is in {}", path.display()),
            _ => format!("Saved in {}: {}", path.display(), named.join(", ")),
        };
        record.legs.push(Leg::new(case, wishes, cluster, step));
        let folder = ranks.is_first().then(|| Folder::claim(flags, case, record, files, is_resumed, console));
        let folder = agree(ranks, folder.transpose().map_err(Error::input))?;
        series.retain(|series| ranks.is_first() || series.is_shared());
        let prepare = || {
            series.iter().try_for_each(|series| series.check(path, step)).map_err(Error::input)?;
            make_way.map_or(Ok(()), |make_way| make_way())
        };
        let prepared = agree(ranks, if ranks.is_first() { prepare() } else { Ok(()) });
        let opened = prepared.and_then(|()| open_series(&mut series, path, step, ranks));

        let (owes_first, writer) = (!is_resumed && contents.every != Every::End, Writer::start(series, ranks)?);
        let mut outputs = Self { contents, writer, folder, owes_first, last_saved: None, closing_line };
        outputs.recording(simulation, |_, _| opened).map(|()| outputs)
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
                    outputs.save_for_inquest(simulation);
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
            outputs.save(simulation).and_then(|()| outputs.writer.drain(|series| series.finish()))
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
    pub fn save_for_inquest(&mut self, simulation: &mut Simulation) {
        let _ = self.save(simulation).and_then(|()| self.drain());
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

    fn save(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.contents.is_empty() || self.last_saved.replace(simulation.step()) == Some(simulation.step()) {
            return Ok(());
        }
        self.writer.save(|| fetch::snapshot(&self.contents, simulation))
    }

    fn drain(&mut self) -> Result<()> {
        self.writer.drain(|series| series.flush())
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

/// The first rank goes first, so the others find each series ready. Collective.
fn open_series(series: &mut [Box<dyn Series>], folder: &Path, step: u64, ranks: &Ranks) -> Result<()> {
    let mut open = || {
        if !series.is_empty() && !Lock::is_visible(folder) {
            return Err(Error::input(format!("{} must be on a file system that all ranks share", folder.display())));
        }
        series.iter_mut().try_for_each(|series| series.open(folder, step)).map_err(Error::input)
    };
    [true, false]
        .into_iter()
        .try_for_each(|first| agree(ranks, if ranks.is_first() == first { open() } else { Ok(()) }))
}
