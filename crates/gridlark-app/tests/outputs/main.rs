//! The files that a user's program leaves, run as a user would run it.

mod failures;
mod folder;
mod formats;
#[path = "../../../gridlark/tests/common/mpi.rs"]
mod mpi;
mod names;
mod program;
mod resuming;
mod sandbox;
