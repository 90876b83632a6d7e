//! Refuses an edge rule that never acts, because another rule answers every read that would have reached it.

use std::collections::HashMap;

use super::{Trace, Traced};
use crate::graph::{AXES, AXIS_NAMES, EdgeRule, NodeId, Op, Side, Stagger};
use crate::{Error, Result};

/// A bit for each end of each axis.
pub(super) type Sides = u8;

pub(super) const fn side_bit(axis: usize, side: Side) -> Sides {
    1 << (2 * axis + side as usize)
}

/// Where the rest of the model reads one node.
#[derive(Clone, Default)]
struct Reads {
    /// The sides beyond which it may be read.
    beyond: Sides,
    /// The rules on what is computed from it that take the reads which do not get this far.
    covers: Vec<EdgeRule<NodeId>>,
    /// The sides on which another rule stands directly on it.
    overruled: Sides,
}

impl Reads {
    /// Two for a side are enough, since one of them then differs from any given rule.
    fn add_cover(&mut self, rule: &EdgeRule<NodeId>) {
        if !self.covers.contains(rule) && self.covers.iter().filter(|it| side_of(it) == side_of(rule)).count() < 2 {
            self.covers.push(*rule);
        }
    }
}

/// `rule_sides` has, for each node with edge rules, the sides that each rule was given for.
pub(super) fn refuse_hidden_rules(trace: &Trace, rule_sides: &HashMap<NodeId, Vec<Sides>>) -> Result<()> {
    let mut reads = vec![Reads::default(); trace.graph.len()];
    for id in trace.graph.ids().rev() {
        let (mut passed, op) = (std::mem::take(&mut reads[id.0]), &trace[id].op);
        match op {
            Traced::Plain(Op::Shift(operand, offset)) => passed.beyond |= sides_reached(trace, id, *operand, *offset),
            Traced::Plain(Op::Edges(operand, rules)) => {
                let mut given_for = rule_sides.get(&id).into_iter().flatten();
                if let Some(rule) = given_for.find_map(|&sides| hidden_rule(rules, sides, &passed)) {
                    return Err(Error::model(never_acts(rule.axis, rule.side), trace.graph.line(id)));
                }
                rules.iter().filter_map(EdgeRule::fill).for_each(|fill| reads[fill.0].beyond |= passed.beyond);
                for rule in rules {
                    if passed.beyond & side_of(rule) != 0 {
                        passed.add_cover(rule);
                    }
                    passed.beyond &= !side_of(rule);
                    reads[operand.0].overruled |= side_of(rule);
                }
            }
            Traced::Plain(op) if op.is_nonlocal() => continue,
            _ => {}
        }
        for operand in trace.operands(id) {
            reads[operand.0].beyond |= passed.beyond;
            passed.covers.iter().for_each(|rule| reads[operand.0].add_cover(rule));
        }
    }
    Ok(())
}

/// The first of the `rules` that were given together for `sides`, if they were meant to act and none does.
fn hidden_rule(rules: &[EdgeRule<NodeId>], sides: Sides, reads: &Reads) -> Option<EdgeRule<NodeId>> {
    let is_hidden = |rule: &&EdgeRule<NodeId>| {
        // Helpers give their arguments a clamp or a mirror just in case, and use them in arithmetic.
        let is_meant = sides & !reads.overruled == 0 || rule.fill().is_some() || rule.negates();
        let is_covered = reads.covers.iter().any(|cover| side_of(cover) == side_of(rule) && cover.kind != rule.kind);
        sides & reads.beyond == 0 && is_meant && is_covered
    };
    rules.iter().filter(|rule| side_of(rule) & sides != 0).filter(is_hidden).copied().min_by_key(side_of)
}

fn sides_reached(trace: &Trace, shift: NodeId, operand: NodeId, offset: [i64; AXES]) -> Sides {
    let staggers = |axis: usize| [operand, shift].map(|id| trace[id].domain.0[axis]);
    let of_axis = |axis: usize| {
        let has_more_points = staggers(axis) == [Some(Stagger::Cells), Some(Stagger::Nodes)];
        let ends = [(Side::Low, offset[axis] < 0), (Side::High, offset[axis] > 0 || has_more_points)];
        ends.into_iter().filter(|end| end.1).map(move |end| side_bit(axis, end.0))
    };
    (0..AXES).flat_map(of_axis).sum()
}

pub(super) fn never_acts(axis: usize, side: Side) -> String {
    let (end, name) = (if side == Side::Low { "low" } else { "high" }, AXIS_NAMES[axis]);
    format!(
        "this rule for the {end} {name} edge never acts, since a later one covers that edge; write the more general \
         rule first, or take one away"
    )
}

fn side_of(rule: &EdgeRule<NodeId>) -> Sides {
    side_bit(rule.axis, rule.side)
}
