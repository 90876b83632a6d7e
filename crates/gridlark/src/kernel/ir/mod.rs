//! The kernel IR: typed expressions, and the statements that use them.
//!
//! It is the same for every device. A CPU's vector has several lanes, and a GPU's work-item is a vector of one lane, so
//! lowering writes arithmetic, masks and memory accesses once for both. Fields are addressed by the coordinates of a
//! point, because their layouts are chosen afterwards, from the accesses.

mod builder;
mod expr;
mod intrinsics;
mod operators;
mod statement;
mod types;
mod verify;

pub(super) use builder::{Arguments, Builder};
pub(super) use expr::{Expr, Node, Operation, with_arena};
pub(super) use statement::{Function, Kernel, LoopKind, Statement};
pub(super) use types::{Data, Parameter, Pointer, Space, Ty};
pub(super) use verify::verify;
