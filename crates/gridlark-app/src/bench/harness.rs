//! The timed and verified runs of one benchmark.

use std::time::{Duration, Instant};

use gridlark::{Cluster, Device, Model, Precision, Program};

use super::budget::Allowance;
use super::estimate::estimate_duration;
use super::roofs::{Roofs, precision_of_work};
use super::row::{Outcome, Row, Timing};
use super::{Benchmark, energy};
use crate::flags::ChoiceFlags;
use crate::layout::three_digits;
use crate::report::Measurements;
use crate::{Case, Console, Error, Result, Run, agree};

/// Timed runs draw no progress bar, whose pauses would count against them.
const SILENT: Console = Console { json: false, quiet: true };

pub struct Harness<'a> {
    cluster: &'a Cluster,
    choices: &'a ChoiceFlags,
    runs: usize,
    /// Whether to leave out the roofs and the energy, and any trial that no budget needs.
    is_bare: bool,
    console: Console,
    roofs: Vec<Roofs>,
}

impl<'a> Harness<'a> {
    pub fn new(cluster: &'a Cluster, choices: &'a ChoiceFlags, runs: usize, is_bare: bool, console: Console) -> Self {
        Self { cluster, choices, runs, is_bare, console, roofs: Vec::new() }
    }

    pub fn into_roofs(self) -> Vec<Roofs> {
        self.roofs
    }

    /// An error means that the flags or the device are at fault, so no other benchmark could run either.
    pub fn measure(&mut self, benchmark: &dyn Benchmark, allowance: Allowance) -> Result<Row> {
        let (name, work) = (benchmark.name().to_owned(), benchmark.work_per_step());
        let remark = match agree(self.cluster.ranks(), benchmark.prepare()) {
            Ok(remark) => remark,
            Err(error) => return Ok(Row { name, work, outcome: Outcome::Failed(error.to_string()), remark: None }),
        };
        let outcome = match self.attempt(benchmark, allowance) {
            Err(error @ gridlark::Error::OutOfMemory { .. }) => Outcome::Skipped(error.to_string()),
            Err(error @ gridlark::Error::Requirement { .. }) => Outcome::Failed(error.to_string()),
            outcome => outcome?,
        };
        Ok(Row { name, work, outcome, remark })
    }

    fn attempt(&mut self, benchmark: &dyn Benchmark, allowance: Allowance) -> gridlark::Result<Outcome> {
        // Each rank has its own clock, so all must agree that there is time.
        let ranks = self.cluster.ranks();
        if !ranks.all(allowance.fits_first_run(Duration::ZERO)) {
            return Ok(Outcome::Skipped("the time budget is spent".to_owned()));
        }
        let (name, steps) = (benchmark.name(), benchmark.steps());
        self.console.note(format_args!("{name}: compiling"));
        let miniature = benchmark.miniature();
        if let Some(miniature) = miniature.as_ref().filter(|_| allowance.is_limited()) {
            let estimate = self.scale_up(miniature, &benchmark.model(), steps)?;
            if !ranks.all(allowance.fits_first_run(estimate)) {
                return Ok(too_long(estimate));
            }
        }
        let began = Instant::now();
        let model = benchmark.model();
        let choices = self.choices.resolve(&model, self.cluster, self.console)?;
        let program = Program::compile_with(&model, self.cluster, &choices)?;
        let start = || Run::of_program(&Case::new(name).steps(steps), &program, model.precision(), SILENT);
        let mut trial = start()?;
        let startup = began.elapsed();

        let plan = Program::explain(&model, self.cluster, &choices)?;
        let is_tried = miniature.is_none() && (allowance.is_limited() || !self.is_bare);
        if is_tried {
            let estimate = estimate_duration(trial.simulation(), plan.steps_per_pass as u64, steps)?;
            if !ranks.all(allowance.fits_first_run(estimate)) {
                return Ok(too_long(estimate));
            }
        }
        // Otherwise it is dropped here, to leave room for the roofs.
        let mut unused = Some(trial).filter(|_| self.is_bare && !is_tried);

        let roofs = self.roofs_for(precision_of_work(model.precision(), &plan))?;
        let (mut durations, mut first_digest) = (Vec::new(), None);
        let (mut last_run, digest) = loop {
            let began = Instant::now();
            let mut run = unused.take().map_or_else(start, Ok)?;
            let measured = match benchmark.advance(&mut run).and_then(|()| run.finish()) {
                // The other ranks may not know of it, so this one must not go on to the next benchmark.
                Err(error) if ranks.count() > 1 && !error.is_broken_requirement() => {
                    return Err(gridlark::Error::Device(error.to_string()));
                }
                report => report.map(|report| report.measurements),
            };
            let (duration, digest) = match measured.and_then(|it| verify(benchmark, &mut run, &it, first_digest)) {
                Ok(measured) => measured,
                Err(error) => return Ok(Outcome::Failed(error.to_string())),
            };
            first_digest = Some(digest);
            durations.push(duration);
            self.console.note(format_args!("{name}: run {} is verified", durations.len()));
            if durations.len() == self.runs || !ranks.all(allowance.fits_more(began.elapsed())) {
                break (run, digest);
            }
        };
        let step = durations[0].div_f64(steps.max(1) as f64);
        let metered = self.metered_device().filter(|_| allowance.fits_more(energy::SPAN.max(step)));
        let watts = metered.map(|device| energy::sustained_watts(device, &mut last_run, step));
        let (precision, watts) = (model.precision(), watts.flatten());
        Ok(Outcome::Verified(Box::new(Timing { plan, precision, steps, durations, startup, digest, roofs, watts })))
    }

    /// About how long `model` takes, if each of its cells costs what one of `miniature`'s does.
    fn scale_up(&self, miniature: &Model, model: &Model, steps: u64) -> gridlark::Result<Duration> {
        let choices = self.choices.resolve(miniature, self.cluster, self.console)?;
        let explain = |model| Program::explain(model, self.cluster, &choices);
        let (small, large) = (explain(miniature)?, explain(model)?);
        let program = Program::compile_with(miniature, self.cluster, &choices)?;
        let time = || {
            let (mut simulation, began) = (program.start()?, Instant::now());
            simulation.run(steps).map(|_| began.elapsed())
        };
        // The cost of first use would be scaled up too.
        Ok(time()?.min(time()?).mul_f64(large.cells as f64 / small.cells as f64))
    }

    /// The device whose roofs and energy are measured. They belong to a single one.
    fn metered_device(&self) -> Option<&'a Device> {
        self.cluster.devices().first().filter(|_| self.cluster.block_count() == 1 && !self.is_bare)
    }

    /// They are measured just before the first benchmark that needs them. There are none if the copy does not fit.
    fn roofs_for(&mut self, precision: Precision) -> gridlark::Result<Option<Roofs>> {
        let Some(device) = self.metered_device() else { return Ok(None) };
        if self.roofs.iter().all(|roofs| roofs.precision != precision) {
            self.console.note(format_args!("Measuring the roofs in {precision}"));
            match Roofs::measure(device, precision) {
                Err(error @ gridlark::Error::OutOfMemory { .. }) => {
                    self.console.warn(format_args!("cannot measure the roofs: {error}"));
                }
                roofs => self.roofs.push(roofs?),
            }
        }
        Ok(self.roofs.iter().copied().find(|roofs| roofs.precision == precision))
    }
}

fn too_long(estimate: Duration) -> Outcome {
    let seconds = three_digits(estimate.as_secs_f64());
    Outcome::Skipped(format!("a run would take about {seconds} s, too long for the time budget"))
}

/// Gives the time of the step loop, and the digest.
fn verify(
    benchmark: &dyn Benchmark,
    run: &mut Run,
    measured: &Measurements,
    earlier_digest: Option<u64>,
) -> Result<(Duration, u64)> {
    if measured.steps_taken != benchmark.steps() {
        return Err(Error::failure(format!("it took {} steps, not {}", measured.steps_taken, benchmark.steps())));
    }
    benchmark.verify(run.simulation())?;
    if earlier_digest.is_some_and(|earlier| earlier != measured.digest) {
        return Err(Error::failure("two runs ended with different digests"));
    }
    Ok((measured.stepping, measured.digest))
}
