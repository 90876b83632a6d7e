//! The Ising model on a square lattice, by Metropolis's rule. The two colours of a chessboard take turns.

use gridlark::prelude::*;

/// For the magnetisation, which fluctuates about Onsager's value.
pub const TOLERANCE: f64 = 0.02;
const TEMPERATURE: f64 = 2.0;

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).periodic());
    let is_up = model.state_as::<u8>("up", model.constant(1).on(Place::CELLS));
    let spin = 2 * is_up - 1;
    let around = spin.at([-1, 0]) + spin.at([1, 0]) + spin.at([0, -1]) + spin.at([0, 1]);
    let cost = (2 * spin * around).to_real();
    let has_turn = ((model.index(Axis::X) + model.index(Axis::Y) + model.step()) % 2).eq(0);
    let flips = has_turn & model.random(0).lt((-cost / model.parameter("temperature", TEMPERATURE)).exp());
    model.update(is_up, flips.select(1 - is_up, is_up));

    let onsager = (1.0 - (2.0 / TEMPERATURE).sinh().powi(-4)).powf(0.125);
    model.output("error", spin.sum().to_real() / (side * side) as f64 - onsager);
    model
}
