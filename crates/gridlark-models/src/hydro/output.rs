//! The files of a run, filled from its simulation. The first rank keeps the log, and each writes its part of a snapshot.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gridlark::Simulation;
use gridlark_app::{Error, Options, Result, Run};

use super::deck::Deck;
use super::log::{Log, Summary, end_of_step};
use super::problems::Verdict;
use super::visit::Visit;

pub const LOG_FILE: &str = "clover.out";
pub const PICTURE_FILE: &str = "density.png";

pub struct Output {
    folder: PathBuf,
    log: Log<BufWriter<Box<dyn Write>>>,
    /// The log's, on the rank that keeps it.
    file: Option<File>,
    visit: Option<Visit>,
}

impl Output {
    /// Starts the files of the run of `deck`, which was parsed from `text`, or takes them up where its checkpoint was.
    pub fn create(folder: &Path, deck: &Deck, text: &[u8], run: &mut Run) -> Result<Self> {
        let (step, continues) = (run.simulation().step(), run.continues_output());
        let (ranks, part) = (run.simulation().ranks().clone(), run.simulation().part("density")?);
        // Failing here means that `--out` names the wrong place, and no step has run.
        let refusal = |cause| Error::input(log_failure(folder)(cause));
        let (path, continues) = (folder.join(LOG_FILE), continues && step > 0);
        let open = || if continues { reopen(&path, step) } else { File::create(&path).map(|file| (file, false)) };
        let (file, has_beginning) = ranks.is_first().then(open).transpose().map_err(refusal)?.unzip();

        let out: Box<dyn Write> = match &file {
            Some(file) => Box::new(file.try_clone().map_err(refusal)?),
            None => Box::new(io::sink()),
        };
        let mut output = Self::logging_to(out, folder, deck, Some(text).filter(|_| has_beginning != Some(true)))?;
        if step > 0 {
            output.log.resumption(step).map_err(log_failure(folder))?;
        }
        let mut visit =
            (deck.visit_frequency > 0).then(|| Visit::new(folder, deck, &ranks, [0, 1].map(|axis| part[axis].clone())));
        visit.iter_mut().filter(|_| continues).try_for_each(|visit| visit.resume(step))?;
        Ok(Self { file, visit, ..output })
    }

    /// Does the work of the log, summaries included, and keeps none of it.
    pub fn discarded(deck: &Deck) -> Result<Self> {
        Self::logging_to(Box::new(io::sink()), Path::new(""), deck, Some(&[]))
    }

    /// The log begins with `text`, unless it has its beginning.
    fn logging_to(out: Box<dyn Write>, folder: &Path, deck: &Deck, text: Option<&[u8]>) -> Result<Self> {
        let log = match text {
            Some(text) => Log::begin(BufWriter::new(out), deck, text).map_err(log_failure(folder))?,
            None => Log::continuing(BufWriter::new(out), deck),
        };
        Ok(Self { folder: folder.to_owned(), log, file: None, visit: None })
    }

    /// Returns when all that has been written would survive a power cut, as a checkpoint does.
    pub fn sync(&mut self) -> Result<()> {
        let on_disk = self.file.as_ref().filter(|file| file.metadata().is_ok_and(|metadata| metadata.is_file()));
        self.log.flush().and_then(|()| on_disk.map_or(Ok(()), File::sync_data)).map_err(log_failure(&self.folder))
    }

    /// Logs the steps taken since the last call.
    pub fn steps(&mut self, simulation: &mut Simulation) -> Result<()> {
        let (times, timesteps) = (simulation.take_record::<f64>("time")?, simulation.take_record("timestep")?);
        let numbers = simulation.step() + 1 - times.len() as u64..;
        for (step, (time, timestep)) in numbers.zip(times.into_iter().zip(timesteps)) {
            self.log.step(step, time, timestep).map_err(log_failure(&self.folder))?;
        }
        Ok(())
    }

    pub fn pace(&mut self, steps: u64, elapsed: Duration, per_latest_step: Duration) -> Result<()> {
        self.log.pace(steps, elapsed, per_latest_step).map_err(log_failure(&self.folder))
    }

    /// Logs the totals, and returns them.
    pub fn summary(&mut self, simulation: &mut Simulation) -> Result<Summary> {
        let summary = Summary::of(simulation)?;
        self.log.summary(simulation.step(), simulation.time(), &summary).map_err(log_failure(&self.folder))?;
        Ok(summary)
    }

    /// Writes VTK files, if the deck asks for any.
    pub fn snapshot(&mut self, simulation: &mut Simulation) -> Result<()> {
        let Some(visit) = &mut self.visit else { return Ok(()) };
        visit.write(simulation.step(), |name, ranges| Ok(simulation.read_box(name, ranges)?))
    }

    pub fn profile(&mut self, table: &str) -> Result<()> {
        self.log.profile(table).map_err(log_failure(&self.folder))
    }

    pub fn finish(self, verdict: Option<Verdict>, wall_clock: Duration) -> Result<()> {
        self.log.finish(verdict, wall_clock).map(drop).map_err(log_failure(&self.folder))
    }

    /// Ends the log with the reason that the run failed.
    pub fn abandon(self, error: &Error) -> Result<()> {
        self.log.abandon(error).map(drop).map_err(log_failure(&self.folder))
    }
}

/// Cuts the log back to the line of `step`, and says whether it has that line. One that does not is left as it is.
fn reopen(path: &Path, step: u64) -> io::Result<(File, bool)> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    let end = end_of_step(BufReader::new((&file).take(file.metadata()?.len())), step)?;
    end.map_or(Ok(()), |end| file.set_len(end))?;
    Ok((file, end.is_some()))
}

pub fn draw_density(folder: &Path, simulation: &mut Simulation, options: &Options) -> Result<()> {
    gridlark_app::plot(simulation, "density", options.style("density"), folder.join(PICTURE_FILE))
}

fn log_failure(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::failure(format!("cannot write {}: {cause}", folder.join(LOG_FILE).display()))
}
