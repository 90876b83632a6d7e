//! Refuses an edge rule that never acts, because another rule answers every read that would have reached it.

use std::collections::HashMap;

use super::{Trace, Traced};
use crate::graph::{AXES, AXIS_NAMES, EdgeKind, EdgeRule, NodeId, Op, Side, Stagger};
use crate::{Error, Result};

/// A bit for each end of each axis.
pub(super) type Sides = u8;

pub(super) const fn side_bit(axis: usize, side: Side) -> Sides {
    1 << (2 * axis + side as usize)
}

/// The rules that answer the reads beyond one side of a node, on it or on something computed from it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Cover {
    #[default]
    None,
    One(EdgeKind<NodeId>),
    Several,
}

/// Where the rest of the model reads one node.
#[derive(Clone, Copy, Default)]
struct Reads {
    /// The sides beyond which it may be read.
    beyond: Sides,
    /// For each side, what takes the reads that do not get this far.
    covers: [[Cover; 2]; AXES],
    /// The sides on which another rule stands directly on it.
    overruled: Sides,
}

/// `rule_sides` has, for each node with edge rules, the sides that each rule was given for.
pub(super) fn refuse_hidden_rules(trace: &Trace, rule_sides: &HashMap<NodeId, Vec<Sides>>) -> Result<()> {
    let mut reads = vec![Reads::default(); trace.graph.len()];
    for id in trace.graph.ids().rev() {
        let (mut passed, op) = (reads[id.0], &trace[id].op);
        match op {
            Traced::Plain(Op::Shift(operand, offset)) => passed.beyond |= sides_reached(trace, id, *operand, *offset),
            Traced::Plain(Op::Edges(operand, rules)) => {
                let mut given_for = rule_sides.get(&id).into_iter().flatten();
                if let Some(rule) = given_for.find_map(|&sides| hidden_rule(rules, sides, passed)) {
                    return Err(Error::model(never_acts(rule.axis, rule.side), trace.graph.line(id)));
                }
                rules.iter().filter_map(EdgeRule::fill).for_each(|fill| reads[fill.0].beyond |= passed.beyond);
                for rule in rules {
                    if passed.beyond & side_of(rule) != 0 {
                        passed.covers[rule.axis][rule.side as usize].add(Cover::One(rule.kind));
                    }
                    passed.beyond &= !side_of(rule);
                    reads[operand.0].overruled |= side_of(rule);
                }
            }
            Traced::Plain(op) if op.is_nonlocal() => continue,
            _ => {}
        }
        for operand in trace.operands(id) {
            let Reads { beyond, covers, .. } = &mut reads[operand.0];
            *beyond |= passed.beyond;
            covers.as_flattened_mut().iter_mut().zip(passed.covers.as_flattened()).for_each(|(own, new)| own.add(*new));
        }
    }
    Ok(())
}

/// The first of the `rules` that were given together for `sides`, if they were meant to act and none does.
fn hidden_rule(rules: &[EdgeRule<NodeId>], sides: Sides, reads: Reads) -> Option<&EdgeRule<NodeId>> {
    let is_hidden = |rule: &&EdgeRule<NodeId>| {
        // Helpers give their arguments a clamp or a mirror just in case, and use them in arithmetic.
        let is_meant = sides & !reads.overruled == 0 || rule.fill().is_some() || rule.negates();
        let cover = reads.covers[rule.axis][rule.side as usize];
        sides & reads.beyond == 0 && is_meant && cover != Cover::None && cover != Cover::One(rule.kind)
    };
    rules.iter().filter(|rule| side_of(rule) & sides != 0).filter(is_hidden).min_by_key(|it| side_of(it))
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

impl Cover {
    fn add(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::None, only) | (only, Self::None) => only,
            (own, _) if own == other => own,
            _ => Self::Several,
        };
    }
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
