//! What a sweep of runs varies. These change without recompiling.

use gridlark::Real;

pub struct Parameters {
    pub tau: Real,
    pub gravity: [Real; 2],
    /// At the bottom and at the top.
    pub wall_temperatures: [Real; 2],
}
