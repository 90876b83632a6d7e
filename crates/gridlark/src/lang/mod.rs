//! The language: ordinary Rust that runs once and builds a graph.

mod builder;
mod columns;
mod declarations;
mod edges;
mod elementary;
mod grid;
mod handle;
mod iterate;
mod limits;
mod lower;
mod model;
mod narrow;
mod neighbourhood;
mod operators;
mod points;
mod precision;
mod random;
mod regions;
mod staggering;
mod storage;
mod sweeps;
mod value;

pub use columns::{Column, Indices, LocalArray, Span, Table};
pub use edges::{Edge, Edges};
pub use grid::{Axis, Grid, Place};
pub use model::Model;
pub use narrow::Narrow;
pub use neighbourhood::Neighbourhood;
pub use points::Points;
pub use precision::Precision;
pub use regions::Bundle;
pub use storage::Stored;
pub use sweeps::Direction;
pub use value::{Bool, Element, Int, Operand, Real, Value};
