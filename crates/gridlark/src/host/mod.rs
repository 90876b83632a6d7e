//! The host program: what the host does, in order, to take one block through one routine. It is plain data.
//!
//! ```text
//! step:
//!     start exchange of u
//!     launch k0_strips(scalars, u, t0.xy.f64) as early Strips on 6 groups of 1
//!     finish exchange
//!     launch k0_strips(scalars, u, t0.xy.f64) as Strips on 4 groups of 1
//!     all-reduce scalars: sum of 81 words
//!     launch k1_scalars(scalars) as Scalars on 1 group of 1
//!     swap u <- t0.xy.f64, t0.xy.f64 <- u
//! ```
//!
//! Lowering a plan gives a [`Module`], whose [instructions](Instruction) launch its kernels. `complete` adds the loops,
//! the exchanges and the swap. `print` shows the result, `verify` checks it, and `run/executor` runs it.

mod complete;
mod instruction;
mod launch;
mod parts;
mod pipeline;
mod print;
mod verify;

pub(crate) use complete::complete;
pub(crate) use instruction::{Accumulator, AllReduce, Combine, Exchange, Frequency, Instruction, Module, RoutineId};
pub(crate) use launch::{BufferName, Geometry, Launch, LaunchRole};
pub(crate) use parts::Part;
pub(crate) use pipeline::{PipelineFace, SweepPipeline};
pub(crate) use print::Listing;
pub(crate) use verify::{collectives, verify};

#[cfg(test)]
mod tests;
