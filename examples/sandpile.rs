//! A sandpile on hexagons. A cell with six grains gives one to each neighbour, and grains fall off the edges.
//!
//! The host steers: whenever the pile has come to rest, it pours more sand on the middle.

use gridlark::prelude::*;

/// An empty table.
pub fn sandpile(side: usize) -> Model {
    let model = Model::new(Grid::new([side, side]));
    let grains = model.state_as::<i32>("grains", model.constant(0).on(Place::CELLS));
    let topples = grains.edges(Edge::value(0)).ge(6);
    let mut sent = [topples.select(1, 0); 7];
    sent[0] = topples.select(grains - 6, grains);
    let arrivals = Neighbourhood::pointed_top_hexagons().gather(&sent);
    let next = arrivals.into_iter().fold(model.constant(0), |sum, arrival| sum + arrival);
    model.update(grains, next);
    model.stop_when(next.lt(6).all());
    model.output("covered", grains.gt(0).count());
    model
}

/// Returns once the pile is at rest.
pub fn pour(simulation: &mut Simulation, grains: i64) -> gridlark::Result<()> {
    let middle: Vec<_> = simulation.shape("grains")?.into_iter().map(|side| side / 2..side / 2 + 1).collect();
    let there: i64 = simulation.read_box("grains", &middle)?[0];
    simulation.write_box("grains", &middle, &[there + grains])?;
    simulation.run(u64::MAX).map(drop)
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&sandpile(512), Cluster::best()?)?.start()?;
    for _ in 0..5 {
        pour(&mut simulation, 20_000)?;
        let covered: i64 = simulation.get("covered")?;
        if simulation.ranks().is_first() {
            println!("at rest after step {}, on {covered} cells", simulation.step());
        }
    }
    Ok(())
}
