//! A seismic shot in 2-D: an acoustic wave of the eighth order, with a sponge, a source and a line of receivers.

use std::f64::consts::{PI, TAU};

use gridlark::prelude::*;

use super::parts::{AXES_2D, centre, field, rms};

pub const DT: f64 = 0.4;
/// The second derivative: the weight of the centre, then of the points 1 to 4 cells away.
const WEIGHTS: [f64; 5] = [-205.0 / 72.0, 1.6, -0.2, 8.0 / 315.0, -1.0 / 560.0];

pub fn model(side: usize) -> Model {
    let (model, sponge_width) = (Model::new(Grid::new([side; 2])), (side / 16) as i64);
    model.contract_multiply_add(true);
    let [x, y] = AXES_2D.map(|axis| centre(&model, axis, side));
    let courant = DT * (1.0 + 0.25 * x + 0.02 * (TAU * 3.0 * y).sin());
    let courant_squared = field(&model, "courant_squared", courant * courant);
    let [row, column] = AXES_2D.map(|axis| {
        let from_wall = model.index(axis).min(side as i64 - 1 - model.index(axis));
        let depth = (sponge_width - from_wall).max(0).to_real() / sponge_width as f64;
        model.state(&format!("sponge{axis:?}"), (-4.0 / sponge_width as f64 * depth * depth).exp())
    });
    let [before, u] = ["before", "u"].map(|name| field(&model, name, model.constant(0.0)));

    let walled = u.edges(Edge::value(0.0));
    let ring = |distance: i64| {
        let pairs = AXES_2D.map(|axis| walled.along(axis, -distance) + walled.along(axis, distance));
        WEIGHTS[distance as usize] * pairs.into_iter().sum::<Real>()
    };
    let curvature = 2.0 * WEIGHTS[0] * u + (1..5).map(ring).sum::<Real>();
    let phase = PI * (DT / 16.0 * model.step().to_real() - 1.2);
    let source = model.points("source", &[[(side / 2) as f64 + 0.5, (side / 8) as f64 + 0.5]]);
    let next = row * (column * (2.0 * u - row * (column * before) + courant_squared * curvature));
    let ricker = (1.0 - 2.0 * phase * phase) * (-phase * phase).exp();
    model.update(u, source.inject(next, ricker));
    model.update(before, u);

    let count = 256.min(side / 2);
    let receiver = |number: usize| [((side - count) / 2 + number) as f64 + 0.5, (side / 4) as f64 + 0.5];
    let readings = model.points("receivers", &Vec::from_iter((0..count).map(receiver))).sample(u);
    model.record("traces", readings);
    model.output("readings", readings);
    model.output("u_rms", rms(&[u], side * side));
    model
}

/// The receivers' readings after each step. The record has them before each, so it lacks the last.
pub fn take_traces(simulation: &mut Simulation) -> gridlark::Result<Vec<f64>> {
    let last: Vec<f64> = simulation.read("readings")?;
    Ok(simulation.take_record::<f64>("traces")?.iter().chain(&last).skip(last.len()).copied().collect())
}
