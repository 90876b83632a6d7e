//! A simulation with a stopwatch and a progress bar.

use std::time::{Duration, Instant};

use gridlark::{Device, Model, Simulation, Stop};

use crate::progress::Progress;
use crate::report::Measurements;
use crate::{Options, Report, Result, selection};

/// One run of a model, as the flags ask for it.
///
/// The time from [`start`](Self::start) to [`begin_steps`](Self::begin_steps) is reported as set-up, and the time from
/// there to [`finish`](Self::finish) as the step loop. The [crate's front page](crate) has an example.
#[derive(Debug)]
pub struct Run {
    name: String,
    options: Options,
    device: Device,
    simulation: Simulation,
    progress: Option<Progress>,
    started: Instant,
    steps_began: Instant,
    first_step: u64,
}

impl Run {
    /// Opens the device, compiles `model` and gives it its initial state. It writes no output file.
    pub fn start(name: &str, model: &Model, options: &Options) -> Result<Self> {
        let started = Instant::now();
        let (device, simulation) = selection::start(model, options)?;
        let (name, options, first_step) = (name.to_owned(), options.clone(), simulation.step());
        Ok(Self { name, options, device, simulation, progress: None, started, steps_began: Instant::now(), first_step })
    }

    /// The state, for reading and writing.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// Ends the set-up and shows the progress bar, which fills at `last_step` or `end_time`, whichever comes first.
    /// Neither stops the run.
    pub fn begin_steps(&mut self, last_step: u64, end_time: Option<f64>) {
        self.progress = if self.options.quiet { None } else { Progress::on_terminal(last_step, end_time) };
        (self.first_step, self.steps_began) = (self.simulation.step(), Instant::now());
    }

    /// Runs until `step` steps are complete or the model stops itself, and waits for the device.
    ///
    /// Each wait leaves a GPU idle for a moment, so go as far as possible in one call.
    pub fn advance_to(&mut self, step: u64) -> Result<Stop> {
        let simulation = &mut self.simulation;
        let Some(progress) = &mut self.progress else {
            return Ok(simulation.run(step.saturating_sub(simulation.step()))?);
        };
        let mut stop = Stop::Steps;
        while stop == Stop::Steps && simulation.step() < step {
            let (steps, began) = (progress.batch().min(step - simulation.step()), Instant::now());
            stop = simulation.run(steps)?;
            progress.advance(steps, began.elapsed(), simulation.step(), simulation.time());
        }
        Ok(stop)
    }

    /// The time since the set-up ended.
    pub fn elapsed(&self) -> Duration {
        self.steps_began.elapsed()
    }

    /// Reads the stopwatch, clears the progress bar, and then takes the digest of the state.
    pub fn finish(&mut self) -> Result<Report> {
        let stepping = self.elapsed();
        self.progress = None;
        let measurements = Measurements {
            model: self.name.clone(),
            device: self.device.to_string(),
            last_step: self.simulation.step(),
            steps_taken: self.simulation.step().saturating_sub(self.first_step),
            setup: self.steps_began - self.started,
            stepping,
            digest: self.simulation.digest()?,
        };
        Ok(Report::new(measurements, &self.options))
    }
}
