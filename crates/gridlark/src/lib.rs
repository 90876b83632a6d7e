//! Write a structured-grid model once; run it on any CPU or GPU with the same bits.

mod device;
mod error;
mod graph;
mod lang;
mod plan;

pub use device::{Device, DeviceReport};
pub use lang::{Axis, Bool, Edge, Edges, Element, Grid, Int, Model, Operand, Place, Real, Value};

pub use error::{Error, Result};
