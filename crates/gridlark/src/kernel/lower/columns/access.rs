//! Where a column's loads and stores go.

use std::collections::BTreeMap;

use crate::graph::{AXES, Access, Axes, Memory, Subscript, Type};
use crate::kernel::ir::intrinsic::{GATHER, PREFETCH_FAR, SCATTER};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::context::{Context, Scalars, Span};
use crate::kernel::lower::workers::Worker;
use crate::plan::{ColumnPlan, Form, Format, Placement, ValueId};

const LINE_BYTES: usize = 64;

/// The fields and the arrays of the columns that a vector has in hand.
pub(super) struct Memories<'a> {
    cx: Context<'a>,
    plan: &'a ColumnPlan,
    worker: Worker,
    scalars: Scalars,
    /// For each format, the array of the offsets at which the lanes' columns start, and whether those lie side by side.
    columns: BTreeMap<Format, [Expr; 2]>,
    /// The start of each array that has been declared.
    arrays: BTreeMap<usize, Expr>,
}

/// Gives the value of a subscript in a lane.
pub(super) type Index<'a> = &'a dyn Fn(&mut Builder, Subscript, Expr) -> Expr;

/// Where the lanes of a vector find an element.
pub(super) enum Site {
    /// A scalar, in every lane.
    Vector(Expr),
    /// All read this address.
    Same(Expr),
    /// Side by side, from this address on.
    Dense(Expr),
    /// At these offsets from an address, and whether those follow each other.
    Scattered([Expr; 3]),
}

impl<'a> Memories<'a> {
    /// `column_of` gives the number of a lane's column.
    pub fn new(
        b: &mut Builder,
        cx: Context<'a>,
        plan: &'a ColumnPlan,
        worker: Worker,
        scalars: Scalars,
        column_of: &dyn Fn(Expr) -> Expr,
    ) -> Self {
        let on_grid = plan.fields(cx.values).filter(|&field| !cx.values[field].axes.is_points());
        let mut columns = BTreeMap::new();
        for format in on_grid.map(|field| cx.values.format(field)) {
            columns.entry(format).or_insert_with(|| {
                [b.array("at", Space::Private, Data::Offset, plan.lanes), b.variable("dense", true)]
            });
        }
        b.serial("k", 0, plan.lanes, |b, lane| {
            let column = b.define("column", column_of(lane));
            let point = Span::new(plan.area).locate(b, column);
            for (&format, &[offsets, is_dense]) in &columns {
                b.store(offsets + lane, Expr::point(format, 0, point));
                b.assign(is_dense, is_dense & (offsets + lane).load().equals(offsets.load() + lane));
            }
        });
        Self { cx, plan, worker, scalars, columns, arrays: BTreeMap::new() }
    }

    pub fn declare(&mut self, b: &mut Builder, array: usize) {
        let ((ty, length), name) = (self.plan.program.arrays[array], format!("a{array}"));
        let start = match self.plan.placements.of_arrays[array] {
            Placement::Registers => b.array(name, Space::Private, Data::vector(ty), length as usize),
            Placement::Shared => {
                b.array(name, Space::Shared, Data::Element(ty), length as usize * self.plan.items) + self.worker.item
            }
            Placement::Scratch(word) => {
                b.define(name, (self.worker.scratch + word).pointing_to(Data::Element(ty)) + self.worker.item)
            }
        };
        self.arrays.insert(array, start);
    }

    /// One element of all of a worker's columns lies together.
    pub fn element_of(&self, array: usize, position: Expr) -> Expr {
        let is_in_registers = self.plan.placements.of_arrays[array] == Placement::Registers;
        self.arrays[&array] + position * if is_in_registers { 1 } else { self.plan.width() }
    }

    /// There is none for a result that nothing needs.
    pub fn locate(&self, b: &mut Builder, access: &Access, index: Index) -> Option<Site> {
        let is_varying = access.indices.iter().any(|it| matches!(self.plan.forms[it.slot.0], Form::Varying));
        let lane_by_lane = |b: &mut Builder, start: Expr, offset: &dyn Fn(&mut Builder, Expr) -> Expr| {
            let offsets = b.array("where", Space::Private, Data::Offset, self.plan.lanes);
            b.serial("k", 0, self.plan.lanes, |b, lane| {
                let offset = offset(b, lane);
                b.store(offsets + lane, offset);
            });
            Site::Scattered([start, offsets, false.into()])
        };
        let packed = |b: &mut Builder, lane: Expr| packed_position(b, access, index, lane);
        Some(match access.memory {
            Memory::Array(array) if is_varying && self.plan.lanes > 1 => {
                lane_by_lane(b, self.arrays[&array], &|b, lane| packed(b, lane) * self.plan.width() + lane)
            }
            Memory::Array(array) => Site::Dense(self.element_of(array, packed(b, 0.into()))),
            Memory::Table(table) if is_varying => lane_by_lane(b, self.cx.input(self.plan.inputs[table]), &packed),
            Memory::Table(table) => Site::Same(self.cx.input(self.plan.inputs[table]) + packed(b, 0.into())),
            Memory::Operand(_) | Memory::Result(_) => {
                let (field, start) = self.field(access)?;
                let format = self.cx.values.format(field);
                if format.axes == Axes::NONE {
                    return Some(Site::Vector(self.scalars[&field]));
                }
                let (start, [offsets, is_dense]) = (start(), self.columns[&format]);
                let in_column = |b: &mut Builder, lane: Expr| in_column(b, format, access, index, lane);
                if is_varying {
                    return Some(lane_by_lane(b, start, &|b, lane| (offsets + lane).load() + in_column(b, lane)));
                }
                let level = start + in_column(b, 0.into());
                if format.axes.iter().all(|axis| self.plan.program.is_local(axis)) {
                    return Some(Site::Same(level));
                }
                // A column touches far more rows than a processor can follow by itself.
                if self.plan.prefetches && self.plan.lanes > 1 {
                    let ahead = self.plan.lanes.max(LINE_BYTES / format.element_bytes());
                    b.evaluate(PREFETCH_FAR.call([level + offsets.load() + ahead]));
                }
                Site::Scattered([level, offsets, is_dense])
            }
        })
    }

    /// A GPU asks early for what a load will want, since a column has too few neighbours to hide the wait.
    pub fn prefetch(&self, b: &mut Builder, access: &Access, index: Index) {
        let address = match (access.memory, self.field(access)) {
            (Memory::Array(array), _) if matches!(self.plan.placements.of_arrays[array], Placement::Scratch(_)) => {
                self.element_of(array, packed_position(b, access, index, 0.into()))
            }
            (Memory::Operand(_), Some((field, start))) => {
                let format = self.cx.values.format(field);
                start() + in_column(b, format, access, index, 0.into()) + self.columns[&format][0].load()
            }
            _ => return,
        };
        b.evaluate(PREFETCH_FAR.call([address]));
    }

    /// The value that is accessed, and what gives its address if it is a field.
    fn field(&self, access: &Access) -> Option<(ValueId, impl Fn() -> Expr)> {
        let (field, is_input) = match access.memory {
            Memory::Operand(operand) | Memory::Table(operand) => (self.plan.inputs[operand], true),
            Memory::Result(result) => (self.plan.outputs[result]?, false),
            Memory::Array(_) => return None,
        };
        Some((field, move || if is_input { self.cx.input(field) } else { self.cx.output(field) }))
    }
}

/// The place of an element in an array or a table, whose first index runs fastest.
fn packed_position(b: &mut Builder, access: &Access, index: Index, lane: Expr) -> Expr {
    access.indices.iter().rev().fold(0.into(), |outer: Expr, &it| outer * it.length + index(b, it, lane))
}

/// How far an element of a field lies from the start of its column.
fn in_column(b: &mut Builder, format: Format, access: &Access, index: Index, lane: Expr) -> Expr {
    let mut point = [Expr::from(0); AXES];
    access.indices.iter().for_each(|&subscript| point[subscript.axis] = index(b, subscript, lane));
    Expr::point(format, 0, point)
}

impl Site {
    pub fn read(&self, ty: Type) -> Expr {
        match *self {
            Self::Vector(vector) => vector,
            Self::Same(address) => address.load().splat(),
            Self::Dense(address) if address.data().is_vector() => address.load(),
            Self::Dense(address) => address.load_vector(),
            Self::Scattered(arguments) => GATHER.call_for(ty, arguments),
        }
    }

    pub fn write(&self, b: &mut Builder, ty: Type, value: Expr) {
        match *self {
            Self::Dense(address) => b.store(address, value),
            Self::Scattered([start, offsets, is_dense]) => {
                b.evaluate(SCATTER.call_for(ty, [start, offsets, is_dense, value]))
            }
            Self::Vector(_) | Self::Same(_) => unreachable!("only operands are the same in all columns"),
        }
    }
}
