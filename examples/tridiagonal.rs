//! Heat soaks down into layered ground. Each step solves a tridiagonal system in every column, so it may be long.

use gridlark::prelude::*;

/// Solves `below * x[-1] + diagonal * x + above * x[1] = source` along `axis`, by the Thomas algorithm.
pub fn solve_tridiagonal(model: &Model, axis: Axis, [below, diagonal, above]: [Real; 3], source: Real) -> Real {
    let zero = model.constant(0.0);
    let (slope, offset) = model.sweep([Direction::Forwards(axis)], (zero, zero), |(slope, offset)| {
        let pivot = diagonal - below * slope.along(axis, -1);
        (above / pivot, (source - below * offset.along(axis, -1)) / pivot)
    });
    model.sweep([Direction::Backwards(axis)], zero, |x| offset - slope * x.along(axis, 1))
}

/// z is the depth. The surface is held at 1, and the rock under the last cell at 0.
pub fn ground(size: [usize; 3]) -> Model {
    let model = Model::new(Grid::new(size));
    let [x, _, z] = model.position();
    let temperature = model.state("temperature", model.constant(0.0).on(Place::CELLS));

    // The diffusion number of the face above each cell. An explicit step would need it below 0.5.
    let upper = (z - 0.5).lt(0.5 * size[2] as f64 + 0.05 * x).select::<Real>(20.0, 5.0);
    let lower = upper.along(Axis::Z, 1);
    let source = temperature + model.index(Axis::Z).eq(0).select(upper, 0.0);
    model.update(temperature, solve_tridiagonal(&model, Axis::Z, [-upper, 1.0 + upper + lower, -lower], source));
    model.output("mean", temperature.sum() / size.iter().product::<usize>() as f64);
    model
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&ground([256, 256, 64]), Cluster::best()?)?.start()?;
    simulation.run(200)?;
    let mean: f64 = simulation.get("mean")?;
    if simulation.ranks().is_first() {
        println!("the ground has warmed to a mean of {mean:.4}");
    }
    Ok(())
}
