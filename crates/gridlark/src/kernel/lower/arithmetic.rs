//! The model's own arithmetic, a vector at a time: the formulas of the plan, and the bodies of regions and sweeps.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};

use super::{Mask, Point, Scalars};
use crate::graph::{Axes, Binary, Body, NodeId, Offset, Op, Pointwise, Region, Type, Word};
use crate::host::BufferName;
use crate::kernel::ir::{Builder, Data, Expr, Operation, Pointer};
use crate::plan::{self, ExprId, Field, Format, ValueId, Values};

/// A larger integer is kept out of the text.
const MAX_LITERAL: u32 = 16;

/// Gives the vector of a field at an offset from the point.
pub(super) type ReadField<'a> = &'a dyn Fn(ValueId, Offset) -> Expr;

/// Lowers formulas at one point into one block, each part once.
#[derive(Clone)]
pub(super) struct Formulas<'a> {
    values: &'a Values,
    point: Point,
    lowered: HashMap<ExprId, Expr>,
    /// The results of each region that has been run, by its operands.
    regions: HashMap<(&'a Region, &'a [ExprId]), Vec<Expr>>,
}

impl<'a> Formulas<'a> {
    pub fn new(values: &'a Values, point: Point) -> Self {
        Self { values, point, lowered: HashMap::new(), regions: HashMap::new() }
    }

    /// Regions run only in the lanes of `mask`.
    pub fn lower(&mut self, b: &mut Builder, root: ExprId, scalars: &Scalars, read: ReadField, mask: Mask) -> Expr {
        let exprs: &'a _ = &self.values.exprs;
        for id in exprs.parts(root) {
            let lowered = |operands: &[ExprId]| operands.iter().map(|operand| self.lowered[operand]).collect();
            let value = match &exprs[id] {
                _ if self.lowered.contains_key(&id) => continue,
                plan::Expr::Constant(word) => Expr::constant(Data::vector(exprs.ty(id)), *word),
                plan::Expr::Index { axis: 0, offset } => Expr::lanes_from(self.point[0].cast(Data::I64) + *offset),
                plan::Expr::Index { axis, offset } => (self.point[*axis].cast(Data::I64) + *offset).splat(),
                plan::Expr::Read { value, axes: Axes::NONE, .. } => scalars[value],
                plan::Expr::Read { value, offset, .. } => read(*value, *offset),
                plan::Expr::Apply(op, operands) => match as_logical_shift(self.values, id) {
                    Some((source, bits)) => {
                        b.define("t", Expr::shift_in_zeros(as_uniform(self.lowered[&source]), bits))
                    }
                    None => b.define("t", apply(*op, exprs.ty(id), lowered(operands))),
                },
                plan::Expr::Region(region, result, operands) => {
                    let (arguments, wanted) = (lowered(operands), exprs.results_in_use(region));
                    let run = || run_region(b, region, arguments, wanted, mask);
                    self.regions.entry((region, operands)).or_insert_with(run)[*result]
                }
            };
            self.lowered.insert(id, value);
        }
        as_uniform(self.lowered[&root])
    }
}

/// The operand and the count of a shift to the right whose copies of the sign are masked off.
fn as_logical_shift(Values { exprs, .. }: &Values, id: ExprId) -> Option<(ExprId, i64)> {
    let with_constant = |id: ExprId, wanted: Binary| match &exprs[id] {
        plan::Expr::Apply(Pointwise::Binary(op), operands) if *op == wanted && exprs.ty(id) == Type::Int => {
            Some((operands[0], exprs[operands[1]].constant()?))
        }
        _ => None,
    };
    let (shifted, mask) = with_constant(id, Binary::And)?;
    let (source, bits) = with_constant(shifted, Binary::ShiftRight)?;
    (bits < 64 && mask == Word::MAX >> bits).then_some((source, bits.cast_signed()))
}

/// Only the `wanted` results are right, and only in the lanes of `mask`.
fn run_region(
    b: &mut Builder,
    region: &Region,
    mut arguments: Vec<Expr>,
    wanted: &BTreeSet<usize>,
    mask: Mask,
) -> Vec<Expr> {
    let carried = region.body.results.len();
    arguments[..carried].iter_mut().for_each(|argument| *argument = b.variable("carried", *argument));
    let mut round = Round::new(&region.body, &arguments);
    let advance = |b: &mut Builder, mut round: Round, mask: Mask| {
        for (k, next) in round.results(b, mask).into_iter().enumerate() {
            b.assign(arguments[k], if wanted.contains(&k) { mask.merge(next, arguments[k]) } else { next });
        }
    };
    if region.is_loop {
        mask.repeat(b, arguments[carried], |b, live| {
            let condition = round.condition(b, live);
            live.continue_while(b, condition);
            advance(b, round, live);
        });
    } else {
        let condition = round.condition(b, mask);
        mask.branch(b, condition, |b, taken| advance(b, round, taken));
    }
    arguments[..carried].iter().map(|&result| mask.unfused(result)).collect()
}

/// One evaluation of a body.
pub(super) struct Round<'a> {
    body: &'a Body,
    arguments: &'a [Expr],
    /// The value of each node so far.
    nodes: Vec<Expr>,
    /// The results of the inner regions that have been run.
    inner: HashMap<NodeId, Expr>,
}

impl<'a> Round<'a> {
    pub fn new(body: &'a Body, arguments: &'a [Expr]) -> Self {
        Self { body, arguments, nodes: Vec::new(), inner: HashMap::new() }
    }

    pub fn condition(&mut self, b: &mut Builder, mask: Mask) -> Expr {
        let condition = self.body.condition.expect("a region has a condition");
        self.lower(b, condition.0 + 1, mask);
        self.nodes[condition.0]
    }

    /// They stay good while the arguments are assigned.
    pub fn results(&mut self, b: &mut Builder, mask: Mask) -> Vec<Expr> {
        self.lower(b, self.body.graph.len(), mask);
        self.body.results.iter().map(|result| self.nodes[result.0]).collect()
    }

    fn lower(&mut self, b: &mut Builder, end: usize, mask: Mask) {
        let body = self.body;
        for id in (self.nodes.len()..end).map(NodeId) {
            let lowered = |operands: &[NodeId]| operands.iter().map(|operand| self.nodes[operand.0]).collect();
            let value = match &body[id].op {
                Op::Constant(word) => Expr::constant(Data::vector(body[id].ty), *word),
                Op::Argument(argument) => self.arguments[*argument],
                Op::Pointwise(op, operands) => apply(*op, body[id].ty, lowered(operands)),
                Op::Region(region, _, operands) => {
                    if let Some(run) = body.runs().iter().find(|run| run[0] == id) {
                        let wanted = run.iter().map(|&id| body[id].op.result()).collect();
                        let results = run_region(b, region, lowered(operands), &wanted, mask);
                        self.inner.extend(run.iter().map(|&id| (id, results[body[id].op.result()])));
                    }
                    self.inner[&id]
                }
                op => unreachable!("the graph's verifier allows no {op:?} at one point"),
            };
            self.nodes.push(b.define("t", value));
        }
    }
}

/// An operation of the graph, which gives a `ty`.
pub(super) fn apply(op: Pointwise, ty: Type, operands: Vec<Expr>) -> Expr {
    let constant = operands[operands.len() - 1].as_constant().map(i64::cast_unsigned);
    match (op, constant) {
        (Pointwise::Binary(op @ (Binary::Divide | Binary::Remainder)), Some(divisor))
            if ty == Type::Int && divisor.is_power_of_two() && divisor.cast_signed() > 1 =>
        {
            let (dividend, bits) = (as_uniform(operands[0]), i64::from(divisor.ilog2()));
            if op == Binary::Divide {
                Expr::divide_by_power(dividend, bits)
            } else {
                Expr::remainder_by_power(dividend, bits)
            }
        }
        (Pointwise::LookUp(table), _) => {
            let buffer = BufferName::Field(Field::State(table.state as usize));
            let buffer = Operation::Buffer(buffer, Some(Format::new(Axes::POINTS, ty)));
            let start =
                Expr::input(format!("table{}", table.state), buffer, Pointer::global(Data::Element(ty)).read_only());
            Expr::look_up(ty, start, i64::from(table.length), as_uniform(operands[0]))
        }
        // Compilers make these cheap, but only if they see the constant.
        (Pointwise::Binary(Binary::Divide | Binary::Remainder | Binary::ShiftLeft | Binary::ShiftRight), Some(_))
            if !ty.is_float() =>
        {
            Expr::apply(op, ty, &[as_uniform(operands[0]), operands[1]])
        }
        (Pointwise::Binary(Binary::Divide), Some(divisor)) => {
            // Means and differences have small whole divisors, and a GPU's compiler finds their reciprocals beforehand.
            let is_whole = (1..=MAX_LITERAL).any(|whole| f64::from(whole).to_bits() == divisor);
            let divisor =
                if is_whole { Expr::constant(Data::Element(ty), divisor) } else { element_as_uniform(ty, divisor) };
            Expr::divide_by(ty, as_uniform(operands[0]), divisor)
        }
        _ => Expr::apply(op, ty, &Vec::from_iter(operands.into_iter().map(as_uniform))),
    }
}

/// Keeps a constant vector out of the text, as far as [`element_as_uniform`] does.
fn as_uniform(value: Expr) -> Expr {
    let (Some(bits), Data::Vector(ty)) = (value.as_constant(), value.data()) else { return value };
    element_as_uniform(ty, bits.cast_unsigned()).splat()
}

/// Makes a uniform of a constant that may have come from the size of the grid, as a spacing or a midpoint does. That is
/// any but the few that compilers make use of.
fn element_as_uniform(ty: Type, word: Word) -> Expr {
    let (real, integer) = (f64::from_bits(word), word.cast_signed());
    let is_literal = match ty.is_float() {
        true => !real.is_finite() || [0.0, 0.5, 1.0, 2.0, 4.0].contains(&real.abs()),
        false => integer.unsigned_abs() <= MAX_LITERAL.into(),
    };
    if is_literal {
        return Expr::constant(Data::Element(ty), word);
    }
    let bits = if ty == Type::F32 { (real as f32).to_bits().into() } else { integer };
    Expr::input("c", Operation::Uniform(vec![bits]), Data::Element(ty))
}
