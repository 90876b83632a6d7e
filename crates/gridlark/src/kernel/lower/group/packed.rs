//! Formulas on bytes that lie four to a lane.

use std::collections::HashMap;

use crate::graph::{Binary, Offset, Pointwise, Type, Unary, Word};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::plan::{self, ExprId, Exprs, ValueId};

pub(super) const WORDS: Data = Data::Vector(Type::I32);

/// Lowers formulas for one vector of words.
pub(super) struct PackedFormulas<'a> {
    pub exprs: &'a Exprs,
    pub read: &'a dyn Fn(ValueId, Offset) -> Expr,
    /// Computes an expression in another way, if it has no packed form.
    pub otherwise: &'a mut dyn FnMut(&mut Builder, ExprId) -> Option<Expr>,
    pub lowered: HashMap<ExprId, Expr>,
}

impl PackedFormulas<'_> {
    pub fn word(&mut self, b: &mut Builder, id: ExprId) -> Expr {
        if let Some(&word) = self.lowered.get(&id) {
            return word;
        }
        let word = (self.otherwise)(b, id).unwrap_or_else(|| self.packed(b, id));
        *self.lowered.entry(id).or_insert(b.define("t", word))
    }

    fn packed(&mut self, b: &mut Builder, id: ExprId) -> Expr {
        let exprs = self.exprs;
        match &exprs[id] {
            plan::Expr::Constant(byte) => in_each_byte(*byte),
            plan::Expr::Read { value, offset, .. } => (self.read)(*value, *offset),
            plan::Expr::Apply(Pointwise::Binary(Binary::Multiply), operands) => {
                let [factor, bytes] = if exprs[operands[0]].constant().is_some() { [0, 1] } else { [1, 0] };
                let factor = exprs[operands[factor]].constant().expect("a packed product has a constant");
                Expr::bytes_times(self.word(b, operands[bytes]), factor.cast_signed())
            }
            plan::Expr::Apply(op, operands) => apply(*op, &Vec::from_iter(operands.iter().map(|&it| self.word(b, it)))),
            _ => unreachable!("nothing else has a packed form"),
        }
    }
}

fn apply(op: Pointwise, operands: &[Expr]) -> Expr {
    let (ones, is) = (in_each_byte(1), |word: Expr, byte: Word| word.as_constant() == in_each_byte(byte).as_constant());
    match (op, operands) {
        (Pointwise::Select, &[truths, then, otherwise]) if is(then, 1) && is(otherwise, 0) => truths,
        (Pointwise::Select, &[truths, then, otherwise]) => Expr::bytes_select(truths, then, otherwise),
        (Pointwise::Unary(Unary::Not), &[truths]) => truths ^ ones,
        (Pointwise::Unary(_), &[bytes]) => bytes,
        (Pointwise::Binary(Binary::Add), &[a, b]) => Expr::bytes_add(a, b),
        (Pointwise::Binary(Binary::Subtract), &[a, b]) => Expr::bytes_subtract(a, b),
        (Pointwise::Binary(Binary::Equal), &[a, b]) => Expr::bytes_equal(a, b),
        (Pointwise::Binary(Binary::Less), &[a, b]) => Expr::bytes_less(a, b),
        (Pointwise::Binary(Binary::LessOrEqual), &[a, b]) => Expr::bytes_less(b, a) ^ ones,
        (Pointwise::Binary(Binary::Min), &[a, b]) => Expr::bytes_select(Expr::bytes_less(a, b), a, b),
        (Pointwise::Binary(Binary::Max), &[a, b]) => Expr::bytes_select(Expr::bytes_less(a, b), b, a),
        _ => Expr::apply(op, Type::I32, operands),
    }
}

pub(super) fn in_each_byte(byte: Word) -> Expr {
    Expr::constant(WORDS, i64::from(i32::from_ne_bytes([byte as u8; 4])).cast_unsigned())
}

pub(super) fn pack(points: &[Expr]) -> Expr {
    let byte = |k: usize| match points[k].data() {
        Data::MASK => points[k].select(Expr::constant(WORDS, 1), Expr::zero(WORDS)),
        _ => points[k],
    };
    Expr::bytes_of(byte(0), byte(1), byte(2), byte(3))
}

pub(super) fn unpack(word: Expr, place: i64, ty: Type) -> Expr {
    let byte = Expr::bytes_part(word, place);
    if ty == Type::Bool { !byte.equals(Expr::zero(WORDS)) } else { byte }
}
