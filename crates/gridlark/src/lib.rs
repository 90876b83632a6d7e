//! Write a structured-grid model once; run it on any CPU or GPU with the same bits.

mod device;
mod error;
mod plan;

pub use error::{Error, Result};
