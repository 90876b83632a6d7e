//! A circle in a vortex, as a level set. Differences are second-order ENO, and each step ends with reinitialisation.

use std::f64::consts::{PI, TAU};

use gridlark::prelude::*;

use super::{drift, minmod};

/// For the drift of the area, which the method keeps only roughly.
pub const TOLERANCE: f64 = 0.03;
const REINITIALISATIONS: usize = 2;
const COURANT: f64 = 0.2;

/// The backward and the forward difference.
fn one_sided(phi: Real, axis: Axis) -> [Real; 2] {
    let walled = phi.edges(Edge::clamp());
    let at = |distance| walled.along(axis, distance);
    let [before, here, after] = [-1, 0, 1].map(|d| at(d - 1) - 2.0 * at(d) + at(d + 1));
    [phi - at(-1) + 0.5 * minmod(before, here), at(1) - phi - 0.5 * minmod(here, after)]
}

fn advected(phi: Real, [u, v]: [Real; 2]) -> Real {
    let upwind = |speed: Real, axis| {
        let [backward, forward] = one_sided(phi, axis);
        speed * speed.gt(0.0).select(backward, forward)
    };
    phi - COURANT * (upwind(u, Axis::X) + upwind(v, Axis::Y))
}

/// A step towards a slope of 1, with Godunov's Hamiltonian.
fn reinitialised(phi: Real, sign: Real) -> Real {
    let [x, y] = [Axis::X, Axis::Y].map(|axis| {
        let [backward, forward] = one_sided(phi, axis);
        let slope = sign.gt(0.0).select(backward.max(-forward), forward.max(-backward)).max(0.0);
        slope * slope
    });
    phi - COURANT * sign * ((x + y).sqrt() - 1.0)
}

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).spanning([0.0..1.0, 0.0..1.0]));
    let [x, y] = model.position();
    // Distances are counted in cells.
    let circle = side as f64 * (((x - 0.5) * (x - 0.5) + (y - 0.75) * (y - 0.75)).sqrt() - 0.15);
    let phi = model.state("phi", circle);

    let (sin_x, sin_y, reversal) = ((PI * x).sin(), (PI * y).sin(), (0.5 * PI * model.time()).cos());
    let velocity = [-sin_x * sin_x * (TAU * y).sin(), sin_y * sin_y * (TAU * x).sin()].map(|speed| speed * reversal);
    let moved = 0.5 * (phi + advected(advected(phi, velocity), velocity));
    let sign = moved / (moved * moved + 1.0).sqrt();
    model.update(phi, (0..REINITIALISATIONS).fold(moved, |phi, _| reinitialised(phi, sign)));
    let _ = model.advance_time(COURANT / side as f64);

    let inside = |phi: Real| (0.5 - phi).max(0.0).min(1.0);
    model.output("error", drift(inside(phi), inside(circle)));
    model
}
