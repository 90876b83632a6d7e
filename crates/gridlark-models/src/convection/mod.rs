//! Thermal convection of a compressible gas in 2-D, by the D2Q37 lattice Boltzmann method.
//!
//! [`Command`] is the whole program. It reads a [`Problem`] from a case file, and runs its [`model`].

pub(crate) mod benchmark;
mod case;
mod command;
mod input;
mod physics;

pub use case::{CaseError, Problem};
pub use command::Command;
pub use input::Input;
pub use physics::model;
