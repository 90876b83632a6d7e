//! Refuses an edge rule that never acts, because another rule answers every read that would have reached it.

use super::builder::{Builder, Fault, Written};
use crate::Result;
use crate::graph::{AXES, AXIS_NAMES, EdgeKind, EdgeRule, NodeId, Op, Side, Stagger};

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

impl Builder {
    pub(super) fn refuse_hidden_rules(&self) -> Result<()> {
        let mut reads = vec![Reads::default(); self.graph.len()];
        for id in self.graph.ids().rev() {
            let (mut passed, op) = (reads[id.0], &self.graph[id].op);
            match op {
                Written::Plain(Op::Shift(operand, offset)) => {
                    passed.beyond |= self.sides_reached(id, *operand, *offset)
                }
                Written::Plain(Op::Edges(operand, rules)) => {
                    self.refuse_hidden(id, rules, passed)?;
                    rules.iter().filter_map(EdgeRule::fill).for_each(|fill| reads[fill.0].beyond |= passed.beyond);
                    for rule in rules {
                        if passed.beyond & side_of(rule) != 0 {
                            passed.covers[rule.axis][rule.side as usize].add(Cover::One(rule.kind));
                        }
                        passed.beyond &= !side_of(rule);
                        reads[operand.0].overruled |= side_of(rule);
                    }
                }
                Written::Plain(op) if op.is_nonlocal() => continue,
                _ => {}
            }
            for operand in self.operands(op) {
                let Reads { beyond, covers, .. } = &mut reads[operand.0];
                *beyond |= passed.beyond;
                covers
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(passed.covers.as_flattened())
                    .for_each(|(own, new)| own.add(*new));
            }
        }
        Ok(())
    }

    fn refuse_hidden(&self, id: NodeId, rules: &[EdgeRule<NodeId>], reads: Reads) -> Result<()> {
        for &scope in self.rule_scopes.get(&id).into_iter().flatten().filter(|&scope| scope & reads.beyond == 0) {
            let is_hidden = |rule: &&EdgeRule<NodeId>| {
                // Helpers give their arguments a clamp or a mirror just in case, and use them in arithmetic.
                let is_meant = scope & !reads.overruled == 0 || rule.fill().is_some() || rule.negates();
                let cover = reads.covers[rule.axis][rule.side as usize];
                is_meant && cover != Cover::None && cover != Cover::One(rule.kind)
            };
            if let Some(rule) =
                rules.iter().filter(|rule| side_of(rule) & scope != 0).filter(is_hidden).min_by_key(|it| side_of(it))
            {
                return Err(never_acts(rule.axis, rule.side).at(self.graph.line(id)));
            }
        }
        Ok(())
    }

    fn sides_reached(&self, shift: NodeId, operand: NodeId, offset: [i64; AXES]) -> Sides {
        let staggers = |axis: usize| [operand, shift].map(|id| self.graph[id].domain.0[axis]);
        let of_axis = |axis: usize| {
            let has_more_points = staggers(axis) == [Some(Stagger::Cells), Some(Stagger::Nodes)];
            let ends = [(Side::Low, offset[axis] < 0), (Side::High, offset[axis] > 0 || has_more_points)];
            ends.into_iter().filter(|end| end.1).map(move |end| side_bit(axis, end.0))
        };
        (0..AXES).flat_map(of_axis).sum()
    }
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

pub(super) fn never_acts(axis: usize, side: Side) -> Fault {
    let (end, name) = (if side == Side::Low { "low" } else { "high" }, AXIS_NAMES[axis]);
    Fault::new(format!(
        "this rule for the {end} {name} edge never acts, since a later one covers that edge; write the more general rule \
         first, or take one away"
    ))
}

fn side_of(rule: &EdgeRule<NodeId>) -> Sides {
    side_bit(rule.axis, rule.side)
}
