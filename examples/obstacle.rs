//! A steady force drives a fluid round obstacles, whose heights come from a raster.
//!
//! The scheme is lattice Boltzmann on D3Q19, with the incompressible equilibrium of He and Luo, Ginzburg's two
//! relaxation times, and bounce-back halfway to a solid cell. The box is periodic, so ground that covers its floor is
//! also its lid. Units are cells and steps, and the density is 1.

use std::array::from_fn;
use std::path::PathBuf;
use std::process::ExitCode;

use gridlark::prelude::*;
use gridlark_app::clap::{self, Parser};
use gridlark_app::{App, Case, Result};
use gridlark_io::Raster;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/towers.asc");
/// Rest, then nine directions, then their opposites.
#[rustfmt::skip]
const VELOCITIES: [[i64; 3]; 19] = [
    [0, 0, 0],
    [ 1, 0, 0], [0,  1, 0], [0, 0,  1], [ 1,  1, 0], [ 1, -1, 0], [ 1, 0,  1], [ 1, 0, -1], [0,  1,  1], [0,  1, -1],
    [-1, 0, 0], [0, -1, 0], [0, 0, -1], [-1, -1, 0], [-1,  1, 0], [-1, 0, -1], [-1, 0,  1], [0, -1, -1], [0, -1,  1],
];
/// (τ⁺ − ½)(τ⁻ − ½). This value puts a flat wall exactly halfway between cells, at any viscosity.
const MAGIC: f64 = 3.0 / 16.0;

/// Each is stored less its weight, which is its value at rest, so that f32 keeps its digits.
type Populations = [Real; 19];

fn opposite(i: usize) -> usize {
    if i == 0 { 0 } else { (i + 8) % 18 + 1 }
}

fn weight(i: usize) -> f64 {
    [1.0 / 3.0, 1.0 / 18.0, 1.0 / 36.0][VELOCITIES[i].iter().filter(|&&c| c != 0).count()]
}

/// Σ cᵢ aᵢ, for each cᵢ of -1, 0 or 1. Zeros are left out here, since Gridlark simplifies no arithmetic.
fn dot<const N: usize>(c: [i64; N], a: [Real; N]) -> Real {
    c.into_iter().zip(a).filter(|&(c, _)| c != 0).map(|(c, a)| if c > 0 { a } else { -a }).sum()
}

fn momentum(f: Populations) -> [Real; 3] {
    from_fn(|axis| dot(VELOCITIES.map(|c| c[axis]), f))
}

/// Relaxes the even and the odd part of each pair of populations, and adds the `force` along x.
fn collide(f: Populations, viscosity: Real, force: Real) -> Populations {
    let (even_rate, odd_rate) = (1.0 / (3.0 * viscosity + 0.5), 1.0 / (MAGIC / (3.0 * viscosity) + 0.5));
    let mut u = momentum(f);
    u[0] += 0.5 * force;
    let isotropic = dot([1; 19], f) - 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);

    let mut next = f;
    next[0] += even_rate * (weight(0) * isotropic - f[0]);
    for i in 1..=9 {
        let (j, w, c) = (opposite(i), weight(i), VELOCITIES[i]);
        let cu = dot(c, u);
        let even = even_rate * (w * (isotropic + 4.5 * cu * cu) - 0.5 * (f[i] + f[j]));
        let push = (1.0 - 0.5 * odd_rate) * (3.0 * w * c[0] as f64) * force;
        let odd = odd_rate * (3.0 * w * cu - 0.5 * (f[i] - f[j])) + push;
        next[i] += even + odd;
        next[j] += even - odd;
    }
    next
}

#[derive(clap::Args)]
struct Flow {
    /// The obstacles' heights, in the unit of the map: a GeoTIFF, an ESRI ASCII grid or bare text
    #[arg(long, default_value = SAMPLE)]
    heights: PathBuf,
    /// The height of the box, in the same unit
    #[arg(long, default_value_t = 12.0)]
    ceiling: f64,
    /// Cells along x, which is the way of the flow
    #[arg(long, default_value_t = 96)]
    cells: usize,
    /// The kinematic viscosity
    #[arg(long, default_value_t = 0.02)]
    viscosity: f64,
    /// The force on each cell of fluid
    #[arg(long, default_value_t = 2e-5)]
    force: f64,
}

impl Flow {
    /// The grid's shape, and a test for whether a cell's centre lies below the map's surface. NODATA is open.
    fn obstacles(&self) -> Result<([usize; 3], impl Fn([usize; 3]) -> bool + use<>)> {
        let map = Raster::read(&self.heights)?;
        let place = map.georeference();
        let (west, south, length) = (place.west(), place.south(), place.east() - place.west());
        let spacing = length / self.cells as f64;
        let shape = [length, place.north() - south, self.ceiling].map(|length| (length / spacing).round() as usize);
        Ok((shape, move |cell: [usize; 3]| {
            let [x, y, z] = cell.map(|index| (index as f64 + 0.5) * spacing);
            map.value_at([west + x, south + y]).is_some_and(|height| z < height)
        }))
    }

    fn model(&self) -> Result<Model> {
        let (shape, is_solid) = self.obstacles()?;
        let model = Model::new(Grid::new(shape).periodic());
        model.contract_multiply_add(true);
        let solid = model.state_from_fn("solid", move |cell| u8::from(is_solid(cell))).ne(0);
        let (viscosity, force) = (model.parameter("viscosity", self.viscosity), model.parameter("force", self.force));
        let f: Populations = from_fn(|i| model.state(&format!("f{i}"), model.constant(0.0).on(Place::CELLS)));

        // What would come from a solid cell is what left for it, turned round.
        let upstream = |i: usize| VELOCITIES[opposite(i)];
        let arrived: Populations = from_fn(|i| solid.at(upstream(i)).select(f[opposite(i)], f[i].at(upstream(i))));
        for (f, next) in f.into_iter().zip(collide(arrived, viscosity, force)) {
            model.update(f, solid.select(0.0, next));
        }

        model.require(dot([1; 19], arrived).is_finite(), "the flow has diverged: raise --viscosity or lower --force");

        // A collision has added the whole force, of which the velocity has half.
        let [jx, v, w] = momentum(f);
        let u = solid.select(0.0, jx - 0.5 * force);
        let bounced: Populations = from_fn(|i| solid.at(VELOCITIES[i]).select(f[i], 0.0));
        model.output("u", u);
        model.output("speed", (u * u + v * v + w * w).sqrt());
        model.output("mean_velocity", u.sum() / shape.iter().product::<usize>() as f64);
        model.output("drag", 2.0 * momentum(bounced)[0].sum());
        model.output("thrust", force * (!solid).count().to_real());
        Ok(model)
    }
}

/// Drive a fluid round the obstacles in a map of heights
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    flow: Flow,
    #[command(flatten)]
    app: App,
}

fn simulate(Arguments { flow, app }: Arguments) -> Result<()> {
    // A checkpoint holds its own obstacles, so it must not be resumed with another map.
    let hash = |hash: u64, height: &f64| (hash.rotate_left(5) ^ height.to_bits()).wrapping_mul(0x517c_c1b7_2722_0a95);
    let map = Raster::read(&flow.heights)?.values().iter().fold(0, hash);
    let case = Case::new("obstacle").reads(&flow.heights).setting("heights", map).steps(1000).fields(&["speed"]);
    app.run(case.diagnostics(&["mean_velocity", "drag", "thrust"]), &flow.model()?)
}

fn main() -> ExitCode {
    gridlark_app::conclude(simulate(gridlark_app::parse()))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    const SIDE: usize = 48;
    const VISCOSITY: f64 = 0.5;
    const FORCE: f64 = 1e-7;

    /// The steady flow in a layer one cell deep, through a file in which `is_solid` cells are as high as the box.
    fn steady(is_solid: impl Fn(f64, f64) -> bool) -> Result<Simulation> {
        let centres = || (0..SIDE).map(|i| i as f64 + 0.5 - 0.5 * SIDE as f64);
        let row = |y| centres().map(|x| if is_solid(x, y) { "1 " } else { "0 " }).collect::<String>() + "\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, centres().map(row).collect::<String>()).unwrap();
        let flow = Flow { heights: file.path().into(), ceiling: 1.0, cells: SIDE, viscosity: VISCOSITY, force: FORCE };
        let mut simulation = Program::compile(&flow.model()?, Device::cpu()?)?.start()?;
        simulation.run(10_000)?;
        Ok(simulation)
    }

    #[test]
    fn flow_between_walls_is_poiseuilles_parabola() -> Result<()> {
        let half_width = 16.0;
        let parabola = |y: f64| FORCE / (2.0 * VISCOSITY) * (half_width * half_width - y * y).max(0.0);
        for (cell, u) in steady(|_, y| y.abs() > half_width)?.read::<f64>("u")?.into_iter().enumerate() {
            let y = (cell / SIDE) as f64 + 0.5 - 0.5 * SIDE as f64;
            assert!((u - parabola(y)).abs() < 1e-10 * parabola(0.0), "{u} at y = {y}");
        }
        Ok(())
    }

    /// The series of Sangani and Acrivos, for a square array that fills the share c of the plane.
    #[test]
    fn an_array_of_cylinders_has_the_drag_of_stokes_flow() -> Result<()> {
        let mut flow = steady(|x, y| x.hypot(y) < 8.5)?;
        let (drag, thrust) = (flow.get::<f64>("drag")?, flow.get::<f64>("thrust")?);
        assert!((drag / thrust - 1.0).abs() < 1e-6, "a drag of {drag} against a thrust of {thrust}");

        // Their drag includes the mean pressure gradient, which the force stands for, on the cylinder itself.
        let whole_force = FORCE * (SIDE * SIDE) as f64;
        let c = 1.0 - thrust / whole_force;
        let published = 4.0 * PI / (-0.5 * c.ln() - 0.738 + c - 0.887 * c * c + 2.038 * c * c * c);
        let found = whole_force / (VISCOSITY * flow.get::<f64>("mean_velocity")?);
        assert!((found / published - 1.0).abs() < 0.03, "{found} against {published}");
        Ok(())
    }
}
