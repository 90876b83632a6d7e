//! Conway's Life on a torus, from a random start that keeps all of it busy.

use gridlark::prelude::*;

use super::parts::hash;

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).periodic());
    let alive = model.state_as::<u8>("alive", (hash(&model) % 8).lt(3).select::<Int>(1, 0));
    let around: Int = Neighbourhood::moore(2).of(alive)[1..].iter().copied().sum();
    model.update(alive, (around | alive).eq(3).select(1, 0));

    model.output("population", alive.sum().to_real());
    model.output("checksum", (alive * hash(&model)).sum().to_real());
    model
}
