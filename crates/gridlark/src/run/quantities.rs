//! What a simulation holds, described for code that saves any model's values.

use itertools::Itertools;

use super::{Array, Item};
use crate::graph::{Definition, Type};
use crate::{Dimension, Element, Error, Precision, Result};

/// A state, an output or a parameter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantity {
    /// The name that [`Simulation::read`](crate::Simulation::read) takes.
    pub name: String,
    /// How the model declared it.
    pub role: Role,
    /// What each of its points holds.
    pub kind: Kind,
    /// One for each index, the fastest first. A scalar has none.
    pub dimensions: Vec<Dimension>,
    /// What [`Model::set_unit`](crate::Model::set_unit) gave it.
    pub unit: Option<String>,
    /// The type of its elements.
    #[doc(hidden)]
    pub stored: Type,
}

/// How a model declared a [`Quantity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It lives from step to step.
    State,
    /// It is computed when it is read.
    Output,
    /// A scalar that only the host changes.
    Parameter,
}

/// The type of a [`Quantity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The host reads it as `f64` in either precision.
    Real(Precision),
    /// The host reads it as `i64`, however it is stored.
    Int,
    /// The host reads it as `bool`.
    Bool,
}

pub(super) fn describe(definition: &Definition, name: &str, array: Array) -> Quantity {
    let role = match array.item {
        Item::State(_) => Role::State,
        Item::Result(..) => Role::Output,
        Item::Parameter(_) => Role::Parameter,
    };
    let kind = match array.ty {
        Type::F64 => Kind::Real(Precision::F64),
        Type::F32 => Kind::Real(Precision::F32),
        Type::Int | Type::U8 | Type::U16 | Type::I32 => Kind::Int,
        Type::Bool => Kind::Bool,
    };
    let dimensions =
        Dimension::all_of(array.domain, definition.graph.shape, definition.origins_and_spacings, &definition.units);
    Quantity {
        name: name.to_owned(),
        role,
        kind,
        dimensions,
        stored: array.ty,
        unit: definition.units.get(name).cloned(),
    }
}

/// The place of `name` among the `known` things of this `kind`, and the thing.
pub(super) fn look_up<'a, T>(
    kind: &str,
    name: &str,
    known: impl Iterator<Item = (&'a String, T)> + Clone,
) -> Result<(usize, T)> {
    let found = known.clone().find_position(|(known, _)| *known == name);
    found.map(|(place, (_, thing))| (place, thing)).ok_or_else(|| {
        let known = known.map(|(name, _)| format!("`{name}`")).join(", ");
        let known = if known.is_empty() { "none" } else { &known };
        Error::Usage(format!("the model has no {kind} named `{name}`; it has {known}"))
    })
}

pub(super) fn check_type<E: Element>(name: &str, ty: Type) -> Result<()> {
    let host_type = |ty: Type| match ty {
        Type::F64 | Type::F32 => "f64",
        Type::Int | Type::U8 | Type::U16 | Type::I32 => "i64",
        Type::Bool => "bool",
    };
    match [ty, E::TYPE].map(host_type) {
        [held, wanted] if held != wanted => Err(Error::Usage(format!("`{name}` holds {held}, not {wanted}"))),
        _ => Ok(()),
    }
}
