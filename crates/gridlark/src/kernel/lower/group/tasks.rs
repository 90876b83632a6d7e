//! Finds the strip or the tile that has a given number in a launch's task list.
//!
//! The launches of one kernel differ only in their lists. Strips are described by uniforms, and tiles by a table with a
//! row for each box of like tiles.

use std::array::from_fn;

use crate::graph::{AXES, Bounds};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Context, Point, Scalars, coordinate, named, unflatten};
use crate::kernel::lower::workers::Worker;
use crate::plan::{Group, GroupLaunch, Strips, TileClass};

/// The columns of the table of tiles. `COUNTS` and the next three have one for each axis. After those, each stage has
/// the start and the lengths of its box, and then each has the same for its long loops. All starts but that of the
/// first tile are relative to the tile.
const TILES: usize = 0;
const SLOT_WORDS: usize = 1;
const COUNTS: usize = 2;
const START: usize = COUNTS + AXES;
const LENGTHS: usize = START + AXES;
const FRAME: usize = LENGTHS + AXES;
const STAGES: usize = FRAME + 2 * AXES;

pub(super) struct Tasks<'a> {
    cx: Context<'a>,
    pub group: &'a Group,
    launches: Vec<&'a GroupLaunch>,
    /// If any of the launches has strips.
    pub strips: Option<&'a Strips>,
    /// The table and its number of rows, if any has tiles.
    table: Option<(Expr, usize)>,
}

/// What every task of a worker can use.
pub(super) struct TaskContext<'a> {
    pub cx: Context<'a>,
    pub group: &'a Group,
    pub worker: Worker,
    pub scalars: Scalars,
}

/// The points that a task owns.
#[derive(Clone, Copy)]
pub(super) struct TaskBox {
    pub low: Point,
    pub high: Point,
}

#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub strips: &'a Strips,
    /// Its place among the strips along each axis.
    pub numbers: Point,
    pub owned: TaskBox,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub owned: TaskBox,
    row: Expr,
    stages: usize,
}

impl<'a> Tasks<'a> {
    pub fn new(lowering: &mut Lowering<'a>, group: &'a Group, launches: &[&'a GroupLaunch]) -> Self {
        let strips = group.strips.as_ref().filter(|_| launches.iter().any(|it| !it.tasks.strips.is_empty()));
        let boxes = launches.iter().flat_map(|launch| &launch.tasks.tiles);
        let rows: Vec<Vec<i64>> = boxes.map(|&(class, numbers)| row_of(&group.tiles.classes[class], numbers)).collect();
        let table = (!rows.is_empty()).then(|| (lowering.table("tiles", rows.concat()), rows.len()));
        Self { cx: lowering.cx, group, launches: launches.to_vec(), strips, table }
    }

    pub fn has_tiles(&self) -> bool {
        self.table.is_some()
    }

    pub fn strip_count(&self) -> Expr {
        self.per_launch("strips", |launch| launch.tasks.strip_count() as i64)
    }

    pub fn tile_count(&self) -> Expr {
        self.per_launch("tiles", |launch| launch.tasks.tile_count() as i64)
    }

    pub fn per_launch(&self, name: &str, value: impl FnMut(&GroupLaunch) -> i64) -> Expr {
        Expr::per_launch(name, self.launches.iter().copied().map(value))
    }

    /// The strips of a list come before its tiles.
    pub fn with_task(
        &self,
        b: &mut Builder,
        task: Expr,
        for_strip: impl FnOnce(&mut Builder, Strip<'a>),
        for_tile: impl FnOnce(&mut Builder, Tile),
    ) {
        let strips = if self.strips.is_some() { self.strip_count() } else { 0.into() };
        let is_strip =
            if self.strips.is_some() && self.has_tiles() { task.lt(strips) } else { self.strips.is_some().into() };
        b.branch(is_strip, |b| self.with_strip(b, task, for_strip), |b| self.with_tile(b, task - strips, for_tile));
    }

    pub fn with_strip(&self, b: &mut Builder, number: Expr, run: impl FnOnce(&mut Builder, Strip<'a>)) {
        let Some(strips) = self.strips else { return };
        let (cx, counts) = (self.cx, strips.counts());
        let is_whole = |launch: &&GroupLaunch| launch.tasks.strips == [Bounds { low: [0; AXES], high: counts }];
        let all: Point = from_fn(|axis| cx.size_along(axis, "strips", counts[axis]));
        let numbers = match self.launches.iter().all(is_whole) {
            true => place_in_box(b, number, all),
            false => {
                let numbers = self.place_in_list(b, number);
                from_fn(|axis| numbers[axis].clamped(all[axis]))
            }
        };
        // A GPU's strip is as wide as its work-group, which is a part of the kernel.
        let is_fixed = |axis: usize| !cx.target.has_vectors() && axis != strips.walk;
        let size = |axis: usize| match is_fixed(axis) {
            true => strips.size[axis].into(),
            false => cx.size_along(axis, "strip", strips.size[axis]),
        };
        let low: Point = from_fn(|axis| {
            b.define(
                named("low", axis),
                numbers[axis] * size(axis) + coordinate(axis, "area_low", strips.area.low[axis]),
            )
        });
        let high = from_fn(|axis| {
            b.define(
                named("high", axis),
                (low[axis] + size(axis)).min(coordinate(axis, "area_high", strips.area.high[axis])),
            )
        });
        run(b, Strip { strips, numbers, owned: TaskBox { low, high } });
    }

    /// The numbers of a strip along each axis, if the lists are made of boxes of strips.
    fn place_in_list(&self, b: &mut Builder, number: Expr) -> Point {
        let boxes = self.launches.iter().map(|launch| launch.tasks.strips.len()).max().unwrap_or(0);
        let (mut rest, mut first, mut counts) = (number, [Expr::from(0); AXES], [Expr::from(1); AXES]);
        for index in 0..boxes {
            let of_box = |name: &str, value: &dyn Fn(Bounds) -> i64| {
                self.per_launch(name, |launch| value(launch.tasks.strips.get(index).copied().unwrap_or(Bounds::POINT)))
            };
            let before =
                |launch: &GroupLaunch| launch.tasks.strips.iter().take(index).map(|it| it.count() as i64).sum();
            let before = if index == 0 { 0.into() } else { self.per_launch(&format!("before{index}"), before) };
            let is_reached = if index == 0 { true.into() } else { b.define("is_reached", number.ge(before)) };
            rest = is_reached.select(number - before, rest);
            for axis in 0..self.cx.values.shape.rank {
                let [low, length] = ["first", "count"].map(|name| named(&format!("{name}{index}"), axis));
                first[axis] = is_reached.select(of_box(&low, &|it| it.low[axis]), first[axis]);
                counts[axis] = is_reached.select(of_box(&length, &|it| it.length(axis)), counts[axis]);
            }
        }
        let (rest, counts) = (b.define("rest", rest), counts.map(|count| b.define("count", count)));
        let place = place_in_box(b, rest, counts);
        from_fn(|axis| first[axis] + place[axis])
    }

    pub fn with_tile(&self, b: &mut Builder, number: Expr, run: impl FnOnce(&mut Builder, Tile)) {
        let Some((table, rows)) = self.table else { return };
        let rows = Expr::size("rows", rows);
        let stages = self.group.whole.stages.list.len();
        let width = STAGES + 4 * AXES * stages;
        let mut listed = 0;
        let first_row = self.per_launch("first_row", |launch| {
            listed += launch.tasks.tiles.len() as i64;
            listed - launch.tasks.tiles.len() as i64
        });
        let (index, rest) = (b.variable("index", first_row), b.variable("rest", number));
        b.repeat(|b| {
            let row = table + index.clamped(rows) * width;
            let tiles = b.define("count", (row + TILES).load().cast(Data::Index));
            b.break_if(rest.lt(tiles));
            b.assign(rest, rest - tiles);
            b.assign(index, index + 1);
        });
        b.cases("row_number", index, rows, |b, index| {
            let origin = [Expr::from(0); AXES];
            let row = b.define("row", table + index * width);
            let mut tile = Tile { owned: TaskBox { low: origin, high: origin }, row, stages };
            let rank = self.cx.values.shape.rank;
            let along = |column: usize, absent: i64| {
                from_fn(|axis| if axis < rank { tile.entry(column + axis) } else { absent.into() })
            };
            let (place, start, lengths): (Point, Point, Point) =
                (place_in_box(b, rest, along(COUNTS, 1)), along(START, 0), along(LENGTHS, 1));
            let low: Point = from_fn(|axis| b.define(named("low", axis), start[axis] + place[axis] * lengths[axis]));
            tile.owned =
                TaskBox { low, high: from_fn(|axis| b.define(named("high", axis), low[axis] + lengths[axis])) };
            run(b, tile);
        });
    }
}

fn place_in_box(b: &mut Builder, number: Expr, counts: Point) -> Point {
    let place = unflatten(number, counts);
    from_fn(|axis| b.define(named("place", axis), place[axis]))
}

/// The row of the table for the tiles of a class that have these numbers.
fn row_of(class: &TileClass, numbers: Bounds) -> Vec<i64> {
    let first = class.first;
    let lengths = |bounds: Bounds| (0..AXES).map(move |axis| bounds.length(axis));
    let mut row = vec![numbers.count() as i64, class.slot_words() as i64];
    row.extend(lengths(numbers));
    row.extend((0..AXES).map(|axis| first.low[axis] + numbers.low[axis] * first.length(axis)));
    row.extend(lengths(first));
    for &bounds in [&class.frame].into_iter().chain(&class.boxes).chain(&class.loops) {
        row.extend((0..AXES).map(|axis| bounds.low[axis] - first.low[axis]).chain(lengths(bounds)));
    }
    row
}

impl TaskBox {
    /// The box with a margin around it, as [`Strips`] gives those.
    pub fn grown(self, margin: Bounds) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis] + margin.low[axis]),
            high: from_fn(|axis| self.high[axis] + (margin.high[axis] - 1)),
        }
    }

    pub fn length(self, axis: usize) -> Expr {
        self.high[axis] - self.low[axis]
    }

    pub fn has(self, axis: usize, index: Expr) -> Expr {
        index.is_in(self.low[axis], self.high[axis])
    }
}

impl Tile {
    /// The words of scratch that each kept member has.
    pub fn slot_words(self) -> Expr {
        self.entry(SLOT_WORDS)
    }

    /// The start and the lengths of the points that each of those slots holds.
    pub fn frame(self) -> [Point; 2] {
        self.box_at(FRAME)
    }

    /// The same for the points on which a stage runs.
    pub fn stage(self, stage: usize) -> [Point; 2] {
        self.box_at(STAGES + 2 * AXES * stage)
    }

    /// The same for the points on which its long loops run.
    pub fn loops(self, stage: usize) -> [Point; 2] {
        self.stage(self.stages + stage)
    }

    fn box_at(self, column: usize) -> [Point; 2] {
        [
            from_fn(|axis| self.owned.low[axis] + self.entry(column + axis)),
            from_fn(|axis| self.entry(column + AXES + axis)),
        ]
    }

    fn entry(self, column: usize) -> Expr {
        (self.row + column).load().cast(Data::Index)
    }
}
