//! What an expression is outside its extent.

use super::Axis;
use super::builder::{Builder, Fault};
use super::value::{Operand, Term, Value};
use crate::graph::{AXES, EdgeKind, EdgeRule, NodeId, Op, Side, Stagger, Type};

/// The rule for one side of an axis.
#[derive(Clone, Copy, Debug)]
pub struct Edge<V> {
    kind: EdgeKind<Term>,
    value: std::marker::PhantomData<V>,
}

impl<V: Value> Edge<V> {
    /// A constant, or an expression such as one of time and position, evaluated at the point outside.
    pub fn value(value: impl Operand<Value = V>) -> Self {
        Self::new(EdgeKind::Fill(value.term()))
    }

    /// Repeats the outermost value.
    pub fn clamp() -> Self {
        Self::new(EdgeKind::Clamp)
    }

    /// Reflects in the wall: `f(-1) = f(0)` on cells, and `f(-1) = f(1)` on nodes.
    pub fn mirror() -> Self {
        Self::new(EdgeKind::Mirror { on_point: false, negate: false })
    }

    /// Reflects in the wall and changes the sign, as for the velocity across it.
    pub fn negated_mirror() -> Self {
        Self::new(EdgeKind::Mirror { on_point: false, negate: true })
    }

    /// Reflects in the outermost point: `f(-1) = f(1)`, on cells as well.
    pub fn mirror_on_point() -> Self {
        Self::new(EdgeKind::Mirror { on_point: true, negate: false })
    }

    /// Reflects in the outermost point and changes the sign.
    pub fn negated_mirror_on_point() -> Self {
        Self::new(EdgeKind::Mirror { on_point: true, negate: true })
    }

    fn new(kind: EdgeKind<Term>) -> Self {
        Self { kind, value: std::marker::PhantomData }
    }
}

/// A rule for some or all of the sides. A single [`Edge`] converts into the same rule everywhere.
///
/// Corners take the rules along x first, then y, then z. A rule has no effect on a periodic axis, or on one that the
/// value does not vary along.
#[derive(Clone, Copy, Debug)]
pub struct Edges<V> {
    sides: [[Option<Edge<V>>; 2]; AXES],
}

impl<V: Value> Edges<V> {
    /// No rules yet.
    pub fn new() -> Self {
        Self { sides: [[None; 2]; AXES] }
    }

    /// Sets the rule at both ends of `axis`.
    #[must_use]
    pub fn along(self, axis: Axis, edge: Edge<V>) -> Self {
        self.low(axis, edge).high(axis, edge)
    }

    /// Sets the rule below index 0.
    #[must_use]
    pub fn low(mut self, axis: Axis, edge: Edge<V>) -> Self {
        self.sides[axis as usize][Side::Low as usize] = Some(edge);
        self
    }

    /// Sets the rule above the last index.
    #[must_use]
    pub fn high(mut self, axis: Axis, edge: Edge<V>) -> Self {
        self.sides[axis as usize][Side::High as usize] = Some(edge);
        self
    }

    pub(super) fn apply(self, builder: &mut Builder, operand: NodeId) -> Result<NodeId, Fault> {
        let (ty, domain) = (builder.graph[operand].ty, builder.graph[operand].domain);
        builder.require_grid(operand)?;
        let periodic = builder.graph.shape.periodic;
        let mut rules = Vec::new();
        for axis in domain.axes().iter().rev().filter(|&axis| !periodic[axis]) {
            for side in [Side::Low, Side::High] {
                let Some(edge) = self.sides[axis][side as usize] else { continue };
                let mut fill = None;
                if let EdgeKind::Fill(term) = edge.kind {
                    let value = builder.node(term)?;
                    fill = Some(builder.broadcast(value, domain, "the edge value")?);
                }
                let mut rule = EdgeRule { axis, side, kind: edge.kind }.map_fill(|_| fill.unwrap_or(operand));
                if let EdgeKind::Mirror { on_point, .. } = &mut rule.kind {
                    *on_point |= domain.0[axis] == Some(Stagger::Nodes);
                }
                if rule.negates() && ty == Type::Bool {
                    return Err(Fault::new("a `Bool` has no sign to change; use `Edge::mirror()`"));
                }
                rules.push(rule);
            }
        }
        if rules.is_empty() {
            return builder.shift(operand, [0; AXES], domain);
        }
        Ok(builder.add(Op::Edges(operand, rules), ty, domain))
    }
}

impl<V: Value> Default for Edges<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: Value> From<Edge<V>> for Edges<V> {
    fn from(edge: Edge<V>) -> Self {
        Self { sides: [[Some(edge); 2]; AXES] }
    }
}
