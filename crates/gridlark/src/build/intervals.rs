//! Bounds on an `Int` or a `Bool` that follow from the way it is written.

use super::trace::{Trace, Traced};
use crate::graph::{Binary, NodeId, Op, Pointwise, Type, Unary};

/// Expressions are followed through this many operations, since the work may double with each.
const MAX_DEPTH: usize = 10;

/// A value lies in `least..=most`. A `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub least: i64,
    pub most: i64,
}

impl Interval {
    const ANY: Self = Self { least: i64::MIN, most: i64::MAX };
    const EITHER: Self = Self { least: 0, most: 1 };

    pub fn exactly(value: i64) -> Self {
        Self { least: value, most: value }
    }

    pub fn single(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn lies_in(self, least: i64, most: i64) -> bool {
        least <= self.least && self.most <= most
    }

    fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// For an operation that has its extremes where its operands have theirs, and gives `None` if it overflows.
    fn at_corners(self, other: Self, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let corners =
            [self.least, self.most].map(|a| [other.least, other.most].map(|b| apply(a, b).map(Self::exactly)));
        corners.into_iter().flatten().reduce(|a, b| Some(a?.hull(b?)))?
    }

    /// `ty` is that of the operands.
    fn binary(op: Binary, ty: Type, a: Self, b: Self) -> Option<Self> {
        if let (Some(a), Some(b)) = (a.single(), b.single()) {
            let word = Pointwise::Binary(op).apply(ty, [a.cast_unsigned(), b.cast_unsigned(), 0]);
            return Some(Self::exactly(word.cast_signed()));
        }
        match op {
            Binary::Add => a.at_corners(b, i64::checked_add),
            Binary::Subtract => a.at_corners(b, i64::checked_sub),
            Binary::Multiply => a.at_corners(b, i64::checked_mul),
            Binary::Divide if b.least > 0 => a.at_corners(b, i64::checked_div),
            Binary::Remainder if b.least > 0 => {
                Some(Self { least: if a.least < 0 { 1 - b.most } else { 0 }, most: b.most - 1 })
            }
            Binary::Min => a.at_corners(b, |a, b| Some(a.min(b))),
            Binary::Max => a.at_corners(b, |a, b| Some(a.max(b))),
            Binary::Less => a.at_corners(b, |a, b| Some((a < b).into())),
            Binary::LessOrEqual => a.at_corners(b, |a, b| Some((a <= b).into())),
            Binary::And if ty == Type::Bool => a.at_corners(b, |a, b| Some(a & b)),
            Binary::Or if ty == Type::Bool => a.at_corners(b, |a, b| Some(a | b)),
            Binary::And => [a, b].into_iter().find(|it| it.least >= 0).map(|it| Self { least: 0, ..it }),
            _ => None,
        }
    }
}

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
                (Pointwise::Unary(Unary::ToInt), ty) => {
                    ty.narrow_range().map(|range| Interval { least: *range.start(), most: *range.end() })
                }
                (Pointwise::Binary(op), ty) => Interval::binary(op, ty, of(operands[0]), of(operands[1])),
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or(if self[id].ty == Type::Bool { Interval::EITHER } else { Interval::ANY })
    }
}
