//! The time of `run(1)` on a grid so small that the call is most of it. `benchmarks/languages.py` has the same in Python.

use std::time::Instant;

use gridlark::prelude::*;
use gridlark_app::Result;

const CALLS: u32 = 10_000;

/// Prints the best of several means, as JSON.
pub fn run(device: &str) -> Result<()> {
    let model = Model::new(Grid::new([32, 32]).periodic());
    let u = model.state("u", model.position::<2>()[0].on(Place::CELLS));
    model.update(u, 0.25 * (u.at([1, 0]) + u.at([-1, 0]) + u.at([0, 1]) + u.at([0, -1])));
    let (mut simulation, mut best) = (Program::compile(&model, Device::open(device)?)?.start()?, f64::INFINITY);
    for _ in 0..9 {
        let began = Instant::now();
        (0..CALLS).try_for_each(|_| simulation.run(1).map(drop))?;
        best = best.min(began.elapsed().as_secs_f64() / f64::from(CALLS));
    }
    println!("{{\"seconds\": {best:e}}}");
    Ok(())
}
