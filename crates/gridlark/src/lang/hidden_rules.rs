//! Refuses an edge rule that never acts, because another rule answers every read that would have reached it.

use super::builder::{Builder, Fault, Written};
use crate::Result;
use crate::graph::{AXES, AXIS_NAMES, EdgeRule, NodeId, Op, Side, Stagger};

/// A bit for each end of each axis.
pub(super) type Sides = u8;

pub(super) const fn side_bit(axis: usize, side: Side) -> Sides {
    1 << (2 * axis + side as usize)
}

/// Where the rest of the model reads one node.
#[derive(Clone, Copy, Default)]
struct Reads {
    /// The sides beyond which it may be read.
    beyond: Sides,
    /// Those beyond which it would be read, but for a rule on it or on something computed from it.
    covered: Sides,
}

impl Builder {
    pub(super) fn refuse_hidden_rules(&self) -> Result<()> {
        let mut reads = vec![Reads::default(); self.graph.len()];
        let mut outer_rules: Vec<Vec<EdgeRule<NodeId>>> = vec![Vec::new(); self.graph.len()];
        for id in self.graph.ids().rev() {
            let (own, op) = (reads[id.0], &self.graph[id].op);
            let mut passed = own;
            match op {
                Written::Plain(Op::Shift(operand, offset)) => {
                    passed.beyond |= self.sides_reached(id, *operand, *offset)
                }
                Written::Plain(Op::Edges(operand, rules)) => {
                    self.refuse_hidden(id, rules, own, &outer_rules[id.0])?;
                    let ruled = sides_of(rules);
                    passed = Reads { beyond: own.beyond & !ruled, covered: own.covered | own.beyond & ruled };
                    outer_rules[operand.0].extend(rules);
                    rules.iter().filter_map(EdgeRule::fill).for_each(|fill| reads[fill.0].beyond |= own.beyond);
                }
                Written::Plain(op) if op.ends_pass() => continue,
                _ => {}
            }
            for operand in self.operands(op) {
                reads[operand.0].beyond |= passed.beyond;
                reads[operand.0].covered |= passed.covered;
            }
        }
        Ok(())
    }

    /// `outer` are the rules that stand directly on this node.
    fn refuse_hidden(
        &self,
        id: NodeId,
        rules: &[EdgeRule<NodeId>],
        reads: Reads,
        outer: &[EdgeRule<NodeId>],
    ) -> Result<()> {
        // Under arithmetic, a value with rules for all its walls often needs only some. It is a mistake if it needs none.
        let is_useless = reads.beyond & sides_of(rules) == 0 && outer.is_empty();
        let overruled = sides_of(rules.iter().filter(|rule| !outer.contains(rule))) & reads.covered & !reads.beyond;
        for &scope in self.rule_scopes.get(&id).into_iter().flatten() {
            let is_hidden = match is_useless {
                true => rules.iter().any(|rule| rule.fill().is_some() && sides_of([rule]) & scope & overruled != 0),
                false => scope & overruled != 0 && scope & !sides_of(outer) == 0 && scope & reads.beyond == 0,
            };
            if is_hidden {
                let first = (scope & overruled).trailing_zeros() as usize;
                let (end, name) = (["low", "high"][first % 2], AXIS_NAMES[first / 2]);
                let message = format!(
                    "this rule for the {end} {name} edge never acts, since a later `edges` covers that edge; give all \
                     the rules in one `Edges`, or take the later one away"
                );
                return Err(Fault::new(message).at(self.graph.line(id)));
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

fn sides_of<'a>(rules: impl IntoIterator<Item = &'a EdgeRule<NodeId>>) -> Sides {
    rules.into_iter().fold(0, |sides, rule| sides | side_bit(rule.axis, rule.side))
}
