//! The statements of a column program, a vector at a time.

use std::collections::{BTreeMap, HashMap};

use crate::graph::{Binary, Head, Op, Pointwise, Slot, Statement};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::{Context, Mask, Scalars, Span, Worker, apply};
use crate::plan::{ColumnPlan, Form, Format};

/// A shorter loop is not worth a prefetch.
const LONG_LOOP: i64 = 16;

/// The program, on the columns that a vector has in hand.
pub(super) struct Program<'a> {
    pub cx: Context<'a>,
    pub plan: &'a ColumnPlan,
    pub worker: Worker,
    pub scalars: Scalars,
    /// For each format, the array of the offsets at which the lanes' columns start, and whether those lie side by side.
    pub columns: BTreeMap<Format, [Expr; 2]>,
    /// The start of each array, and the mask under which it was declared. The other lanes never read it.
    pub arrays: HashMap<usize, (Expr, Mask)>,
    pub vectors: HashMap<Slot, Expr>,
    /// The slots that are [counted](Form::Counted), as indices.
    pub counts: HashMap<Slot, Expr>,
    /// The counter of the innermost loop whose next round is prefetched, and what that round adds to it.
    pub long_loop: Option<(Slot, i64)>,
}

impl<'a> Program<'a> {
    pub fn new(cx: Context<'a>, plan: &'a ColumnPlan, worker: Worker, scalars: Scalars) -> Self {
        let (columns, arrays, vectors, counts) = Default::default();
        Self { cx, plan, worker, scalars, columns, arrays, vectors, counts, long_loop: None }
    }

    /// `column_of` gives the number of a lane's column.
    pub fn run(mut self, b: &mut Builder, column_of: impl Fn(Expr) -> Expr) {
        let Self { cx: Context { values, .. }, plan, .. } = self;
        for field in plan.fields(values).filter(|&field| !values[field].axes.is_points()) {
            let start = || [b.array("at", Space::Private, Data::Offset, plan.lanes), b.variable("dense", true)];
            self.columns.entry(values.format(field)).or_insert_with(start);
        }
        b.serial("k", 0, plan.lanes, |b, lane| {
            let column = b.define("column", column_of(lane));
            let point = Span::new(plan.area).locate(b, column);
            for (&format, &[offsets, is_dense]) in &self.columns {
                b.store(offsets + lane, Expr::point(format, 0, point));
                b.assign(is_dense, is_dense & offsets.at(lane).equals(offsets.load() + lane));
            }
        });
        self.block(b, &plan.program.statements, Mask::all(plan.lanes));
    }

    fn block(&mut self, b: &mut Builder, block: &[Statement], mask: Mask) {
        for statement in block {
            match statement {
                Statement::Compute(slot) => self.compute(b, *slot),
                Statement::Load(slot, access) => {
                    let loaded = self.load(b, access, self.plan.program.body[*slot].ty);
                    self.define(b, *slot, loaded);
                }
                Statement::Store(access, slot) => self.store(b, access, *slot, mask),
                Statement::Declare(array, initial) => self.declare(b, *array, *initial, mask),
                Statement::Continue(slot) => mask.continue_while(b, self.vectors[slot]),
                Statement::Block(head, inner) => self.nested(b, *head, inner, mask),
            }
        }
    }

    fn nested(&mut self, b: &mut Builder, head: Head, block: &[Statement], mask: Mask) {
        match head {
            Head::If(slot) if matches!(self.plan.forms[slot.0], Form::Varying) => {
                mask.branch(b, self.vectors[&slot], |b, taken| self.block(b, block, taken));
            }
            Head::If(slot) => b.when(self.vectors[&slot].any(), |b| self.block(b, block, mask)),
            Head::While(limit) => mask.repeat(b, self.vectors[&limit], |b, live| self.block(b, block, live)),
            Head::For { counter, low, high, is_backwards } => {
                let (outer, is_gpu) = (self.long_loop, self.plan.lanes == 1);
                if is_gpu && self.plan.prefetches && high - low >= LONG_LOOP {
                    self.long_loop = Some((counter, if is_backwards { -1 } else { 1 }));
                }
                let unrolling = (!self.plan.placements.unrolled.contains(&counter)).then_some(1);
                let kind = if is_gpu { LoopKind::Unrolled(unrolling) } else { LoopKind::Serial(1.into()) };
                b.for_each(kind, "n", low, high, |b, index| {
                    self.count(b, counter, if is_backwards { low + high - 1 - index } else { index });
                    self.block(b, block, mask);
                });
                self.long_loop = outer;
            }
        }
    }

    fn compute(&mut self, b: &mut Builder, slot: Slot) {
        let node = &self.plan.program.body[slot];
        match (&node.op, matches!(self.plan.forms[slot.0], Form::Counted { .. })) {
            (Op::Constant(word), true) => self.count(b, slot, word.cast_signed().into()),
            (Op::Constant(word), false) => self.define(b, slot, Expr::constant(Data::vector(node.ty), *word)),
            (Op::Pointwise(Pointwise::Binary(op), operands), true) => {
                let [left, right] = [0, 1].map(|k| self.counts[&operands[k]]);
                let count = match op {
                    Binary::Add => left + right,
                    Binary::Subtract => left - right,
                    Binary::Multiply => left * right,
                    Binary::Divide => left / right,
                    Binary::Min => Expr::unfused(left.min(right)),
                    Binary::Max => Expr::unfused(left.max(right)),
                    op => unreachable!("{op:?} keeps no count"),
                };
                self.count(b, slot, count);
            }
            (Op::Pointwise(op, operands), _) => {
                let operands = operands.iter().map(|operand| self.vectors[operand]).collect();
                self.define(b, slot, apply(*op, node.ty, operands));
            }
            (op, _) => unreachable!("the graph's verifier lets no statement compute {op:?}"),
        }
    }

    fn count(&mut self, b: &mut Builder, slot: Slot, count: Expr) {
        let count = b.define(format!("n{}", slot.0), count);
        self.counts.insert(slot, count);
        self.vectors.insert(slot, count.splat());
    }

    fn define(&mut self, b: &mut Builder, slot: Slot, vector: Expr) {
        self.vectors.insert(slot, b.define(format!("v{}", slot.0), vector));
    }
}
