//! Flow through a lattice of spheres, by the D3Q27 lattice Boltzmann method with BGK collisions and bounce-back.

use std::array::from_fn;
use std::f64::consts::TAU;

use gridlark::prelude::*;

/// For the drift of the mass.
pub const TOLERANCE: f64 = 1e-12;
const RELAXATION: f64 = 1.2;
const FORCE: f64 = 1e-5;

/// Direction `26 - i` is the opposite of `i`.
fn direction(i: usize) -> [i64; 3] {
    [i % 3, i / 3 % 3, i / 9].map(|digit| digit as i64 - 1)
}

fn weight(i: usize) -> f64 {
    direction(i).into_iter().map(|c| if c == 0 { 2.0 / 3.0 } else { 1.0 / 6.0 }).product()
}

pub fn model(side: usize) -> Model {
    let model = Model::new(Grid::new([side; 3]).periodic());
    let [x, y, z] = model.position().map(|along: Real| (TAU / 32.0 * along).cos());
    let solid = model.state("solid", (x + y + z).gt(1.2));
    let f: [Real; 27] = from_fn(|i| model.state(&format!("f{i}"), model.constant(weight(i)).on(Place::CELLS)));

    let arrived: [Real; 27] = from_fn(|i| {
        let behind = direction(i).map(|c| -c);
        solid.at(behind).select(f[26 - i], f[i].at(behind))
    });
    let density: Real = arrived.into_iter().sum();
    let mut velocity: [Real; 3] =
        from_fn(|k| (0..27).map(|i| direction(i)[k] as f64 * arrived[i]).sum::<Real>() / density);
    velocity[0] += FORCE / RELAXATION;
    let speed_squared: Real = velocity.into_iter().map(|u| u * u).sum();
    for i in 0..27 {
        let along: Real = (0..3).map(|k| direction(i)[k] as f64 * velocity[k]).sum();
        let equilibrium = weight(i) * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * speed_squared);
        model.update(f[i], solid.select(f[i], arrived[i] + RELAXATION * (equilibrium - arrived[i])));
    }
    model.output("error", f.into_iter().sum::<Real>().sum() / side.pow(3) as f64 - 1.0);
    model
}
