//! Tells the values that grow along a periodic axis, and so jump where it wraps round.

use crate::graph::Binary::{Add, Divide, Multiply, Subtract};
use crate::graph::{Elementary, Pointwise, Unary};

/// How a value goes along a periodic axis.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Trend {
    Level,
    Periodic,
    /// A multiple of the coordinate, plus something periodic.
    Linear,
    /// Such as `x * x` or `x - x.floor()`, which may or may not join up.
    Unknown,
}

impl Trend {
    pub fn of(op: Pointwise, operands: &[Self]) -> Self {
        use Trend::{Level, Linear, Periodic};
        let binary = |op, a, b| Self::of(Pointwise::Binary(op), &[a, b]);
        match (op, operands) {
            (Pointwise::Unary(Unary::Negate | Unary::ToF64), &[own]) => own,
            (Pointwise::Binary(Add | Subtract), [Linear, Level | Periodic] | [Level | Periodic, Linear])
            | (Pointwise::Binary(Multiply), [Linear, Level] | [Level, Linear])
            | (Pointwise::Binary(Divide), [Linear, Level]) => Linear,
            (Pointwise::Call(Elementary::Sin | Elementary::Cos), _) => Periodic,
            (Pointwise::MultiplyAdd, &[a, b, c]) => binary(Add, binary(Multiply, a, b), c),
            _ => Self::of_any_function(operands),
        }
    }

    pub fn of_any_function(operands: &[Self]) -> Self {
        match operands {
            [_, ..] if operands.iter().all(|&operand| operand == Self::Level) => Self::Level,
            _ if operands.iter().all(|&operand| operand <= Self::Periodic) => Self::Periodic,
            _ => Self::Unknown,
        }
    }
}
