//! Thermal convection of a compressible gas in 2-D, by the D2Q37 lattice Boltzmann method.
//!
//! The command reads a [`Problem`] from a case file, and runs its [`model`].

pub(crate) mod benchmark;
mod case;
mod command;
mod input;
mod physics;

pub use case::Problem;
#[doc(hidden)]
pub use command::Command;
#[doc(hidden)]
pub use input::Input;
pub use physics::model;
