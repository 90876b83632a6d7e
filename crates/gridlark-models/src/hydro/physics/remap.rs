//! The remap to the fixed mesh, written once for both axes.
//!
//! Flux `i` passes from point `i - 1` to point `i`, whether the points are cells or nodes.

use gridlark::prelude::*;

use super::flow::Flow;
use super::mesh::{AXES, around_node, cell_walls, flux_walls, outflow, velocity_walls};

/// The cells' volumes before a sweep, and after it unless they are then whole cells again.
#[derive(Clone, Copy)]
struct Volumes {
    before: Real,
    after: Option<Real>,
}

pub fn both_sweeps(flow: Flow, fluxes: [Real; 2], [first, second]: [Axis; 2]) -> Flow {
    // Beyond a wall these come from the mirrored fluxes; they are not mirrored themselves.
    let growth = AXES.map(|axis| outflow(fluxes[axis as usize], axis));
    let between = 1.0 + growth[second as usize];
    let flow = sweep(
        flow,
        first,
        fluxes[first as usize],
        Volumes { before: 1.0 + (growth[0] + growth[1]), after: Some(between) },
    );
    sweep(flow, second, fluxes[second as usize], Volumes { before: between, after: None })
}

fn sweep(flow: Flow, axis: Axis, flux: Real, volumes: Volumes) -> Flow {
    let (density, energy) = (cell_walls(flow.density), cell_walls(flow.energy));
    let faces = Crossing::new(flux, axis, Place::faces(axis));
    let per_donor_mass = 1.0 / (faces.donor(density) * faces.donor(volumes.before));
    let courant = flux.abs() * faces.donor(density) * per_donor_mass;
    let mass_flux = faces.carry(density, flux, courant, courant);
    // As in CloverLeaf, the energy's slope is limited with the Courant number of the volume, not of the mass.
    let energy_flux = faces.carry(energy, mass_flux, mass_flux.abs() * per_donor_mass, courant);
    let mass_flux = flux_walls(mass_flux, axis);

    let mass_lost = outflow(mass_flux, axis);
    let mass = density * volumes.before - mass_lost;
    let energy = mixed(energy, mass_lost, outflow(energy_flux, axis), 1.0 / mass);
    let density = volumes.after.map_or(mass, |volume| mass * (1.0 / volume));

    let cell_mass = volumes.after.map_or(cell_walls(density), |volume| (cell_walls(density) * volume).unfused());
    Flow {
        density,
        energy,
        velocity: momentum_sweep(flow.velocity, axis, around_node(mass_flux), around_node(cell_mass)),
    }
}

/// `flux` and `mass`, which is that after the sweep, are both four times too large. Only their ratio matters.
fn momentum_sweep(velocity: [Real; 2], axis: Axis, flux: Real, mass: Real) -> [Real; 2] {
    let lost = |flux: Real| flux.along(axis, 1) - flux;
    let links = Crossing::new(flux, axis, Place::NODES);
    let courant = flux.abs() * (1.0 / links.donor(mass + lost(flux)));
    AXES.map(|direction| {
        let component = velocity_walls(velocity[direction as usize], direction);
        mixed(component, lost(flux), lost(links.carry(component, flux, courant, courant)), 1.0 / mass)
    })
}

/// A quantity per unit mass after some mass, and some of the quantity, have left. Gas at rest keeps every bit.
fn mixed(value: Real, mass_lost: Real, amount_lost: Real, per_new_mass: Real) -> Real {
    value + (value * mass_lost - amount_lost) * per_new_mass
}

/// The boundaries between points, and which way the gas crosses each.
struct Crossing {
    is_forward: Bool,
    axis: Axis,
    place: Place,
}

impl Crossing {
    fn new(flux: Real, axis: Axis, place: Place) -> Self {
        Self { is_forward: flux.gt(0.0), axis, place }
    }

    /// The value at the point that the gas comes from.
    fn donor(&self, points: Real) -> Real {
        let points = points.on(self.place);
        self.is_forward.select(points.along(self.axis, -1), points)
    }

    /// How much of a quantity `flux` carries: the donor's value, plus a limited slope where the profile is monotone.
    fn carry(&self, points: Real, flux: Real, courant: Real, limiter_courant: Real) -> Real {
        let rise = (points - points.along(self.axis, -1)).on(self.place);
        let upwind_rise = self.is_forward.select(rise.along(self.axis, -1), rise.along(self.axis, 1));
        let (upwind, downwind) = (upwind_rise.abs(), rise.abs());
        let blend = (limiter_courant * (1.0 / 6.0) + 1.0 / 6.0) * upwind
            + (1.0 / 3.0 - limiter_courant * (1.0 / 6.0)) * downwind;
        let steepness = upwind.min(downwind).min(blend);
        let slope = (upwind_rise * rise).gt(0.0).select(rise.gt(0.0).select(steepness, -steepness), 0.0);
        flux.abs() * (1.0 - courant) * slope + flux * self.donor(points)
    }
}
