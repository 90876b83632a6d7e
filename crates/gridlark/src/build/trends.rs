//! Finds the values that grow along a periodic axis, and so jump where it wraps round.

use std::collections::HashMap;

use super::trace::{Trace, Traced};
use crate::graph::{Binary, Elementary, NodeId, Op, Pointwise, Unary, reached_from};

/// The trends that have been found, by node and axis.
#[derive(Default)]
pub(super) struct Trends(HashMap<(NodeId, usize), Trend>);

impl Trends {
    /// Whether `value` is a multiple of the coordinate along `axis`, plus something periodic.
    pub fn grows_along(&mut self, trace: &Trace, value: NodeId, axis: usize) -> bool {
        let is_unknown = |id: &NodeId| trace[*id].domain.axes().has(axis) && !self.0.contains_key(&(*id, axis));
        for id in reached_from(&[value], |id| trace.operands(id).into_iter().filter(is_unknown).collect()) {
            let (op, operands) = (&trace[id].op, trace.operands(id));
            let of: Vec<Trend> =
                operands.iter().map(|&it| self.0.get(&(it, axis)).copied().unwrap_or(Trend::Level)).collect();
            let trend = match op {
                Traced::Plain(Op::Index(_)) => Trend::Linear,
                Traced::Plain(Op::Pointwise(op, _)) => Trend::of(*op, &of),
                Traced::Plain(Op::Shift(..)) | Traced::Cast(..) => of[0],
                _ => Trend::of_any_function(&of),
            };
            self.0.insert((id, axis), trend);
        }
        self.0.get(&(value, axis)) == Some(&Trend::Linear)
    }
}

/// How a value goes along a periodic axis.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Trend {
    Level,
    Periodic,
    Linear,
    /// Such as `x * x` or `x - x.floor()`, which may or may not join up.
    Unknown,
}

impl Trend {
    fn of(op: Pointwise, operands: &[Self]) -> Self {
        use Trend::{Level, Linear, Periodic};
        match (op, operands) {
            (Pointwise::Unary(Unary::Negate | Unary::ToF64), &[own]) => own,
            (
                Pointwise::Binary(Binary::Add | Binary::Subtract),
                [Linear, Level | Periodic] | [Level | Periodic, Linear],
            )
            | (Pointwise::Binary(Binary::Multiply), [Linear, Level] | [Level, Linear])
            | (Pointwise::Binary(Binary::Divide), [Linear, Level]) => Linear,
            (Pointwise::Call(Elementary::Sin | Elementary::Cos), _) => Periodic,
            (Pointwise::MultiplyAdd, &[a, b, c]) => {
                Self::of(Pointwise::Binary(Binary::Add), &[Self::of(Pointwise::Binary(Binary::Multiply), &[a, b]), c])
            }
            _ => Self::of_any_function(operands),
        }
    }

    fn of_any_function(operands: &[Self]) -> Self {
        match operands {
            [_, ..] if operands.iter().all(|&operand| operand == Self::Level) => Self::Level,
            _ if operands.iter().all(|&operand| operand <= Self::Periodic) => Self::Periodic,
            _ => Self::Unknown,
        }
    }
}
