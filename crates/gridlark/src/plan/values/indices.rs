//! Arithmetic on a block's own indices.

use super::expr::{Expr, ExprId, Exprs};
use crate::graph::{Binary, IndexRange, Pointwise, Type, Unary, Word};

impl Exprs {
    pub(super) fn index_along(&mut self, axis: usize) -> ExprId {
        self.add(Expr::Index { axis, offset: 0 }, Type::Int)
    }

    pub(super) fn on_integers(&mut self, op: Binary, left: ExprId, right: ExprId) -> ExprId {
        let ty = if op == Binary::Less { Type::Bool } else { Type::Int };
        self.add(Expr::Apply(Pointwise::Binary(op), vec![left, right]), ty)
    }

    /// Brings `index` into `0..cells`. It lies at most `reach` outside.
    pub(super) fn wrapped(&mut self, index: ExprId, cells: i64, reach: i64) -> ExprId {
        let [zero, period] = [0, cells].map(|constant| self.integer(constant));
        if reach > cells {
            let ops = [Binary::Remainder, Binary::Add, Binary::Remainder];
            return ops.into_iter().fold(index, |it, op| self.on_integers(op, it, period));
        }
        // No vector unit divides integers.
        let [is_below, is_before_end] = [zero, period].map(|end| self.on_integers(Binary::Less, index, end));
        let [raised, lowered] = [Binary::Add, Binary::Subtract].map(|op| self.on_integers(op, index, period));
        let upper = self.add(Expr::Apply(Pointwise::Select, vec![is_before_end, index, lowered]), Type::Int);
        self.add(Expr::Apply(Pointwise::Select, vec![is_below, raised, upper]), Type::Int)
    }

    /// Every test takes the form `index < constant`, which is what `ranges` looks for.
    pub(super) fn in_range(&mut self, IndexRange { axis, low, high }: IndexRange) -> ExprId {
        let mut is_below = |end: i64| {
            let (index, end) = (self.index_along(axis), self.integer(end));
            self.on_integers(Binary::Less, index, end)
        };
        let (too_low, low_enough) = (low.map(&mut is_below), high.map(is_below));
        let high_enough =
            too_low.map(|test| self.add(Expr::Apply(Pointwise::Unary(Unary::Not), vec![test]), Type::Bool));
        let both = |a, b| self.add(Expr::Apply(Pointwise::Binary(Binary::And), vec![a, b]), Type::Bool);
        high_enough.into_iter().chain(low_enough).reduce(both).expect("a range has an end")
    }

    fn integer(&mut self, constant: i64) -> ExprId {
        self.add(Expr::Constant(constant as Word), Type::Int)
    }
}
