//! The Taylor–Green vortex in a compressible gas, by WENO5 with Rusanov's flux and three Runge–Kutta stages.

use std::array::from_fn;
use std::f64::consts::TAU;

use gridlark::prelude::*;

use super::parts::{AXES_3D, centre, field, mean, probe, rms};

const GAMMA: f64 = 1.4;
const MACH: f64 = 0.5;
const DT_OVER_DX: f64 = 0.1;

/// The density, the momentum and the energy, or else the density, the velocity and the pressure.
type Variables = [Real; 5];

/// Jiang and Shu's value on the face between `c` and `d`. The weights share a denominator, which leaves one division.
fn weno([a, b, c, d, e]: [Real; 5]) -> Real {
    let square = |x: Real| x * x;
    let s0 = square(1e-6 + 13.0 / 12.0 * square(a - 2.0 * b + c) + 0.25 * square(a - 4.0 * b + 3.0 * c));
    let s1 = square(1e-6 + 13.0 / 12.0 * square(b - 2.0 * c + d) + 0.25 * square(b - d));
    let s2 = square(1e-6 + 13.0 / 12.0 * square(c - 2.0 * d + e) + 0.25 * square(3.0 * c - 4.0 * d + e));
    let (w0, w1, w2) = (s1 * s2, 6.0 * s0 * s2, 3.0 * s0 * s1);
    (w0 * (2.0 * a - 7.0 * b + 11.0 * c) + w1 * (5.0 * c - b + 2.0 * d) + w2 * (2.0 * c + 5.0 * d - e))
        / (6.0 * (w0 + w1 + w2))
}

fn conserved([rho, u, v, w, p]: Variables) -> Variables {
    [rho, rho * u, rho * v, rho * w, p * (1.0 / (GAMMA - 1.0)) + 0.5 * rho * (u * u + v * v + w * w)]
}

fn primitive(q: Variables) -> Variables {
    let volume = 1.0 / q[0];
    let [u, v, w] = [q[1] * volume, q[2] * volume, q[3] * volume];
    [q[0], u, v, w, (GAMMA - 1.0) * (q[4] - 0.5 * (q[1] * u + q[2] * v + q[3] * w))]
}

/// The conserved variables, their flux along axis `k`, and the fastest signal, from the cells at these `distances`.
fn one_side(cells: Variables, k: usize, distances: [i64; 5]) -> (Variables, Variables, Real) {
    let w = cells.map(|variable| weno(distances.map(|distance| variable.along(AXES_3D[k], distance))));
    let mut flux = conserved(w).map(|q| q * w[1 + k]);
    flux[1 + k] += w[4];
    flux[4] += w[4] * w[1 + k];
    (conserved(w), flux, w[1 + k].abs() + (GAMMA * w[4] / w[0]).sqrt())
}

/// One step of Euler's method.
fn advanced(q: Variables) -> Variables {
    let w = primitive(q);
    let outflow: [Variables; 3] = from_fn(|k| {
        let (left, left_flux, left_speed) = one_side(w, k, [-2, -1, 0, 1, 2]);
        let (right, right_flux, right_speed) = one_side(w, k, [3, 2, 1, 0, -1]);
        from_fn(|c| 0.5 * (left_flux[c] + right_flux[c] - left_speed.max(right_speed) * (right[c] - left[c])))
            .map(|flux| flux - flux.along(AXES_3D[k], -1))
    });
    from_fn(|c| q[c] - DT_OVER_DX * (outflow[0][c] + outflow[1][c] + outflow[2][c]))
}

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 3]).periodic());
    model.contract_multiply_add(true);
    let [x, y, z] = AXES_3D.map(|axis| TAU * centre(&model, axis, side));
    let p = 1.0 / (GAMMA * MACH * MACH) + ((2.0 * x).cos() + (2.0 * y).cos()) * ((2.0 * z).cos() + 2.0) / 16.0;
    let (rho, u, v) = (model.constant(1.0), x.sin() * y.cos() * z.cos(), -x.cos() * y.sin() * z.cos());
    let start = conserved([rho, u, v, model.constant(0.0), p]);
    let q: Variables = from_fn(|c| field(&model, ["rho", "mx", "my", "mz", "energy"][c], start[c]));

    let mut stage = advanced(q);
    for old_share in [0.75, 1.0 / 3.0] {
        let next = advanced(stage);
        stage = from_fn(|c| old_share * q[c] + (1.0 - old_share) * next[c]);
    }
    (0..5).for_each(|c| model.update(q[c], stage[c]));

    let cells = side.pow(3);
    model.output("energy_mean", mean(q[4], cells));
    model.output("momentum_rms", rms(&q[1..4], cells));
    model.output("mz_rms", rms(&[q[3]], cells));
    model.output("rho_probe", probe(q[0], &[side; 3]));
    model
}
