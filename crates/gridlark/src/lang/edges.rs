//! What an expression is outside its extent.

use std::collections::BTreeMap;

use super::Axis;
use super::builder::{Builder, Fault};
use super::hidden_rules::{Sides, never_acts, side_bit};
use super::value::{Operand, Term, Value};
use crate::graph::{AXES, AXIS_NAMES, Domain, EdgeKind, EdgeRule, NodeId, Op, Side, Stagger, Type};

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
/// Corners take the rules along x first, then y, then z. A rule for all sides leaves out the periodic axes, and those
/// that the value does not vary along. A rule that names an axis on which it cannot act is an error.
#[derive(Clone, Copy, Debug)]
pub struct Edges<V> {
    sides: [[Option<Scoped<V>>; 2]; AXES],
    /// A side whose own rule has been lost under one for its whole axis.
    lost: Option<(usize, Side)>,
}

/// A side's rule, and all the sides that it was given for.
type Scoped<V> = (Edge<V>, Sides);

const EVERYWHERE: Sides = Sides::MAX;

impl<V: Value> Edges<V> {
    /// No rules yet.
    pub fn new() -> Self {
        Self { sides: [[None; 2]; AXES], lost: None }
    }

    /// Sets the rule at both ends of `axis`.
    #[must_use]
    pub fn along(self, axis: Axis, edge: Edge<V>) -> Self {
        self.with(axis, &[Side::Low, Side::High], edge)
    }

    /// Sets the rule below index 0.
    #[must_use]
    pub fn low(self, axis: Axis, edge: Edge<V>) -> Self {
        self.with(axis, &[Side::Low], edge)
    }

    /// Sets the rule above the last index.
    #[must_use]
    pub fn high(self, axis: Axis, edge: Edge<V>) -> Self {
        self.with(axis, &[Side::High], edge)
    }

    fn with(mut self, axis: Axis, sides: &[Side], edge: Edge<V>) -> Self {
        let scope = sides.iter().map(|&side| side_bit(axis as usize, side)).sum();
        for &side in sides {
            if self.sides[axis as usize][side as usize].replace((edge, scope)).is_some_and(|(_, old)| old < scope) {
                self.lost = Some((axis as usize, side));
            }
        }
        self
    }

    /// Refuses a rule that names an axis on which it would be dropped.
    fn check_axes(&self, builder: &Builder, domain: Domain) -> Result<(), Fault> {
        for axis in [Axis::X, Axis::Y, Axis::Z] {
            for (edge, _) in self.sides[axis as usize].iter().flatten().filter(|(_, scope)| *scope != EVERYWHERE) {
                let (axis, name) = (builder.axis(axis)?, AXIS_NAMES[axis as usize]);
                // Along an axis that a value lacks, it is its own mirror image.
                let is_kept = matches!(edge.kind, EdgeKind::Clamp | EdgeKind::Mirror { negate: false, .. });
                if builder.graph.shape.periodic[axis] {
                    let cure = "take the rule away, or give the grid walls there";
                    return Err(Fault::new(format!("{name} is periodic, so it has no edge for this rule; {cure}")));
                } else if !domain.axes().has(axis) && !is_kept {
                    let cure = "give it one with `.on(place)`";
                    return Err(Fault::new(format!("this value has no {name} axis for the rule to act on; {cure}")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn apply(self, builder: &mut Builder, operand: NodeId) -> Result<NodeId, Fault> {
        let (ty, domain) = (builder.graph[operand].ty, builder.graph[operand].domain);
        builder.require_grid(operand)?;
        let periodic = builder.graph.shape.periodic;
        self.lost.map_or(Ok(()), |(axis, side)| Err(never_acts(axis, side)))?;
        self.check_axes(builder, domain)?;
        let (mut rules, mut scopes) = (Vec::new(), BTreeMap::<Sides, Sides>::new());
        for axis in domain.axes().iter().rev().filter(|&axis| !periodic[axis]) {
            for side in [Side::Low, Side::High] {
                let Some((edge, scope)) = self.sides[axis][side as usize] else { continue };
                *scopes.entry(scope).or_default() |= side_bit(axis, side);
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
        let ruled = builder.add(Op::Edges(operand, rules), ty, domain);
        builder.rule_scopes.entry(ruled).or_insert_with(|| scopes.into_values().collect());
        Ok(ruled)
    }
}

impl<V: Value> Default for Edges<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: Value> From<Edge<V>> for Edges<V> {
    fn from(edge: Edge<V>) -> Self {
        Self { sides: [[Some((edge, EVERYWHERE)); 2]; AXES], lost: None }
    }
}
