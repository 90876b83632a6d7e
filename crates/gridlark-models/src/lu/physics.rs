//! One step of symmetric successive over-relaxation, and the eleven numbers that judge a run.

use std::array::from_fn;

use gridlark::prelude::*;

use super::Problem;
use super::gas::{AXES, Conserved, Cube, Gas};
use super::operator::residual;
use super::solver::System;

/// The states, and the ends of the other quantities' names.
pub const COMPONENTS: [&str; 5] = ["density", "momentum_x", "momentum_y", "momentum_z", "energy"];

/// The problem's model. It never stops by itself.
///
/// Beside the [states](COMPONENTS) it has the fields `forcing_*`, `residual_*`, `lower_*` and `upper_*` (the two solves
/// of the next step), `error_*` and `pressure`, and the scalars `residual_norm_*`, `error_norm_*` and `surface_integral`.
pub fn model(&Problem { size, dt, omega, .. }: &Problem) -> Model {
    let half_spacing = size.map(|points| 0.5 / (points - 1) as f64);
    let model = Model::new(Grid::new(size).spanning(half_spacing.map(|half| -half..1.0 + half)));
    model.contract_multiply_add(true);
    let cube = Cube { size, index: AXES.map(|axis| model.index(axis)) };
    let (steady, initial) = (cube.steady_state(), cube.initial_state(&model));

    let state: Conserved = from_fn(|q| model.state(COMPONENTS[q], initial[q]));
    let forcing = residual(&cube, steady, [model.constant(0.0); 5]);
    let forcing = from_fn(|q| model.state(&format!("forcing_{}", COMPONENTS[q]), forcing[q]));
    let residual = residual(&cube, state, forcing);

    let system = System::new(cube, state, dt, omega);
    let lower = system.solve(&model, -1, residual.map(|value| dt * value));
    let upper = system.solve(&model, 1, lower.load);
    for (old, change) in state.into_iter().zip(upper.change) {
        model.update(old, old + 1.0 / (omega * (2.0 - omega)) * change);
    }

    let (error, pressure) = (from_fn(|q| steady[q] - state[q]), Gas::new(state).pressure);
    let interior_points: f64 = size.iter().map(|&points| (points - 2) as f64).product();
    let norm = |value: Real| (cube.is_interior().select::<Real>(value * value, 0.0).sum() / interior_points).sqrt();
    let fields = [("residual", residual), ("lower", lower.change), ("upper", upper.change), ("error", error)];
    for (name, values) in
        fields.into_iter().chain([("residual_norm", residual.map(norm)), ("error_norm", error.map(norm))])
    {
        COMPONENTS
            .iter()
            .zip(values)
            .for_each(|(component, value)| model.output(&format!("{name}_{component}"), value));
    }
    model.output("pressure", pressure);
    model.output("surface_integral", (area_on_box(&cube) * pressure).sum());
    model
}

/// The area that the trapezoid rule gives each point on the faces of the benchmark's lopsided box.
fn area_on_box(cube: &Cube) -> Real {
    let [nx, ny, nz] = cube.size.map(|points| points as i64);
    let ends = [(1, nx - 2), (1, ny - 3), (2, nz - 2)];
    let is_end: [Bool; 3] = from_fn(|axis| cube.index[axis].eq(ends[axis].0) | cube.index[axis].eq(ends[axis].1));
    let length: [Real; 3] = from_fn(|axis| {
        let (index, spacing) = (cube.index[axis], 1.0 / cube.intervals(axis));
        let is_within = index.ge(ends[axis].0) & index.le(ends[axis].1);
        is_end[axis].select(0.5 * spacing, is_within.select::<Real>(spacing, 0.0))
    });
    let [x, y, z]: [Real; 3] =
        from_fn(|axis| is_end[axis].select(length[(axis + 1) % 3] * length[(axis + 2) % 3], 0.0));
    x + y + z
}
