//! An antenna in front of a glass rod, by Yee's scheme in 2-D, with lossy walls and a row of gauges.

use std::f64::consts::TAU;

use gridlark::prelude::*;

/// For the distance of the field's centre from the axis of symmetry.
pub const TOLERANCE: f64 = 1e-12;
const COURANT: f64 = 0.5;
/// In steps.
const PERIOD: f64 = 40.0;
const GAUGES: usize = 8;

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 2]).spanning([-1.0..1.0, -1.0..1.0]));
    let [x, y] = model.position();
    let permittivity = model.state("permittivity", ((x - 0.2) * (x - 0.2) + y * y).lt(0.04).select(2.25, 1.0));
    let depth = (x.abs().max(y.abs()) - 0.8).max(0.0) / 0.2;
    let loss = 0.2 * depth * depth * depth;

    let zero = model.constant(0.0);
    let ez = model.state("ez", zero.on(Place::CELLS));
    let hx = model.state("hx", zero.on(Place::faces(Axis::Y)));
    let hy = model.state("hy", zero.on(Place::faces(Axis::X)));
    let walled = ez.edges(Edge::negated_mirror());
    let next_hx = hx - COURANT * walled.difference(Axis::Y);
    let next_hy = hy + COURANT * walled.difference(Axis::X);
    let curl = next_hy.difference(Axis::X) - next_hx.difference(Axis::Y);
    let next_ez = ((1.0 - loss) * ez + COURANT / permittivity * curl) / (1.0 + loss);

    let antenna = model.points("antenna", &[[-0.5, 0.0]]);
    model.update(ez, antenna.inject(next_ez, (TAU / PERIOD * model.step().to_real()).sin()));
    model.update(hx, next_hx);
    model.update(hy, next_hy);
    let gauges = Vec::from_iter((0..GAUGES).map(|number| [0.6, 0.1 * number as f64]));
    model.record("readings", model.points("gauges", &gauges).sample(ez));
    model.output("error", (y * ez * ez).sum() / (ez * ez).sum());
    model
}
