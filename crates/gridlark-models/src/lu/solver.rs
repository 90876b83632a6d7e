//! One block-triangular solve, without a matrix.
//!
//! A block times a vector is the change of a flux, so a point that has found its own change works out what that does to
//! its three downstream neighbours, and sends it to them.

use std::array::from_fn;

use gridlark::prelude::*;

use super::gas::{AXES, CONDUCTION, Conserved, Cube, DIFFUSION, GAMMA_LESS_ONE, Gas, VISCOSITY, dot, stress_weight};

pub struct Solution {
    pub change: Conserved,
    /// The diagonal block times the change. That of the lower solve is the source of the upper one.
    pub load: Conserved,
}

/// The linearised equations about one state.
pub struct System {
    cube: Cube,
    gas: Gas,
    /// The time step, times the relaxation factor.
    coupling: f64,
    /// The viscous weights of the diagonal block, less its conductive one.
    shear: [f64; 3],
    /// One over its pivots for density, each velocity and specific energy. They are zero on the faces, which then
    /// neither change nor send anything.
    inverse_pivots: [Real; 5],
}

/// A change of the state, and the changes of velocity and of specific energy that go with it.
#[derive(Clone, Copy)]
struct Change {
    conserved: Conserved,
    velocity: [Real; 3],
    energy: Real,
}

impl System {
    pub fn new(cube: Cube, state: Conserved, dt: f64, omega: f64) -> Self {
        let summed = |weight: &dyn Fn(usize) -> f64| {
            // With equal terms in any order, equal spacings give equal sums.
            let mut terms = [0, 1, 2].map(|axis| weight(axis) * cube.intervals(axis).powi(2));
            terms.sort_by(f64::total_cmp);
            2.0 * dt * terms.iter().sum::<f64>()
        };
        let diffusive = 1.0 + summed(&|axis| DIFFUSION[axis]);
        let viscous = [0, 1, 2].map(|along| summed(&|axis| VISCOSITY * stress_weight(axis, along)));
        let conductive = summed(&|_| VISCOSITY * CONDUCTION);

        let mut weights = [&viscous[..], &[conductive]].concat();
        weights.dedup();
        let pivots: Vec<Real> = weights.iter().map(|&weight| diffusive * state[0] + weight).collect();
        let inverses = inverses_where(cube.is_interior(), &[&[state[0]], &pivots[..]].concat());
        let inverse = |weight: f64| inverses[1 + weights.iter().take_while(|&&it| it != weight).count()];
        let [x, y, z] = viscous.map(inverse);
        Self {
            cube,
            gas: Gas::with_volume(state, inverses[0]),
            coupling: omega * dt,
            shear: viscous.map(|viscous| viscous - conductive),
            inverse_pivots: [cube.is_interior().select(1.0 / diffusive, 0.0), x, y, z, inverse(conductive)],
        }
    }

    /// The lower solve reads the neighbours on the side -1, and the upper one those on the side 1.
    pub fn solve(&self, model: &Model, side: i64, source: Conserved) -> Solution {
        let direction = if side < 0 { Direction::Forwards } else { Direction::Backwards };
        let zero = [model.constant(0.0); 5];
        let (change, load, _) = model.sweep(AXES.map(direction), (zero, zero, [zero; 3]), |(_, _, sent)| {
            let load = from_fn(|q| (0..3).rfold(source[q], |sum, axis| sum + sent[axis][q].along(AXES[axis], side)));
            let change = self.solve_diagonal(load);
            (change.conserved, load, from_fn(|axis| self.message(&change, axis, side)))
        });
        Solution { change, load }
    }

    /// The block is lower triangular.
    fn solve_diagonal(&self, load: Conserved) -> Change {
        let (Gas { conserved: [density, .., total], volume, .. }, inverse) = (self.gas, self.inverse_pivots);
        let (own_velocity, own_energy, mass) = (self.gas.velocity(), total * volume, load[0] * inverse[0]);
        let velocity: [Real; 3] = from_fn(|b| (load[1 + b] - own_velocity[b] * load[0]) * inverse[1 + b]);
        let unheated = load[4] - own_energy * load[0];
        let energy = (0..3).fold(unheated, |rest, b| rest - self.shear[b] * own_velocity[b] * velocity[b]) * inverse[4];
        let [x, y, z] = from_fn(|b| density * velocity[b] + own_velocity[b] * mass);
        Change { conserved: [mass, x, y, z, density * energy + own_energy * mass], velocity, energy }
    }

    /// What a change adds to the load of the neighbour that has this point on its `side` along `axis`.
    fn message(&self, change: &Change, axis: usize, side: i64) -> Conserved {
        let (Change { conserved, velocity, energy }, gas) = (*change, &self.gas);
        let (own_velocity, intervals) = (gas.velocity(), self.cube.intervals(axis));
        let (convective, diffusive) =
            (-0.5 * side as f64 * self.coupling * intervals, self.coupling * intervals.powi(2));
        let viscous = VISCOSITY * diffusive;

        let kinetic = dot(own_velocity, velocity);
        let own_kinetic = 0.5 * dot(own_velocity, own_velocity);
        let pressure = conserved[4] - own_kinetic * conserved[0] - gas.conserved[0] * kinetic;
        let heat = (1.0 - CONDUCTION) * kinetic + CONDUCTION * energy;

        // All five quantities are carried along and spread alike.
        let weight = convective * own_velocity[axis] + DIFFUSION[axis] * diffusive;
        let (swell, push) = (convective * velocity[axis], GAMMA_LESS_ONE * convective * pressure);
        let mut message: Conserved = from_fn(|q| weight * conserved[q] + swell * gas.conserved[q]);
        for along in 0..3 {
            message[1 + along] += viscous * stress_weight(axis, along) * velocity[along];
        }
        message[1 + axis] += push;
        message[4] += swell * gas.pressure;
        message[4] += (viscous / 3.0 * velocity[axis] + push) * own_velocity[axis];
        message[4] += viscous * heat;
        message
    }
}

/// One over each of `divisors`, for the price of one division. They are zero unless `is_wanted`.
fn inverses_where(is_wanted: Bool, divisors: &[Real]) -> Vec<Real> {
    let product = |count: usize| divisors[..count].iter().copied().reduce(|product, divisor| product * divisor);
    // A GPU is slow to divide zero.
    let mut inverse = is_wanted.select(1.0 / product(divisors.len()).expect("there are divisors"), 0.0);
    let mut found = Vec::new();
    for (count, &divisor) in divisors.iter().enumerate().rev() {
        found.insert(0, product(count).map_or(inverse, |before| inverse * before));
        inverse *= divisor;
    }
    found
}
