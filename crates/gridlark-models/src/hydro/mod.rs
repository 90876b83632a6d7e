//! The 2-D compressible Euler equations by the scheme of CloverLeaf, with the same input and output files.
//!
//! The command reads a [`Deck`], runs the [`model`], and writes a `log` and files for
//! `visit`.

mod arrays;
pub(crate) mod benchmark;
mod case;
mod command;
mod deck;
mod input;
mod log;
mod march;
mod output;
mod physics;
pub mod problems;
mod schedule;
mod visit;
mod vtk;

pub use arrays::prepare;
pub use command::Command;
pub use deck::Deck;
pub use input::Input;
pub use physics::model;
