//! The plain values that cross between the languages.

use std::ffi::OsString;
use std::fmt;

use gridlark::build::{Literal, Type};
use gridlark::{Axis, Dimension, Label};
use gridlark_app::clap::{self, Args, FromArgMatches};
use pyo3::prelude::*;

use crate::errors::{Result, refuse};

/// NumPy's name for each type.
const DTYPES: [(&str, Type); 7] = [
    ("float64", Type::F64),
    ("float32", Type::F32),
    ("int64", Type::Int),
    ("int32", Type::I32),
    ("uint16", Type::U16),
    ("uint8", Type::U8),
    ("bool", Type::Bool),
];

pub fn dtype_of(ty: Type) -> &'static str {
    DTYPES.iter().find(|(_, known)| *known == ty).expect("every type has a name").0
}

pub fn type_of(dtype: &str) -> Result<Type> {
    let refusal =
        || refuse(format!("no state holds {dtype}; choose among {}", DTYPES.map(|(name, _)| name).join(", ")));
    DTYPES.iter().find(|(name, _)| *name == dtype).map_or_else(refusal, |&(_, ty)| Ok(ty))
}

/// A `bool` is an `int` too, and an `int` converts to a `float`, so the order matters.
#[derive(Clone, Copy, FromPyObject, IntoPyObject)]
pub enum Number {
    Bool(bool),
    Int(i64),
    Real(f64),
}

impl From<Number> for Literal {
    fn from(number: Number) -> Self {
        match number {
            Number::Bool(truth) => truth.into(),
            Number::Int(int) => int.into(),
            Number::Real(real) => real.into(),
        }
    }
}

/// A setting of a case. It is spelled as Rust spells it, so that the languages accept each other's checkpoints.
#[derive(FromPyObject)]
pub enum Setting {
    Number(Number),
    Text(String),
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(Number::Bool(truth)) => truth.fmt(out),
            Self::Number(Number::Int(int)) => int.fmt(out),
            Self::Number(Number::Real(real)) => real.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

pub fn label(name: &str, settings: &[(String, Setting)]) -> Label {
    settings.iter().fold(Label::new(name), |label, (key, value)| label.setting(key, value))
}

/// The fields of `gridlark.Dimension`.
#[derive(IntoPyObject)]
pub struct DimensionFields(Option<&'static str>, usize, bool, bool, f64, f64, Option<String>);

/// In NumPy's order, the slowest first.
pub fn dimensions(all: Vec<Dimension>) -> Vec<DimensionFields> {
    let fields = |Dimension { axis, length, is_on_nodes, is_periodic, origin, spacing, unit, .. }| {
        let name = axis.map(|axis: Axis| ["x", "y", "z"][axis.index()]);
        DimensionFields(name, length, is_on_nodes, is_periodic, origin, spacing, unit)
    };
    all.into_iter().rev().map(fields).collect()
}

/// Keywords arrive as the flags of their names, so that both have one meaning and one set of checks.
pub fn parse_flags<Flags: Args + FromArgMatches>(flags: Vec<OsString>) -> Result<Flags> {
    let command = Flags::augment_args(clap::Command::new("gridlark").no_binary_name(true));
    command.try_get_matches_from(flags).and_then(|matches| Flags::from_arg_matches(&matches)).or_else(|error| {
        // What follows is the usage of a command.
        let text = error.to_string();
        refuse(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "))
    })
}
