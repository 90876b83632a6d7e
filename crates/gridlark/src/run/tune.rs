//! Searches for faster choices by timing them, and remembers the best.
//!
//! The search starts from the cost model's plan and changes one thing at a time, the likeliest gains first. It keeps
//! each change that helps, and goes round until none does or the time is up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::decomposition::refuse_interpreter;
use super::parallel::{core_count, in_parallel};
use super::{Partition, Program, Routines};
use crate::cluster::hash_of;
use crate::plan::VARIATIONS;
use crate::{Choices, Device, Error, Model, Ranks, Result, Stop};

/// A smaller gain is taken for noise.
const LEAST_GAIN: f64 = 0.015;
/// A choice must beat the one before it in all but one of so many rounds. By luck, one that is no faster does so less
/// than once in fifty times.
const FINAL_ROUNDS: usize = 9;
const SAMPLES: usize = 4;
const SAMPLE_TIME: Duration = Duration::from_millis(50);

/// One candidate that [`Program::tune`] has timed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// What was forced. The cost model chose the rest.
    pub choices: Choices,
    /// The best of a few samples, or why the candidate did not run.
    pub seconds_per_step: Result<f64>,
}

/// What [`Program::tune`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The choices that were remembered.
    pub best: Choices,
    /// The time of a step with those.
    pub best_seconds_per_step: f64,
    /// The time of a step with only the choices that were fixed.
    pub default_seconds_per_step: f64,
}

impl Choices {
    /// What [`Program::tune`] last found for this model, size, precision and device.
    #[track_caller]
    pub fn tuned(model: &Model, device: &Device) -> Result<Option<Self>> {
        Ok(Routines::new(model, &Ranks::alone())?.tuned_for(device))
    }
}

impl Program {
    /// Times other choices on the model's first steps, and remembers the best in the kernel cache, where
    /// [`Program::compile`] finds them. `fixed` choices are not varied, and `report` hears of each candidate.
    ///
    /// No candidate is started after `budget`, but the default, any earlier tuning and the best are then timed again, in
    /// turns. Each takes the place of the one before only if it wins beyond the noise.
    #[track_caller]
    pub fn tune(
        model: &Model,
        device: Device,
        fixed: &Choices,
        budget: Duration,
        mut report: impl FnMut(&Trial),
    ) -> Result<Tuning> {
        let (began, routines) = (Instant::now(), Arc::new(Routines::new(model, &Ranks::alone())?));
        refuse_interpreter(&device, "has nothing to tune")?;
        // Better to fail before the search than after it.
        device.remember("whether the cache can be written", "")?;
        let compile = |choices: &Choices| Self::plan(routines.clone(), device.clone().into(), choices)?.built();
        let earlier = routines.tuned_for(&device);
        let tuning = search(fixed, earlier, &compile, &time, &|| began.elapsed() < budget, &mut report)?;
        device.remember(&routines.fingerprint(), &tuning.best.to_string()).map(|()| tuning)
    }
}

fn search(
    fixed: &Choices,
    earlier: Option<Choices>,
    compile: &(dyn Fn(&Choices) -> Result<Program> + Sync),
    time: &dyn Fn(&Program) -> Result<f64>,
    has_time: &dyn Fn() -> bool,
    report: &mut dyn FnMut(&Trial),
) -> Result<Tuning> {
    let default = compile(fixed)?;
    let (mut best, mut winner, mut best_seconds) = (fixed.clone(), default.clone(), time(&default)?);
    let mut default_seconds = best_seconds;
    report(&Trial { choices: fixed.clone(), seconds_per_step: Ok(default_seconds) });

    // Each candidate compiles several routines at once.
    let at_once = core_count().div_ceil(4);
    let (mut seen, mut fruitless) = (HashSet::from([identity(&default)]), 0);
    let mut variations = VARIATIONS.iter().cycle();
    while let Some(vary) = variations.next().filter(|_| fruitless < VARIATIONS.len() && has_time()) {
        let code = &winner.partition().codes[0];
        fruitless += 1;
        let candidates = vary(&best, &code.choices, &code.setting.target);
        let candidates: Vec<Choices> = candidates.iter().map(|choices| fixed.clone().or(choices)).collect();
        let batches = candidates.chunks(at_once).take_while(|_| has_time());
        for (choices, program) in batches.flat_map(|batch| batch.iter().cloned().zip(in_parallel(batch, compile))) {
            if program.as_ref().is_ok_and(|program| !seen.insert(identity(program))) {
                continue;
            }
            let trial = Trial { choices, seconds_per_step: program.as_ref().map_err(Error::clone).and_then(time) };
            report(&trial);
            if let (Ok(program), Ok(seconds)) = (program, trial.seconds_per_step)
                && seconds < (1.0 - LEAST_GAIN) * best_seconds
            {
                (best, winner, best_seconds, fruitless) = (trial.choices, program, seconds, 0);
            }
        }
    }

    let (mut champion, mut best_seconds) = ((fixed.clone(), default), default_seconds);
    let mut challengers: Vec<Choices> = [earlier, Some(best)].into_iter().flatten().filter(|it| it != fixed).collect();
    challengers.dedup();
    for (choices, program) in challengers.into_iter().filter_map(|it| compile(&it).ok().map(|program| (it, program))) {
        if let Some([old, new]) = contest([&champion.1, &program], time) {
            // The machine's speed may have changed since the default was timed, but not the ratio of the two.
            (default_seconds, best_seconds) = (default_seconds * old / best_seconds, new);
            champion = (choices, program);
        }
    }
    Ok(Tuning { best: champion.0, best_seconds_per_step: best_seconds, default_seconds_per_step: default_seconds })
}

/// The median times of two programs, if the second wins beyond the noise. They take turns, so that a slow spell of the
/// machine hits them alike.
fn contest(programs: [&Program; 2], time: &dyn Fn(&Program) -> Result<f64>) -> Option<[f64; 2]> {
    let (mut samples, mut losses) = ([Vec::new(), Vec::new()], 0);
    for round in 0..FINAL_ROUNDS {
        for which in [round % 2, 1 - round % 2] {
            samples[which].push(time(programs[which]).ok()?);
        }
        losses += usize::from(samples[1][round] > (1.0 - LEAST_GAIN) * samples[0][round]);
        if losses > 1 {
            return None;
        }
    }
    Some(samples.map(|mut seconds| *seconds.select_nth_unstable_by(FINAL_ROUNDS / 2, f64::total_cmp).1))
}

/// Many choices lead to the same steps.
fn identity(program: &Program) -> u64 {
    let Partition { routines, codes, .. } = program.partition();
    let modules = routines.repeated().into_iter().map(|routine| codes[0].module(routine));
    let outlines = modules.map(|module| {
        (&module.source, &module.tables, module.launches().map(|it| (it.geometry, &it.uniforms)).collect_vec())
    });
    hash_of(outlines.collect_vec())
}

/// Each sample takes whole periods, so that no step is left to a shorter routine, and none goes past the model's end.
fn time(program: &Program) -> Result<f64> {
    let period = program.stride();
    let (mut simulation, mut steps, mut last_step, mut samples) = (program.start()?, period, u64::MAX, Vec::new());
    while samples.len() < SAMPLES {
        if simulation.step() + steps > last_step {
            drop(simulation);
            simulation = program.start()?;
        }
        let began = Instant::now();
        match simulation.run(steps) {
            Ok(Stop::Steps) if began.elapsed() < SAMPLE_TIME && steps < last_step => steps = last_step.min(2 * steps),
            Ok(Stop::Steps) => samples.push(began.elapsed().as_secs_f64() / steps as f64),
            Ok(_) | Err(Error::Requirement { .. }) if simulation.step() > period => {
                last_step = (simulation.step() - 1) / period * period;
                steps = steps.min(last_step);
            }
            Ok(_) => {
                let steps = simulation.step();
                return Err(Error::Usage(format!("the model stops after {steps} steps, too soon to time")));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(samples.into_iter().fold(f64::INFINITY, f64::min))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    fn smoother(last_step: i64) -> Model {
        let model = Model::new(Grid::new([512, 256]));
        let field = model.state("field", model.constant(1.0).on(Place::CELLS));
        let ruled = field.edges(Edge::clamp());
        model.update(field, 0.5 * (ruled.at([1, 0]) + ruled.at([0, -1])));
        model.stop_when(model.step().eq(last_step - 1));
        model.require(model.step().lt(last_step), "it has run past its end");
        model
    }

    fn planner(model: Model) -> impl Fn(&Choices) -> Result<Program> + Sync {
        let routines = Arc::new(Routines::new(&model, &Ranks::alone()).unwrap());
        let device = Device::cpu_with_threads(1).unwrap();
        move |choices| Program::plan(routines.clone(), device.clone().into(), choices)
    }

    /// A made-up clock, by which four steps in a pass, padding and no prefetching each gain.
    fn imagined(program: &Program) -> Result<f64> {
        let made = &program.partition().codes[0].choices;
        let misses = f64::from(made.steps_per_pass.unwrap().abs_diff(4)) + f64::from(made.row_padding != Some(3));
        Ok(1.0 + misses + f64::from(made.prefetch != Some(false)))
    }

    #[test]
    fn the_search_tries_the_choices_of_a_sweep_inside_a_loop() {
        let model = Model::new(Grid::new([64, 64]));
        let field = model.state("field", model.constant(1.0).on(Place::CELLS));
        let directions = [Axis::X, Axis::Y].map(Direction::Forwards);
        let relax = |old: Real| model.sweep(directions, model.constant(0.0), |new| 0.5 * old + 0.2 * new.at([-1, -1]));
        model.update(field, model.iterate(9, field, |it| it.sum().gt(1.0), relax));
        let planner = planner(model);
        let is_soa = |program: &Program| program.partition().codes[0].choices.to_string().contains("layout=soa");
        let clock = |program: &Program| Ok(if is_soa(program) { 1.0 } else { 2.0 });
        let tuning = search(&Choices::default(), None, &planner, &clock, &|| true, &mut |_| ()).unwrap();
        assert_eq!(tuning.best.to_string(), "layout=soa");
    }

    #[test]
    fn the_search_finds_each_gain_and_keeps_what_is_fixed() {
        let (fixed, mut trials) = ("prefetch=on".parse().unwrap(), Vec::new());
        let mut report = |trial: &Trial| trials.push(trial.clone());
        let tuning = search(&fixed, None, &planner(smoother(99)), &imagined, &|| true, &mut report).unwrap();
        assert_eq!((tuning.best_seconds_per_step, tuning.best.row_padding), (2.0, Some(3)));
        assert_eq!(tuning.default_seconds_per_step, *trials[0].seconds_per_step.as_ref().unwrap());
        assert!(trials.iter().all(|trial| trial.choices.prefetch == Some(true) && trial.seconds_per_step.is_ok()));
        assert!(trials.iter().any(|trial| trial.choices.strip_size.is_some()));
    }

    #[test]
    fn an_earlier_tuning_stays_until_it_is_beaten() {
        let best_after = |earlier: &str| {
            let (fixed, plan) = ("steps_per_pass=3".parse().unwrap(), planner(smoother(99)));
            search(&fixed, earlier.parse().ok(), &plan, &imagined, &|| false, &mut |_| {}).unwrap().best.to_string()
        };
        assert_eq!(["steps_per_pass=4", "steps_per_pass=9"].map(best_after), ["steps_per_pass=4", "steps_per_pass=3"]);
    }

    #[test]
    fn a_slower_choice_that_is_lucky_on_a_busy_machine_is_not_remembered() {
        let calls = std::cell::Cell::new(0_u64);
        // Every choice is 14 % slower than the default, and the machine is mostly half as fast as it can be.
        let noisy = |program: &Program| {
            let is_default = program.decomposition.choices == Choices::default();
            let is_lucky = !is_default && calls.replace(calls.get() + 1) % 3 != 2;
            Ok(if is_default { 1.0 } else { 1.14 } * if is_lucky { 1.0 } else { 2.0 })
        };
        let tuning = search(&Choices::default(), None, &planner(smoother(99)), &noisy, &|| true, &mut |_| ()).unwrap();
        assert_eq!((tuning.best, tuning.best_seconds_per_step), (Choices::default(), 2.0));
    }

    #[test]
    fn timing_stops_where_the_model_does() {
        let choices = "steps_per_pass=2".parse().unwrap();
        let timed = |last_step| time(&planner(smoother(last_step))(&choices)?.built()?);
        assert!(timed(7).unwrap().is_normal());
        assert_eq!(timed(2).unwrap_err().to_string(), "the model stops after 2 steps, too soon to time");
    }
}
