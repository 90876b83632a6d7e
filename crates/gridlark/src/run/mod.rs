//! Programs, and the simulations that they start.
//!
//! [`Simulation`] is the public face. Behind it an `Engine` runs the routines: `interpreted`, or `compiled` for a device.

mod code;
mod compiled;
mod digest;
mod engine;
mod executable;
mod explain;
mod interpreted;
mod parallel;
mod program;
mod routines;
mod simulation;
mod transfer;
mod tune;

pub use explain::{Explanation, KernelReport, KernelTime};
pub use program::Program;
pub use simulation::{Simulation, Stop};
pub use tune::{Trial, Tuning};
