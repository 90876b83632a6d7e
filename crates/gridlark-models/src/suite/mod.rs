//! The suite: eight ordinary models, written as a new user would write them, for comparing Gridlark with JAX.
//!
//! Each is built from the cells along a side, and its outputs are the checks of `cases.txt`. The formulas name their
//! coordinates in NumPy's order, so that the first is the slowest in memory.

pub(crate) mod benchmark;
mod cahn_hilliard;
mod channel_stats;
mod elastic3d;
mod ensemble;
mod euler3d;
mod heat_small;
mod life;
mod parts;
mod shot;
#[cfg(test)]
mod tests;
