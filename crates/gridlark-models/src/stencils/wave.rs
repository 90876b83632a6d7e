//! Sound in a medium whose speed varies from cell to cell.

use gridlark::Precision;
use gridlark::prelude::*;

use super::{declare_checksum, sawtooth};

/// The eighth-order second derivative: the weight of the centre, then of the points 1 to 4 cells away.
const WEIGHTS: [f64; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];

/// The acoustic wave equation on `size`³ cells, to second order in time and eighth in space, in f32.
pub fn wave(size: usize) -> Model {
    let model = Model::new(Grid::new([size; 3]));
    model.set_precision(Precision::F32);
    model.contract_multiply_add(true);
    let at_rest = sawtooth(&model, &[29, 13, 7], 256) / 256.0 - 0.5;
    let [u, u_old] = ["u", "u_old"].map(|name| model.state(name, at_rest));
    // A survey reads its speeds from a file, so they are stored even though a formula gives these.
    let speed = (128.0 + sawtooth(&model, &[3, 2, 1], 64)) / 512.0;
    let speed_squared = model.state("speed_squared", speed * speed);

    model.update(u, 2.0 * u - u_old + speed_squared * laplacian(u.edges(Edge::value(0.0))));
    model.update(u_old, u);
    declare_checksum(&model, u);
    model
}

fn laplacian(u: Real) -> Real {
    let six_at = |r: i64| {
        u.at([-r, 0, 0]) + u.at([r, 0, 0]) + u.at([0, -r, 0]) + u.at([0, r, 0]) + u.at([0, 0, -r]) + u.at([0, 0, r])
    };
    (1..).zip(&WEIGHTS[1..]).fold(3.0 * WEIGHTS[0] * u, |sum, (distance, &weight)| sum + weight * six_at(distance))
}
