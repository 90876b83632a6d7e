//! Gas dynamics from a host's arrays.

use std::path::Path;

use gridlark_app::{Console, Error, Result};

use super::case::case;
use super::command::add_results;
use super::input::Source;
use super::log::Summary;
use super::{Deck, model};
use crate::{Field, Prepared};

/// The deck at `path`, or else one with these `keywords`, or with neither the built-in one. The fields of `start` take
/// the place of what it paints, and `steps` and `end_time` that of its own.
pub fn prepare(
    (path, keywords): (Option<&Path>, Option<&str>),
    start: Vec<Field>,
    (steps, end_time): (Option<u64>, Option<f64>),
    console: Console,
) -> Result<Prepared> {
    let (mut deck, text) = match keywords {
        Some(keywords) => {
            let text = format!("*clover\nstate 1 density=1 energy=1\n{keywords}").into_bytes();
            (Deck::parse("", &text).map_err(|error| Error::input(error.message))?.0, text)
        }
        None => path.map_or(Source::BuiltIn, |path| Source::File(path.to_owned())).load(console)?,
    };
    (deck.end_time, deck.end_step) = (end_time.unwrap_or(deck.end_time), steps.unwrap_or(deck.end_step.max(1)));
    if deck.end_time.is_nan() || deck.end_time <= 0.0 {
        return Err(Error::input(format!("`end_time` must be above 0, not {}", deck.end_time)));
    }
    start.iter().try_for_each(|field| match field.name.as_str() {
        "density" => field.check(deck.cells, |density| density > 0.0, "above 0"),
        "energy" => field.check(deck.cells, |energy| energy >= 0.0, "0 or more"),
        _ => field.check(deck.cells.map(|cells| cells + 1), |_| true, "finite"),
    })?;
    Ok(Prepared {
        model: model(&deck),
        fields: &["density", "energy", "pressure", "viscosity", "x_vel", "y_vel"],
        case: case(&deck, &text).steps(deck.end_step),
        start,
        conclude: Box::new(|run, _| {
            let (mut report, totals) = (run.finish()?, Summary::of(run.simulation())?);
            add_results(&mut report, run.simulation(), &totals, None).map(|()| report)
        }),
    })
}
