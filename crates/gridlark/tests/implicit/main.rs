//! Implicit solvers: sweeps, loops over the grid, and the examples that use them.

#[path = "../common/mod.rs"]
mod common;
mod loops;
mod solvers;
mod sweeps;

#[allow(dead_code, reason = "only their models are tested")]
#[path = "../../../../examples"]
mod examples {
    pub mod cavity;
    pub mod sor;
    pub mod tridiagonal;
}
