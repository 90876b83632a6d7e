//! The convection model against recorded values and against physics.
//!
//! The tests that take long are ignored: `cargo test -p gridlark-models --test models convection -- --include-ignored`.

mod balance;
mod digest;
mod flows;
mod recorded;
mod waves;

use gridlark::prelude::*;
use gridlark_models::convection::{self, Problem};

const T0: f64 = 0.697_953_322_019_683_1;

/// `keys` are separated by semicolons or lines.
fn problem(kind: &str, keys: &str) -> Problem {
    Problem::parse("test", format!("kind = '{kind}'\n{}", keys.replace(';', "\n")).as_bytes()).unwrap().0
}

struct Gas(Simulation);

impl Gas {
    fn new(kind: &str, keys: &str) -> Self {
        Self::on(Device::cpu_with_threads(1).unwrap(), &problem(kind, keys))
    }

    fn on(device: Device, problem: &Problem) -> Self {
        Self(Program::compile(&convection::model(problem), device).unwrap().start().unwrap())
    }

    fn run_to(&mut self, step: u64) -> &mut Self {
        assert_eq!(self.0.run(step - self.0.step()).unwrap(), Stop::Steps);
        self
    }

    fn get(&mut self, name: &str) -> f64 {
        self.0.get(name).unwrap()
    }

    /// The greatest difference between a field and `exact` of the position.
    fn error(&mut self, field: &str, exact: impl Fn([f64; 2]) -> f64) -> f64 {
        let errors = self.sites(field).into_iter().map(|(position, value)| (value - exact(position)).abs());
        errors.max_by(f64::total_cmp).unwrap()
    }

    fn sites(&mut self, field: &str) -> Vec<([f64; 2], f64)> {
        let nx = self.0.shape(field).unwrap()[0];
        let position = |k: usize| [k % nx, k / nx].map(|index| index as f64 + 0.5);
        self.0.read(field).unwrap().into_iter().enumerate().map(|(k, value)| (position(k), value)).collect()
    }
}

#[track_caller]
fn assert_within(what: &str, error: f64, tolerance: f64) {
    println!("{what}: {error:.3e}, of {tolerance:.1e} allowed");
    assert!(error.abs() <= tolerance, "{what} is off by {error:e}, and {tolerance:e} is allowed");
}
