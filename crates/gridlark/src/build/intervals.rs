//! Bounds on an `Int` or a `Bool` that follow from the way it is written.

use super::trace::{Trace, Traced};
use crate::graph::{Interval, NodeId, Op, Pointwise, Type, Unary};

/// Expressions are followed through this many operations, since the work may double with each.
const MAX_DEPTH: usize = 10;

impl Trace {
    /// `counter` gives the bounds of the counters of a column's loops.
    pub(super) fn interval(&self, id: NodeId, counter: &impl Fn(NodeId) -> Option<Interval>) -> Interval {
        self.interval_within(id, counter, MAX_DEPTH)
    }

    fn interval_within(&self, id: NodeId, counter: &impl Fn(NodeId) -> Option<Interval>, depth: usize) -> Interval {
        let of = |operand: NodeId| self.interval_within(operand, counter, depth - 1);
        let known = match &self[id].op {
            Traced::Plain(Op::Constant(word)) => Some(Interval::exactly(word.cast_signed())),
            Traced::Argument(..) => counter(id),
            _ if depth == 0 => None,
            Traced::Plain(Op::Shift(operand, _)) => Some(of(*operand)),
            Traced::Plain(Op::Pointwise(op, operands)) => match (*op, self[operands[0]].ty) {
                (_, Type::F64 | Type::F32) => None,
                (Pointwise::Select, _) => Some(match of(operands[0]).single() {
                    Some(truth) => of(operands[if truth == 1 { 1 } else { 2 }]),
                    None => of(operands[1]).hull(of(operands[2])),
                }),
                (Pointwise::Unary(Unary::Not), Type::Bool) => {
                    of(operands[0]).single().map(|it| Interval::exactly(1 - it))
                }
                (Pointwise::Unary(Unary::ToInt), ty) => Some(Interval::of(ty)),
                (Pointwise::Binary(op), ty) => Interval::binary(op, ty, of(operands[0]), of(operands[1])),
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or_else(|| Interval::of(self[id].ty))
    }
}
