//! Formulas on four bytes at a time. What has no such form is computed point by point, and then packed.

use std::array::from_fn;
use std::collections::HashMap;

use super::units::Units;
use crate::graph::{Binary, Offset, Pointwise, Type, Unary, Word};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::group::stage::TaskStage;
use crate::kernel::lower::{Formulas, Mask, shifted};
use crate::plan::{self, Bytes, ExprId, MemberId};

const WORDS: Data = Data::Vector(Type::I32);

/// Lowers formulas for one unit of a work-item's box.
pub(super) struct PackedFormulas<'a> {
    stage: TaskStage<'a>,
    units: &'a Units<'a>,
    /// That of the unit's first point.
    place: Offset,
    points: [Formulas<'a>; Bytes::WIDTH as usize],
    lowered: HashMap<ExprId, Expr>,
}

impl<'a> PackedFormulas<'a> {
    pub fn new(stage: TaskStage<'a>, units: &'a Units<'a>, [x, y, z]: Offset) -> Self {
        let place = [Bytes::WIDTH * x, y, z];
        let points =
            from_fn(|k| Formulas::new(stage.task.cx.values, shifted(units.first, [place[0] + k as i64, y, z])));
        Self { stage, units, place, points, lowered: HashMap::new() }
    }

    pub fn lower(mut self, b: &mut Builder, member: MemberId) -> Expr {
        self.word(b, self.stage.body[member].kind.formula().expect("ruled values have stages of their own"))
    }

    fn word(&mut self, b: &mut Builder, id: ExprId) -> Expr {
        if let Some(&word) = self.lowered.get(&id) {
            return word;
        }
        let (TaskStage { task, body, .. }, units, place) = (self.stage, self.units, self.place);
        let (exprs, at) = (&task.cx.values.exprs, |offset: Offset, k: i64| {
            [place[0] + offset[0] + k, place[1] + offset[1], place[2] + offset[2]]
        });
        let word = match &exprs[id] {
            _ if !units.tiles.sharing.bytes.computes(exprs, id) => {
                let point = |(k, formulas): (usize, &mut Formulas)| {
                    let read = &|value, offset| units.point(body.member_of(value), at(offset, k as i64));
                    formulas.lower(b, id, task.scalars, read, Mask::all(1))
                };
                pack(&Vec::from_iter(self.points.iter_mut().enumerate().map(point)))
            }
            plan::Expr::Constant(byte) => in_each_byte(*byte),
            plan::Expr::Read { value, offset, .. } => units.word(body.member_of(*value), at(*offset, 0)),
            plan::Expr::Apply(op, operands) => {
                let is_product = *op == Pointwise::Binary(Binary::Multiply);
                let factor = operands.iter().position(|&it| is_product && exprs[it].constant().is_some());
                let operand = |(k, &it): (usize, &ExprId)| match exprs[it].constant() {
                    Some(constant) if factor == Some(k) => Expr::constant(WORDS, constant),
                    _ => self.word(b, it),
                };
                apply(*op, &Vec::from_iter(operands.iter().enumerate().map(operand)))
            }
            _ => unreachable!("nothing else has a packed form"),
        };
        *self.lowered.entry(id).or_insert(b.define("t", word))
    }
}

/// No result leaves its byte, so most operations are those on whole words.
fn apply(op: Pointwise, operands: &[Expr]) -> Expr {
    let (ones, is) = (in_each_byte(1), |word: Expr, byte: Word| word.as_constant() == in_each_byte(byte).as_constant());
    match (op, operands) {
        (Pointwise::Select, &[truths, then, otherwise]) if is(then, 1) && is(otherwise, 0) => truths,
        (Pointwise::Select, &[truths, then, otherwise]) => Expr::bytes_select(truths, then, otherwise),
        (Pointwise::Unary(Unary::Not), &[truths]) => truths ^ ones,
        (Pointwise::Unary(_), &[bytes]) => bytes,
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
