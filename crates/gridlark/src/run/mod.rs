//! Programs, and the simulations that they start.
//!
//! [`Simulation`] is the public face. Behind it an `Engine` runs the routines: `interpreted`, or `compiled` for a device.

mod compiled;
mod digest;
mod engine;
mod executable;
mod interpreted;
mod program;
mod routines;
mod simulation;

pub use program::Program;
pub use simulation::{Simulation, Stop};
