//! Poisson's equation on the unit square, by successive over-relaxation. A step is one sweep.

use std::f64::consts::PI;

use gridlark::prelude::*;

/// Solves -∇²u = 2π² sin(πx) sin(πy), with u = 0 on the walls. Those lie one spacing beyond the outermost points.
pub fn poisson(side: usize) -> Model {
    let spacing = 1.0 / (side + 1) as f64;
    let span = 0.5 * spacing..1.0 - 0.5 * spacing;
    let model = Model::new(Grid::new([side, side]).spanning([span.clone(), span]));
    let [x, y] = model.position();
    let exact = (PI * x).sin() * (PI * y).sin();
    let source = model.state("source", 2.0 * (PI * spacing).powi(2) * exact);
    let u = model.state("u", model.constant(0.0).on(Place::CELLS));

    // West and south have their new values already. East and north still have their old ones.
    let (old, omega) = (u.edges(Edge::value(0.0)), 2.0 / (1.0 + (PI * spacing).sin()));
    let ahead = (1.0 - omega) * u + 0.25 * omega * (old.at([1, 0]) + old.at([0, 1]) + source);
    let directions = [Axis::X, Axis::Y].map(Direction::Forwards);
    let new =
        model.sweep(directions, model.constant(0.0), |new| ahead + 0.25 * omega * (new.at([-1, 0]) + new.at([0, -1])));

    model.update(u, new);
    model.stop_when((new - u).abs().maximum().lt(1e-10));
    model.output("error", (u - exact).abs().maximum());
    model
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&poisson(511), Cluster::best()?)?.start()?;
    simulation.run(100_000)?;
    let error: f64 = simulation.get("error")?;
    if simulation.ranks().is_first() {
        println!("converged in {} sweeps, to within {error:.2e} of the exact solution", simulation.step());
    }
    Ok(())
}
