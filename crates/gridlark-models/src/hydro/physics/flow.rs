//! The state of the gas.

use gridlark::Real;

pub const GAMMA: f64 = 1.4;

/// All that survives from one step to the next, but for the clock.
#[derive(Clone, Copy)]
pub struct Flow {
    pub density: Real,
    pub energy: Real,
    /// On the nodes.
    pub velocity: [Real; 2],
}

impl Flow {
    pub fn fields(self) -> [Real; 4] {
        [self.density, self.energy, self.velocity[0], self.velocity[1]]
    }

    pub fn pressure(self) -> Real {
        (GAMMA - 1.0) * self.energy * self.density
    }
}
