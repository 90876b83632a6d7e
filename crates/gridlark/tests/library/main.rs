//! The library, used as a program would use it.

mod automata;
mod builder;
mod bundles;
mod checkpoint;
mod checks;
mod cluster;
mod columns;
#[path = "../../../../tests/support/common.rs"]
mod common;
mod composition;
mod elementary;
#[path = "../../../../tests/support/fuzz.rs"]
mod fuzz;
mod host_program;
mod implicit;
mod imports;
mod kernels;
mod layers;
mod limits;
mod meaning;
mod mistakes;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod operations;
mod points;
mod precision;
mod random_models;
mod register_tiles;
mod simulation;
mod slow_patterns;
mod stepping;
mod time_limit;
mod transfers;
mod walls;

#[allow(dead_code, reason = "only their models are tested")]
#[path = "../../../../examples"]
mod examples {
    pub mod cavity;
    pub mod life;
    pub mod mod2;
    pub mod sandpile;
    pub mod sor;
    pub mod tridiagonal;
}
