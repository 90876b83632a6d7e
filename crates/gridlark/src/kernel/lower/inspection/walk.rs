//! Visits a box of a field. A row is cut into runs, and each team of work-items takes some runs that follow each other.

use std::array::from_fn;

use crate::graph::{Bounds, Offset, Type, Word};
use crate::host::Geometry;
use crate::kernel::ir::{Builder, Data, Expr, Kernel, Pointer};
use crate::kernel::lower::group_size;
use crate::plan::{Format, Layout, Target};

pub(super) const ITEMS: usize = 256;
/// The work-items of a GPU that read a run together.
const TEAM: usize = 32;
/// The most points in a run.
const RUN: usize = 1024;
/// Enough to fill a multiprocessor, or to even out the threads of a CPU.
const GROUPS_PER_WORKER: usize = 8;
/// Fewer points are not worth another thread of a CPU.
const GROUP_POINTS: usize = 1 << 15;

/// The points of `bounds` that lie whole `strides` from its low corner.
pub(crate) struct Walk {
    /// That of the values, since a format does not tell an `Int` from an `F64`.
    pub ty: Type,
    pub format: Format,
    pub layout: Layout,
    pub bounds: Bounds,
    pub strides: Offset,
    pub positions: Positions,
}

/// Numbers the points of a walk, for the kernel's own use. Along a row they count up by one.
#[derive(Clone, Copy)]
pub(crate) struct Positions {
    pub first: Word,
    pub strides: Offset,
}

impl Positions {
    /// Those that points have among all of `whole`, if the walk starts at `first`.
    pub fn among(whole: Bounds, first: Word) -> Self {
        Self { first, strides: [1, whole.length(0), whole.length(0) * whole.length(1)] }
    }
}

impl Walk {
    pub const TABLE_WORDS: usize = 12;

    /// The table and the launch. The box must not be empty.
    pub fn launch(&self, target: &Target) -> ([Word; Self::TABLE_WORDS], Geometry) {
        let Self { ty, format, layout, bounds, strides, positions } = self;
        // The rows run along the first axis that the field has, even if that is not x.
        let mut axes = format.axes.iter().map(|axis| {
            let count = (bounds.length(axis) + strides[axis] - 1) / strides[axis];
            [count, layout.strides[axis] * strides[axis], positions.strides[axis]].map(|it| it as usize)
        });
        let [[width, step, _], [height, pitch, per_row], [depth, plane, per_plane]] =
            [(); 3].map(|()| axes.next().unwrap_or([1, 0, 0]));
        let ([items, team], runs) = (items_and_team(target), width.div_ceil(RUN) * height * depth);
        let worthwhile = if items == 1 { (width * height * depth).div_ceil(GROUP_POINTS) } else { usize::MAX };
        let runs_per_team = runs.div_ceil(worthwhile.min(GROUPS_PER_WORKER * target.workers) * (items / team));
        let element = if format.element == Type::F64 { *ty } else { format.element };
        let (ty, origin) = (element as usize, layout.position(bounds.low) as usize);
        let first = positions.first as usize;
        let table = [ty, origin, step, pitch, plane, width, height, runs, runs_per_team, first, per_row, per_plane];
        let groups = runs.div_ceil(runs_per_team * (items / team));
        (table.map(|entry| entry as Word), Geometry::new(groups, items))
    }
}

fn items_and_team(target: &Target) -> [usize; 2] {
    let (items, team) = (group_size(target, ITEMS), group_size(target, TEAM));
    [items / team * team, team]
}

/// Some elements of a row, as one member of a team sees them.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub ty: Expr,
    pub field: Expr,
    /// The first element, and the distance to each next one.
    pub start: Expr,
    pub step: Expr,
    pub length: Expr,
    /// That of the first element.
    pub position: Expr,
    pub member: Expr,
    pub team: usize,
}

impl Run {
    pub fn holds(&self, ty: Type) -> Expr {
        self.ty.equals(ty as usize)
    }
}

/// What the body of a kernel has to work with.
#[derive(Clone, Copy)]
pub(super) struct Walker {
    table: Expr,
    field: Expr,
    pub results: Expr,
    items: usize,
    team: usize,
}

impl Walker {
    pub fn kernel(name: &str, target: &Target, build: impl FnOnce(&mut Builder, Self)) -> Kernel {
        let [table, field] =
            ["table", "field"].map(|name| Expr::parameter(name, Pointer::global(Data::I64).read_only()));
        let (results, [items, team]) =
            (Expr::parameter("results", Pointer::global(Data::Word)), items_and_team(target));
        let body = Builder::body(|b| build(b, Self { table, field, results, items, team }));
        let (name, parameters) = (name.to_owned(), vec![table, results, field]);
        Kernel { name, parameters, items, lanes: target.lanes, body, ..Kernel::default() }
    }

    /// Visits the runs of this work-item's team. Returns the position of the whole walk's first point.
    pub fn for_each_run(self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Run)) -> Expr {
        let Self { table, field, items, team, .. } = self;
        let [ty, origin, step, pitch, plane, width, height, runs, runs_per_team, first_position, per_row, per_plane]: [_;
            Walk::TABLE_WORDS] = from_fn(|column| b.define("entry", table.at(column)));
        let [own_team, member] = Expr::item().div_rem(team);
        let first = b.define("first", (Expr::group() * (items / team) + own_team) * runs_per_team);
        let runs_per_row = b.define("runs_per_row", (width + (RUN - 1)) / RUN);
        let (column, row) = (b.variable("column", first % runs_per_row * RUN), b.define("row", first / runs_per_row));
        let (y, z) = (b.variable("y", row % height), b.variable("z", row / height));

        let end = first + runs_per_team;
        b.serial("run", first, end.lt(runs).select(end, runs), |b, _| {
            let start = b.define("start", origin + column * step + y * pitch + z * plane);
            let length = b.define("length", (width - column).lt(RUN).select(width - column, RUN).to_index());
            // Positions may wrap round, which only unsigned numbers can.
            let position = first_position.cast(Data::Word) + (column + y * per_row + z * per_plane).cast(Data::Word);
            let position = b.define("position", position);
            visit(b, Run { ty, field, start, step, length, position, member, team });
            b.assign(column, column + RUN);
            b.when(column.ge(width), |b| b.assign_all(&[column, y], [0.into(), y + 1]));
            b.when(y.equals(height), |b| b.assign_all(&[y, z], [0.into(), z + 1]));
        });
        first_position
    }
}
