//! The Orszag–Tang vortex in ideal MHD, by MUSCL with Rusanov's flux, Dedner's cleaning and Heun's method.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use gridlark::prelude::*;

use super::{drift, minmod};

/// For the drift of mass and energy.
pub const TOLERANCE: f64 = 1e-12;
const GAMMA: f64 = 5.0 / 3.0;
const AXES: [Axis; 2] = [Axis::X, Axis::Y];

/// The density, three of momentum, the energy, three of the field, and the cleaning potential. The primitive variables
/// have the velocity and the pressure in place of the momentum and the energy.
type Variables = [Real; 9];

fn dot(a: &[Real], b: &[Real]) -> Real {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

fn conserved(w: Variables) -> Variables {
    let (velocity, field) = (&w[1..4], &w[5..8]);
    let energy = w[4] / (GAMMA - 1.0) + 0.5 * (w[0] * dot(velocity, velocity) + dot(field, field));
    [w[0], w[0] * w[1], w[0] * w[2], w[0] * w[3], energy, w[5], w[6], w[7], w[8]]
}

fn primitive(q: Variables) -> Variables {
    let (velocity, field) = ([q[1] / q[0], q[2] / q[0], q[3] / q[0]], &q[5..8]);
    let pressure = (GAMMA - 1.0) * (q[4] - 0.5 * (dot(&q[1..4], &velocity) + dot(field, field)));
    [q[0], velocity[0], velocity[1], velocity[2], pressure, q[5], q[6], q[7], q[8]]
}

/// The speed of the fast wave along axis `k`.
fn signal_speed(w: Variables, k: usize) -> Real {
    let (sound, alfven) = (GAMMA * w[4] / w[0], dot(&w[5..8], &w[5..8]) / w[0]);
    let root = ((sound + alfven) * (sound + alfven) - 4.0 * sound * w[5 + k] * w[5 + k] / w[0]).max(0.0).sqrt();
    w[1 + k].abs() + (0.5 * (sound + alfven + root)).sqrt()
}

fn flux(w: Variables, k: usize, cleaning_speed: Real) -> Variables {
    let (velocity, field) = (&w[1..4], &w[5..8]);
    let total_pressure = w[4] + 0.5 * dot(field, field);
    let mut flux = conserved(w).map(|q| q * velocity[k]);
    for j in 0..3 {
        flux[1 + j] -= field[k] * field[j];
        flux[5 + j] -= field[k] * velocity[j];
    }
    flux[1 + k] += total_pressure;
    flux[4] += total_pressure * velocity[k] - field[k] * dot(velocity, field);
    flux[5 + k] = w[8];
    flux[8] = cleaning_speed * cleaning_speed * field[k];
    flux
}

/// One step of Euler's method, of `ratio` times the width of a cell.
fn advanced(q: Variables, ratio: Real, fastest: Real) -> Variables {
    let w = primitive(q);
    let [along_x, along_y]: [Variables; 2] = from_fn(|k| {
        let axis = AXES[k];
        let slope = w.map(|w| minmod(w - w.along(axis, -1), w.along(axis, 1) - w));
        let left: Variables = from_fn(|c| w[c] + 0.5 * slope[c]);
        let right: Variables = from_fn(|c| (w[c] - 0.5 * slope[c]).along(axis, 1));
        let speed = signal_speed(left, k).max(signal_speed(right, k));
        let ([f, g], [a, b]) = ([left, right].map(|w| flux(w, k, 0.5 * fastest)), [left, right].map(conserved));
        from_fn(|c| 0.5 * (f[c] + g[c] - speed * (b[c] - a[c]))).map(|face| face - face.along(axis, -1))
    });
    from_fn(|c| q[c] - ratio * (along_x[c] + along_y[c]))
}

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).periodic().spanning([0.0..1.0, 0.0..1.0]));
    let [x, y] = model.position().map(|along| TAU * along);
    let [density, pressure, zero] = [25.0 / (36.0 * PI), 5.0 / (12.0 * PI), 0.0].map(|value| model.constant(value));
    let [bx, by] = [-y.sin(), (2.0 * x).sin()].map(|field| field / (4.0 * PI).sqrt());
    let start = conserved([density, -y.sin(), x.sin(), zero, pressure, bx, by, zero, zero]).map(|q| q.on(Place::CELLS));
    let q: Variables = from_fn(|c| model.state(&format!("q{c}"), start[c]));

    let fastest = signal_speed(primitive(q), 0).max(signal_speed(primitive(q), 1)).maximum();
    let ratio = 0.4 / fastest;
    let second = advanced(advanced(q, ratio, fastest), ratio, fastest);
    for c in 0..9 {
        let next = 0.5 * (q[c] + second[c]);
        model.update(q[c], if c == 8 { 0.9 * next } else { next });
    }
    let _ = model.advance_time(ratio / side as f64);
    model.output("error", drift(q[0], start[0]) + drift(q[4], start[4]));
    model
}
