//! Two plain stencils, `heat` and `wave`, for comparing Gridlark with other stencil compilers.
//!
//! Each has a state `u` that is zero outside the grid, and an output `checksum`, the sum of u² in f64.

pub(crate) mod benchmark;
mod heat;
mod wave;

use gridlark::prelude::*;

pub use heat::heat;
pub use wave::wave;

/// A weighted sum of a cell's indices, modulo `period`: a rough pattern that any program can repeat exactly.
fn sawtooth(model: &Model, weights: &[i64], period: i64) -> Real {
    let terms = [Axis::X, Axis::Y, Axis::Z].into_iter().zip(weights).map(|(axis, &weight)| weight * model.index(axis));
    (terms.fold(model.constant(0_i64), |sum, term| sum + term) % period).to_real()
}

fn declare_checksum(model: &Model, u: Real) {
    let u = u.to_f64();
    model.output("checksum", (u * u).sum());
}
