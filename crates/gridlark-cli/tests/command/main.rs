//! The `gridlark` command, run as a user would run it. Most cases use the interpreter, which compiles nothing.

mod bad_input;
mod bench;
mod checkpoints;
mod cluster;
mod cluster_failures;
mod convection;
mod expected;
mod explain;
mod flags;
mod hydro;
mod images;
mod json_keys;
mod kernel_cache;
mod landslide;
mod landslide_input;
mod landslide_rasters;
mod limits;
mod lu;
mod machines;
#[path = "../../../../tests/support/mpi.rs"]
mod mpi;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod paths;
mod same_digest;
mod sandbox;
#[cfg(target_os = "linux")]
mod shared_files;
mod signals;
mod solar;
mod solar_input;
mod stored_runs;
mod tune;
#[path = "../../../../tests/support/unoptimised.rs"]
mod unoptimised;
