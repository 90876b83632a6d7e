//! What the lowering of every kernel needs: the addresses of fields and scalars, and the numbers that become uniforms.

use std::array::from_fn;
use std::collections::BTreeMap;

use crate::graph::{AXES, AXIS_NAMES, Axes, Bounds, Offset};
use crate::host::{BufferName, Module};
use crate::kernel::ir::{Builder, Data, Expr, Operation, Pointer};
use crate::plan::{ActivityGrid, Plan, ScalarLayout, Target, ValueId, ValueKind, Values};

/// An index or a length up to this is taken to be a width of the stencil, which no size of the grid changes.
const MAX_STENCIL_WIDTH: i64 = 16;

pub(super) type Point = [Expr; AXES];

/// The vector that holds each scalar which a function has loaded.
pub(super) type Scalars = BTreeMap<ValueId, Expr>;

/// What all of a program's routines share.
pub(crate) struct Setting {
    pub target: Target,
    pub scalars: ScalarLayout,
    /// If tasks sleep.
    pub activity: Option<ActivityGrid>,
}

impl Setting {
    /// What a module needs of a buffer. Fields have their sizes from their layouts instead.
    pub fn words_in(&self, module: &Module, buffer: BufferName) -> u128 {
        match buffer {
            BufferName::Scalars => self.scalars.words() as u128,
            BufferName::Scratch => module.scratch_words,
            BufferName::Parts => module.parts_words,
            BufferName::WakeTimes => self.activity.map_or(0, |grid| grid.count() as u128),
            BufferName::Workspace => module.workspace_words as u128,
            BufferName::Table(table) => module.tables[table].len() as u128,
            BufferName::Field(_) => 0,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub plan: &'a Plan,
    pub values: &'a Values,
    pub target: &'a Target,
    pub setting: &'a Setting,
    /// The lanes of a vector, and the axes of the grid.
    pub lanes: usize,
    pub rank: usize,
    /// Whether a worker is a thread with vectors.
    pub is_cpu: bool,
    /// Whether the kernel may write over a field that it reads.
    pub fields_overlap: bool,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan, setting: &'a Setting) -> Self {
        let (Plan { values, lanes, .. }, target) = (plan, &setting.target);
        let (rank, is_cpu) = (values.shape.rank, target.has_vectors());
        Self { plan, values, target, setting, lanes: *lanes, rank, is_cpu, fields_overlap: false }
    }

    /// The address of the point `[0, 0, 0]` of a field that the kernel only reads.
    pub fn input(self, field: ValueId) -> Expr {
        self.field(field, true)
    }

    pub fn output(self, field: ValueId) -> Expr {
        self.field(field, false)
    }

    fn field(self, field: ValueId, is_const: bool) -> Expr {
        let (buffer, format) = (BufferName::Field(self.plan.storage.fields[&field]), Some(self.values.format(field)));
        let pointer = Pointer::global(Data::Element(self.values[field].ty));
        let pointer = Pointer { is_const, is_restrict: !self.fields_overlap, ..pointer };
        Expr::input(format!("f{}", field.0), Operation::Buffer(buffer, format), pointer)
    }

    /// How far a point of a field lies from its point `[0, 0, 0]`.
    pub fn at(self, field: ValueId, point: Point) -> Expr {
        let component = if let ValueKind::Arranged { place, .. } = self.values[field].kind { place } else { 0 };
        Expr::point(self.values.format(field), component, point)
    }

    /// The address of a point of a field that the kernel only reads.
    pub fn input_at(self, field: ValueId, point: Point) -> Expr {
        self.input(field) + self.at(field, point)
    }

    pub fn output_at(self, field: ValueId, point: Point) -> Expr {
        self.output(field) + self.at(field, point)
    }

    pub fn read(self, field: ValueId, point: Point) -> Expr {
        self.input_at(field, point).load()
    }

    pub fn write(self, b: &mut Builder, field: ValueId, point: Point, value: Expr) {
        b.store(self.output_at(field, point), value);
    }

    /// The address of a scalar's word.
    pub fn scalar(self, value: ValueId) -> Expr {
        scalar_word(self.plan.storage.scalars[&value])
    }

    /// Loads those of `values` that are scalars.
    pub fn load_scalars(self, b: &mut Builder, values: impl IntoIterator<Item = ValueId>) -> Scalars {
        let mut scalars = Scalars::new();
        for value in values.into_iter().filter(|&value| self.values[value].axes == Axes::NONE) {
            let vector = || self.scalar(value).load().to_element(self.values[value].ty).splat();
            scalars.entry(value).or_insert_with(|| b.define(format!("s{}", value.0), vector()));
        }
        scalars
    }

    /// The global index of the block's index zero.
    pub fn origin(self, axis: usize) -> Expr {
        scalar_word(ScalarLayout::ORIGIN + axis).load().cast(Data::I64)
    }

    /// A count or a size along an axis. It is a uniform, unless the grid lacks that axis.
    pub fn size_along(self, axis: usize, name: &str, value: i64) -> Expr {
        if axis < self.rank { Expr::size(named(name, axis), value) } else { value.into() }
    }
}

pub(super) fn scalar_word(word: impl Into<Expr>) -> Expr {
    words("s", BufferName::Scalars) + word
}

/// The start of a buffer of words.
pub(super) fn words(name: &str, buffer: BufferName) -> Expr {
    Expr::input(name, Operation::Buffer(buffer, None), Pointer::global(Data::Word))
}

/// An index or a length along an axis. One near zero stays in the text, where the compiler can fold it.
pub(super) fn coordinate(axis: usize, name: &str, value: i64) -> Expr {
    if value <= MAX_STENCIL_WIDTH { value.into() } else { Expr::size(named(name, axis), value) }
}

pub(super) fn named(name: &str, axis: usize) -> String {
    format!("{name}_{}", AXIS_NAMES[axis])
}

pub(super) fn shifted<Index: Copy + std::ops::Add<i64, Output = Index>>(
    point: [Index; 3],
    offset: Offset,
) -> [Index; 3] {
    from_fn(|axis| point[axis] + offset[axis])
}

pub(super) fn with_axis(mut point: Point, axis: usize, index: Expr) -> Point {
    point[axis] = index;
    point
}

/// The place along each axis of the thing that has `number` before it in a box, with x counting fastest.
pub(super) fn unflatten(mut number: Expr, counts: Point) -> Point {
    let slowest = counts.iter().rposition(|count| count.as_constant() != Some(1));
    from_fn(|axis| {
        // A minimum is cheaper than a remainder, and bounds the place as well.
        let [further, along] =
            if Some(axis) == slowest { [0.into(), number.bounded(counts[axis])] } else { number.div_rem(counts[axis]) };
        number = further;
        along
    })
}

/// A box of the plan, whose sides may be uniforms.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub low: Point,
    pub lengths: Point,
}

impl Span {
    pub fn new(bounds: Bounds) -> Self {
        let low = from_fn(|axis| coordinate(axis, "start", bounds.low[axis]));
        Self { low, lengths: from_fn(|axis| coordinate(axis, "length", bounds.length(axis))) }
    }

    pub fn high(&self, axis: usize) -> Expr {
        self.low[axis] + self.lengths[axis]
    }

    pub fn count(&self) -> Expr {
        self.lengths[0] * self.lengths[1] * self.lengths[2]
    }

    /// The point that has `number` before it, with x counting fastest.
    pub fn locate(&self, b: &mut Builder, number: Expr) -> Point {
        let place = unflatten(number, self.lengths);
        from_fn(|axis| b.define(AXIS_NAMES[axis], self.low[axis] + place[axis]))
    }

    /// Visits the first point of each row along x, in order.
    pub fn for_each_row(&self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Point)) {
        b.serial("z", self.low[2], self.high(2), |b, z| {
            b.serial("y", self.low[1], self.high(1), |b, y| visit(b, [self.low[0], y, z]));
        });
    }
}
