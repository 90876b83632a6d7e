//! The Lagrangian step: a predictor for the pressure, the acceleration, and a corrector.

use gridlark::prelude::*;

use super::flow::{Flow, GAMMA};
use super::mesh::{AXES, across, around_node, cell_walls, flux_walls, on_face, outflow};
use super::timestep::divergence;

/// The gas on the moved mesh, and the volume that each face has swept through along each axis.
pub fn step(flow: Flow, specific_viscosity: Real, dt: Real, spacing: [f64; 2]) -> (Flow, [Real; 2]) {
    let Flow { density, energy, velocity } = flow;

    // Stresses are pressure plus viscosity. Keeping them over the density saves two divisions.
    let half_growth = 0.5 * dt * divergence(flow, spacing);
    let half_energy = energy - ((GAMMA - 1.0) * energy + specific_viscosity) * half_growth;
    let specific_stress = (GAMMA - 1.0) * half_energy * (1.0 / (1.0 + half_growth)) + specific_viscosity;
    let stress = cell_walls(density * specific_stress);

    let per_mass = 1.0 / around_node(cell_walls(density));
    let accelerated = AXES.map(|axis| {
        // Differences come first, so that uniform gas stays exactly at rest.
        let rise = stress - stress.along(axis, -1);
        let push = (rise + rise.along(across(axis), -1)).on(Place::NODES);
        velocity[axis as usize] - 2.0 / spacing[axis as usize] * dt * per_mass * push
    });

    let fluxes = AXES.map(|axis| {
        let twice_mean = velocity[axis as usize] + accelerated[axis as usize];
        flux_walls(0.25 / spacing[axis as usize] * dt * on_face(twice_mean, axis), axis)
    });
    let growth = outflow(fluxes[0], Axis::X) + outflow(fluxes[1], Axis::Y);
    let moved = Flow {
        density: density * (1.0 / (1.0 + growth)),
        energy: energy - specific_stress * growth,
        velocity: accelerated,
    };
    (moved, fluxes)
}
