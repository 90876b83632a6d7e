//! The `gridlark` command, run as a user would run it. Most cases use the interpreter, which compiles nothing.

mod bad_input;
mod bench;
mod checkpoints;
mod cluster;
mod cluster_failures;
mod convection;
mod explain;
mod flags;
mod hydro;
#[path = "../../../gridlark/tests/common/mpi.rs"]
mod mpi;
mod sandbox;
mod signals;
mod tune;
