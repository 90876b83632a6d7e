//! Solar radiation in columns of the atmosphere, by NASA's scheme SORAD.
//!
//! A host model makes a [`Solver`] once, and gives it an [`Atmosphere`] at every step:
//!
//! ```
//! use gridlark::{Device, Precision};
//! use gridlark_models::solar::{Atmosphere, Flux, Solver, Tables, Variable::*};
//!
//! let mut solver = Solver::new(Device::reference(), 64, 2, Precision::F64, &Tables::fitted())?;
//! // One column of two layers.
//! let atmosphere = Atmosphere::new(1, 2)
//!     .with(Mu0, &[0.5])
//!     .with(Co2, &[400e-6])
//!     .with(AlbedoUvDirect, &[0.1])
//!     .with(AlbedoUvDiffuse, &[0.1])
//!     .with(AlbedoNirDirect, &[0.2])
//!     .with(AlbedoNirDiffuse, &[0.2])
//!     .with(Pressure, &[0.0, 300.0, 1000.0])
//!     .with(Temperature, &[220.0, 275.0])
//!     .with(Humidity, &[1e-5, 4e-3])
//!     .with(Ozone, &[2e-6, 5e-8]);
//! let net = solver.run(&atmosphere)?.get(Flux::NetAll);
//! assert!(net[0] > net[1] && net[1] > net[2] && net[2] > 0.5);
//! # Ok::<(), gridlark_models::solar::Error>(())
//! ```

mod above;
mod atmosphere;
mod batches;
pub(crate) mod benchmark;
mod check;
mod command;
mod error;
mod files;
mod heights;
mod input;
mod limits;
mod models;
mod physics;
mod solver;
mod standard;
mod tables;
mod variables;
mod warning;
mod workload;

pub use atmosphere::{Atmosphere, Fluxes};
#[doc(hidden)]
pub use command::Command;
pub use error::{BadValue, Error};
#[doc(hidden)]
pub use input::{Input, usual_batch};
#[doc(hidden)]
pub use physics::model;
pub use solver::Solver;
pub use tables::Tables;
pub use variables::{BANDS, Extent, Flux, Variable, heating_rate};
pub use warning::{Concern, Warning};
#[doc(hidden)]
pub use workload::Workload;
