//! Searches for faster choices by timing them, and remembers the best.
//!
//! The search starts from the cost model's plan and changes one thing at a time, the likeliest gains first. It keeps
//! each change that helps, and goes round until none does or the time is up.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Program;
use super::code::Code;
use super::routines::Routines;
use crate::plan::{VARIATIONS, Variation};
use crate::{Choices, Device, Error, Model, Result, Stop};

/// A smaller gain is taken for noise.
const LEAST_GAIN: f64 = 0.015;
const SAMPLES: usize = 3;
const SAMPLE_TIME: Duration = Duration::from_millis(20);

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
        Ok(recall(&Routines::new(model.definition()?)?, device))
    }
}

pub(super) fn recall(routines: &Routines, device: &Device) -> Option<Choices> {
    device.recall(&routines.fingerprint())?.parse().ok()
}

impl Program {
    /// Times other choices on the model's first steps, and remembers the best in the kernel cache, where
    /// [`Program::compile`] finds them. `fixed` choices are not varied, and `report` hears of each candidate.
    ///
    /// No candidate is started after `budget`, but the default and the best are then timed again, so that luck does
    /// not decide between them.
    #[track_caller]
    pub fn tune(
        model: &Model,
        device: Device,
        fixed: &Choices,
        budget: Duration,
        mut report: impl FnMut(&Trial),
    ) -> Result<Tuning> {
        let (began, routines) = (Instant::now(), Arc::new(Routines::new(model.definition()?)?));
        let default = Self::plan(routines.clone(), device.clone(), fixed)?;
        let Some(code) = default.code() else {
            return Err(Error::Usage("the interpreter has nothing to tune; name another device".to_owned()));
        };
        let (target, mut made, mut seen) = (code.setting.target.clone(), code.choices.clone(), HashSet::new());
        seen.insert(identity(code, &routines));
        let mut default_seconds = time(&default)?;
        report(&Trial { choices: fixed.clone(), seconds_per_step: Ok(default_seconds) });

        let (mut best, mut winner, mut best_seconds) = (fixed.clone(), default.clone(), default_seconds);
        let mut variations = VARIATIONS.iter().cycle();
        let mut fruitless = 0;
        while fruitless < VARIATIONS.len() && began.elapsed() < budget {
            let vary: &Variation = variations.next().expect("a cycle has no end");
            fruitless += 1;
            for choices in vary(&best, &made, &target).into_iter().take_while(|_| began.elapsed() < budget) {
                let choices = fixed.clone().or(&choices);
                let program = Self::plan(routines.clone(), device.clone(), &choices);
                if program.as_ref().ok().and_then(Self::code).is_some_and(|it| !seen.insert(identity(it, &routines))) {
                    continue;
                }
                let trial = Trial { choices, seconds_per_step: program.as_ref().map_err(Error::clone).and_then(time) };
                report(&trial);
                if let (Ok(program), Ok(seconds)) = (program, trial.seconds_per_step)
                    && seconds < (1.0 - LEAST_GAIN) * best_seconds
                {
                    made = program.code().map_or(made, |code| code.choices.clone());
                    (best, winner, best_seconds, fruitless) = (trial.choices, program, seconds, 0);
                }
            }
        }

        if best != *fixed {
            (default_seconds, best_seconds) = (f64::INFINITY, f64::INFINITY);
            for _ in 0..SAMPLES {
                default_seconds = default_seconds.min(time(&default)?);
                best_seconds = best_seconds.min(time(&winner)?);
            }
            if best_seconds >= default_seconds {
                (best, best_seconds) = (fixed.clone(), default_seconds);
            }
        }
        device.remember(&routines.fingerprint(), &best.to_string())?;
        Ok(Tuning { best, best_seconds_per_step: best_seconds, default_seconds_per_step: default_seconds })
    }
}

/// Many choices lead to the same steps.
fn identity(code: &Code, routines: &Routines) -> u64 {
    let mut hasher = DefaultHasher::new();
    for routine in code.round(routines) {
        let module = &code.units[routine.0].module;
        (&module.source, &module.tables).hash(&mut hasher);
    }
    [code.choices.launch_graph, code.choices.huge_pages].map(|choice| choice != Some(false)).hash(&mut hasher);
    hasher.finish()
}

/// Each sample takes whole rounds, so that no step is left to a shorter routine.
fn time(program: &Program) -> Result<f64> {
    program.build()?;
    let mut simulation = program.start()?;
    let _pin = program.device().pin_current_thread();
    let (mut steps, mut samples) = (program.steps_per_round() as u64, Vec::new());
    simulation.run(steps)?;
    while samples.len() < SAMPLES {
        let (first, began) = (simulation.step(), Instant::now());
        let stop = simulation.run(steps)?;
        let elapsed = began.elapsed();
        if elapsed >= SAMPLE_TIME || stop != Stop::Steps {
            samples.push(elapsed.as_secs_f64() / (simulation.step() - first) as f64);
        } else {
            steps *= 2;
        }
    }
    Ok(samples.into_iter().fold(f64::INFINITY, f64::min))
}
