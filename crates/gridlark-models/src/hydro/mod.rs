//! The 2-D compressible Euler equations by the scheme of CloverLeaf, with the same input and output files.
//!
//! [`Command`] is the whole program. It reads a [`deck`], runs the [`model`], and writes a [`log`] and files for
//! [`visit`].

pub(crate) mod benchmark;
mod case;
mod command;
pub mod deck;
mod input;
pub mod log;
mod march;
mod output;
mod physics;
pub mod problems;
mod schedule;
pub mod visit;

pub use command::Command;
pub use input::Input;
pub use physics::model;
