//! The 2-D compressible Euler equations by the scheme of CloverLeaf, with the same input and output files.

pub mod deck;
pub mod log;
mod physics;
pub mod problems;
pub mod visit;

pub use physics::model;
