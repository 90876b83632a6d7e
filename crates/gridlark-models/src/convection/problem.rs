//! What a case file describes.

use super::lattice::T0;

/// A grid, its gas and its walls, and the state to start from.
///
/// ```
/// use gridlark_models::convection::Problem;
///
/// let (problem, warnings) = Problem::parse("box.toml", b"kind = 'periodic_box'\nnx = 32\nny = 24")?;
/// assert_eq!((problem.sites(), warnings.len()), ([32, 24], 0));
/// # Ok::<(), gridlark_models::InputError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub(super) sites: [usize; 2],
    pub(super) steps: u64,
    pub(super) tau: f64,
    pub(super) gravity: [f64; 2],
    /// At the bottom and at the top, unless y is periodic.
    pub(super) walls: Option<[Wall; 2]>,
    /// Their temperatures, as multiples of T0.
    pub(super) wall_thetas: [f64; 2],
    pub(super) has_side_walls: bool,
    pub(super) start: Start,
    /// Each key that defines the problem with its value, defaults included.
    pub(super) settings: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wall {
    Fixed,
    Adiabatic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    RayleighTaylor { width: f64, amplitude: f64, modes: [i64; 2] },
    RayleighBenard { amplitude: f64, mode: i64 },
    AtRest { theta: f64 },
    Wave(Wave),
    PeriodicBox,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wave {
    pub kind: WaveKind,
    pub modes: [i64; 2],
    pub amplitude: f64,
    pub theta: f64,
    /// The speed of the gas along x.
    pub drift: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaveKind {
    Shear,
    Thermal,
    Sound,
}

impl Problem {
    /// The sites along x and y.
    pub fn sites(&self) -> [usize; 2] {
        self.sites
    }

    /// The step to stop at.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The relaxation time, as given or as it follows from the Rayleigh number.
    pub fn tau(&self) -> f64 {
        self.tau
    }

    /// Whether the walls drive any heat beyond what the gas conducts along its adiabat, so that Nusselt numbers exist.
    pub(super) fn has_heat_flow(&self) -> bool {
        let drop = (self.wall_thetas[0] - self.wall_thetas[1]) * T0;
        drop != 0.0 && (self.excess_drop() / drop).abs() > 1e-9
    }

    /// How much warmer the bottom is than the top, beyond the adiabatic difference.
    pub(super) fn excess_drop(&self) -> f64 {
        (self.wall_thetas[0] - self.wall_thetas[1]) * T0 + self.gravity[1] * self.sites[1] as f64 / 2.0
    }
}
