//! A simulation with a stopwatch and a progress bar.
//!
//! Unless it is a benchmark, its `supervisor` takes the steps in batches. Between them it looks for `signals`,
//! and puts `checkpoints` in the `store`, from which a later run can `resume` with its own `parameters`.

mod checkpoints;
mod parameters;
mod resume;
mod signals;
mod store;
mod supervisor;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::num::NonZeroU64;
use std::ops::Range;
use std::time::{Duration, Instant};

use gridlark::{Device, Model, Precision, Program, Ranks, Simulation, Stop};

use self::resume::Candidates;
use self::store::CheckpointStore;
use self::supervisor::{Origin, Supervisor};
use crate::profile::Profile;
use crate::progress::Progress;
use crate::report::{Ending, Measurements, Outline};
use crate::selection::is_interpreter;
use crate::{Case, Console, Error, Report, Result, RunConfig};

/// One run of a model, as its [`RunConfig`] asks for it.
///
/// The time from [`start`](Self::start) to [`begin_steps`](Self::begin_steps) is reported as set-up, and the time from
/// there to [`finish`](Self::finish) as the step loop.
///
/// Under `mpirun`, all ranks must start, advance and finish it together.
///
/// ```
/// # use gridlark::Model;
/// use gridlark_app::{Case, Options, Result, Run};
///
/// fn find_half_life(model: &Model, options: &Options) -> Result<()> {
///     let mut run = Run::start(Case::new("decay").steps(1000), model, options)?;
///     let first = run.simulation().get::<f64>("total")?;
///     run.begin_steps();
///     while run.simulation().step() < run.last_step() && run.simulation().get::<f64>("total")? > 0.5 * first {
///         let next = run.simulation().step() + 1;
///         run.advance_to(next)?;
///     }
///     run.finish()?.real("half_life", run.simulation().time()).print()
/// }
/// ```
#[derive(Debug)]
pub struct Run {
    name: String,
    console: Console,
    program: Program,
    balance_every: Option<NonZeroU64>,
    precision: Precision,
    simulation: Simulation,
    /// A benchmark has none.
    supervisor: Option<Supervisor>,
    is_profiled: bool,
    progress: Option<Progress>,
    /// When the program read its command line, or else when the run started.
    launched: Instant,
    started: Instant,
    steps_began: Instant,
    first_step: u64,
    last_step: u64,
    end_time: Option<f64>,
    /// That of `--steps`.
    asked_step: Option<u64>,
    outline: Outline,
}

impl Run {
    /// Opens the device, compiles `model` and gives it its initial state, or a checkpoint's if it is to resume.
    ///
    /// [`Options`](crate::Options) serve as the `config`. If that has a precision, `model` keeps it from here on. If it
    /// [handles signals](RunConfig::handle_signals), then until [`finish`](Self::finish) a first SIGINT, SIGTERM or
    /// SIGHUP does not end the process, but [the steps](Self::advance_to).
    pub fn start(case: impl Into<Case>, model: &Model, config: &RunConfig) -> Result<Self> {
        let (mut case, started, console) = (case.into(), Instant::now(), config.console());
        case.last_step = config.steps.unwrap_or(case.last_step);
        let store = CheckpointStore::in_folder(&config.out);
        // The last run in this folder may have been on another machine.
        Ranks::revalidate(store.folder());
        let candidates = Candidates::find(config.checkpoints.resume.as_ref(), &store)?;
        if config.handle_signals {
            signals::install()?;
        }
        let (program, simulation) = config.compile(model, |program| {
            if program.cluster().block_count() > 1 {
                console.note(describe_blocks(&program.blocks()));
            }
            program.start()
        })?;
        program.cluster().ranks().require_same("the step to stop at", case.last_step)?;
        console.announce_writing();
        let (supervisor, simulation) = Supervisor::open(&case, config, candidates, &program, simulation)?;
        let mut run = Self::of_simulation(&case, &program, simulation, model.precision(), console);
        (run.asked_step, run.launched) = (config.steps, config.launched.unwrap_or(started));
        let balance_every = config.balance_every;
        program.cluster().ranks().require_same("how often to balance", balance_every)?;
        Ok(Self { supervisor: Some(supervisor), balance_every, is_profiled: config.profile, started, ..run })
    }

    /// A run that has no folder, and so saves nothing.
    #[doc(hidden)]
    pub fn of_program(
        case: &Case,
        program: &Program,
        precision: Precision,
        console: Console,
    ) -> gridlark::Result<Self> {
        let started = Instant::now();
        Ok(Self {
            launched: started,
            started,
            ..Self::of_simulation(case, program, program.start()?, precision, console)
        })
    }

    fn of_simulation(
        case: &Case,
        program: &Program,
        mut simulation: Simulation,
        precision: Precision,
        console: Console,
    ) -> Self {
        // `finish` checks.
        simulation.defer_checks();
        Self {
            name: case.name.clone(),
            console,
            program: program.clone(),
            balance_every: None,
            precision,
            first_step: simulation.step(),
            last_step: case.last_step,
            end_time: case.end_time,
            asked_step: None,
            outline: Outline::of(case, program, &simulation),
            simulation,
            supervisor: None,
            is_profiled: false,
            progress: None,
            launched: Instant::now(),
            started: Instant::now(),
            steps_began: Instant::now(),
        }
    }

    /// Whether the state came from a checkpoint. A program that writes its own initial values must then leave it alone.
    pub fn is_resumed(&self) -> bool {
        self.supervisor.as_ref().is_some_and(|supervisor| supervisor.origin != Origin::Model)
    }

    /// Whether that checkpoint was the output folder's own, so that the files there are this run's to continue.
    pub fn continues_output(&self) -> bool {
        self.supervisor.as_ref().is_some_and(|supervisor| supervisor.origin == Origin::OwnCheckpoint)
    }

    /// Says that a state gains NaN or infinity on purpose. In any other, that fails the run.
    pub fn allow_non_finite(&mut self, state: &str) -> Result<()> {
        Ok(self.simulation.allow_non_finite(state)?)
    }

    /// Says that the program has found the state to have diverged, by a test of its own, and returns the error to end
    /// with. The state is saved, and the run recorded as failed. A checkpoint from which no step has passed is set
    /// aside, so that `--resume` takes the one before. Collective.
    pub fn reject_state(&mut self, reason: impl Display) -> Error {
        let error = Error::failure(reason);
        self.supervisor.iter_mut().for_each(|supervisor| supervisor.reject(&mut self.simulation, &error));
        error
    }

    /// Does what `--profile` does: every kernel is timed from [`begin_steps`](Self::begin_steps) on.
    pub fn enable_profile(&mut self) {
        self.is_profiled = true;
    }

    /// The threads, or a GPU's multiprocessors, that work on this rank's blocks.
    pub fn workers(&self) -> usize {
        self.program.cluster().devices().iter().map(Device::workers).sum()
    }

    /// The compiled model.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The state, for reading and writing.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// The step to stop at: that of `--steps`, or else [the case's](Case::steps), or else `u64::MAX`.
    pub fn last_step(&self) -> u64 {
        self.last_step
    }

    /// Ends the set-up and shows the progress bar, which fills at the [last step](Self::last_step) or the case's
    /// [expected end](Case::expected_end), whichever comes first. Neither stops the run.
    pub fn begin_steps(&mut self) {
        let Self { last_step, end_time, .. } = *self;
        self.is_profiled = !self.program.cluster().ranks().all(!self.is_profiled);
        if self.is_profiled {
            if is_interpreter(self.program.cluster()) {
                self.console.warn("the profile is empty, since `reference` runs no kernels");
            }
            self.simulation.start_profile();
        }
        if self.is_resumed() && self.simulation.step() > last_step {
            self.console.warn(format_args!("the checkpoint is already past step {last_step}, so no step is taken"));
        }
        let has_bar = !self.console.quiet && self.program.cluster().ranks().count() == 1;
        self.progress = if has_bar { Progress::on_terminal(&self.simulation, last_step, end_time) } else { None };
        self.await_all_ranks();
        (self.first_step, self.steps_began) = (self.simulation.step(), Instant::now());
    }

    /// Runs until `step` steps are complete or the model stops itself, and waits for the device.
    ///
    /// Each wait leaves a GPU idle for a moment, so go as far as possible in one call. Checkpoints are saved on the way.
    /// After a signal one is saved too, and the error is an [interruption](Error::is_interruption).
    pub fn advance_to(&mut self, step: u64) -> Result<Stop> {
        self.advance_to_flushing(step, |_| Ok(()))
    }

    /// As [`advance_to`](Self::advance_to), for a program that writes files as it goes. Every rank calls `flush` before
    /// a checkpoint, to put on disk what a resumed run could not make again, such as the records so far.
    pub fn advance_to_flushing(
        &mut self,
        step: u64,
        mut flush: impl FnMut(&mut Simulation) -> Result<()>,
    ) -> Result<Stop> {
        let mut stop = Stop::Steps;
        while stop == Stop::Steps && self.simulation.step() < step {
            stop = self.advance_one_batch(step, &mut flush)?;
        }
        Ok(stop)
    }

    /// Goes a moment's way towards `step`, which must lie ahead. A run that has no folder goes all the way.
    #[doc(hidden)]
    pub fn advance_one_batch(
        &mut self,
        step: u64,
        flush: &mut dyn FnMut(&mut Simulation) -> Result<()>,
    ) -> Result<Stop> {
        let simulation = &mut self.simulation;
        let due = self.balance_every.and_then(|every| (simulation.step() + 1).checked_next_multiple_of(every.get()));
        let pause = due.map_or(step, |due| due.min(step));
        let stop = match &mut self.supervisor {
            Some(supervisor) => supervisor.advance(simulation, pause, flush)?,
            None => simulation.run(pause - simulation.step())?,
        };
        if stop == Stop::Steps && due == Some(simulation.step()) && pause < step {
            balance(&mut self.program, simulation, self.console)?;
        }
        self.progress.iter_mut().for_each(|progress| progress.advance(simulation));
        Ok(stop)
    }

    /// Completes the outputs so far, and saves a checkpoint that `--resume` will find. Collective.
    pub fn save_checkpoint(&mut self) -> Result<()> {
        self.supervisor.iter_mut().try_for_each(|supervisor| supervisor.save_now(&mut self.simulation))
    }

    /// Lets go of the folder.
    #[doc(hidden)]
    pub fn into_simulation(self) -> Simulation {
        self.simulation
    }

    /// The time since the set-up ended.
    pub fn elapsed(&self) -> Duration {
        self.steps_began.elapsed()
    }

    /// Reads the stopwatch, clears the progress bar, and then takes the digest of the state.
    ///
    /// Under `--checkpoint-every`, or if the run [continues its output](Self::continues_output), it saves a last checkpoint.
    /// So flush the program's own files first.
    pub fn finish(&mut self) -> Result<Report> {
        self.conclude(None)
    }

    /// Like [`finish`](Self::finish), for a program whose results have passed through the state, and which has hashed them.
    pub fn finish_with_digest(&mut self, digest: u64) -> Result<Report> {
        self.conclude(Some(digest))
    }

    fn conclude(&mut self, digest: Option<u64>) -> Result<Report> {
        let checked = self.simulation.check_finite().map_err(Error::from);
        checked
            .inspect_err(|error| self.supervisor.iter_mut().for_each(|supervisor| supervisor.record_failure(error)))?;
        self.await_all_ranks();
        let stepping = self.elapsed();
        self.progress = None;
        let measurements = Measurements {
            model: self.name.clone(),
            device: self.program.cluster().to_string(),
            ranks: self.program.cluster().ranks().count(),
            blocks: self.program.cluster().block_count(),
            precision: self.precision,
            outline: self.outline.clone(),
            ending: Ending::of(&self.simulation, self.last_step, self.end_time),
            asked_step: self.asked_step,
            last_step: self.simulation.step(),
            steps_taken: self.simulation.step().saturating_sub(self.first_step),
            launched: self.launched,
            setup: self.steps_began - self.started,
            stepping,
            profile: self
                .is_profiled
                .then(|| Profile::gather(self.simulation.profile(), self.program.cluster().ranks())),
            digest: digest.map_or_else(|| self.simulation.digest(), Ok)?,
        };
        let mut report = Report::new(measurements, self.console);
        if let Some(supervisor) = &mut self.supervisor {
            supervisor.finish(&mut self.simulation, &mut report)?;
        }
        Ok(report)
    }

    fn await_all_ranks(&self) {
        self.program.cluster().ranks().all(true);
    }
}

/// A run goes on with the blocks that it has, if new ones do not fit beside them. Collective.
fn balance(program: &mut Program, simulation: &mut Simulation, console: Console) -> Result<()> {
    let step = simulation.step();
    match program.rebalance(simulation) {
        Ok(true) => console.note(format_args!("{} after step {step}", describe_blocks(&program.blocks()))),
        Err(error @ gridlark::Error::OutOfMemory { .. }) => {
            console.warn(format_args!("cannot balance the blocks: {error}"))
        }
        outcome => outcome.map(drop)?,
    }
    Ok(())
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
