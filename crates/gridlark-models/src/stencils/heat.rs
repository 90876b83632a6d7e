//! Heat conduction in a plate.

use gridlark::prelude::*;

use super::{declare_checksum, sawtooth};

/// Diffusion on `size`² cells by the five-point stencil, with the edges held at zero.
pub fn heat(size: usize) -> Model {
    let model = Model::new(Grid::new([size; 2]));
    model.contract_multiply_add(true);
    let u = model.state("u", sawtooth(&model, &[13, 7], 256) / 256.0);

    let plate = u.edges(Edge::value(0.0));
    let laplacian = plate.at([0, -1]) + plate.at([0, 1]) + plate.at([-1, 0]) + plate.at([1, 0]) - 4.0 * u;
    model.update(u, u + 0.2 * laplacian);
    declare_checksum(&model, u);
    model
}
