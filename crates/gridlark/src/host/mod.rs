//! The host program: what the host does, in order, to take one block through one routine. It is plain data.
//!
//! ```text
//! step:
//!     start exchange of u
//!     launch k0_strips for early strips, 6 groups of 1: scalars, scratch, table1, u, t0.xy.f64
//!     finish exchange
//!     launch k0_strips for strips, 6 groups of 1: scalars, scratch, table0, u, t0.xy.f64
//!     all-reduce scalars: sum of 81 words
//!     launch k1_scalars for scalars, 1 group of 1: scalars, scratch, table0
//!     swap u <- t0.xy.f64, t0.xy.f64 <- u
//! ```
//!
//! Lowering a plan gives a [`Module`], whose [instructions](Instruction) launch its kernels. `complete` adds the loops,
//! the exchanges and the swap. `print` shows the result, `verify` checks it, and `run/executor` runs it.

mod complete;
mod instruction;
mod launch;
mod module;
mod pipeline;
mod print;
mod verify;

pub(crate) use complete::complete;
pub(crate) use instruction::{Accumulator, AllReduce, Combine, Exchange, Frequency, Instruction, RoutineId};
pub(crate) use launch::{BufferName, Geometry, Launch, LaunchRole};
pub(crate) use module::Module;
pub(crate) use pipeline::{Face, Pipeline};
pub(crate) use print::Listing;
pub(crate) use verify::{collectives, verify};
