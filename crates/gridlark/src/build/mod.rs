//! The untyped builder, which turns the calls of a front end into a model's definition.
//!
//! All rules of the language are here, so that a front end only gives them its syntax. `lang` does that for Rust. The
//! builder takes node ids and slices, checks types as it goes, and returns each mistake at once, with the location
//! that the front end last set. A body, such as that of a loop, is what is built between a `begin_` call and `end`.
//!
//! ```
//! use gridlark::build::{AtLimit, Binary, Builder, Operator};
//! use gridlark::{Device, Grid, Model, Program, SourceLocation};
//!
//! let mut builder = Builder::new(Grid::new([4]), SourceLocation::new("halve.py", 1, 0))?;
//! let [limit, one, two] = [builder.constant(9)?, builder.constant(1.0)?, builder.constant(2.0)?];
//! let x = builder.position()?;
//! let carried = builder.begin_repeat(limit, AtLimit::Fail, &x)?;
//! let is_large = builder.apply(Operator::Greater, &[carried[0], one])?;
//! builder.test(is_large)?;
//! let half = builder.apply(Operator::Binary(Binary::Divide), &[carried[0], two])?;
//! let results = builder.end(&[half])?;
//! builder.output("small", results[0])?;
//!
//! let mut simulation = Program::compile(&Model::from(builder), Device::reference())?.start()?;
//! assert_eq!(simulation.read::<f64>("small")?, [0.5, 0.75, 0.625, 0.875]);
//! # Ok::<(), gridlark::Error>(())
//! ```
//!
//! A call means what the method of that name means in `lang`, which documents it. Each adds to the `trace`. `finish` adds
//! the checks that a run must pass, and `lower` turns the trace into a graph.
//!
//! The limits on a model's size lie where a runaway loop or recursion in its source is likelier than a need.

/// Returns a mistake at the builder's location, unless a condition holds.
macro_rules! ensure {
    ($builder:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return $builder.refuse(format!($($message)+));
        }
    };
}

mod bodies;
mod builder;
mod columns;
mod control;
mod convergence;
mod declarations;
mod dimension;
mod edges;
mod failures;
mod finish;
mod grid;
mod hidden_rules;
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
pub use dimension::Dimension;
pub use edges::Boundary;
pub use grid::{Axis, Grid, Place};
pub use neighbourhood::Neighbourhood;
pub use operators::{Operator, Reduction};
pub use precision::{Precision, ValuePrecision};
pub use trace::AtLimit;

use bodies::Use;
use failures::Failure;
use trace::{BodyId, BodyKind, Script, Trace, Traced, TracedBody};
