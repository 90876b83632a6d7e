//! The gas of the benchmark: its constants, the steady state that it relaxes to, and where it starts.

use std::array::from_fn;

use gridlark::prelude::*;

/// Density, three momenta and total energy, or a change of them.
pub type Conserved = [Real; 5];

pub const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// The ratio of specific heats, less one.
pub const GAMMA_LESS_ONE: f64 = 0.4;
pub const VISCOSITY: f64 = 0.1;
pub const CONDUCTION: f64 = 1.96;
/// Second-order diffusion along each axis.
pub const DIFFUSION: [f64; 3] = [0.75, 0.75, 1.0];
/// Fourth-order dissipation.
pub const DISSIPATION: f64 = 0.25;

/// For each component: a constant, and along each axis the coefficients of the first to the fourth power.
const STEADY_STATE: [(f64, [[f64; 4]; 3]); 5] = [
    (2.0, [[0.0, 5.0, 0.02, 0.5], [0.0, 3.0, 0.01, 0.4], [4.0, 0.5, 0.03, 0.3]]),
    (1.0, [[0.0, 1.0, 0.01, 0.4], [0.0, 2.0, 0.03, 0.3], [0.0, 3.0, 0.02, 0.5]]),
    (2.0, [[2.0, 0.0, 0.04, 0.3], [0.0, 2.0, 0.03, 0.5], [0.0, 3.0, 0.05, 0.4]]),
    (2.0, [[2.0, 0.0, 0.03, 0.2], [0.0, 2.0, 0.05, 0.1], [0.0, 3.0, 0.04, 0.3]]),
    (5.0, [[4.0, 0.1, 0.05, 0.1], [3.0, 0.4, 0.04, 0.3], [2.0, 0.3, 0.03, 0.2]]),
];

/// The points of the unit cube. The outermost lie on its faces, and never change.
#[derive(Clone, Copy)]
pub struct Cube {
    pub size: [usize; 3],
    pub index: [Int; 3],
}

impl Cube {
    /// One over the spacing.
    pub fn intervals(&self, axis: usize) -> f64 {
        (self.size[axis] - 1) as f64
    }

    /// Whether the point that lies `distance` along `axis` is off both faces across that axis.
    pub fn is_off_faces(&self, axis: usize, distance: i64) -> Bool {
        self.index[axis].gt(-distance) & self.index[axis].lt(self.size[axis] as i64 - 1 - distance)
    }

    pub fn is_interior(&self) -> Bool {
        self.is_off_faces(0, 0) & self.is_off_faces(1, 0) & self.is_off_faces(2, 0)
    }

    pub fn steady_state(&self) -> Conserved {
        steady_state_at(self.position())
    }

    /// A blend of the interpolations between opposite faces, which is far from the steady state on purpose.
    pub fn initial_state(&self, model: &Model) -> Conserved {
        let (position, steady) = (self.position(), self.steady_state());
        let [x, y, z] = from_fn(|axis| {
            let [low, high] = [0.0, 1.0].map(|face| {
                steady_state_at(from_fn(|other| if other == axis { model.constant(face) } else { position[other] }))
            });
            from_fn::<_, 5, _>(|q| (1.0 - position[axis]) * low[q] + position[axis] * high[q])
        });
        from_fn(|q| {
            let (x, y, z) = (x[q], y[q], z[q]);
            self.is_interior().select(x + y + z - x * y - y * z - z * x + x * y * z, steady[q])
        })
    }

    fn position(&self) -> [Real; 3] {
        from_fn(|axis| self.index[axis].to_real() / self.intervals(axis))
    }
}

fn steady_state_at(position: [Real; 3]) -> Conserved {
    let quartic = |t: Real, [a, b, c, d]: [f64; 4]| t * (a + t * (b + t * (c + t * d)));
    STEADY_STATE.map(|(constant, [x, y, z])| {
        constant + quartic(position[0], x) + quartic(position[1], y) + quartic(position[2], z)
    })
}

/// The weight of the velocity along `along` in the viscous stress across `across`.
pub fn stress_weight(across: usize, along: usize) -> f64 {
    if across == along { 4.0 / 3.0 } else { 1.0 }
}

pub fn dot(a: [Real; 3], b: [Real; 3]) -> Real {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A state, with what follows from it.
#[derive(Clone, Copy)]
pub struct Gas {
    pub conserved: Conserved,
    /// One over the density.
    pub volume: Real,
    pub pressure: Real,
    /// What diffuses as heat, but for the part that depends on the axis.
    pub heat: Real,
}

impl Gas {
    pub fn new(conserved: Conserved) -> Self {
        Self::with_volume(conserved, 1.0 / conserved[0])
    }

    pub fn with_volume(conserved: Conserved, volume: Real) -> Self {
        let [_, x, y, z, energy] = conserved;
        let twice_kinetic = dot([x, y, z], [x, y, z]) * volume;
        let pressure = GAMMA_LESS_ONE * (energy - 0.5 * twice_kinetic);
        let heat = volume * (CONDUCTION * energy + 0.5 * (1.0 - CONDUCTION) * twice_kinetic);
        Self { conserved, volume, pressure, heat }
    }

    pub fn momentum(&self) -> [Real; 3] {
        from_fn(|axis| self.conserved[1 + axis])
    }

    pub fn velocity(&self) -> [Real; 3] {
        self.momentum().map(|momentum| momentum * self.volume)
    }

    pub fn along(&self, axis: usize, distance: i64) -> Self {
        let moved = |value: Real| value.along(AXES[axis], distance);
        let [volume, pressure, heat] = [self.volume, self.pressure, self.heat].map(moved);
        Self { conserved: self.conserved.map(moved), volume, pressure, heat }
    }
}
