//! The untyped builder, which turns the calls of a front end into a model's definition.
//!
//! All rules of the language are here, so that a front end only gives them its syntax. `lang` does that for Rust. The
//! builder takes node ids and slices, checks types as it goes, and returns each mistake at once, with the location
//! that the front end last set. A body, such as that of a loop, is what is built between a `begin_` call and `end`.
//!
//! ```
//! use gridlark::build::{AtLimit, Builder, Operator};
//! use gridlark::{Device, Grid, Model, Program, SourceLocation};
//!
//! let mut builder = Builder::new(Grid::new([4]), SourceLocation::new("halve.py", 1, 0))?;
//! let [limit, one, two] = [builder.constant(9)?, builder.constant(1.0)?, builder.constant(2.0)?];
//! let x = builder.position()?;
//! let carried = builder.begin_repeat(limit, AtLimit::Fail, &x)?;
//! let is_large = builder.apply(Operator::Greater, &[carried[0], one])?;
//! builder.test(is_large)?;
//! let half = builder.apply(Operator::Divide, &[carried[0], two])?;
//! let results = builder.end(&[half])?;
//! builder.output("small", results[0])?;
//!
//! let mut simulation = Program::compile(&Model::from(builder), Device::reference())?.start()?;
//! assert_eq!(simulation.read::<f64>("small")?, [0.5, 0.75, 0.625, 0.875]);
//! # Ok::<(), gridlark::Error>(())
//! ```
//!
//! Each call adds to the `trace`. `finish` adds the checks that a run must pass, and `lower` turns the trace into a
//! graph.

mod bodies;
mod builder;
mod columns;
mod control;
mod convergence;
mod declarations;
mod edges;
mod failures;
mod finish;
mod grid;
mod hidden_rules;
mod intervals;
mod limits;
mod lower;
mod neighbourhood;
mod operators;
mod points;
mod precision;
mod random;
mod stencils;
mod trace;
mod trends;

pub use crate::graph::{Binary, EdgeKind, Elementary, NodeId, Type, Unary};
pub use builder::{Builder, Literal};
pub use control::Direction;
pub use edges::{Boundary, BoundaryRule};
pub use grid::{Axis, Grid, Place};
pub use neighbourhood::Neighbourhood;
pub use operators::{Operator, Reduction};
pub use precision::Precision;
pub use trace::AtLimit;
