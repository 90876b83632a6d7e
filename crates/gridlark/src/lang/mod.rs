//! The language as Rust: typed handles, operators and closures over the untyped [builder](crate::build).
//!
//! No rule of the language is here. Each method names a call of the builder, and `handle` takes it there.

mod bundle;
mod columns;
mod control;
mod edges;
mod handle;
mod indices;
mod methods;
mod model;
mod operators;
mod points;
mod storage;
mod value;

pub use bundle::Bundle;
pub use columns::{Column, LocalArray, Table};
pub use edges::{Edge, Edges};
pub use indices::{Indices, Span};
pub use model::Model;
pub use points::Points;
pub use storage::{Narrow, Stored};
pub use value::{Bool, Element, Int, Operand, Real, Value};
