//! What a simulation holds, described for code that saves any model's values.

use crate::graph::{AXIS_NAMES, Definition, Domain, Stagger, Type};
use crate::{Axis, Element, Error, Precision, Result};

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
    pub(super) stored_as: Type,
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

/// One index of a [`Quantity`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dimension {
    /// The axis that it runs along, or `None` if it counts a set of points.
    pub axis: Option<Axis>,
    /// How many values the index takes.
    pub length: usize,
    /// Whether the values lie on nodes, and not in cells.
    pub is_on_nodes: bool,
    /// Whether the two ends of the axis are joined.
    pub is_periodic: bool,
    /// The coordinate of the low wall.
    pub origin: f64,
    /// The size of a cell.
    pub spacing: f64,
    /// The unit of the coordinate.
    pub unit: Option<String>,
}

impl Dimension {
    /// Where the value with this index lies, as the model computes it. For a set of points it is the index.
    pub fn coordinate(&self, index: usize) -> f64 {
        let to_centre = if self.axis.is_none() || self.is_on_nodes { 0.0 } else { 0.5 };
        (index as f64 + to_centre) * self.spacing + self.origin
    }
}

pub(super) fn quantities(definition: &Definition) -> Vec<Quantity> {
    let of_node = |name, role, node| (name, role, definition.graph[node].ty, definition.graph[node].domain);
    let states = definition.states.iter().map(|state| of_node(&state.name, Role::State, state.node));
    let outputs = definition.outputs.iter().map(|output| of_node(&output.name, Role::Output, output.node));
    let parameters = definition.parameters.iter().map(|it| (&it.name, Role::Parameter, it.ty, Domain::SCALAR));
    let describe = |(name, role, ty, domain): (&String, Role, Type, Domain)| Quantity {
        name: name.clone(),
        role,
        kind: match ty {
            Type::F64 => Kind::Real(Precision::F64),
            Type::F32 => Kind::Real(Precision::F32),
            Type::Int | Type::U8 | Type::U16 | Type::I32 => Kind::Int,
            Type::Bool => Kind::Bool,
        },
        dimensions: domain.axes().iter().map(|axis| dimension(definition, domain, axis)).collect(),
        unit: definition.units.get(name).cloned(),
        stored_as: ty,
    };
    states.chain(outputs).chain(parameters).map(describe).collect()
}

fn dimension(definition: &Definition, domain: Domain, axis: usize) -> Dimension {
    let (shape, is_on_grid) = (definition.graph.shape, !domain.axes().is_points());
    let (origin, spacing) = if is_on_grid { definition.origins_and_spacings[axis] } else { (0.0, 1.0) };
    Dimension {
        axis: is_on_grid.then_some(Axis::ALL[axis]),
        length: shape.extent(domain).length(axis) as usize,
        is_on_nodes: domain.0[axis] == Some(Stagger::Nodes),
        is_periodic: shape.repeats(domain.axes(), axis),
        origin,
        spacing,
        unit: definition.units.get(AXIS_NAMES[axis]).filter(|_| is_on_grid).cloned(),
    }
}

/// The place of `name` among the `known` names of things of this `kind`.
pub(super) fn index_of<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String> + Clone) -> Result<usize> {
    known.clone().position(|known| known == name).ok_or_else(|| {
        let known: Vec<String> = known.map(|name| format!("`{name}`")).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Error::Usage(format!("the model has no {kind} named `{name}`; it has {known}"))
    })
}

pub(super) fn check_type<E: Element>(name: &str, ty: Type) -> Result<()> {
    let host_type = |ty: Type| match ty {
        Type::F64 | Type::F32 => "f64",
        Type::Int | Type::U8 | Type::U16 | Type::I32 => "i64",
        Type::Bool => "bool",
    };
    if host_type(E::TYPE) == host_type(ty) {
        Ok(())
    } else {
        Err(Error::Usage(format!("`{name}` holds {}, not {}", host_type(ty), host_type(E::TYPE))))
    }
}
