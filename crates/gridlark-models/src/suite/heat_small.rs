//! Heat conduction on a grid so small that the cost of starting a step is most of its time.

use gridlark::prelude::*;

use super::parts::{AXES_2D, bump, centre, field, laplacian, mean, probe, rms};

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).periodic());
    let [x, y] = AXES_2D.map(|axis| centre(&model, axis, side));
    let u = field(&model, "u", bump(&[x - 0.5, y - 0.4]));
    model.update(u, u + 0.1 * laplacian(u, &AXES_2D));

    let average = mean(u, side * side);
    model.output("u_mean", average);
    model.output("u_spread", rms(&[u.to_f64() - average], side * side));
    model.output("u_probe", probe(u, &[side; 2]));
    model
}
