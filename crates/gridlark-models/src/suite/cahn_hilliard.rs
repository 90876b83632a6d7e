//! Two phases that separate out of noise, by the Cahn–Hilliard equation.

use gridlark::prelude::*;

use super::parts::{AXES_2D, PRIME, field, hash, laplacian, mean, probe, rms};

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).periodic());
    let c = field(&model, "c", hash(&model).to_real() / PRIME as f64 - 0.4);
    let potential = c * c * c - c - laplacian(c, &AXES_2D);
    model.update(c, c + 0.01 * laplacian(potential, &AXES_2D));

    model.output("c_mean", mean(c, side * side));
    model.output("c_rms", rms(&[c], side * side));
    model.output("c_probe", probe(c, &[side; 2]));
    model
}
