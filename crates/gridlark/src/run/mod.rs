//! Programs, and the simulations that they start.
//!
//! A [`Program`] holds a model's `routines`, and the `decomposition` of its grid into blocks. For devices it also holds a
//! `partition`, which has the `code` of each of this rank's blocks: its kernels and its host programs.
//!
//! A [`Simulation`] reaches its values as global `arrays`. Behind those an `engine` runs the routines, either `interpreted`
//! or `compiled`. The compiled one has the `executor` lead each `block` through its host program, with the help of
//! `exchange`, `all_reduce` and `pipeline`.

mod all_reduce;
mod arrays;
mod balance;
mod block;
mod checkpoint;
mod code;
mod compiled;
mod decomposition;
mod device_routines;
mod digest;
mod engine;
mod exchange;
mod executor;
mod explain;
mod interpreted;
mod memory;
mod parallel;
mod partition;
mod pipeline;
mod precompile;
mod profile;
mod program;
mod quantities;
mod report;
mod routines;
mod shares;
mod simulation;
mod transfer;
mod tune;

pub use checkpoint::{Checkpoint, Label};
pub use explain::{Explanation, PassListing};
pub use profile::KernelTime;
pub use program::Program;
pub use quantities::{Dimension, Kind, Quantity, Role};
pub use report::KernelReport;
pub use simulation::{Simulation, Stop};
pub use tune::{Trial, Tuning};
