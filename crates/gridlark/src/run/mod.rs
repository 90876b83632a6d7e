//! Programs, and the simulations that they start.
//!
//! [`Simulation`] is the public face. Behind it an `Engine` runs the routines: `interpreted`, or `compiled` for devices.
//! That one leads each `block` of this rank through the `agenda`, and has them swap `halos`, hold `meetings`
//! and `relay` sweeps.

mod agenda;
mod balance;
mod block;
mod boxes;
mod checkpoint;
mod code;
mod compiled;
mod digest;
mod division;
mod engine;
mod executable;
mod explain;
mod halos;
mod interpreted;
mod meetings;
mod memory;
mod parallel;
mod precompile;
mod profile;
mod program;
mod quantities;
mod relay;
mod routines;
mod shares;
mod simulation;
mod transfer;
mod tune;

pub use checkpoint::{Checkpoint, Label};
pub use explain::{Explanation, KernelReport};
pub use profile::KernelTime;
pub use program::Program;
pub use quantities::{Dimension, Kind, Quantity, Role};
pub use simulation::{Simulation, Stop};
pub use tune::{Trial, Tuning};
