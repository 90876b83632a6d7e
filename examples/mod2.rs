//! The 3-D automaton mod2: a cell becomes the sum of its 27 Moore neighbours, modulo 2.
//!
//! It copies any pattern. After 2ᵏ steps, one live cell has become 27 that lie 2ᵏ apart.

use gridlark::prelude::*;

/// One live cell in the middle of a periodic cube.
pub fn mod2(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 3]).periodic());
    let cell = model.state_from_fn("cell", move |index| u8::from(index == [side / 2; 3]));
    model.update(cell, Neighbourhood::moore(3).of(cell).into_iter().fold(model.constant(0), |sum, it| sum + it) & 1);
    model.output("population", cell.sum());
    model
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&mod2(200), Cluster::best()?)?.start()?;
    for step in [7, 8, 63, 64] {
        simulation.run(step - simulation.step())?;
        let population: i64 = simulation.get("population")?;
        if simulation.ranks().is_first() {
            println!("step {step}: {population} cells");
        }
    }
    Ok(())
}
