//! The files of a run, filled from its simulation. The first rank keeps the log, and each writes its part of a snapshot.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gridlark::Simulation;
use gridlark_app::{Error, Result};

use super::deck::Deck;
use super::log::{Log, Summary};
use super::problems::Verdict;
use super::visit::Visit;

const LOG_FILE: &str = "clover.out";
const PICTURE_FILE: &str = "density.png";

pub struct Output {
    folder: PathBuf,
    log: Log<BufWriter<Box<dyn Write>>>,
    visit: Option<Visit>,
}

impl Output {
    /// Starts the log of the run of `deck`, which was parsed from `text`.
    pub fn create(folder: &Path, deck: &Deck, text: &[u8], simulation: &Simulation) -> Result<Self> {
        let (ranks, part) = (simulation.ranks(), simulation.part("density")?);
        // Failing here means that `--out` names the wrong place, and no step has run.
        let refusal = |cause| Error::input(log_failure(folder)(cause));
        let out: Box<dyn Write> = match ranks.is_first() {
            true => Box::new(File::create(folder.join(LOG_FILE)).map_err(refusal)?),
            false => Box::new(io::sink()),
        };
        let visit =
            (deck.visit_frequency > 0).then(|| Visit::new(folder, deck, ranks, [0, 1].map(|axis| part[axis].clone())));
        Ok(Self { visit, ..Self::logging_to(out, folder, deck, text)? })
    }

    /// Does the work of the log, summaries included, and keeps none of it.
    pub fn discarded(deck: &Deck) -> Result<Self> {
        Self::logging_to(Box::new(io::sink()), Path::new(""), deck, &[])
    }

    fn logging_to(out: Box<dyn Write>, folder: &Path, deck: &Deck, text: &[u8]) -> Result<Self> {
        let log = Log::begin(BufWriter::new(out), deck, text).map_err(log_failure(folder))?;
        Ok(Self { folder: folder.to_owned(), log, visit: None })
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
        let summary = Summary {
            volume: simulation.get("volume")?,
            mass: simulation.get("mass")?,
            pressure: simulation.get("mean_pressure")?,
            internal_energy: simulation.get("internal_energy")?,
            kinetic_energy: simulation.get("kinetic_energy")?,
        };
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

pub fn draw_density(folder: &Path, simulation: &mut Simulation) -> Result<()> {
    gridlark_app::draw(simulation, "density", &folder.join(PICTURE_FILE))
}

fn log_failure(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::failure(format!("cannot write {}: {cause}", folder.join(LOG_FILE).display()))
}
