//! Finds the integers and the truths that fit a byte. Four neighbours along x then share a lane of 32 bits, and one
//! instruction serves them all.
//!
//! The ranges follow from types and constants alone, so on a GPU they hold for don't-care values too, and no byte carries
//! into the next. A CPU's bytes never carry. It may also assume that the bytes of fields are small, and test that.

use std::collections::HashMap;

use crate::graph::{Axes, Binary, Interval, Pointwise, Type, Unary};
use crate::plan::group::{GroupBody, MemberId, MemberKind, Stage};
use crate::plan::values::{Expr, ExprId, Exprs, Values};

/// A comparison needs the top bit of each byte for its result.
const MAX_COMPARED: i64 = 127;

#[derive(Clone, Debug, Default)]
pub(crate) struct Bytes {
    members: Vec<Option<Interval>>,
    exprs: HashMap<ExprId, Option<Interval>>,
}

impl Bytes {
    /// The points in a register.
    pub const WIDTH: i64 = 4;

    pub(super) fn find(values: &Values, body: &GroupBody) -> Self {
        let mut found = Self::default();
        for id in body.ids() {
            let range = match &body[id].kind {
                MemberKind::Load(_) => of_type(body[id].ty),
                MemberKind::Edges { rules, .. } if rules.iter().any(|rule| rule.negates()) => of_type(body[id].ty),
                MemberKind::Edges { .. } => body[id]
                    .reads
                    .iter()
                    .map(|(read, _)| found.members[read.0])
                    .reduce(|a, b| Some(a?.hull(b?)))
                    .flatten(),
                MemberKind::Formula(root) => found.add(&values.exprs, body, *root),
            };
            found.members.push(range);
        }
        found
    }

    /// If a CPU can run all of a stage on bytes: the greatest byte that it may then find in a field, which is all ones.
    pub(super) fn limit_of(&self, values: &Values, body: &GroupBody, stage: &Stage) -> Option<u8> {
        let is_row_of_bytes = |id: MemberId| body[id].ty.bytes() == 1 && values[body[id].value].axes == body.axes;
        let roots = stage.members.iter().map(|&id| body[id].kind.formula().filter(|_| body[id].injection.is_none()));
        let roots: Vec<ExprId> = roots.collect::<Option<_>>()?;
        let is_inner =
            |id: MemberId| body.ids().all(|reader| stage.has(reader) || body[reader].reads.iter().all(|it| it.0 != id));
        let suits = stage.reads(body).all(|(read, _)| stage.has(read) || is_row_of_bytes(read))
            && stage.sinks(body).all(|sink| is_row_of_bytes(sink.member) && values[sink.target].axes == body.axes)
            && stage.members.iter().all(|&id| is_row_of_bytes(id) || is_inner(id));
        let computes = |&limit: &u8| {
            let mut assumed = Self { members: self.members.clone(), exprs: HashMap::new() };
            for id in body.ids().filter(|&id| body.is_loaded_byte(id)) {
                assumed.members[id.0] = Some(Interval { least: 0, most: limit.into() });
            }
            for (member, &root) in stage.members.iter().zip(&roots) {
                assumed.members[member.0] = assumed.add(&values.exprs, body, root);
            }
            assumed.exprs.keys().all(|&part| assumed.computes(&values.exprs, part))
        };
        (0..u8::BITS).map(|bits| u8::MAX >> bits).filter(|_| suits).find(computes)
    }

    /// Returns the range of the formula.
    fn add(&mut self, exprs: &Exprs, body: &GroupBody, root: ExprId) -> Option<Interval> {
        for part in exprs.parts(root) {
            self.exprs.insert(part, self.derive(exprs, body, part).or(of_type(exprs.ty(part))));
        }
        self.exprs[&root]
    }

    /// Whether registers hold the member four points at a time.
    pub fn packs(&self, member: MemberId) -> bool {
        self.members.get(member.0).is_some_and(|&range| fits(range, u8::MAX.into()))
    }

    /// Whether an expression can be computed four points at a time, from operands that are packed likewise.
    pub fn computes(&self, exprs: &Exprs, id: ExprId) -> bool {
        let is_within = |most: i64| move |id: &ExprId| fits(self.exprs.get(id).copied().flatten(), most);
        let (is_byte, operands) = (is_within(u8::MAX.into()), exprs[id].operands());
        let has_operation = match exprs[id] {
            Expr::Constant(_) => true,
            Expr::Read { axes, .. } => axes != Axes::NONE,
            Expr::Apply(Pointwise::Select | Pointwise::Unary(Unary::ToNarrow(_)), _) => true,
            Expr::Apply(Pointwise::Unary(Unary::Not), _) => exprs.ty(id) == Type::Bool,
            Expr::Apply(Pointwise::Binary(op), _) => match op {
                Binary::Add | Binary::Subtract | Binary::And | Binary::Or | Binary::Xor => true,
                Binary::Multiply => operands.iter().any(|&it| exprs[it].constant().is_some()),
                Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::Min | Binary::Max => {
                    operands.iter().all(is_within(MAX_COMPARED))
                }
                _ => false,
            },
            _ => false,
        };
        has_operation && is_byte(&id) && operands.iter().all(is_byte)
    }

    fn derive(&self, exprs: &Exprs, body: &GroupBody, id: ExprId) -> Option<Interval> {
        let (whole, operand) = (of_type(exprs.ty(id))?, |k: usize| self.exprs[&exprs[id].operands()[k]]);
        let range = match exprs[id] {
            Expr::Constant(word) => Interval::exactly(word.cast_signed()),
            Expr::Read { value, .. } => self.members[body.member_of.get(&value)?.0]?,
            _ if exprs.ty(id) == Type::Bool => whole,
            Expr::Apply(Pointwise::Select, _) => operand(1)?.hull(operand(2)?),
            Expr::Apply(Pointwise::Unary(Unary::ToNarrow(_)), _) => operand(0)?,
            Expr::Apply(Pointwise::Binary(op), _) => Interval::binary(op, Type::Int, operand(0)?, operand(1)?)?,
            _ => whole,
        };
        range.lies_in(whole.least, whole.most).then_some(range)
    }
}

impl GroupBody {
    /// Whether it is a field of `u8`, with or without rules. Nothing but their type bounds those.
    pub fn is_loaded_byte(&self, member: MemberId) -> bool {
        self[member].ty == Type::U8 && matches!(self[self.without_rules(member)].kind, MemberKind::Load(_))
    }
}

/// Other types do not lie in 32-bit registers.
fn of_type(ty: Type) -> Option<Interval> {
    if ty == Type::Bool { Some(Interval { least: 0, most: 1 }) } else { ty.is_narrow().then(|| Interval::of(ty)) }
}

fn fits(range: Option<Interval>, most: i64) -> bool {
    range.is_some_and(|range| range.lies_in(0, most))
}
