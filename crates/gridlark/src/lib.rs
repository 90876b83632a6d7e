//! Write a structured-grid model once; run it on any CPU, GPU or cluster with the same bits.
//!
//! A [`Model`] says what a step computes, in expressions over whole grids. A [`Program`] is that model fused and
//! compiled for a [`Device`] or a [`Cluster`] of them, and a [`Simulation`] is one run of it.
//!
//! ```
//! use gridlark::prelude::*;
//!
//! let model = Model::new(Grid::new([64, 64]).periodic());
//! let [x, y] = model.position();
//! let u = model.state("u", (x.lt(8.0) & y.lt(8.0)).select(1.0, 0.0));
//! let laplacian = u.at([1, 0]) + u.at([-1, 0]) + u.at([0, 1]) + u.at([0, -1]) - 4.0 * u;
//! model.update(u, u + 0.25 * laplacian);
//! model.output("heat", u.sum());
//!
//! let mut simulation = Program::compile(&model, Device::best()?)?.start()?;
//! simulation.run(10)?;
//! assert_eq!(simulation.get::<f64>("heat")?, 64.0);
//! # Ok::<(), gridlark::Error>(())
//! ```

// Imports point one way: run -> cluster -> device -> kernel -> host -> plan -> graph, and run -> lang -> build -> graph.
#[doc(hidden)]
pub mod build;
mod cluster;
mod device;
mod error;
mod graph;
mod host;
mod kernel;
mod lang;
mod location;
mod passes;
mod plan;
mod run;

pub use build::{Axis, Dimension, Direction, Grid, Neighbourhood, Place, Precision};
pub use cluster::{Cluster, ClusterLayout, Ranks, Shares};
pub use device::{Device, DeviceReport};
pub use error::{Error, Result};
pub use lang::{
    Bool, Bundle, Column, Edge, Edges, Element, Indices, Int, LocalArray, Model, Narrow, Operand, Points, Real, Span,
    Stored, Table, Value,
};
pub use location::SourceLocation;
pub use plan::Choices;
pub use run::{
    Checkpoint, Explanation, KernelReport, KernelTime, Kind, Label, PassListing, Program, Quantity, Role, Simulation,
    Stop, Trial, Tuning,
};

#[doc(hidden)]
pub use {
    device::{Address, Process, set_python_path},
    run::{FieldMemory, Pace},
};

/// What nearly every model needs.
pub mod prelude {
    pub use crate::{
        Axis, Bool, Cluster, Column, Device, Direction, Edge, Edges, Grid, Int, LocalArray, Model, Neighbourhood,
        Place, Points, Precision, Program, Real, Simulation, Stop, Table,
    };
}
