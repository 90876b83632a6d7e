//! What an expression is outside its extent.

use std::collections::BTreeMap;

use super::hidden_rules::{Sides, never_acts, side_bit};
use super::{Axis, Builder, Use};
use crate::Result;
use crate::graph::{AXES, Domain, EdgeKind, EdgeRule, NodeId, Op, Side, Stagger, Type};

/// A rule for some or all of the sides. `Fill` is whatever the front end has for a value.
#[derive(Clone, Copy, Debug)]
pub struct Boundary<Fill> {
    sides: [[Option<SideRule<Fill>>; 2]; AXES],
    /// A side whose own rule has been lost under one for its whole axis.
    lost: Option<(usize, Side)>,
}

/// A side's rule, and all the sides that it was given for.
type SideRule<Fill> = (EdgeKind<Fill>, Sides);

const EVERYWHERE: Sides = Sides::MAX;

impl<Fill: Copy> Boundary<Fill> {
    /// The same rule on every side, or none.
    pub fn new(everywhere: Option<EdgeKind<Fill>>) -> Self {
        Self { sides: [[everywhere.map(|rule| (rule, EVERYWHERE)); 2]; AXES], lost: None }
    }

    /// Sets the rule at the low end of `axis`, at its high end, or at both.
    #[must_use]
    pub fn with(mut self, axis: Axis, [low, high]: [bool; 2], rule: EdgeKind<Fill>) -> Self {
        let (axis, ends) = (axis.index(), [low.then_some(Side::Low), high.then_some(Side::High)]);
        let sides = ends.into_iter().flatten().map(|side| side_bit(axis, side)).sum();
        for side in ends.into_iter().flatten() {
            if self.sides[axis][side as usize].replace((rule, sides)).is_some_and(|(_, old)| old < sides) {
                self.lost = Some((axis, side));
            }
        }
        self
    }

    /// The same rules, with other fills.
    pub fn map<New>(&self, mut map: impl FnMut(Fill) -> New) -> Boundary<New> {
        let sides = self.sides.map(|ends| ends.map(|end| end.map(|(kind, sides)| (kind.map_fill(&mut map), sides))));
        Boundary { sides, lost: self.lost }
    }
}

impl Builder {
    /// `operand` inside its extent, and what `boundary` says outside.
    pub fn edges(&mut self, operand: NodeId, boundary: &Boundary<NodeId>) -> Result<NodeId> {
        self.admit(&[operand], Use::AtPoint)?;
        self.require_grid(operand)?;
        boundary.lost.map_or(Ok(()), |(axis, side)| self.refuse(never_acts(axis, side)))?;
        let (ty, domain, periodic) = (self.type_of(operand), self.domain(operand), self.shape().periodic);
        self.check_axes(boundary, domain)?;
        let (mut rules, mut acting) = (Vec::new(), BTreeMap::<Sides, Sides>::new());
        for axis in domain.axes().iter().rev().filter(|&axis| !periodic[axis]) {
            for side in [Side::Low, Side::High] {
                let Some((mut kind, given_for)) = boundary.sides[axis][side as usize] else { continue };
                *acting.entry(given_for).or_default() |= side_bit(axis, side);
                match &mut kind {
                    EdgeKind::Fill(fill) => {
                        self.admit_as(*fill, ty, Use::Whole, "the edge value")?;
                        *fill = self.broadcast(*fill, domain, "the edge value")?;
                    }
                    EdgeKind::Mirror { negate: true, .. } if ty == Type::Bool => {
                        return self.refuse("a `Bool` has no sign to change; use `Edge::mirror()`");
                    }
                    EdgeKind::Mirror { on_point, .. } => *on_point |= domain.0[axis] == Some(Stagger::Nodes),
                    EdgeKind::Wrap => return self.refuse("only a grid can be periodic; use `Grid::periodic_along`"),
                    EdgeKind::Clamp => {}
                }
                rules.push(EdgeRule { axis, side, kind });
            }
        }
        if rules.is_empty() {
            return self.unfused(operand);
        }
        self.admit(&[operand], Use::Whole)?;
        let ruled = self.add(Op::Edges(operand, rules), ty, domain)?;
        self.declared.rule_sides.entry(ruled).or_insert_with(|| acting.into_values().collect());
        Ok(ruled)
    }

    /// Refuses a rule that names an axis on which it would be dropped.
    fn check_axes(&self, boundary: &Boundary<NodeId>, domain: Domain) -> Result<()> {
        for axis in Axis::ALL {
            for (kind, _) in boundary.sides[axis.index()].iter().flatten().filter(|(_, sides)| *sides != EVERYWHERE) {
                // Along an axis that a value lacks, it is its own mirror image.
                let is_kept = matches!(kind, EdgeKind::Clamp | EdgeKind::Mirror { negate: false, .. });
                let has_walls = !self.shape().periodic[self.axis(axis)?];
                let cure = "take the rule away, or give the grid walls there";
                ensure!(self, has_walls, "{axis} is periodic, so it has no edge for this rule; {cure}");
                let (acts, cure) = (is_kept || domain.axes().has(axis.index()), "give it one with `.on(place)`");
                ensure!(self, acts, "this value has no {axis} axis for the rule to act on; {cure}");
            }
        }
        Ok(())
    }
}
