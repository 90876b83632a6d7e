//! `gridlark convection`: from a case file to its output files and report.

use std::path::PathBuf;

use gridlark::{Simulation, Stop};
use gridlark_app::{Case, Console, Error, Options, Report, Result, Run};

use super::physics::model_and_diagnostics;
use super::{Problem, input};

pub(super) const BUILT_IN: &str = include_str!("mushroom.toml");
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
        let (model, diagnostics) = model_and_diagnostics(&problem, Vec::new());
        let case = Case::new("convection").steps(problem.steps).input_file("case.toml", text).fields(&["temperature"]);
        let case = problem.settings.iter().fold(case, |case, (key, value)| case.setting(key, value));
        let case = if self.case.is_none() { case.every_steps(BUILT_IN_INTERVAL) } else { case };
        let mut run = Run::start(case.diagnostics(&diagnostics), &model, options)?;

        run.begin_steps();
        let stop = run.advance_to(run.last_step())?;
        conclude(&mut run, stop, &problem, &diagnostics, console)?.print()
    }
}

/// Finishes a run, unless it has diverged. Collective.
pub(super) fn conclude(
    run: &mut Run,
    stop: Stop,
    problem: &Problem,
    diagnostics: &[&str],
    console: Console,
) -> Result<Report> {
    if stop == Stop::Condition {
        let fault = match fault(run.simulation(), diagnostics)? {
            Some(fault) => fault,
            // The step tests the gas before its collision, and the outputs show it half a step later.
            None => {
                let least: f64 = run.simulation().get("min_temperature")?;
                describe_first(run.simulation(), "temperature", |temperature| temperature == least)?
            }
        };
        return Err(diverged(run, &fault));
    }
    let mut report = run.finish()?;
    if let Some(fault) = fault(run.simulation(), diagnostics)? {
        return Err(diverged(run, &fault));
    }

    let speed: f64 = run.simulation().get("max_speed")?;
    if let Some(limit) = problem.stable_speed().filter(|&limit| speed > limit) {
        console
            .warn(format_args!("the gas reaches {speed:.3}, but is known to be stable only up to a speed of {limit}"));
    }
    for &name in diagnostics {
        report.real(name, run.simulation().get(name)?);
    }
    report.line("All values are in lattice units, with lengths in cells and times in steps");
    report.cells(problem.sites.iter().map(|&sites| sites as u64).product());
    Ok(report)
}

/// What is wrong with the state, if anything.
fn fault(simulation: &mut Simulation, diagnostics: &[&str]) -> Result<Option<String>> {
    let is_bad = |value: f64| value <= 0.0 || value.is_nan();
    for field in ["density", "temperature"] {
        if is_bad(simulation.get(&format!("min_{field}"))?) {
            return describe_first(simulation, field, is_bad).map(Some);
        }
    }
    for name in diagnostics {
        if !simulation.get::<f64>(name)?.is_finite() {
            return Ok(Some(format!("`{name}` is not finite")));
        }
    }
    Ok(None)
}

/// The value of a field at the first site where it is bad, and that site.
fn describe_first(simulation: &mut Simulation, field: &str, is_bad: impl Fn(f64) -> bool) -> Result<String> {
    let (part, width) = (simulation.part(field)?, simulation.shape(field)?[0]);
    let sites = part[1].clone().flat_map(|y| part[0].clone().map(move |x| y * width + x));
    let own = sites.zip(simulation.read_box::<f64>(field, &part)?).find(|&(_, value)| is_bad(value));
    // The greatest complement is that of the least number.
    let first = !simulation.ranks().greatest([own.map_or(0, |(site, _)| !(site as u64))])[0] as usize;
    let (x, y) = (first % width, first / width);
    Ok(match simulation.read_box::<f64>(field, &[x..x + 1, y..y + 1])?[0] {
        value if value.is_nan() => format!("the {field} is not a number at ({x}, {y})"),
        value => format!("the {field} falls to {value:.3e} at ({x}, {y})"),
    })
}

fn diverged(run: &mut Run, fault: &str) -> Error {
    let step = run.simulation().step();
    run.reject_state(format!(
        "the run diverged in step {step}: {fault}. Raise `tau`, bring the temperatures nearer to 1, or lower `gravity`"
    ))
}
