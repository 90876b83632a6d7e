//! Where a column's loads and stores go.
//!
//! Every index is bounded unless it is known to be in range, so no access leaves its array, whatever a lane holds.

use super::program::Program;
use crate::graph::{Access, Memory, Slot, Subscript, Type};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Mask, Point};
use crate::plan::{CPU_LINE_BYTES, Form, Format, Placement};

/// Where the lanes of a vector find an element.
enum Site {
    /// All read this address.
    Same(Expr),
    /// Side by side, from this address on.
    Dense(Expr),
    /// At these offsets from an address, and whether those follow each other.
    Scattered([Expr; 3]),
}

impl Program<'_> {
    pub(super) fn load(&self, b: &mut Builder, access: &Access, ty: Type) -> Expr {
        if let Some(long_loop) = self.long_loop.filter(|it| access.indices.iter().any(|index| index.slot == it.0)) {
            self.prefetch(b, access, long_loop);
        }
        match access.memory {
            Memory::Operand(k) if self.scalars.contains_key(&self.plan.inputs[k]) => self.scalars[&self.plan.inputs[k]],
            _ => self.locate(b, access).read(ty),
        }
    }

    /// A lane that is masked off keeps the old element of an array. Nothing is stored in a result that nothing needs.
    pub(super) fn store(&self, b: &mut Builder, access: &Access, slot: Slot, mask: Mask) {
        if matches!(access.memory, Memory::Result(result) if self.plan.outputs[result].is_none()) {
            return;
        }
        let (site, ty, value) = (self.locate(b, access), self.plan.program.body[slot].ty, self.vectors[&slot]);
        let is_masked = matches!(access.memory, Memory::Array(array) if self.arrays[&array].1 != mask);
        let value = if is_masked { mask.merge(value, site.read(ty)) } else { mask.unfused(value) };
        match site {
            Site::Dense(address) => b.store(address, value),
            Site::Scattered([start, offsets, is_dense]) => b.scatter(ty, start, offsets, is_dense, value),
            Site::Same(_) => unreachable!("only operands are the same in all columns"),
        }
    }

    pub(super) fn declare(&mut self, b: &mut Builder, array: usize, initial: Option<Slot>, mask: Mask) {
        let (&Self { plan, worker, .. }, name) = (&*self, format!("a{array}"));
        let ((ty, length), placement) = (plan.program.arrays[array], plan.placements.of_arrays[array]);
        let element = Data::Element(ty);
        let start = match placement {
            Placement::Registers => b.array(name, Space::Private, Data::vector(ty), length as usize),
            Placement::Shared => b.array(name, Space::Shared, element, length as usize * plan.items) + worker.item,
            Placement::Scratch(word) => b.define(name, (worker.scratch + word).pointing_to(element) + worker.item),
        };
        self.arrays.insert(array, (start, mask));
        // Lanes that are masked off read registers too, so those always start with a value.
        let zero = (placement == Placement::Registers).then(|| Expr::zero(Data::vector(ty)));
        if let Some(value) = initial.map(|slot| self.vectors[&slot]).or(zero) {
            b.serial("k", 0, length, |b, k| b.store(self.element_of(array, k), value));
        }
    }

    /// One element of all of a worker's columns lies together.
    fn element_of(&self, array: usize, position: Expr) -> Expr {
        let is_in_registers = self.plan.placements.of_arrays[array] == Placement::Registers;
        self.arrays[&array].0 + position * if is_in_registers { 1 } else { self.plan.width() }
    }

    fn locate(&self, b: &mut Builder, access: &Access) -> Site {
        let (plan, (start, format)) = (self.plan, self.start_of(access.memory));
        let is_varying = access.indices.iter().any(|it| matches!(plan.forms[it.slot.0], Form::Varying));
        let array = if let Memory::Array(array) = access.memory { Some(array) } else { None };
        if is_varying && (array.is_none() || plan.lanes > 1) {
            let offsets = b.array("where", Space::Private, Data::Offset, plan.lanes);
            b.serial("k", 0, plan.lanes, |b, lane| {
                let position = position(access, format, |it| self.index(b, access.memory, it, lane));
                let in_memory = if array.is_some() { position * plan.width() + lane } else { position };
                b.store(offsets + lane, format.map_or(in_memory, |it| self.columns[&it][0].at(lane) + position));
            });
            return Site::Scattered([start, offsets, false.into()]);
        }
        let position = position(access, format, |it| self.index(b, access.memory, it, 0.into()));
        match (array, format.filter(|it| !it.axes.iter().all(|axis| plan.program.is_local(axis)))) {
            (Some(array), _) => Site::Dense(self.element_of(array, position)),
            (None, None) => Site::Same(start + position),
            (None, Some(format)) => {
                let (level, [offsets, is_dense]) = (start + position, self.columns[&format]);
                // A column touches far more rows than a processor can follow by itself.
                if plan.prefetches && plan.lanes > 1 {
                    b.prefetch_far(level + offsets.load() + plan.lanes.max(CPU_LINE_BYTES / format.element_bytes()));
                }
                Site::Scattered([level, offsets, is_dense])
            }
        }
    }

    /// A GPU asks early for what a loop's next round loads, since a column has too few neighbours to hide the wait.
    fn prefetch(&self, b: &mut Builder, access: &Access, (counter, step): (Slot, i64)) {
        let next = |it: Subscript| match it.slot == counter {
            true => (self.counts[&counter] + step).bounded(it.length),
            false => self.index(b, access.memory, it, 0.into()),
        };
        let address = match (access.memory, self.start_of(access.memory)) {
            (Memory::Array(array), _) if matches!(self.plan.placements.of_arrays[array], Placement::Scratch(_)) => {
                self.element_of(array, position(access, None, next))
            }
            (Memory::Operand(_), (start, Some(format))) => {
                start + position(access, Some(format), next) + self.columns[&format][0].load()
            }
            _ => return,
        };
        b.prefetch_far(address);
    }

    /// The address of a memory, and its format if it is a field on the grid.
    fn start_of(&self, memory: Memory) -> (Expr, Option<Format>) {
        let Self { cx, plan, .. } = *self;
        match memory {
            Memory::Array(array) => (self.arrays[&array].0, None),
            Memory::Table(table) => (cx.input(plan.inputs[table]), None),
            Memory::Operand(k) => (cx.input(plan.inputs[k]), Some(cx.values.format(plan.inputs[k]))),
            Memory::Result(k) => {
                plan.outputs[k].map(|it| (cx.output(it), Some(cx.values.format(it)))).expect("it is needed")
            }
        }
    }

    fn index(&self, b: &mut Builder, memory: Memory, Subscript { slot, length, .. }: Subscript, lane: Expr) -> Expr {
        match self.plan.forms[slot.0] {
            Form::Counted { least: 0.., most, .. } if most < length => self.counts[&slot],
            // A table gives its nearest entry. In any other memory, only a value that is discarded lies out of range.
            Form::Counted { least: ..0, .. } if matches!(memory, Memory::Table(_)) => {
                self.counts[&slot].clamped(length)
            }
            Form::Counted { .. } => self.counts[&slot].bounded(length),
            ref form => {
                let lane = if matches!(form, Form::Varying) { lane } else { 0.into() };
                let index = b.define("index", self.vectors[&slot].lane(lane));
                index.lt(0).select(0, index.lt(length).select(index, length - 1)).to_index()
            }
        }
    }
}

/// How far an element lies from the start of its column in a field, or else from the start of an array or a table,
/// whose first index runs fastest.
fn position(access: &Access, format: Option<Format>, mut index: impl FnMut(Subscript) -> Expr) -> Expr {
    let Some(format) = format else {
        return access.indices.iter().rev().fold(Expr::from(0), |outer, &it| outer * it.length + index(it));
    };
    let mut point = Point::default();
    access.indices.iter().for_each(|&subscript| point[subscript.axis] = index(subscript));
    Expr::point(format, 0, point)
}

impl Site {
    fn read(&self, ty: Type) -> Expr {
        match *self {
            Self::Same(address) => address.load().splat(),
            Self::Dense(address) if address.data().is_vector() => address.load(),
            Self::Dense(address) => address.load_vector(),
            Self::Scattered([start, offsets, is_dense]) => Expr::gather(ty, start, offsets, is_dense),
        }
    }
}
