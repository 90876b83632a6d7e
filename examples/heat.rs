//! Heat spreads from a hot disc through a plate with insulated edges.

use gridlark::prelude::*;

fn main() -> gridlark::Result<()> {
    let model = Model::new(Grid::new([1024, 1024]).spanning([-1.0..1.0, -1.0..1.0]));
    let [x, y] = model.position();
    let temperature = model.state("temperature", (x * x + y * y).lt(0.01).select(100.0, 0.0));

    let t = temperature.edges(Edge::mirror());
    let laplacian = t.at([1, 0]) + t.at([-1, 0]) + t.at([0, 1]) + t.at([0, -1]) - 4.0 * t;
    model.update(temperature, t + 0.2 * laplacian);
    model.output("peak", temperature.maximum());

    let mut simulation = Program::compile(&model, Cluster::best()?)?.start()?;
    simulation.run(5000)?;
    let peak: f64 = simulation.get("peak")?;
    if simulation.ranks().is_first() {
        println!("the peak has cooled to {peak:.3}");
    }
    Ok(())
}
