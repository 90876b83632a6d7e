//! A lid drags the fluid in a square box round, at a Reynolds number of 100.
//!
//! Velocities lie on the faces of the cells. Each step moves them, and then solves for the pressure that takes their
//! divergence away, by conjugate gradients.

use std::time::Instant;

use gridlark::prelude::*;

const REYNOLDS: f64 = 100.0;
const AXES: [Axis; 2] = [Axis::X, Axis::Y];

/// Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982), tables I and II: u along the vertical centre line, and v along the
/// horizontal one. Distances are in 128ths of the side.
#[rustfmt::skip]
const PUBLISHED: [[(u8, f64); 15]; 2] = [
    [(7, -0.03717), (8, -0.04192), (9, -0.04775), (13, -0.06434), (22, -0.10150), (36, -0.15662), (58, -0.21090),
     (64, -0.20581), (79, -0.13641), (94, 0.00332), (109, 0.23151), (122, 0.68717), (123, 0.73722), (124, 0.78871),
     (125, 0.84123)],
    [(8, 0.09233), (9, 0.10091), (10, 0.10890), (12, 0.12317), (20, 0.16077), (29, 0.17507), (30, 0.17527),
     (64, 0.05454), (103, -0.24533), (110, -0.22445), (116, -0.16914), (121, -0.10313), (122, -0.08864),
     (123, -0.07391), (124, -0.05906)],
];

/// Minus the Laplacian, times the square of the spacing, with no flux through the walls.
fn stiffness(p: Real) -> Real {
    let p = p.edges(Edge::mirror());
    4.0 * p - p.at([-1, 0]) - p.at([1, 0]) - p.at([0, -1]) - p.at([0, 1])
}

/// Solves `stiffness(p) = source`, until the residual's norm is below `tolerance`. Also gives the number of rounds.
pub fn conjugate_gradients(model: &Model, source: Real, guess: Real, tolerance: f64) -> (Real, Int) {
    let residual = source - stiffness(guess);
    let initial = ([guess, residual, residual], (residual * residual).sum(), model.constant(0));
    let ([p, ..], _, rounds) = model.iterate(
        10_000,
        initial,
        |(_, squared, _)| squared.gt(tolerance * tolerance),
        |([p, residual, direction], squared, rounds)| {
            let response = stiffness(direction);
            let stride = squared / (direction * response).sum();
            let residual = residual - stride * response;
            let next_squared = (residual * residual).sum();
            (
                [p + stride * direction, residual, residual + next_squared / squared * direction],
                next_squared,
                rounds + 1,
            )
        },
    );
    (p, rounds)
}

/// It stops once the flow is steady.
pub fn cavity(side: usize) -> Model {
    let model = Model::new(Grid::new([side, side]).spanning([0.0..1.0, 0.0..1.0]));
    let (h, zero) = (1.0 / side as f64, model.constant(0.0));
    let dt = (0.2 * h * h * REYNOLDS).min(1.0 / REYNOLDS);
    let velocity = [("u", Axis::X), ("v", Axis::Y)].map(|(name, axis)| model.state(name, zero.on(Place::faces(axis))));
    let pressure = model.state("pressure", zero.on(Place::CELLS));

    // Beyond a wall, a velocity is what makes the mean across the wall that of the wall.
    let lid = model.index(Axis::Y).ge(side as i64).select::<Real>(2.0, 0.0);
    let [u, v] = velocity.map(|component| component.edges(Edge::negated_mirror()));
    let u = u + lid;
    let corner_flux = 0.25 * (u + u.at([0, -1])).on(Place::NODES) * (v + v.at([-1, 0])).on(Place::NODES);
    let is_open = |axis: Axis| {
        let index = model.index(axis).on(Place::faces(axis));
        index.gt(0) & index.lt(side as i64)
    };
    let moved = [(u, Axis::X, Axis::Y), (v, Axis::Y, Axis::X)].map(|(w, along, across)| {
        let (mean, corner_flux) = (0.5 * (w + w.along(along, 1)), corner_flux.on(Place::faces(along)));
        let outflow = mean * mean - (mean * mean).along(along, -1) + corner_flux.along(across, 1) - corner_flux;
        let laplacian = w.at([-1, 0]) + w.at([1, 0]) + w.at([0, -1]) + w.at([0, 1]) - 4.0 * w;
        is_open(along).select(w + dt / h * (laplacian / (REYNOLDS * h) - outflow), 0.0)
    });

    let divergence = |velocity: [Real; 2]| {
        let [x, y] = [0, 1].map(|k| (velocity[k].along(AXES[k], 1) - velocity[k]).on(Place::CELLS));
        x + y
    };
    let (new_pressure, rounds) = conjugate_gradients(&model, -h / dt * divergence(moved), pressure, 1e-8);
    let p = new_pressure.edges(Edge::mirror());
    let new = [0, 1].map(|k| moved[k] - dt / h * (p - p.along(AXES[k], -1)).on(Place::faces(AXES[k])));

    let all_rounds = model.state("rounds", model.constant(0));
    model.update(all_rounds, all_rounds + rounds);
    model.update(pressure, new_pressure);
    (0..2).for_each(|k| model.update(velocity[k], new[k]));
    model.stop_when(((new[0] - velocity[0]).abs().maximum() / dt).lt(1e-4));

    model.output("divergence", divergence(velocity).abs().maximum() / h);
    let [vertical, horizontal] = PUBLISHED.map(|table| table.map(|(distance, _)| f64::from(distance) / 128.0));
    model.output("centre_u", model.points("vertical", &vertical.map(|y| [0.5, y])).sample(velocity[0]));
    model.output("centre_v", model.points("horizontal", &horizontal.map(|x| [x, 0.5])).sample(velocity[1]));
    model
}

/// The largest difference from the published velocities, as a share of the lid's.
pub fn largest_difference(simulation: &mut Simulation) -> gridlark::Result<f64> {
    let found = [simulation.read::<f64>("centre_u")?, simulation.read("centre_v")?].concat();
    let differences =
        found.into_iter().zip(PUBLISHED.concat()).map(|(found, (_, published))| (found - published).abs());
    Ok(differences.max_by(f64::total_cmp).unwrap_or(f64::NAN))
}

fn main() -> gridlark::Result<()> {
    let mut simulation = Program::compile(&cavity(64), Cluster::best()?)?.start()?;
    let began = Instant::now();
    simulation.run(100_000)?;
    let (seconds, rounds) = (began.elapsed().as_secs_f64(), simulation.get::<i64>("rounds")?);
    let difference = largest_difference(&mut simulation)?;
    if simulation.ranks().is_first() {
        println!("steady after {} steps and {rounds} rounds of the solver, in {seconds:.1} s", simulation.step());
        println!("the centre lines are within {difference:.4} of the published velocities");
    }
    Ok(())
}
