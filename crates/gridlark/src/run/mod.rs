//! Programs, and the simulations that they start.
//!
//! [`Simulation`] is the public face. Behind it an `Engine` runs the routines: `interpreted`, or `compiled` for devices.
//! That one has the `executor` lead each `block` of this rank through its host program, with the help of `exchange`,
//! `all_reduce` and `pipeline`.

mod agenda;
mod all_reduce;
mod arrays;
mod balance;
mod block;
mod checkpoint;
mod code;
mod compiled;
mod digest;
mod division;
mod elements;
mod engine;
mod exchange;
mod executable;
mod executor;
mod explain;
mod interpreted;
mod memory;
mod parallel;
mod pipeline;
mod precompile;
mod profile;
mod program;
mod quantities;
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
