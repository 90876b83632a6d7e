//! Many small Gray–Scott reactions, one for each index along z, that scan the rates of feeding and killing.

use std::f64::consts::TAU;

use gridlark::prelude::*;

use super::parts::{AXES_2D, bump, centre, field, laplacian, mean, probe, rms};

const MEMBERS: usize = 32 * 32;

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side, side, MEMBERS]).periodic_along(Axis::X).periodic_along(Axis::Y));
    let ([x, y], member) = (AXES_2D.map(|axis| centre(&model, axis, side)), model.index(Axis::Z));
    let pulse = bump(&[x - 0.5, y - 0.4]);
    let u = field(&model, "u", 1.0 - 0.5 * pulse);
    let v = field(&model, "v", 0.25 * pulse * (1.0 + 0.2 * (TAU * (x + 2.0 * y)).sin()));
    let feed = model.state("feed", 0.02 + 0.04 * (member / 32).to_real() / 31.0);
    let kill = model.state("kill", 0.05 + 0.015 * (member % 32).to_real() / 31.0);

    let reaction = u * v * v;
    model.update(u, u + 0.16 * laplacian(u, &AXES_2D) - reaction + feed * (1.0 - u));
    model.update(v, v + 0.08 * laplacian(v, &AXES_2D) + reaction - (feed + kill) * v);

    model.output("u_mean", mean(u, side * side * MEMBERS));
    model.output("v_rms", rms(&[v], side * side * MEMBERS));
    model.output("v_probe", probe(v, &[MEMBERS, side, side]));
    model
}
