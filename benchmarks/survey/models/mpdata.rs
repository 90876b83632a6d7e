//! A puff of tracer in a sheared, overturning wind, by MPDATA on a staggered grid with few levels.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use gridlark::prelude::*;

use super::drift;

/// For the drift of the tracer's mass.
pub const TOLERANCE: f64 = 1e-12;
const LEVELS: usize = 32;
const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// Keeps empty air from dividing by zero.
const TINY: f64 = 1e-15;

/// The values on the low and the high side of each face.
fn sides(value: Real, axis: Axis) -> [Real; 2] {
    [-1, 0].map(|distance| value.along(axis, distance).on(Place::faces(axis)))
}

fn donor_cell(tracer: Real, courant: [Real; 3]) -> Real {
    let outflow = (0..3).map(|k| {
        let [low, high] = sides(tracer.edges(Edge::clamp()), AXES[k]);
        (courant[k].max(0.0) * low + courant[k].min(0.0) * high).difference(AXES[k])
    });
    tracer - outflow.sum::<Real>()
}

/// The wind that undoes the diffusion of a donor-cell step.
fn antidiffusive(tracer: Real, courant: [Real; 3]) -> [Real; 3] {
    let tracer = tracer.edges(Edge::clamp());
    let contrast = |low: Real, high: Real| (high - low) / (high + low + TINY);
    from_fn(|k| {
        let ([low, high], wind) = (sides(tracer, AXES[k]), courant[k]);
        let across = [(k + 1) % 3, (k + 2) % 3].map(|j| {
            let cross_wind = courant[j].midpoint(AXES[j]).edges(Edge::clamp()).midpoint(AXES[k]);
            cross_wind * contrast((low + high).along(AXES[j], -1), (low + high).along(AXES[j], 1))
        });
        (wind.abs() - wind * wind) * contrast(low, high) - 0.5 * wind * (across[0] + across[1])
    })
}

pub fn model(side: usize) -> Model {
    let grid = Grid::new([side, side, LEVELS]).periodic_along(Axis::X).periodic_along(Axis::Y);
    let model = Model::new(grid.spanning([0.0..1.0, 0.0..1.0, 0.0..1.0]));
    let ([x, y, z], [node_x, _, node_z]) = (model.position(), model.node_position());
    let stream = (TAU * node_x).sin() * (PI * node_z).sin() * (1.0 + 0.2 * (TAU * y).cos());
    let northward = (0.1 * (TAU * x).cos() * z).on(Place::faces(Axis::Y));
    let winds = [0.3 * z + stream.difference(Axis::Z), northward, -stream.difference(Axis::X)];
    let courant: [Real; 3] = from_fn(|k| model.state(["u", "v", "w"][k], winds[k]));

    let puff = (-50.0 * [x, y, z].into_iter().map(|along| (along - 0.5) * (along - 0.5)).sum::<Real>()).exp();
    let tracer = model.state("tracer", puff);
    let first = donor_cell(tracer, courant);
    model.update(tracer, donor_cell(first, antidiffusive(first, courant)));
    model.output("error", drift(tracer, puff));
    model
}
