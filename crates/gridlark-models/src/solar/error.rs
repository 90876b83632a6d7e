//! Why columns get no fluxes.

use std::fmt;

use super::variables::{Extent, Variable};

pub(super) const SENSELESS: &str =
    "are not finite or make no sense: its inputs are too extreme for the scheme at this precision";

/// Why a [`Solver`](super::Solver) gave no fluxes.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An array is missing or has the wrong length, or another rank has bad input.
    #[error("{0}")]
    Arrays(String),
    /// A value is one that the scheme cannot take.
    #[error(transparent)]
    Value(#[from] BadValue),
    /// The values of a column are each valid, but together overflow the arithmetic.
    #[error("the fluxes of column {} {SENSELESS}", column + 1)]
    #[non_exhaustive]
    Extreme {
        /// Counted from 0.
        column: usize,
    },
    /// The device has failed, or cannot run the model.
    #[error(transparent)]
    Device(#[from] gridlark::Error),
}

/// A value that the scheme cannot take. Its fields count from 0, and its message from 1.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct BadValue {
    /// The array that it is in.
    pub variable: Variable,
    /// Its column.
    pub column: usize,
    /// Its layer or level, if it has one.
    pub layer: Option<usize>,
    /// Its band, if it has one.
    pub band: Option<usize>,
    /// The value, and what is wrong with it.
    pub reason: String,
}

impl fmt::Display for BadValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` in column {}", self.variable.name(), self.column + 1)?;
        let vertical = if self.variable.extent() == Extent::Level { "level" } else { "layer" };
        for (what, index) in [(vertical, self.layer), ("band", self.band)] {
            index.iter().try_for_each(|index| write!(out, ", {what} {}", index + 1))?;
        }
        write!(out, ": {}", self.reason)
    }
}
