//! Landslides and debris flows on real terrain, by the cellular automaton SciddicaT.
//!
//! [`Command`] is the whole program. Its `input` is a `terrain`, read from `files` or the built-in `valley`, which the
//! `rules` make into a `Slide` for the `model`. The results become `maps`, a `deposit` and a `reach`.
//! The `benchmark` runs a `sample`, whose result is known.

mod arrays;
pub(crate) mod benchmark;
mod command;
mod deposit;
mod files;
mod input;
mod maps;
mod physics;
mod reach;
mod rules;
mod sample;
mod terrain;
#[cfg(test)]
mod tests;
mod valley;

pub use arrays::prepare;
pub use command::Command;
pub use input::Input;
use physics::{DRAIN, Map, NEVER, Slide, WALL, model};
pub use rules::Rules;
use rules::{EdgeRule, NodataRule};
use terrain::Terrain;
