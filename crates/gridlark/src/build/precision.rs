//! The precision of a run, and of each value in it.

use std::fmt;
use std::str::FromStr;

use derive_more::Display;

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
        out.pad(if *self == Self::F64 { "f64" } else { "f32" })
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = [Self::F64, Self::F32].into_iter().find(|precision| precision.to_string() == name);
        named.ok_or_else(|| Error::Usage(format!("there is no precision `{name}`; choose `f64` or `f32`")))
    }
}

/// The precision that a value has.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash)]
#[display(rename_all = "lowercase")]
pub enum ValuePrecision {
    /// The value is computed in f64, and rounded where it meets one that has a precision. An `Int` or a `Bool` is free too.
    Free,
    /// It differs from both fixed precisions, so that a model valid in one default is valid in the other.
    #[display("the default precision")]
    Default,
    F64,
    F32,
}

impl ValuePrecision {
    pub(super) fn or(self, other: Self) -> Self {
        if self == Self::Free { other } else { self }
    }

    pub(super) fn resolve(self, default: Precision) -> Type {
        if self == Self::F32 || (self, default) == (Self::Default, Precision::F32) { Type::F32 } else { Type::F64 }
    }

    /// The call that gives a value this precision.
    pub(super) fn cast(self) -> String {
        if self == Self::Default { "`.to_default_precision()`".to_owned() } else { format!("`.to_{self}()`") }
    }
}
