//! The LU benchmark of the NAS Parallel Benchmarks 3.4: an implicit solver for the Navier–Stokes equations.
//!
//! A [`Class`] or a file gives a [`Problem`], and the command runs that problem's [`model`].
//! Each step applies the `operator` to the `gas`, and the `solver` sweeps the grid forwards and then backwards.

pub(crate) mod benchmark;
mod classes;
mod command;
mod gas;
mod input;
mod operator;
mod physics;
mod printout;
mod problem;
mod results;
mod solver;

pub use classes::Class;
pub use command::Command;
pub use input::Input;
pub use physics::{COMPONENTS, model};
pub use problem::Problem;
pub use results::Results;
