//! What an expression is outside its extent.

use std::marker::PhantomData;

use super::{Input, Operand, Value, derive};
use crate::build::{Axis, Boundary, EdgeKind};

/// The rule for one side of an axis.
#[derive(Clone, Copy, Debug)]
pub struct Edge<V>(EdgeKind<Input>, PhantomData<V>);

impl<V: Value> Edge<V> {
    /// A constant, or an expression such as one of time and position, evaluated at the point outside.
    pub fn value(value: impl Operand<Value = V>) -> Self {
        Self(EdgeKind::Fill(value.input()), PhantomData)
    }

    /// Repeats the outermost value.
    pub fn clamp() -> Self {
        Self(EdgeKind::Clamp, PhantomData)
    }

    /// Reflects in the wall: `f(-1) = f(0)` on cells, and `f(-1) = f(1)` on nodes.
    pub fn mirror() -> Self {
        Self(EdgeKind::Mirror { on_point: false, negate: false }, PhantomData)
    }

    /// Reflects in the wall and changes the sign, as for the velocity across it.
    pub fn negated_mirror() -> Self {
        Self(EdgeKind::Mirror { on_point: false, negate: true }, PhantomData)
    }

    /// Reflects in the outermost point: `f(-1) = f(1)`, on cells as well.
    pub fn mirror_on_point() -> Self {
        Self(EdgeKind::Mirror { on_point: true, negate: false }, PhantomData)
    }

    /// Reflects in the outermost point and changes the sign.
    pub fn negated_mirror_on_point() -> Self {
        Self(EdgeKind::Mirror { on_point: true, negate: true }, PhantomData)
    }
}

/// A rule for some or all of the sides. A single [`Edge`] converts into the same rule everywhere.
///
/// Corners take the rules along x first, then y, then z. A rule for all sides leaves out the periodic axes, and those
/// that the value does not vary along. A rule that names an axis on which it cannot act is an error.
#[derive(Clone, Copy, Debug)]
pub struct Edges<V>(Boundary<Input>, PhantomData<V>);

impl<V: Value> Edges<V> {
    /// No rules yet.
    pub fn new() -> Self {
        Self(Boundary::new(None), PhantomData)
    }

    /// Sets the rule at both ends of `axis`.
    #[must_use]
    pub fn along(self, axis: Axis, edge: Edge<V>) -> Self {
        Self(self.0.with(axis, [true, true], edge.0), PhantomData)
    }

    /// Sets the rule below index 0.
    #[must_use]
    pub fn low(self, axis: Axis, edge: Edge<V>) -> Self {
        Self(self.0.with(axis, [true, false], edge.0), PhantomData)
    }

    /// Sets the rule above the last index.
    #[must_use]
    pub fn high(self, axis: Axis, edge: Edge<V>) -> Self {
        Self(self.0.with(axis, [false, true], edge.0), PhantomData)
    }

    #[track_caller]
    pub(super) fn apply_to(self, value: V) -> V {
        let mut inputs = vec![value.input()];
        let numbered = self.0.map(|fill| {
            inputs.push(fill);
            inputs.len() - 1
        });
        derive(&inputs, |builder, nodes| builder.edges(nodes[0], &numbered.map(|number| nodes[number])))
    }
}

impl<V: Value> Default for Edges<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: Value> From<Edge<V>> for Edges<V> {
    fn from(edge: Edge<V>) -> Self {
        Self(Boundary::new(Some(edge.0)), PhantomData)
    }
}
