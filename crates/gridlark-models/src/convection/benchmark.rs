//! The periodic box as a benchmark.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result};

use super::{Problem, model};

pub const CASE: &str = "kind = 'periodic_box'\nnx = 1920\nny = 2048\nsteps = 96";

/// As a separate program in C finds them.
const TOTALS: [(&str, f64); 3] =
    [("mass", 3932159.999999975), ("total_energy", 2745103.1107129287), ("kinetic_energy", 721.4647903719529)];
/// Relative.
const TOLERANCE: f64 = 1e-11;

pub struct PeriodicBox;

fn problem() -> Problem {
    Problem::parse("the benchmark", CASE.as_bytes()).expect("its case is sound").0
}

impl Benchmark for PeriodicBox {
    fn name(&self) -> &str {
        "convection"
    }

    fn model(&self) -> Model {
        model(&problem())
    }

    fn steps(&self) -> u64 {
        problem().steps
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        TOTALS.into_iter().try_for_each(|(name, expected)| {
            let found: f64 = simulation.get(name)?;
            let is_right = (found / expected - 1.0).abs() <= TOLERANCE;
            is_right.then_some(()).ok_or_else(|| Error::failure(format!("`{name}` is {found:e}, not {expected:e}")))
        })
    }
}
