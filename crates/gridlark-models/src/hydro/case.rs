//! A deck as the case of a run.

use gridlark_app::Case;

use super::deck::{Deck, Gas, Region, Shape};
use super::input::DEFAULT_DECK;
use super::output::{LOG_FILE, PICTURE_FILE};
use super::schedule::Schedule;
use super::visit::INDEX_FILE;

/// Its settings are those that a resumed run must share with its checkpoint, and so cannot change their spelling. They
/// leave out when to stop and what to write, and the mesh, which the fields carry.
pub fn case(deck: &Deck, text: &[u8]) -> Case {
    let case = Case::new("hydro")
        .steps(Schedule::new(deck, None).last_step)
        .expected_end(deck.end_time)
        .input_file(DEFAULT_DECK, text)
        .styles_own_pictures()
        .own_files(&[LOG_FILE, PICTURE_FILE, INDEX_FILE, "clover.#.visit", "clover.#.#.#.vtk"])
        .setting("initial_timestep", deck.initial_timestep)
        .setting("max_timestep", deck.max_timestep)
        .setting("timestep_rise", deck.timestep_rise)
        .setting("state 1", describe_gas(deck.background));
    deck.regions.iter().fold(case, |case, &Region { number, gas, shape }| {
        case.setting(&format!("state {number}"), format!("{} geometry={}", describe_gas(gas), describe_shape(shape)))
    })
}

fn describe_gas(Gas { density, energy, velocity: [u, v] }: Gas) -> String {
    format!("density={density} energy={energy} xvel={u} yvel={v}")
}

fn describe_shape(shape: Shape) -> String {
    match shape {
        Shape::Rectangle { lower: [x, y], upper: [right, top] } => {
            format!("rectangle xmin={x} ymin={y} xmax={right} ymax={top}")
        }
        Shape::Circle { centre: [x, y], radius } => format!("circle xmin={x} ymin={y} radius={radius}"),
        Shape::Point { at: [x, y] } => format!("point xmin={x} ymin={y}"),
    }
}
