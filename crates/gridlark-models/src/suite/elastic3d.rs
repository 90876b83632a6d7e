//! Elastic waves in an uneven solid, as velocities and stresses with staggered differences of the fourth order.

use std::array::from_fn;
use std::f64::consts::TAU;

use gridlark::prelude::*;

use super::parts::{AXES_3D, bump, centre, field, probe, rms};

const DT: f64 = 0.15;
const NAMES: [&str; 9] = ["vx", "vy", "vz", "sxx", "syy", "szz", "sxy", "sxz", "syz"];
const PULSE_HEIGHTS: [f64; 9] = [0.0, 0.0, 0.0, 1.0, 0.8, 0.6, 0.0, 0.0, 0.0];

/// The derivative half a cell up axis `k`.
fn up(a: Real, k: usize) -> Real {
    9.0 / 8.0 * (a.along(AXES_3D[k], 1) - a) - 1.0 / 24.0 * (a.along(AXES_3D[k], 2) - a.along(AXES_3D[k], -1))
}

/// The derivative half a cell down axis `k`.
fn down(a: Real, k: usize) -> Real {
    9.0 / 8.0 * (a - a.along(AXES_3D[k], -1)) - 1.0 / 24.0 * (a.along(AXES_3D[k], 1) - a.along(AXES_3D[k], -2))
}

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 3]).periodic());
    model.contract_multiply_add(true);
    let [x, y, z] = AXES_3D.map(|axis| centre(&model, axis, side));
    let pulse = bump(&[x - 0.5, y - 0.4, z - 0.6]);
    let lambda = field(&model, "lambda", 2.0 + 0.5 * (TAU * (x + y + z)).sin());
    let mu = field(&model, "mu", 1.0 + 0.25 * (TAU * (x - 2.0 * y + z)).cos());
    let buoyancy = field(&model, "buoyancy", 1.0 + 0.2 * (TAU * (2.0 * x + y - z)).sin());
    let old: [Real; 9] = from_fn(|c| field(&model, NAMES[c], PULSE_HEIGHTS[c] * pulse));

    let [vx, vy, vz, sxx, syy, szz, sxy, sxz, syz] = old;
    let vx = vx + buoyancy * (DT * (up(sxx, 0) + down(sxy, 1) + down(sxz, 2)));
    let vy = vy + buoyancy * (DT * (down(sxy, 0) + up(syy, 1) + down(syz, 2)));
    let vz = vz + buoyancy * (DT * (down(sxz, 0) + down(syz, 1) + up(szz, 2)));
    let strain = [down(vx, 0), down(vy, 1), down(vz, 2)];
    let normal = |stress: Real, k: usize| {
        stress + (lambda * (DT * (strain[0] + strain[1] + strain[2])) + mu * (2.0 * DT * strain[k]))
    };
    let [sxx, syy, szz] = [normal(sxx, 0), normal(syy, 1), normal(szz, 2)];
    let sxy = sxy + mu * (DT * (up(vx, 1) + up(vy, 0)));
    let sxz = sxz + mu * (DT * (up(vx, 2) + up(vz, 0)));
    let syz = syz + mu * (DT * (up(vy, 2) + up(vz, 1)));
    let new = [vx, vy, vz, sxx, syy, szz, sxy, sxz, syz];
    (0..9).for_each(|c| model.update(old[c], new[c]));

    for (name, fields) in ["v_rms", "normal_rms", "shear_rms"].into_iter().zip(old.chunks(3)) {
        model.output(name, rms(fields, side.pow(3)));
    }
    model.output("vx_probe", probe(old[0], &[side; 3]));
    model
}
