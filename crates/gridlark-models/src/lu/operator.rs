//! The spatial operator: central differences of the convective and diffusive fluxes, and fourth-order dissipation.

use std::array::from_fn;

use gridlark::prelude::*;

use super::gas::{AXES, Conserved, Cube, DIFFUSION, DISSIPATION, Gas, VISCOSITY, stress_weight};

/// The operator on `state`, less `forcing`. It is zero on the faces.
pub fn residual(cube: &Cube, state: Conserved, forcing: Conserved) -> Conserved {
    let gas = Gas::new(state);
    let mut sum = own_part(cube, &gas, forcing);
    for (axis, side) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
        sum = with_neighbour(cube, sum, &gas.along(axis, side), axis, side);
        // The dissipation never reads a face, or beyond.
        let far = state.map(|value| cube.is_off_faces(axis, 2 * side).select(value.along(AXES[axis], 2 * side), 0.0));
        sum = from_fn(|q| sum[q] - DISSIPATION * far[q]);
    }
    sum.map(|value| cube.is_interior().select(value, 0.0))
}

fn own_part(cube: &Cube, gas: &Gas, forcing: Conserved) -> Conserved {
    let viscous = |axis: usize| -2.0 * VISCOSITY * cube.intervals(axis).powi(2);
    let [x, y, z]: [Real; 3] = from_fn(|axis| {
        let diffusive = -2.0 * DIFFUSION[axis] * cube.intervals(axis).powi(2);
        let is_clear = cube.is_off_faces(axis, -1) & cube.is_off_faces(axis, 1);
        is_clear.select(diffusive - 6.0 * DISSIPATION, diffusive - 5.0 * DISSIPATION)
    });
    let mut sum: Conserved = from_fn(|q| (x + y + z) * gas.conserved[q] - forcing[q]);
    sum[4] += (0..3).map(viscous).sum::<f64>() * gas.heat;
    for (along, velocity) in gas.velocity().into_iter().enumerate() {
        sum[1 + along] += (0..3).map(|axis| viscous(axis) * stress_weight(axis, along)).sum::<f64>() * velocity;
        sum[4] += viscous(along) / 6.0 * velocity * velocity;
    }
    sum
}

/// Adds what the neighbour on one `side` along `axis` gives.
fn with_neighbour(cube: &Cube, mut sum: Conserved, gas: &Gas, axis: usize, side: i64) -> Conserved {
    let (intervals, velocity, state) = (cube.intervals(axis), gas.velocity(), gas.conserved);
    let (convective, viscous) = (-0.5 * side as f64 * intervals, VISCOSITY * intervals.powi(2));
    let diffusive = DIFFUSION[axis] * intervals.powi(2);
    let spread: Real = cube.is_off_faces(axis, side).select(diffusive + 4.0 * DISSIPATION, diffusive);

    // All five quantities are carried along and spread alike.
    let weight = convective * velocity[axis] + spread;
    sum = from_fn(|q| weight * state[q] + sum[q]);
    for along in 0..3 {
        sum[1 + along] += viscous * stress_weight(axis, along) * velocity[along];
    }
    let push = convective * gas.pressure;
    sum[1 + axis] += push;
    sum[4] += (viscous / 6.0 * velocity[axis] + push) * velocity[axis];
    sum[4] += viscous * gas.heat;
    sum
}
