//! Implicit solvers: sweeps, loops over the grid, and the examples that use them.

mod loops;
mod solvers;
mod sweeps;
