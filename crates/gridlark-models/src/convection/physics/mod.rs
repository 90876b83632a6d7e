//! The model: a step streams the populations and lets them collide. The state is what the collision leaves.
//!
//! Site (i, j) lies at (i + ½, j + ½), with y pointing up, and walls lie half a cell beyond the outermost sites.

mod collision;
mod diagnostics;
mod initial;
mod parameters;
mod streaming;
#[cfg(test)]
mod tests;

use gridlark::prelude::*;

use self::collision::Gas;
use self::parameters::Parameters;
use self::streaming::{Heater, Walls};
use super::lattice::T0;
use super::problem::{Problem, Wall};
use crate::Field;

const HEAT_TOTALS: [&str; 2] = ["heat_in_bottom", "heat_in_top"];

/// The model of `problem`. Its states are the populations `f0` to `f36`, and the heat that has come in.
///
/// It stops itself after a step that leaves the density or the temperature anywhere not positive, or not a number.
pub fn model(problem: &Problem) -> Model {
    model_and_diagnostics(problem, Vec::new()).0
}

/// Also returns the names of its scalar diagnostics. The `given` fields take the place of the problem's own at the start.
pub fn model_and_diagnostics(problem: &Problem, given: Vec<Field>) -> (Model, Vec<&'static str>) {
    let is_walled = [problem.has_side_walls, problem.walls.is_some()];
    let open_axes = [Axis::X, Axis::Y].into_iter().filter(|&axis| !is_walled[axis as usize]);
    let model = Model::new(open_axes.fold(Grid::new(problem.sites), Grid::periodic_along));
    model.contract_multiply_add(true);
    let parameters = Parameters {
        tau: model.parameter("tau", problem.tau),
        gravity: [("gx", 0), ("gy", 1)].map(|(name, axis)| model.parameter(name, problem.gravity[axis])),
        wall_temperatures: [("theta_bottom", 0), ("theta_top", 1)]
            .map(|(name, wall)| (T0 * model.parameter(name, problem.wall_thetas[wall])).unfused()),
    };
    let Parameters { tau, gravity, wall_temperatures } = parameters;

    // The physical fields lie halfway through the collision.
    let half_step = |gas: Gas, sign: f64| gas.shifted(gravity, model.constant(sign / 2.0), model.constant(-sign / 8.0));
    let start = half_step(initial::with_fields(&model, initial::initial_gas(&model, problem, &parameters), given), 1.0)
        .equilibrium();
    let f = std::array::from_fn(|k| model.state(&format!("f{k}"), start[k].on(Place::CELLS)));
    let gas = half_step(Gas::of(&f), -1.0);

    let is_heated = |wall: usize| problem.walls.is_some_and(|walls| walls[wall] == Wall::Fixed);
    let heaters = [0, 1].map(|wall| is_heated(wall).then(|| Heater::new(wall_temperatures[wall], gas, tau)));
    let walls = Walls::new(&model, problem.sites, is_walled, heaters);
    let arrived = walls.stream(&f);
    let moments = Gas::of(&arrived);
    f.into_iter().zip(moments.collide(&arrived, tau, gravity)).for_each(|(old, new)| model.update(old, new));
    model.stop_when(!(moments.density.gt(0.0) & moments.temperature.gt(0.0)).all());
    let _ = model.advance_time(1.0);
    [("time", "step"), ("x", "cell"), ("y", "cell")].into_iter().for_each(|(name, unit)| model.set_unit(name, unit));

    diagnostics::declare_fields(&model, gas);
    let totals = diagnostics::totals(&model, problem, &parameters, gas, &walls);
    totals.iter().for_each(|&(name, total)| model.output(name, total));
    model.output("min_density", gas.density.minimum());
    let mut names: Vec<&str> = totals.into_iter().map(|(name, _)| name).collect();
    for (wall, name) in HEAT_TOTALS.into_iter().enumerate().filter(|_| problem.walls.is_some()) {
        let so_far = model.state(name, model.constant(0.0).to_f64());
        walls.heat_in(wall).inspect(|heat| model.update(so_far, so_far + *heat));
        names.push(name);
    }
    (model, names)
}
