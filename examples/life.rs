//! Conway's Life on a torus. A glider gun fires across a grid that is otherwise asleep.

use gridlark::prelude::*;

const GOSPER_GUN: [&str; 9] = [
    "                        #           ",
    "                      # #           ",
    "            ##      ##            ##",
    "           #   #    ##            ##",
    "##        #     #   ##              ",
    "##        #   # ##    # #           ",
    "          #     #       #           ",
    "           #   #                    ",
    "            ##                      ",
];

/// `picture` lies in the north-west corner.
pub fn life(side: usize, picture: &'static [&str]) -> Model {
    let model = Model::new(Grid::new([side, side]).periodic());
    let is_drawn = move |x: usize, y: usize| picture.get(side - 1 - y).and_then(|row| row.get(x..=x)) == Some("#");
    let alive = model.state_from_fn("alive", move |[x, y]| u8::from(is_drawn(x, y)));
    let around = Neighbourhood::moore(2).of(alive)[1..].iter().fold(model.constant(0), |sum, &cell| sum + cell);
    model.update(alive, (around.eq(3) | around.eq(2) & alive.eq(1)).select(1, 0));
    model.output("population", alive.sum());
    model
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&life(4096, &GOSPER_GUN), Cluster::best()?)?.start()?;
    simulation.run(9000)?;
    let (population, awake): (i64, _) = (simulation.get("population")?, simulation.awake_share()?);
    if simulation.ranks().is_first() {
        println!("{population} cells are alive, and {:.1}% of the grid is awake", 100.0 * awake);
    }
    Ok(())
}
