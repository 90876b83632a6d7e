//! Two official classes as benchmarks.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result, Run, Work};

use super::{Class, Results, model};

pub const SMALL: Official = Official { name: "lu-small", class: 'A' };
pub const LARGE: Official = Official { name: "lu", class: 'C' };

pub struct Official {
    name: &'static str,
    class: char,
}

impl Official {
    pub fn class(&self) -> &'static Class {
        Class::named(self.class).expect("it is an official class")
    }
}

impl Benchmark for Official {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        model(&self.class().problem())
    }

    fn steps(&self) -> u64 {
        self.class().problem().itmax
    }

    fn work_per_step(&self) -> Option<Work> {
        Some(Work::new(self.class().problem().credit_per_step(), "Mop/s"))
    }

    /// The official clock takes in the last residual.
    fn advance(&self, run: &mut Run) -> Result<()> {
        run.begin_steps();
        run.advance_to(self.steps())?;
        Ok(Results::read(run.simulation()).map(drop)?)
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        match Results::read(simulation)?.failures(&self.class().expected) {
            0 => Ok(()),
            count => Err(Error::failure(format!("{count} of the 11 results fail the official verification"))),
        }
    }
}

#[test]
fn one_step_too_few_fails() -> gridlark::Result<()> {
    let tiny = Official { name: "tiny", class: 'S' };
    let mut simulation = gridlark::Program::compile(&tiny.model(), gridlark::Device::reference())?.start()?;
    simulation.run(tiny.steps() - 1)?;
    assert!(tiny.verify(&mut simulation).unwrap_err().to_string().contains("11 of the 11"));
    simulation.run(1)?;
    assert!(tiny.verify(&mut simulation).is_ok());
    Ok(())
}
