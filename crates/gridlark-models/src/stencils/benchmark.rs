//! The stencils as benchmarks. The checksums are those of Devito 4.8.23.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result};

use super::{heat, wave};

pub const HEAT: Stencil =
    Stencil { name: "heat", model: || heat(4096), steps: 200, checksum: 4.122686922555004e6, tolerance: 1e-12 };
pub const WAVE: Stencil =
    Stencil { name: "wave", model: || wave(384), steps: 100, checksum: 3.41635092060262e6, tolerance: 1e-5 };

pub struct Stencil {
    name: &'static str,
    model: fn() -> Model,
    steps: u64,
    checksum: f64,
    /// Relative. Devito reorders arithmetic, so the last digits differ.
    tolerance: f64,
}

impl Benchmark for Stencil {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        (self.model)()
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let found: f64 = simulation.get("checksum")?;
        if (found / self.checksum - 1.0).abs() <= self.tolerance {
            return Ok(());
        }
        Err(Error::failure(format!("the checksum is {found:e}, not {:e}", self.checksum)))
    }
}

#[cfg(test)]
mod tests {
    use gridlark::{Device, Program};

    use super::*;

    #[test]
    fn a_checksum_must_lie_within_the_tolerance() -> gridlark::Result<()> {
        let mut simulation = Program::compile(&heat(1), Device::reference())?.start()?;
        for (ratio, is_right) in [(1.0 + 5e-13, true), (1.0 + 2e-12, false), (1.0 - 2e-12, false), (f64::NAN, false)] {
            simulation.write("u", &[(ratio * HEAT.checksum).sqrt()])?;
            assert_eq!(HEAT.verify(&mut simulation).is_ok(), is_right, "{ratio}");
        }
        Ok(())
    }
}
