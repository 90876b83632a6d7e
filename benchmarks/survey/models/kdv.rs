//! Waves that steepen into solitons under the Korteweg–de Vries equation, by the classical Runge–Kutta method.

use std::f64::consts::TAU;

use gridlark::prelude::*;

use super::drift;

/// For the drift of the sum of squares, which these differences conserve.
pub const TOLERANCE: f64 = 1e-6;
const DX: f64 = 0.25;
const DT: f64 = 0.005;

/// The differences are those of Zabusky and Kruskal.
fn tendency(u: Real) -> Real {
    let steepening = (u.at([1]) + u + u.at([-1])) * (u.at([1]) - u.at([-1])) / DX;
    let dispersion = (u.at([2]) - 2.0 * u.at([1]) + 2.0 * u.at([-1]) - u.at([-2])) / (2.0 * DX.powi(3));
    -(steepening + dispersion)
}

pub fn model(cells: usize) -> Model {
    let model = Model::new(Grid::new([cells]).periodic());
    let [x] = model.position();
    let start = 0.3 * (TAU / 256.0 * x).cos();
    let u = model.state("u", start);
    let k1 = tendency(u);
    let k2 = tendency(u + 0.5 * DT * k1);
    let k3 = tendency(u + 0.5 * DT * k2);
    let k4 = tendency(u + DT * k3);
    model.update(u, u + DT / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4));
    model.output("error", drift(u * u, start * start));
    model
}
