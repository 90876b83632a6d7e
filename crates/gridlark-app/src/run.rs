//! A simulation with a stopwatch and a progress bar.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use gridlark::{Cluster, Model, Precision, Program, Simulation, Stop};

use crate::outputs::Outputs;
use crate::profile::Profile;
use crate::progress::Progress;
use crate::report::Measurements;
use crate::selection::is_interpreter;
use crate::{Case, Console, Options, Report, Result};

/// One run of a model, as the flags ask for it.
///
/// The time from [`start`](Self::start) to [`begin_steps`](Self::begin_steps) is reported as set-up, and the time from
/// there to [`finish`](Self::finish) as the step loop. The [crate's front page](crate) has an example.
///
/// Under `mpirun`, all ranks must start, advance and finish it together.
#[derive(Debug)]
pub struct Run {
    name: String,
    console: Console,
    cluster: Cluster,
    precision: Precision,
    simulation: Simulation,
    /// A benchmark has none.
    outputs: Option<Outputs>,
    is_profiled: bool,
    progress: Option<Progress>,
    started: Instant,
    steps_began: Instant,
    first_step: u64,
}

impl Run {
    /// Opens the device, compiles `model` and gives it its initial state. It writes no output file.
    ///
    /// If `--precision` was given, `model` keeps that precision from here on.
    pub fn start(case: impl Into<Case>, model: &Model, options: &Options) -> Result<Self> {
        let (case, started, console) = (case.into(), Instant::now(), options.console);
        options.precision.apply(model);
        let (_, mut run) = options.device.select("Running on", console, |cluster| {
            let program = Program::compile_with(model, cluster, &options.choices.resolve(model, cluster, console)?)?;
            if cluster.block_count() > 1 {
                console.note(describe_blocks(&program.blocks()));
            }
            Self::of_program(&case.name, &program, model.precision(), console)
        })?;
        let is_resumed = false;
        let outputs = Outputs::open(&options.outputs, &case, &mut run.simulation, &run.cluster, is_resumed, console)?;
        (run.outputs, run.started) = (Some(outputs), started);
        if options.profile {
            run.enable_profile();
        }
        Ok(run)
    }

    pub(crate) fn of_program(
        name: &str,
        program: &Program,
        precision: Precision,
        console: Console,
    ) -> gridlark::Result<Self> {
        let (started, simulation) = (Instant::now(), program.start()?);
        Ok(Self {
            name: name.to_owned(),
            console,
            cluster: program.cluster().clone(),
            precision,
            first_step: simulation.step(),
            simulation,
            outputs: None,
            is_profiled: false,
            progress: None,
            started,
            steps_began: Instant::now(),
        })
    }

    /// Does what `--profile` does: every kernel is timed from [`begin_steps`](Self::begin_steps) on.
    pub fn enable_profile(&mut self) {
        self.is_profiled = true;
    }

    /// The state, for reading and writing.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// Ends the set-up and shows the progress bar, which fills at `last_step` or `end_time`, whichever comes first.
    /// Neither stops the run.
    pub fn begin_steps(&mut self, last_step: u64, end_time: Option<f64>) {
        self.is_profiled = !self.cluster.ranks().all(!self.is_profiled);
        if self.is_profiled {
            if is_interpreter(&self.cluster) {
                self.console.warn("the profile is empty, since `reference` runs no kernels");
            }
            self.simulation.start_profile();
        }
        // The bar times its batches by one rank's clock, and all must take the same.
        let has_bar = !self.console.quiet && self.cluster.ranks().count() == 1;
        self.progress = if has_bar { Progress::on_terminal(last_step, end_time) } else { None };
        self.await_all_ranks();
        (self.first_step, self.steps_began) = (self.simulation.step(), Instant::now());
    }

    /// Runs until `step` steps are complete or the model stops itself, and waits for the device.
    ///
    /// Each wait leaves a GPU idle for a moment, so go as far as possible in one call.
    pub fn advance_to(&mut self, step: u64) -> Result<Stop> {
        let (simulation, mut stop) = (&mut self.simulation, Stop::Steps);
        while stop == Stop::Steps && simulation.step() < step {
            let (first, began) = (simulation.step(), Instant::now());
            let steps = self.progress.as_ref().map_or(u64::MAX, Progress::batch).min(step - first);
            stop = match &mut self.outputs {
                Some(outputs) => outputs.advance(simulation, steps)?,
                None => simulation.run(steps)?,
            };
            if let Some(progress) = &mut self.progress {
                progress.advance(simulation.step() - first, began.elapsed(), simulation.step(), simulation.time());
            }
        }
        Ok(stop)
    }

    /// The time since the set-up ended.
    pub fn elapsed(&self) -> Duration {
        self.steps_began.elapsed()
    }

    /// Reads the stopwatch, clears the progress bar, and then takes the digest of the state.
    pub fn finish(&mut self) -> Result<Report> {
        self.await_all_ranks();
        let stepping = self.elapsed();
        self.progress = None;
        let measurements = Measurements {
            model: self.name.clone(),
            device: self.cluster.to_string(),
            ranks: self.cluster.ranks().count(),
            blocks: self.cluster.block_count(),
            precision: self.precision,
            last_step: self.simulation.step(),
            steps_taken: self.simulation.step().saturating_sub(self.first_step),
            setup: self.steps_began - self.started,
            stepping,
            profile: self.is_profiled.then(|| Profile::gather(self.simulation.profile(), self.cluster.ranks())),
            digest: self.simulation.digest()?,
        };
        let mut report = Report::new(measurements, self.console);
        if let Some(outputs) = &mut self.outputs {
            outputs.finish(&mut self.simulation, &mut report)?;
        }
        Ok(report)
    }

    fn await_all_ranks(&self) {
        self.cluster.ranks().all(true);
    }
}

/// Such as "Cut into 2x1 blocks of 480×960 cells".
fn describe_blocks(blocks: &[Vec<Range<usize>>]) -> String {
    let joined =
        |numbers: Vec<usize>, between: &str| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(between);
    let layers = |axis: usize| blocks.iter().map(|block| block[axis].start).collect::<BTreeSet<_>>().len();
    let sizes = || blocks.iter().map(|block| block.iter().map(Range::len).collect::<Vec<_>>());
    let cells = |size: &Vec<usize>| size.iter().product::<usize>();
    let [least, most] =
        [sizes().min_by_key(cells), sizes().max_by_key(cells)].map(|size| joined(size.unwrap_or_default(), "×"));
    let sizes = if least == most { least } else { format!("{least} to {most}") };
    format!("Cut into {} blocks of {sizes} cells", joined((0..blocks[0].len()).map(layers).collect(), "x"))
}
