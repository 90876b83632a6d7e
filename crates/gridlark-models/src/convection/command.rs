//! `gridlark convection`: from a case file to its output files and report.

use std::path::PathBuf;

use gridlark::{Simulation, Stop};
use gridlark_app::{Case, Error, Options, Result, Run};

use super::input;
use super::physics::model_and_diagnostics;

const BUILT_IN: &str = include_str!("mushroom.toml");
const BUILT_IN_INTERVAL: u64 = 200;

/// Thermal convection in 2-D, by the D2Q37 lattice Boltzmann method
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "--steps takes the place of the case's steps.\n\
    Fields for --save: temperature, density, pressure, ux, uy, speed, vorticity.")]
pub struct Command {
    /// The case file; if left out, a small Rayleigh-Taylor instability
    #[arg(value_name = "CASE.toml")]
    case: Option<PathBuf>,

    #[command(flatten)]
    options: Options,
}

impl Command {
    /// Runs the case, writes its output files and prints the report. A run that diverges is an error.
    pub fn run(&self) -> Result<()> {
        let (options, console) = (&self.options, self.options.console());
        let (problem, text) = input::load(self.case.as_deref(), BUILT_IN, console)?;
        let (model, diagnostics) = model_and_diagnostics(&problem);
        let case = Case::new("convection").steps(problem.steps).input_file("case.toml", text).fields(&["temperature"]);
        let case = problem.settings.iter().fold(case, |case, (key, value)| case.setting(key, value));
        let case = if self.case.is_none() { case.every_steps(BUILT_IN_INTERVAL) } else { case };
        let mut run = Run::start(case.diagnostics(&diagnostics), &model, options)?;

        run.begin_steps();
        if run.advance_to(run.last_step())? == Stop::Condition {
            let fault = fault(run.simulation(), &diagnostics)?;
            return Err(diverged(
                &mut run,
                fault.as_deref().unwrap_or("the density or the temperature is not positive"),
            ));
        }
        let mut report = run.finish()?;
        if let Some(fault) = fault(run.simulation(), &diagnostics)? {
            return Err(diverged(&mut run, &fault));
        }

        let speed: f64 = run.simulation().get("max_speed")?;
        if let Some(limit) = problem.stable_speed().filter(|&limit| speed > limit) {
            console.warn(format_args!(
                "the gas reaches {speed:.3}, but is known to be stable only up to a speed of {limit}"
            ));
        }
        for name in diagnostics {
            report.real(name, run.simulation().get(name)?);
        }
        report.cells(problem.sites.iter().map(|&sites| sites as u64).product()).print()
    }
}

/// What is wrong with the state, if anything.
fn fault(simulation: &mut Simulation, diagnostics: &[&str]) -> Result<Option<String>> {
    for (name, words) in [("min_density", "density"), ("min_temperature", "temperature")] {
        match simulation.get::<f64>(name)? {
            least if least > 0.0 => {}
            least if least.is_nan() => return Ok(Some(format!("the {words} is not a number"))),
            least => return Ok(Some(format!("the {words} falls to {least:.3e}"))),
        }
    }
    for name in diagnostics {
        if !simulation.get::<f64>(name)?.is_finite() {
            return Ok(Some(format!("`{name}` is not finite")));
        }
    }
    Ok(None)
}

fn diverged(run: &mut Run, fault: &str) -> Error {
    let step = run.simulation().step();
    run.reject_state(format!(
        "the run diverged in step {step}: {fault}. Raise `tau`, bring the temperatures nearer to 1, or lower `gravity`"
    ))
}
