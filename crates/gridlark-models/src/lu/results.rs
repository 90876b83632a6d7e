//! The eleven numbers that a run ends with.

use gridlark::Simulation;

use super::physics::COMPONENTS;

/// The relative difference that a result may have.
pub const TOLERANCE: f64 = 1e-8;

/// What the official verification looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Results {
    /// The root mean square of each component of the residual, over the interior.
    pub residual: [f64; 5],
    /// The same for the distance from the steady state.
    pub error: [f64; 5],
    /// The pressure, integrated over the faces of a box.
    pub surface_integral: f64,
}

impl Results {
    /// Those of the present state. Collective.
    pub fn read(simulation: &mut Simulation) -> gridlark::Result<Self> {
        let mut results =
            Self { residual: [0.0; 5], error: [0.0; 5], surface_integral: simulation.get("surface_integral")? };
        for (q, component) in COMPONENTS.into_iter().enumerate() {
            results.residual[q] = simulation.get(&format!("residual_norm_{component}"))?;
            results.error[q] = simulation.get(&format!("error_norm_{component}"))?;
        }
        Ok(results)
    }

    /// How many of them fail the official test against `expected`.
    pub fn failures(&self, expected: &Self) -> usize {
        self.all().zip(expected.all()).filter(|&(found, expected)| !passes(found, expected)).count()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = f64> {
        self.residual.into_iter().chain(self.error).chain([self.surface_integral])
    }
}

pub fn difference(found: f64, expected: f64) -> f64 {
    ((found - expected) / expected).abs()
}

/// A NaN does not.
pub fn passes(found: f64, expected: f64) -> bool {
    difference(found, expected) <= TOLERANCE
}
