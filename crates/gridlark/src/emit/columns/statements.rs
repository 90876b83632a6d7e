//! The statements of a column program, a vector at a time. A mask holds the lanes that a branch or a loop goes on with.
//!
//! Slot N is `vN`, and also the plain integer `nN` if it is counted.

use super::access::{Layouts, Round, Site};
use crate::emit::source::{Source, put};
use crate::emit::spelling::{constant, element, operation, type_name};
use crate::graph::{Access, Binary, Head, Memory, Op, Pointwise, Slot, Statement, Type};
use crate::plan::{ColumnPlan, Form, Placement};

/// A shorter loop is not worth a prefetch.
const LONG_LOOP: i64 = 16;

pub(super) struct Printer<'a> {
    work: &'a ColumnPlan,
    layouts: &'a Layouts<'a>,
    out: &'a mut Source,
    /// The name of the mask, unless all lanes are at work.
    mask: Option<String>,
    /// For each array, the mask under which it was declared. The other lanes never read it.
    masks_of_arrays: Vec<Option<String>>,
    masks_made: usize,
    /// The innermost loop whose next round is prefetched.
    long_loop: Option<Round>,
}

impl<'a> Printer<'a> {
    pub fn print(layouts: &'a Layouts, out: &'a mut Source) {
        let (work, masks_of_arrays) = (layouts.work, vec![None; layouts.work.program.arrays.len()]);
        Self { work, layouts, out, mask: None, masks_of_arrays, masks_made: 0, long_loop: None }
            .body(&work.program.statements);
    }

    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Compute(slot) => match &self.work.program.body[*slot].op {
                    Op::Constant(word) if self.is_counted(*slot) => self.count(*slot, &word.cast_signed().to_string()),
                    Op::Constant(word) => self.define(*slot, &constant(self.ty(*slot), *word)),
                    Op::Pointwise(op, operands) => self.apply(*slot, *op, operands),
                    op => unreachable!("{op:?} in a column"),
                },
                Statement::Load(slot, access) => self.load(*slot, access),
                Statement::Store(access, slot) => self.store(access, *slot),
                Statement::Declare(array, initial) => self.declare(*array, *initial),
                Statement::Continue(slot) => {
                    let goes_on = self.mask.clone().inspect(|mask| put!(self.out, "{mask} &= v{};", slot.0));
                    put!(self.out, "if (!any_lane({})) break;", goes_on.unwrap_or(format!("v{}", slot.0)));
                }
                Statement::Block(head, inner) => {
                    let outer = (self.mask.clone(), self.long_loop);
                    self.open(*head);
                    self.body(inner);
                    self.out.close(1);
                    (self.mask, self.long_loop) = outer;
                }
            }
        }
    }

    fn open(&mut self, head: Head) {
        let is_vector = self.work.lanes > 1;
        match head {
            Head::If(slot) if is_vector && matches!(self.work.forms[slot.0], Form::Varying) => {
                let mask = self.narrow_mask(&format!("v{}", slot.0));
                put!(self.out, "if (any_lane({mask})) {{");
            }
            Head::If(slot) => put!(self.out, "if (any_lane(v{})) {{", slot.0),
            Head::While(limit) => {
                is_vector.then(|| self.narrow_mask("splat_b(1)"));
                put!(self.out, "for (i64 left = LANE(v{}, 0); left > 0; left--) {{", limit.0);
            }
            Head::For { counter, low, high, is_backwards } => {
                let name = format!("n{}", counter.0);
                if !is_vector {
                    put!(
                        self.out,
                        "#pragma unroll{}",
                        if self.work.placements.unrolled.contains(&counter) { "" } else { " 1" }
                    );
                }
                if !is_vector && self.work.prefetches && high - low >= LONG_LOOP {
                    self.long_loop = Some((counter, if is_backwards { -1 } else { 1 }));
                }
                match is_backwards {
                    true => put!(self.out, "for (idx {name} = {}; {name} >= {low}; {name}--) {{", high - 1),
                    false => put!(self.out, "for (idx {name} = {low}; {name} < {high}; {name}++) {{"),
                }
                self.define(counter, &format!("splat_i({name})"));
            }
        }
    }

    fn narrow_mask(&mut self, condition: &str) -> String {
        let name = format!("mask{}", self.masks_made);
        self.masks_made += 1;
        let outer = self.mask.replace(name.clone()).map_or_else(String::new, |outer| format!(" & {outer}"));
        put!(self.out, "truth {name} = {condition}{outer};");
        name
    }

    fn apply(&mut self, slot: Slot, op: Pointwise, operands: &[Slot]) {
        if let (true, Pointwise::Binary(op), &[left, right]) = (self.is_counted(slot), op, operands) {
            let (a, b) = (format!("n{}", left.0), format!("n{}", right.0));
            let text = match op {
                Binary::Add => format!("{a} + {b}"),
                Binary::Subtract => format!("{a} - {b}"),
                Binary::Multiply => format!("{a} * {b}"),
                Binary::Divide => format!("{a} / {b}"),
                Binary::Min => format!("least({a}, {b})"),
                Binary::Max => format!("most({a}, {b})"),
                op => unreachable!("{op:?} keeps no count"),
            };
            return self.count(slot, &text);
        }
        let names: Vec<String> = operands.iter().map(|operand| format!("v{}", operand.0)).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        self.define(slot, &operation(op, self.ty(operands[operands.len() - 1]), &names));
    }

    fn declare(&mut self, array: usize, initial: Option<Slot>) {
        let (ty, length) = self.work.program.arrays[array];
        self.masks_of_arrays[array] = self.mask.clone();
        let (placement, mut initial) =
            (self.work.placements.of_arrays[array], initial.map(|slot| format!("v{}", slot.0)));
        let site = match placement {
            Placement::Registers => {
                put!(self.out, "{} a{array}[{length}];", type_name(ty));
                // Lanes that are masked off read registers too, so those always start with a value.
                initial.get_or_insert_with(|| constant(ty, 0));
                Site::Variable(format!("a{array}[k]"))
            }
            Placement::Shared => Site::Shared(format!("a{array}[k][item]")),
            Placement::Scratch(word) => {
                put!(self.out, "GLOBAL {0} *const a{array} = (GLOBAL {0} *)(scratch + {word}) + item;", element(ty));
                Site::Dense(format!("a{array} + k * {}", self.work.width()))
            }
        };
        initial.inspect(|value| put!(self.out, "for (idx k = 0; k < {length}; k++) {}", site.write(ty, value)));
    }

    fn load(&mut self, slot: Slot, access: &Access) {
        self.long_loop.and_then(|round| self.layouts.prefetch(self.out, access, round));
        let site = self.layouts.locate(self.out, access, &format!("where{}", slot.0));
        self.define(slot, &site.expect("what is loaded exists").read(self.ty(slot)));
    }

    fn store(&mut self, access: &Access, slot: Slot) {
        put!(self.out, "{{");
        let (ty, mut value) = (self.ty(slot), format!("v{}", slot.0));
        if let Some(site) = self.layouts.locate(self.out, access, "where") {
            if let (Memory::Array(array), Some(mask)) = (access.memory, &self.mask)
                && self.masks_of_arrays[array] != self.mask
            {
                value = operation(Pointwise::Select, ty, &[mask, &value, &site.read(ty)]);
            }
            self.out.line(&site.write(ty, &value));
        }
        self.out.close(1);
    }

    fn count(&mut self, slot: Slot, text: &str) {
        put!(self.out, "const idx n{} = {text};", slot.0);
        self.define(slot, &format!("splat_i(n{})", slot.0));
    }

    fn define(&mut self, slot: Slot, text: &str) {
        put!(self.out, "const {} v{} = {text};", type_name(self.ty(slot)), slot.0);
    }

    fn is_counted(&self, slot: Slot) -> bool {
        matches!(self.work.forms[slot.0], Form::Counted { .. })
    }

    fn ty(&self, slot: Slot) -> Type {
        self.work.program.body[slot].ty
    }
}
