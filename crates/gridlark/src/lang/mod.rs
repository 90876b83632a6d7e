//! The language as Rust: typed handles, operators and closures over the untyped [builder](crate::build).
//!
//! No rule of the language is here. Each method names a call of the builder, and `handle` takes it there.
//! The hidden items of its traits are for this crate alone. Other crates cannot name `Handle` or `Input`, which seals them.

mod bundle;
mod columns;
mod control;
mod edges;
mod handle;
mod methods;
mod model;
mod operators;
mod points;
mod storage;
mod value;

pub use bundle::Bundle;
pub use columns::{Column, Indices, LocalArray, Span, Table};
pub use edges::{Edge, Edges};
pub use model::Model;
pub use points::Points;
pub use storage::{Narrow, Stored};
pub use value::{Bool, Element, Int, Operand, Real, Value};

use handle::{Handle, Input, ModelId};
use value::derive;
