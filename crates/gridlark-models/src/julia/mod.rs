//! Pictures of Julia sets.

mod physics;

pub use physics::{View, model};
