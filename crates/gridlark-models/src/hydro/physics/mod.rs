//! The scheme as a model: an ideal gas on a staggered mesh in a box with reflecting walls.
//!
//! A step finds its `timestep`, lets the mesh move with the gas (`lagrange`), and then maps the gas back to the fixed
//! mesh along each axis in turn (`remap`). Volumes are in units of one cell, and masses are scaled to match.
//!
//! Where CloverLeaf departs from the obvious formula, so does this; the comments say "as in CloverLeaf".

mod flow;
mod initial;
mod lagrange;
mod mesh;
mod remap;
mod timestep;

use gridlark::prelude::*;

use self::flow::{Flow, GAMMA};
use self::mesh::{AXES, around_cell};
use super::deck::Deck;

/// The model that `deck` describes. It stops at the deck's `end_time`; `end_step` is left to the caller.
///
/// | Kind | Names |
/// |---|---|
/// | Fields | `density` and `energy` on cells, `x_vel` and `y_vel` on nodes |
/// | Scalar state | `timestep`, that of the last step |
/// | Parameters | `initial_timestep`, `max_timestep`, `timestep_rise`, `end_time` |
/// | Field outputs | `pressure`, `viscosity` |
/// | Scalar outputs | `volume`, `mass`, `mean_pressure`, `internal_energy`, `kinetic_energy` |
/// | Records | `time` before each step, and its `timestep` |
pub fn model(deck: &Deck) -> Model {
    const NAMES: [&str; 4] = ["density", "energy", "x_vel", "y_vel"];
    let spacing = deck.spacing();
    let model = Model::new(Grid::new(deck.cells).spanning([0, 1].map(|axis| deck.lower[axis]..deck.upper[axis])));
    let painted = initial::paint(&model, deck).fields();
    let [density, energy, u, v] = [0, 1, 2, 3].map(|field| model.state(NAMES[field], painted[field]));
    let flow = Flow { density, energy, velocity: [u, v] };
    model.contract_multiply_add(true);

    let specific_viscosity = timestep::specific_viscosity(flow, spacing);
    let dt = timestep::choose(&model, deck, flow, specific_viscosity);
    let (moved, fluxes) = lagrange::step(flow, specific_viscosity, dt, spacing);
    let remapped = [AXES, [Axis::Y, Axis::X]].map(|order| remap::both_sweeps(moved, fluxes, order).fields());
    for (field, (name, state)) in NAMES.into_iter().zip(flow.fields()).enumerate() {
        let next = model.cycle(remapped.map(|fields| fields[field]));
        model.require(next.is_finite(), &format!("`{name}` becomes NaN or infinite"));
        model.update(state, next);
    }

    // As in CloverLeaf, the last step overshoots.
    model.stop_when((model.advance_time(dt) + 1e-16).gt(model.parameter("end_time", deck.end_time)));
    model.record("time", model.time());
    model.record("timestep", dt);
    model.output("pressure", flow.pressure());
    model.output("viscosity", density * specific_viscosity);
    declare_totals(&model, deck, flow);
    model
}

fn declare_totals(model: &Model, deck: &Deck, flow: Flow) {
    let (Flow { density, energy, velocity: [u, v] }, [dx, dy]) = (flow, deck.spacing());
    let (cell_volume, cells) = (dx * dy, deck.cells[0] as f64 * deck.cells[1] as f64);
    let internal_energy = (density * energy).sum();
    model.output("volume", model.constant(cell_volume * cells));
    model.output("mass", cell_volume * density.sum());
    model.output("mean_pressure", (GAMMA - 1.0) * internal_energy / cells);
    model.output("internal_energy", cell_volume * internal_energy);
    model.output("kinetic_energy", cell_volume / 8.0 * (density * around_cell(u * u + v * v)).sum());
}
