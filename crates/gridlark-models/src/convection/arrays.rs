//! Convection from a host's arrays.

use std::path::Path;

use gridlark_app::{Case, Console, Error, Result};

use super::command::{BUILT_IN, conclude};
use super::physics::model_and_diagnostics;
use super::{Problem, input};
use crate::{Field, Prepared};

/// The case at `path`, or else the one with these `keys`, or with neither the built-in one. The fields of `start` take
/// the place of its own gas, and `steps` that of its own.
pub fn prepare(
    (path, keys): (Option<&Path>, Option<&str>),
    start: Vec<Field>,
    steps: Option<u64>,
    console: Console,
) -> Result<Prepared> {
    let problem = match keys {
        Some(keys) => {
            let (problem, doubts) = Problem::parse("", keys.as_bytes()).map_err(|error| Error::input(error.message))?;
            doubts.iter().for_each(|doubt| console.warn(&doubt.message));
            problem
        }
        None => input::load(path, BUILT_IN, console)?.0,
    };
    start.iter().try_for_each(|field| match field.name.as_str() {
        "density" | "temperature" => field.check(problem.sites, |value| value > 0.0, "above 0"),
        _ => field.check(problem.sites, |_| true, "finite"),
    })?;
    let (model, diagnostics) = model_and_diagnostics(&problem, start);
    Ok(Prepared {
        model,
        fields: &["temperature", "density", "pressure", "ux", "uy", "speed", "vorticity"],
        case: Case::new("convection").steps(steps.unwrap_or(problem.steps)),
        start: Vec::new(),
        conclude: Box::new(move |run, stop| conclude(run, stop, &problem, &diagnostics, console)),
    })
}
