//! The program of the tutorial.

use gridlark::prelude::*;
use gridlark_app::clap::{self, Parser};
use gridlark_app::{App, Case};

fn laplacian(a: Real) -> Real {
    a.at([1, 0]) + a.at([-1, 0]) + a.at([0, 1]) + a.at([0, -1]) - 4.0 * a
}

/// Food is supplied everywhere, and a catalyst turns it into more of itself.
fn spots(cells: usize, feed: f64) -> Model {
    let model = Model::new(Grid::new([cells, cells]).periodic());
    let seeds = model.random(0).lt(0.01);
    let food = model.state("food", seeds.select(0.5, 1.0));
    let catalyst = model.state("catalyst", seeds.select(1.0, 0.0));
    let (feed, kill) = (model.parameter("feed", feed), model.parameter("kill", 0.062));

    let reaction = food * catalyst * catalyst;
    model.update(food, food + 0.16 * laplacian(food) - reaction + feed * (1.0 - food));
    model.update(catalyst, catalyst + 0.08 * laplacian(catalyst) + reaction - (feed + kill) * catalyst);
    model.output("total", catalyst.sum());
    model
}

/// Grow spots by reaction and diffusion
#[derive(Parser)]
struct Arguments {
    /// Cells along each side
    #[arg(long, default_value_t = 256)]
    cells: usize,
    /// The rate at which food is supplied
    #[arg(long, default_value_t = 0.03)]
    feed: f64,
    #[command(flatten)]
    app: App,
}

fn main() -> std::process::ExitCode {
    let Arguments { cells, feed, app } = gridlark_app::parse();
    let case = Case::new("spots").steps(10_000).fields(&["catalyst"]).diagnostics(&["total"]);
    gridlark_app::conclude(app.run(case, &spots(cells, feed)))
}

#[test]
fn spots_grow_alike_on_any_device() -> gridlark::Result<()> {
    let total_on = |device: Device| {
        let mut simulation = Program::compile(&spots(64, 0.03), device)?.start()?;
        simulation.run(2000)?;
        simulation.get::<f64>("total")
    };
    let total = total_on(Device::reference())?;
    assert!(total > 100.0, "the catalyst has died out");
    assert_eq!(total_on(Device::best()?)?, total);
    Ok(())
}
