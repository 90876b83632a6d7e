//! Landslides and debris flows on real terrain, by the cellular automaton SciddicaT.

mod physics;

pub use physics::{DRAIN, Map, NEVER, Slide, WALL, model};
