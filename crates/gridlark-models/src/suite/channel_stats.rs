//! Three fields that diffuse between two walls, with nine profiles of their means and products summed in every step.

use std::array::from_fn;
use std::f64::consts::TAU;

use gridlark::prelude::*;

use super::parts::{AXES_3D, centre, field, laplacian};

const RATES: [f64; 3] = [0.10, 0.12, 0.14];
const MOMENTS: [&str; 9] = ["u", "v", "w", "uu", "vv", "ww", "uv", "uw", "vw"];

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 3]).periodic_along(Axis::X).periodic_along(Axis::Z));
    let [x, y, z] = AXES_3D.map(|axis| centre(&model, axis, side));
    let (profile, a, b) = (4.0 * y * (1.0 - y), (TAU * (2.0 * x + z)).sin(), (TAU * (x - 3.0 * z)).cos());
    let start = [1.0 + 0.3 * a + 0.1 * b, 0.1 * y + 0.2 * a, 0.2 * (1.0 - y) + 0.1 * a + 0.3 * b];
    let [u, v, w] = from_fn(|c| {
        let old = field(&model, &format!("field_{}", MOMENTS[c]), profile * start[c]);
        let new = old + RATES[c] * laplacian(old.edges(Edges::new().along(Axis::Y, Edge::value(0.0))), &AXES_3D);
        model.update(old, new);
        new
    });
    for (name, term) in MOMENTS.into_iter().zip([u, v, w, u * u, v * v, w * w, u * v, u * w, v * w]) {
        let sum = model.state(&format!("sum_{name}"), 0.0 * y);
        model.update(sum, sum + term.sum_along(Axis::X).sum_along(Axis::Z) / (side * side) as f64);
        model.output(name, (sum * y).sum() / model.step().to_real() / side as f64);
    }
    model
}
