//! A dipole sends out a pulse of light, and a perfectly matched layer along the metal walls absorbs it.
//!
//! The scheme is Yee's: E lies on the edges of the cells and H on their faces, half a step later. The layer is the
//! uniaxial one of Gedney, which adds only the fields D and B.
//! The cell's width, the speed of light and the impedance of the vacuum are all 1.

use std::array::from_fn;
use std::process::ExitCode;

use gridlark::prelude::*;
use gridlark_app::clap::{self, Parser};
use gridlark_app::{App, Case, Error, Result};

/// The scheme is stable up to 1/√3.
const DT: f64 = 0.57;
/// The dipole's moment is a Gaussian of this width in time, whose peak comes at `DELAY`.
const PULSE_WIDTH: f64 = 6.0;
const DELAY: f64 = 4.5 * PULSE_WIDTH;
/// The layer's conductivity at the wall: 0.8 (m + 1), for a grading of order m = 3.
const CONDUCTIVITY: f64 = 3.2;

type Vector = [Real; 3];

/// A cube with metal walls, which are lined with an absorbing layer. Both sizes are in cells.
#[derive(Clone, Copy, clap::Args)]
struct Chamber {
    /// Cells along each side of the cube
    #[arg(long, default_value_t = 96)]
    cells: usize,
    /// Cells in the absorbing layer; 0 leaves the walls bare
    #[arg(long, default_value_t = 10)]
    layer: usize,
}

/// Of a field on the edges it lies on the faces, and the other way round.
fn curl(field: Vector) -> Vector {
    let derivative = |i: usize, j: usize| field[i % 3].difference(Axis::ALL[j % 3]);
    from_fn(|i| derivative(i + 2, i + 1) - derivative(i + 1, i + 2))
}

impl Chamber {
    /// The layer's conductivity at a coordinate, times half a step.
    fn loss(self, position: Real) -> Real {
        let (half, layer) = (0.5 * self.cells as f64, self.layer as f64);
        let depth = (position.abs() - (half - layer)).max(0.0) / layer;
        0.5 * DT * CONDUCTIVITY * depth * depth * depth
    }

    /// The next value of one component of E or H, whose flux density, D or B, changes at `rate`. The `position` is along
    /// the component's own axis, and then along the next two.
    fn advance(self, model: &Model, field: Real, flux_name: &str, rate: Real, position: Vector) -> Real {
        if self.layer == 0 {
            return field + DT * rate;
        }
        let [along, second, third] = position.map(|coordinate| self.loss(coordinate));
        let flux = model.state(flux_name, 0.0 * field);
        let next_flux = (1.0 - second) / (1.0 + second) * flux + DT / (1.0 + second) * rate;
        model.update(flux, next_flux);
        1.0 / (1.0 + third) * ((1.0 - third) * field + (1.0 + along) * next_flux - (1.0 - along) * flux)
    }

    fn model(self) -> Model {
        let half = 0.5 * self.cells as f64;
        let model = Model::new(Grid::new([self.cells; 3]).spanning(Axis::ALL.map(|_| -half..half)));
        model.contract_multiply_add(true);
        let (centres, nodes): (Vector, Vector) = (model.position(), model.node_position());
        let e = Axis::ALL.map(|axis| model.state(&format!("e{axis}"), model.constant(0.0).on(Place::edges(axis))));
        let h = Axis::ALL.map(|axis| model.state(&format!("h{axis}"), model.constant(0.0).on(Place::faces(axis))));

        // Ampère: ∂D/∂t = ∇ × H − J. With H mirrored in a wall, E along that wall stays zero.
        let mut rate = curl(h.map(|h| h.edges(Edge::mirror())));
        let phase = (model.time() + 0.5 * DT - DELAY) / PULSE_WIDTH;
        let current = model.parameter("moment", 1.0) * -2.0 * phase / PULSE_WIDTH * (-phase * phase).exp();
        rate[2] = model.points("dipole", &[[0.0; 3]]).inject(rate[2], -current);
        let next_e: Vector = from_fn(|i| {
            let position = [centres[i], nodes[(i + 1) % 3], nodes[(i + 2) % 3]];
            self.advance(&model, e[i], &format!("d{}", Axis::ALL[i]), rate[i], position)
        });

        // Faraday: ∂B/∂t = −∇ × E.
        for (i, curl_e) in curl(next_e).into_iter().enumerate() {
            let position = [nodes[i], centres[(i + 1) % 3], centres[(i + 2) % 3]];
            model.update(h[i], self.advance(&model, h[i], &format!("b{}", Axis::ALL[i]), -curl_e, position));
            model.update(e[i], next_e[i]);
        }
        let _ = model.advance_time(DT);

        model.output("energy", 0.5 * e.into_iter().chain(h).map(|field| (field * field).sum()).sum::<Real>());
        model.output("probe", model.points("antenna", &[[7.0, 5.0, 3.0]]).sample(e[2]).sum());
        model
    }
}

/// Send a pulse of light from a dipole into an absorbing layer
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    chamber: Chamber,
    #[command(flatten)]
    app: App,
}

fn simulate(Arguments { chamber, app }: Arguments) -> Result<()> {
    if chamber.cells < 2 * chamber.layer + 14 {
        return Err(Error::input("--cells must leave 14 cells between the layers, for the dipole and the antenna"));
    }
    // By then the pulse has passed the corners.
    let last_step = ((2.0 * DELAY + chamber.cells as f64) / DT) as u64;
    let case = Case::new("maxwell").setting("layer", chamber.layer).steps(last_step);
    app.run(case.fields(&["ez"]).diagnostics(&["energy", "probe"]), &chamber.model())
}

fn main() -> ExitCode {
    gridlark_app::conclude(simulate(gridlark_app::parse()))
}

#[cfg(test)]
fn trace(simulation: &mut Simulation, steps: usize) -> gridlark::Result<Vec<f64>> {
    (0..steps).map(|_| simulation.run(1).and_then(|_| simulation.get("probe"))).collect()
}

#[test]
fn a_cavity_mode_rings_at_yees_frequency() -> gridlark::Result<()> {
    let model = Chamber { cells: 16, layer: 0 }.model();
    let k = [1.0, 2.0, 3.0].map(|half_waves| half_waves * std::f64::consts::PI / 16.0);
    let [kx, ky, kz] = k.map(|k| 2.0 * (0.5 * k).sin());
    let (centres, nodes): (Vector, Vector) = (model.position(), model.node_position());
    // These amplitudes are normal to the grid's wave vector, so the mode has no divergence.
    for (i, amplitude) in [ky - kz, kz - kx, kx - ky].into_iter().enumerate() {
        let [x, y, z] =
            from_fn(|j| if i == j { (k[j] * (centres[j] + 8.0)).cos() } else { (k[j] * (nodes[j] + 8.0)).sin() });
        model.output(&format!("mode_{}", Axis::ALL[i]), amplitude * x * y * z);
    }
    let mut cavity = Program::compile(&model, Device::cpu()?)?.start()?;
    cavity.set("moment", 0.0)?;
    for axis in Axis::ALL {
        let mode: Vec<f64> = cavity.read(&format!("mode_{axis}"))?;
        cavity.write(&format!("e{axis}"), &mode)?;
    }
    // A pure tone has E(t − Δt) + E(t + Δt) = 2 cos(ω Δt) E(t).
    let e = trace(&mut cavity, 200)?;
    let (fit, norm) = e.windows(3).fold((0.0, 0.0), |(a, b), e| (a + (e[0] + e[2]) * e[1], b + 2.0 * e[1] * e[1]));
    let found = (fit / norm).acos() / DT;
    let yee = 2.0 / DT * (0.5 * DT * (kx * kx + ky * ky + kz * kz).sqrt()).asin();
    assert!((found / yee - 1.0).abs() < 1e-12, "{found} against {yee}");
    Ok(())
}

#[test]
fn the_layer_looks_like_open_space() -> gridlark::Result<()> {
    let listen = |chamber: Chamber| trace(&mut Program::compile(&chamber.model(), Device::cpu()?)?.start()?, 160);
    // No echo from the larger chamber's walls reaches the antenna in that time.
    let (lined, open) = (listen(Chamber { cells: 36, layer: 10 })?, listen(Chamber { cells: 100, layer: 0 })?);
    let peak = open.iter().fold(0.0, |peak, e| e.abs().max(peak));
    let echo = lined.iter().zip(&open).fold(0.0, |echo, (a, b)| (a - b).abs().max(echo));
    assert!(echo < 1e-3 * peak, "an echo of {echo} from a peak of {peak}");
    Ok(())
}
