//! The artificial viscosity, and the longest stable step.

use gridlark::prelude::*;

use super::flow::{Flow, GAMMA};
use super::mesh::{AXES, cell_walls, on_face, outflow};
use crate::hydro::deck::Deck;

/// CloverLeaf's stand-in for zero in a divisor.
const TINY: f64 = 1e-16;
const SOUND_SAFETY: f64 = 0.7;
const COMPRESSION_SAFETY: f64 = 0.7;
const SHORTEST_STEP: f64 = 1e-7;

/// Twice the change of a velocity component across each cell, along `axis`.
fn change(component: Real, axis: Axis) -> Real {
    outflow(on_face(component, axis), axis)
}

pub fn divergence(Flow { velocity: [u, v], .. }: Flow, [dx, dy]: [f64; 2]) -> Real {
    0.5 / dx * change(u, Axis::X) + 0.5 / dy * change(v, Axis::Y)
}

/// The artificial viscosity over the density. It acts where the gas is compressed along the pressure gradient.
pub fn specific_viscosity(flow: Flow, spacing: [f64; 2]) -> Real {
    let ([u, v], [dx, dy]) = (flow.velocity, spacing);
    let pressure = cell_walls(flow.pressure());
    let [px, py] = AXES.map(|axis| 0.5 / spacing[axis as usize] * (pressure.along(axis, 1) - pressure.along(axis, -1)));
    let (du, dv) = (change(u, Axis::X), change(v, Axis::Y));
    let shear = 0.5 / dy * change(u, Axis::Y) + 0.5 / dx * change(v, Axis::X);
    let along_gradient = 0.5 / dx * du * (px * px) + 0.5 / dy * dv * (py * py) + shear * (px * py);
    let strain_rate = along_gradient * (1.0 / (px * px + py * py).max(TINY));

    // The width of a cell along the gradient, squared.
    let [ax, ay] = [px, py].map(|slope| (slope * slope).max(TINY * TINY));
    let width_squared = (ax + ay) * (1.0 / (1.0 / (dx * dx) * ax).max(1.0 / (dy * dy) * ay));
    // As in CloverLeaf, this is not the divergence unless the cells are square.
    let expands = ((dx * du).unfused() + (dy * dv).unfused()).ge(0.0);
    (strain_rate.gt(0.0) | expands).select(0.0, 2.0 * width_squared * (strain_rate * strain_rate))
}

/// Each limit on the step is the reciprocal of a rate. Taking the greatest squared rate first leaves one division and
/// one square root for the whole grid.
pub fn choose(model: &Model, deck: &Deck, flow: Flow, specific_viscosity: Real) -> Real {
    let spacing = deck.spacing();
    let signal_speed_squared = GAMMA * (GAMMA - 1.0) * flow.energy + 2.0 * specific_viscosity;
    let sound_reach = SOUND_SAFETY * spacing[0].min(spacing[1]);
    let [rate_x, rate_y] = AXES.map(|axis| {
        let side = on_face(flow.velocity[axis as usize], axis).abs();
        1.0 / spacing[axis as usize] * side.max(side.along(axis, 1)).on(Place::CELLS)
    });
    let flow_rate = rate_x.max(rate_y).max(-1.0 / COMPRESSION_SAFETY * divergence(flow, spacing));
    let rate_squared = (sound_reach.powi(-2) * signal_speed_squared).max(flow_rate * flow_rate);
    model.require(
        signal_speed_squared.ge(0.0),
        "the sound speed becomes NaN: `energy` is negative or `viscosity` overflows",
    );

    let previous = model.state("timestep", model.parameter("initial_timestep", deck.initial_timestep));
    let stable = 1.0 / rate_squared.maximum().sqrt().max(TINY).max(TINY / sound_reach);
    let rise = model.parameter("timestep_rise", deck.timestep_rise);
    let dt = stable.min(rise * previous).min(model.parameter("max_timestep", deck.max_timestep));
    model.require(dt.ge(SHORTEST_STEP), "small timestep: it has fallen below 1e-7");
    model.update(previous, dt);
    dt
}
