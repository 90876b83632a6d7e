//! Thermal convection of a compressible gas in 2-D, by the D2Q37 lattice Boltzmann method.
//!
//! The command reads a [`Problem`] from a case file, and runs its [`model`].

mod arrays;
pub(crate) mod benchmark;
mod case;
mod command;
mod input;
mod lattice;
mod physics;
mod problem;

pub use arrays::prepare;
pub use command::Command;
pub use input::Input;
pub use physics::model;
pub use problem::Problem;
