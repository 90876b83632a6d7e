//! Shallow water over terrain, with a shoreline that moves.
//!
//! Finite volumes of second order: minmod slopes, Rusanov's flux and Heun's step. The hydrostatic reconstruction of
//! Audusse and others keeps still water still, and no depth below zero. Units are metres and seconds.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::process::ExitCode;

use gridlark::prelude::*;
use gridlark_app::clap::{self, Parser, ValueEnum};
use gridlark_app::{App, Case};

const GRAVITY: f64 = 9.81;
const SIDE: f64 = 4.0;
/// Depths stay positive up to 1/4.
const COURANT: f64 = 0.22;
/// Water that is shallower than this does not move.
const DRY: f64 = 1e-6;
const AXES: [Axis; 2] = [Axis::X, Axis::Y];

/// The depth, and the discharges along x and y.
type Water = [Real; 3];

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Scene {
    /// Thacker's tilted surface circles in a paraboloid
    Bowl,
    /// A lake lies at rest round an island
    Island,
}

impl Scene {
    /// The bed, and the exact solution at the model's time.
    fn exact(self, model: &Model) -> (Real, Water) {
        let [x, y] = model.position();
        let (bed, surface, [u, v]) = match self {
            Self::Bowl => {
                let (depth, orbit) = (0.1, 0.5);
                let frequency = (2.0 * GRAVITY * depth).sqrt();
                let phase = frequency * model.time();
                let surface = orbit * depth * (2.0 * x * phase.cos() + 2.0 * y * phase.sin() - orbit);
                let velocity = [-phase.sin(), phase.cos()].map(|share| orbit * frequency * share);
                (depth * (x * x + y * y - 1.0), surface, velocity)
            }
            Self::Island => {
                let bed = 0.3 * (-2.0 * (x * x + y * y)).exp() + 0.02 * (TAU * x).sin();
                (bed, model.constant(0.1), [model.constant(0.0); 2])
            }
        };
        let h = (surface - bed).max(0.0);
        (bed, [h, h * u, h * v])
    }
}

fn velocity([h, hu, hv]: Water) -> [Real; 2] {
    let per_depth = h.gt(DRY).select(1.0 / h, 0.0);
    [hu * per_depth, hv * per_depth]
}

/// Half the change across a cell, limited by minmod.
fn half_slope(q: Real, axis: Axis) -> Real {
    let (behind, ahead) = (q - q.along(axis, -1), q.along(axis, 1) - q);
    0.5 * (behind.min(ahead).max(0.0) + behind.max(ahead).min(0.0))
}

/// The values on the low and the high side of each face.
fn beside_faces(q: Real, axis: Axis) -> [Real; 2] {
    let slope = half_slope(q, axis);
    [(q + slope).along(axis, -1), q - slope].map(|side| side.on(Place::faces(axis)))
}

/// What each cell loses along `axis`, in depth and in the discharges along and across it, times its width.
fn outflow(axis: Axis, depth: Real, surface: Real, along: Real, across: Real) -> Water {
    let [h, eta, u, v] = [depth, surface, along, across].map(|q| beside_faces(q, axis));
    // Only the water above the higher of the two beds can cross a face.
    let sill = (eta[0] - h[0]).max(eta[1] - h[1]);
    let h = eta.map(|eta| (eta - sill).max(0.0));

    let [left, right] = [0, 1].map(|side| u[side].abs() + (GRAVITY * h[side]).sqrt());
    let speed = left.max(right);
    let (rightwards, leftwards) = (0.5 * h[0] * (u[0] + speed), 0.5 * h[1] * (u[1] - speed));
    let flux = [rightwards + leftwards, rightwards * u[0] + leftwards * u[1], rightwards * v[0] + leftwards * v[1]];
    let [mass, momentum, shear] = flux.map(|flux| flux.difference(axis));

    // The pressure and the bed's slope together. Each term is zero where the surface is level.
    let jump = 0.5 * GRAVITY * (h[1] * h[1] - h[0] * h[0]);
    let push = jump.midpoint(axis) + 2.0 * GRAVITY * depth * half_slope(surface, axis);
    [mass, momentum + push, shear]
}

/// A forward Euler step between reflecting walls.
fn euler(water @ [h, hu, hv]: Water, bed: Real, dt_over_dx: Real) -> Water {
    let [wall_x, wall_y] = AXES.map(|axis| Edges::from(Edge::mirror()).along(axis, Edge::negated_mirror()));
    let h = h.edges(Edge::mirror());
    let surface = h + bed.edges(Edge::mirror());
    let [u, v] = velocity([h, hu.edges(wall_x), hv.edges(wall_y)]);
    let (x, y) = (outflow(Axis::X, h, surface, u, v), outflow(Axis::Y, h, surface, v, u));
    let loss = [x[0] + y[0], x[1] + y[2], x[2] + y[1]];
    from_fn(|k| water[k] - dt_over_dx * loss[k])
}

fn shallow_water(scene: Scene, cells: usize, duration: f64) -> Model {
    let model = Model::new(Grid::new([cells; 2]).spanning(AXES.map(|_| -0.5 * SIDE..0.5 * SIDE)));
    model.contract_multiply_add(true);
    let dx = model.grid().spacing(Axis::X);
    let (bed, exact) = scene.exact(&model);
    let bed = model.state("bed", bed);
    let water @ [h, ..]: Water = from_fn(|k| model.state(["depth", "discharge_x", "discharge_y"][k], exact[k]));

    let [u, v] = velocity(water);
    let speed = u.abs().max(v.abs());
    let dt_over_dx = COURANT / (speed + (GRAVITY * h.max(0.0)).sqrt()).maximum();
    let twice = euler(euler(water, bed, dt_over_dx), bed, dt_over_dx);
    (0..3).for_each(|k| model.update(water[k], 0.5 * (water[k] + twice[k])));
    model.stop_when(model.advance_time(dt_over_dx * dx).ge(model.parameter("duration", duration)));
    model.require(h.gt(-DRY), "the depth is negative or NaN");

    model.output("volume", h.sum() * dx * dx);
    model.output("top_speed", speed.maximum());
    model.output("least_depth", h.minimum());
    model.output("error", (h - exact[0]).abs().sum() / h.sum());
    for (name, unit) in [("x", "m"), ("y", "m"), ("time", "s"), ("bed", "m"), ("depth", "m"), ("volume", "m3")] {
        model.set_unit(name, unit);
    }
    model
}

/// Run shallow water over terrain, and compare it with the exact solution
#[derive(Parser)]
struct Arguments {
    /// The terrain, and the water on it
    #[arg(long, default_value = "bowl")]
    scene: Scene,
    /// Cells along each side
    #[arg(long, default_value_t = 256)]
    cells: usize,
    /// Seconds to simulate; the default is one turn round the bowl
    #[arg(long, default_value_t = 4.486)]
    duration: f64,
    #[command(flatten)]
    app: App,
}

fn main() -> ExitCode {
    let Arguments { scene, cells, duration, app } = gridlark_app::parse();
    let case = Case::new("shallow_water").setting("scene", format!("{scene:?}")).expected_end(duration);
    let case = case.fields(&["depth"]).diagnostics(&["volume", "top_speed", "least_depth", "error"]);
    gridlark_app::conclude(app.run(case, &shallow_water(scene, cells, duration)))
}

#[test]
fn a_lake_stays_at_rest_round_an_island() -> gridlark::Result<()> {
    let mut lake = Program::compile(&shallow_water(Scene::Island, 64, 10.0), Device::cpu()?)?.start()?;
    assert_eq!(lake.run(u64::MAX)?, Stop::Condition);
    let (speed, error) = (lake.get::<f64>("top_speed")?, lake.get::<f64>("error")?);
    assert!(speed < 1e-12 && error < 1e-14, "speed {speed}, error {error}");
    assert_eq!(lake.get::<f64>("least_depth")?, 0.0, "the island is dry");
    Ok(())
}

#[test]
fn thackers_bowl_keeps_its_volume_and_converges() -> gridlark::Result<()> {
    let error_on = |cells| -> gridlark::Result<f64> {
        let mut bowl = Program::compile(&shallow_water(Scene::Bowl, cells, 4.486), Device::cpu()?)?.start()?;
        let volume: f64 = bowl.get("volume")?;
        bowl.run(u64::MAX)?;
        assert!((bowl.get::<f64>("volume")? / volume - 1.0).abs() < 1e-13);
        bowl.get("error")
    };
    let (coarse, fine) = (error_on(64)?, error_on(128)?);
    // The kink at the shoreline costs part of the second order.
    assert!(fine < 0.05 && (coarse / fine).log2() > 1.3, "errors {coarse} and {fine}");
    Ok(())
}
