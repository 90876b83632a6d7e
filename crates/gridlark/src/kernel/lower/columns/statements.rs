//! The statements of a column program, a vector at a time.
//!
//! Every index is clamped unless it is known to be in range, so no access leaves its array, whatever a lane holds.

use std::collections::HashMap;

use super::access::{Memories, Site};
use crate::graph::{Access, Binary, Head, Memory, Op, Pointwise, Slot, Statement, Subscript};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::arithmetic::apply;
use crate::kernel::lower::masks::{Mask, any};
use crate::plan::{ColumnPlan, Form, Placement};

/// A shorter loop is not worth a prefetch.
const LONG_LOOP: i64 = 16;

pub(super) struct Program<'a> {
    plan: &'a ColumnPlan,
    memories: Memories<'a>,
    vectors: HashMap<Slot, Expr>,
    /// The slots that are [counted](Form::Counted), as indices.
    counts: HashMap<Slot, Expr>,
    /// For each array, the mask under which it was declared. The other lanes never read it.
    masks_of_arrays: HashMap<usize, Mask>,
    /// The counter of the innermost loop whose next round is prefetched, and what that round adds to it.
    long_loop: Option<(Slot, i64)>,
}

impl<'a> Program<'a> {
    pub fn lower(b: &mut Builder, plan: &'a ColumnPlan, memories: Memories<'a>) {
        let (vectors, counts, masks_of_arrays) = Default::default();
        let mut program = Self { plan, memories, vectors, counts, masks_of_arrays, long_loop: None };
        program.block(b, &plan.program.statements, Mask::all(plan.lanes));
    }

    fn block(&mut self, b: &mut Builder, block: &[Statement], mask: Mask) {
        for statement in block {
            match statement {
                Statement::Compute(slot) => self.compute(b, *slot),
                Statement::Load(slot, access) => self.load(b, *slot, access),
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
            Head::If(slot) => b.when(any(self.vectors[&slot]), |b| self.block(b, block, mask)),
            Head::While(limit) => mask.repeat(b, self.vectors[&limit], |b, live| self.block(b, block, live)),
            Head::For { counter, low, high, is_backwards } => {
                let (outer, is_gpu) = (self.long_loop, self.plan.lanes == 1);
                if is_gpu && self.plan.prefetches && high - low >= LONG_LOOP {
                    self.long_loop = Some((counter, if is_backwards { -1 } else { 1 }));
                }
                let unrolling = (!self.plan.placements.unrolled.contains(&counter)).then_some(1);
                let kind = if is_gpu { LoopKind::Unrolled(unrolling) } else { LoopKind::Serial(1.into()) };
                b.for_each(kind, "n", low, high, |b, index| {
                    self.count(b, counter, if is_backwards { Expr::from(low + high - 1) - index } else { index });
                    self.block(b, block, mask);
                });
                self.long_loop = outer;
            }
        }
    }

    fn compute(&mut self, b: &mut Builder, slot: Slot) {
        let (node, is_counted) =
            (&self.plan.program.body[slot], matches!(self.plan.forms[slot.0], Form::Counted { .. }));
        match (&node.op, is_counted) {
            (Op::Constant(word), true) => self.count(b, slot, word.cast_signed().into()),
            (Op::Constant(word), false) => self.define(b, slot, Expr::constant(Data::vector(node.ty), *word)),
            (Op::Pointwise(Pointwise::Binary(op), operands), true) => {
                let [left, right] = [0, 1].map(|k| self.counts[&operands[k]]);
                let count = match op {
                    Binary::Add => left + right,
                    Binary::Subtract => left - right,
                    Binary::Multiply => left * right,
                    Binary::Divide => left / right,
                    Binary::Min => left.min(right),
                    Binary::Max => left.max(right),
                    op => unreachable!("{op:?} keeps no count"),
                };
                self.count(b, slot, count);
            }
            (Op::Pointwise(op, operands), _) => {
                self.define(
                    b,
                    slot,
                    apply(*op, node.ty, operands.iter().map(|operand| self.vectors[operand]).collect()),
                );
            }
            (op, _) => unreachable!("the graph's verifier lets no statement compute {op:?}"),
        }
    }

    fn declare(&mut self, b: &mut Builder, array: usize, initial: Option<Slot>, mask: Mask) {
        let (ty, length) = self.plan.program.arrays[array];
        self.masks_of_arrays.insert(array, mask);
        self.memories.declare(b, array);
        // Lanes that are masked off read registers too, so those always start with a value.
        let is_in_registers = self.plan.placements.of_arrays[array] == Placement::Registers;
        let zero = is_in_registers.then(|| Expr::constant(Data::vector(ty), 0));
        if let Some(value) = initial.map(|slot| self.vectors[&slot]).or(zero) {
            b.serial("k", 0, length, |b, k| Site::Dense(self.memories.element_of(array, k)).write(b, ty, value));
        }
    }

    fn load(&mut self, b: &mut Builder, slot: Slot, access: &Access) {
        if let Some((counter, step)) = self.long_loop.filter(|it| access.indices.iter().any(|index| index.slot == it.0))
        {
            self.memories.prefetch(b, access, &|b, subscript, lane| match subscript.slot == counter {
                true => (self.counts[&counter] + step).clamped(subscript.length),
                false => self.index(b, subscript, lane),
            });
        }
        let site = self.memories.locate(b, access, &|b, subscript, lane| self.index(b, subscript, lane));
        self.define(b, slot, site.expect("what is loaded exists").read(self.plan.program.body[slot].ty));
    }

    /// A lane that is masked off keeps the old element.
    fn store(&mut self, b: &mut Builder, access: &Access, slot: Slot, mask: Mask) {
        let Some(site) = self.memories.locate(b, access, &|b, subscript, lane| self.index(b, subscript, lane)) else {
            return;
        };
        let (ty, value) = (self.plan.program.body[slot].ty, self.vectors[&slot]);
        let is_masked = matches!(access.memory, Memory::Array(array) if self.masks_of_arrays[&array] != mask);
        site.write(b, ty, if is_masked { mask.merge(value, site.read(ty)) } else { value });
    }

    fn index(&self, b: &mut Builder, Subscript { slot, length, .. }: Subscript, lane: Expr) -> Expr {
        match self.plan.forms[slot.0] {
            Form::Counted { least: 0.., most, .. } if most < length => self.counts[&slot],
            Form::Counted { .. } => self.counts[&slot].clamped(length),
            ref form => {
                let index = b.define(
                    "index",
                    self.vectors[&slot].lane(if matches!(form, Form::Varying) { lane } else { 0.into() }),
                );
                index.lt(0).select(0, index.lt(length).select(index, length - 1)).cast(Data::Index)
            }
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
