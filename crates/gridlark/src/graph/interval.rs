//! Interval arithmetic on integers.

use super::{Binary, Pointwise, Type};

/// A value lies in `least..=most`. A `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub least: i64,
    pub most: i64,
}

impl Interval {
    /// Every value of an integer type or of `Bool`.
    pub fn of(ty: Type) -> Self {
        let any = if ty == Type::Bool { 0..=1 } else { i64::MIN..=i64::MAX };
        let (least, most) = ty.narrow_range().unwrap_or(any).into_inner();
        Self { least, most }
    }

    pub fn exactly(value: i64) -> Self {
        Self { least: value, most: value }
    }

    pub fn single(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn lies_in(self, least: i64, most: i64) -> bool {
        least <= self.least && self.most <= most
    }

    pub fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// Holds every result of `op` on operands of type `ty` from `a` and `b`, or is `None` if nothing is known.
    pub fn binary(op: Binary, ty: Type, a: Self, b: Self) -> Option<Self> {
        if let (Some(a), Some(b)) = (a.single(), b.single()) {
            let word = Pointwise::Binary(op).apply(ty, [a.cast_unsigned(), b.cast_unsigned(), 0]);
            return Some(Self::exactly(word.cast_signed()));
        }
        let up_to = |most: i64| Self { least: 0, most };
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
            Binary::ShiftLeft if b.lies_in(0, 62) => a.at_corners(b, |a, b| a.checked_mul(1 << b)),
            Binary::ShiftRight if b.lies_in(0, 63) => a.at_corners(b, |a, b| Some(a >> b)),
            Binary::And if ty == Type::Bool => a.at_corners(b, |a, b| Some(a & b)),
            Binary::Or if ty == Type::Bool => a.at_corners(b, |a, b| Some(a | b)),
            Binary::And => [a, b].into_iter().filter(|it| it.least >= 0).map(|it| it.most).min().map(up_to),
            Binary::Or | Binary::Xor if ty != Type::Bool && a.least >= 0 && b.least >= 0 => {
                a.most.checked_add(b.most).map(up_to)
            }
            _ => None,
        }
    }

    /// For an operation that has its extremes where its operands have theirs, and gives `None` if it overflows.
    fn at_corners(self, other: Self, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let row = |a: i64| Some(Self::exactly(apply(a, other.least)?).hull(Self::exactly(apply(a, other.most)?)));
        Some(row(self.least)?.hull(row(self.most)?))
    }
}

#[cfg(test)]
mod tests {
    use super::Binary::*;
    use super::*;

    #[test]
    fn an_interval_holds_every_result() {
        let values = [i64::MIN, -9, -1, 0, 1, 2, 7, 62, 63, 64, i64::MAX];
        let members = |it: Interval| values.into_iter().filter(move |value| (it.least..=it.most).contains(value));
        let intervals = || values.into_iter().flat_map(|least| values.map(|most| Interval { least, most }));
        let proper: Vec<Interval> = intervals().filter(|it| it.least <= it.most).collect();
        let ops = [
            [Add, Subtract, Multiply, Divide, Remainder, Min, Max],
            [Less, LessOrEqual, ShiftLeft, ShiftRight, And, Or, Xor],
        ];
        for (op, &a) in ops.into_iter().flatten().flat_map(|op| proper.iter().map(move |a| (op, a))) {
            for (b, bounds) in proper.iter().filter_map(|&b| Some((b, Interval::binary(op, Type::Int, a, b)?))) {
                for [x, y] in members(a).flat_map(|x| members(b).map(move |y| [x, y].map(i64::cast_unsigned))) {
                    let result = Pointwise::Binary(op).apply(Type::Int, [x, y, 0]).cast_signed();
                    assert!((bounds.least..=bounds.most).contains(&result), "{op:?} of {a:?} and {b:?}");
                }
            }
        }
    }
}
