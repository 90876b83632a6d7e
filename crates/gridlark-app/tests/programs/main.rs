//! Programs that are built on this crate, and the files that they leave.

#[allow(dead_code, reason = "its `main` is not tested")]
#[path = "../../examples/chart.rs"]
mod chart;
mod checkpoints;
mod config;
mod failures;
mod folder;
mod formats;
#[path = "../../../../tests/support/mpi.rs"]
mod mpi;
mod names;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod program;
mod resuming;
mod sandbox;
