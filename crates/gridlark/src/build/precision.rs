//! The precision of a run, and of each value in it.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::graph::Type;

/// The floating-point format of a model's states, and of what is computed from them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE double precision.
    #[default]
    F64,
    /// IEEE single precision.
    F32,
}

impl fmt::Display for Precision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
        })
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "f64" => Ok(Self::F64),
            "f32" => Ok(Self::F32),
            _ => Err(Error::Usage(format!("there is no precision `{name}`; choose `f64` or `f32`"))),
        }
    }
}

/// The precision that a value has. A value with none is computed in f64, and rounded where it meets one that has.
///
/// `Default` differs from both fixed precisions, so that a model valid in one default is valid in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ValuePrecision {
    Default,
    Fixed(Precision),
}

impl ValuePrecision {
    pub const F64: Self = Self::Fixed(Precision::F64);

    pub fn resolve(self, default: Precision) -> Type {
        match (self, default) {
            (Self::Fixed(Precision::F64), _) | (Self::Default, Precision::F64) => Type::F64,
            (Self::Fixed(Precision::F32), _) | (Self::Default, Precision::F32) => Type::F32,
        }
    }

    /// The call that gives a value this precision.
    pub fn cast(self) -> String {
        match self {
            Self::Default => "`.to_default_precision()`".to_owned(),
            Self::Fixed(precision) => format!("`.to_{precision}()`"),
        }
    }
}

impl fmt::Display for ValuePrecision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => out.write_str("the default precision"),
            Self::Fixed(precision) => precision.fmt(out),
        }
    }
}
