//! Finds the strip or the tile that has a given number in a launch's task list.
//!
//! The launches of one kernel differ only in their lists. Strips are described by uniforms, and tiles by a table with a
//! row for each box of like tiles.

use std::array::from_fn;

use crate::graph::{AXES, Bounds};
use crate::kernel::ir::{Builder, Expr};
use crate::kernel::lower::{Context, Lowering, Point, Span, Workers, coordinate, named, shifted, unflatten};
use crate::plan::{Group, GroupBody, GroupLaunch, Job, Strips, TaskList, TileClass};

const TILE_ITEMS: usize = 256;

/// The columns of the table of tiles. `COUNTS` and the next two have one for each axis. From `BOXES` on come the start
/// and the lengths of the frame, of each stage, and of each stage's long loops. Those starts are relative to the tile.
const TILES: usize = 0;
const SLOT_WORDS: usize = 1;
const COUNTS: usize = 2;
const START: usize = COUNTS + AXES;
const LENGTHS: usize = START + AXES;
const BOXES: usize = LENGTHS + AXES;

/// The tasks of a group's launches that have one job.
pub(super) struct Tasks<'a> {
    pub cx: Context<'a>,
    pub group: &'a Group,
    /// The body that has all that they compute.
    pub body: &'a GroupBody,
    pub launches: Vec<&'a GroupLaunch>,
    /// If any of the launches has strips.
    pub strips: Option<&'a Strips>,
    /// The table, with its numbers of rows and of columns, if any has tiles.
    table: Option<(Expr, usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    /// The `numbers` are its place among the strips along each axis.
    Strip {
        strips: &'a Strips,
        numbers: Point,
        owned: TaskBox,
    },
    Tile(Tile),
}

#[derive(Clone, Copy)]
pub(super) struct TaskBox {
    pub low: Point,
    pub high: Point,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    owned: TaskBox,
    row: Expr,
}

pub(super) type VisitTask<'a> = &'a dyn Fn(&mut Builder, Task);

impl<'a> Tasks<'a> {
    pub fn new(lowering: &mut Lowering<'a>, group: &'a Group, job: Job) -> Self {
        let launches: Vec<&GroupLaunch> = group.launches.iter().filter(|launch| launch.job == job).collect();
        let strips = group.strips.as_ref().filter(|_| launches.iter().any(|it| !it.tasks.strips.is_empty()));
        let boxes = launches.iter().flat_map(|launch| &launch.tasks.tiles);
        let rows: Vec<Vec<i64>> = boxes.map(|&(class, numbers)| row_of(&group.tiles.classes[class], numbers)).collect();
        let table = rows.first().map(|first| (lowering.table("tiles", rows.concat()), rows.len(), first.len()));
        let body = if table.is_some() { &group.whole.body } else { &group.core().body };
        Self { cx: lowering.cx, group, body, launches, strips, table }
    }

    pub fn has_tiles(&self) -> bool {
        self.table.is_some()
    }

    pub fn lists(&self) -> impl Iterator<Item = &TaskList> {
        self.launches.iter().map(|launch| &launch.tasks)
    }

    /// A uniform with a value for each launch's list.
    pub fn each<T: TryInto<i64>>(&self, name: &str, value: impl Fn(&TaskList) -> T) -> Expr {
        Expr::per_launch(name, self.lists().map(value))
    }

    /// A uniform with the sum of a value over the lists of the earlier launches.
    pub fn sum_before(&self, name: &str, value: impl Fn(&TaskList) -> usize) -> Expr {
        Expr::per_launch(name, self.lists().scan(0, |sum, list| Some(std::mem::replace(sum, *sum + value(list)))))
    }

    /// The scratch that a task needs. A CPU keeps a strip's rings there too, and its last vector may run over the end.
    pub fn scratch_words(&self) -> usize {
        let in_tile = if self.has_tiles() { self.group.tiles.scratch_words() } else { 0 };
        let in_strip = self.strips.map_or(0, |strips| strips.ring_words() as usize);
        if self.cx.is_cpu { in_tile.max(in_strip).saturating_add(self.cx.lanes) } else { in_tile }
    }

    /// Workers that can run any of the tasks, with so many `groups` for each list.
    pub fn workers(&self, groups: impl Fn(&TaskList) -> usize) -> Workers {
        let items = self.strips.map_or(TILE_ITEMS, |strips| strips.items() as usize);
        let (groups, scratch_words) = (self.lists().map(groups).collect(), self.scratch_words());
        let resident = self.strips.and_then(|strips| strips.resident);
        Workers { groups, scratch_words, resident, ..Workers::spread(self.cx.target, 1, items) }
    }

    /// The strips of a list come before its tiles.
    pub fn with_task(&self, b: &mut Builder, task: Expr, visit: VisitTask) {
        let (has_strips, strips) = (self.strips.is_some(), self.each("strips", TaskList::strip_count));
        let is_strip = if has_strips && self.has_tiles() { task.lt(strips) } else { has_strips.into() };
        let tile = if has_strips { task - strips } else { task };
        b.branch(is_strip, |b| self.with_strip(b, task, visit), |b| self.with_tile(b, tile, visit));
    }

    pub fn with_strip(&self, b: &mut Builder, number: Expr, visit: VisitTask) {
        let (cx, Some(strips @ &Strips { area, size, walk, .. })) = (self.cx, self.strips) else { return };
        let counts: Point = from_fn(|axis| cx.size_along(axis, "strips", strips.counts()[axis]));
        let numbers = match self.lists().all(|list| list.strips == self.group.all_tasks().strips) {
            true => place_in_box(b, number, counts),
            false => self.place_in_list(b, number, counts),
        };
        // A GPU's strip is as wide as its work-group, which is a part of the kernel.
        let size =
            |axis| if cx.is_cpu || axis == walk { cx.size_along(axis, "strip", size[axis]) } else { size[axis].into() };
        let area = TaskBox::new("area", area);
        let low = b.define_point("low", |axis| numbers[axis] * size(axis) + area.low[axis]);
        let high = b.define_point("high", |axis| (low[axis] + size(axis)).min(area.high[axis]));
        visit(b, Task::Strip { strips, numbers, owned: TaskBox { low, high } });
    }

    /// A strip's numbers along each axis, if the lists hold only some boxes of `all` the strips.
    fn place_in_list(&self, b: &mut Builder, number: Expr, all: Point) -> Point {
        let (mut rest, mut first, mut counts) = (number, Point::default(), [Expr::from(1); AXES]);
        for index in 0..self.lists().map(|list| list.strips.len()).max().unwrap_or(0) {
            let own = |list: &TaskList| list.strips.get(index).copied().unwrap_or(Bounds::POINT);
            let before = |list: &TaskList| list.strips.iter().take(index).map(Bounds::count).sum::<usize>();
            let before = if index == 0 { 0.into() } else { self.each(&format!("before{index}"), before) };
            let is_reached = if index == 0 { true.into() } else { b.define("is_reached", number.ge(before)) };
            rest = is_reached.select(number - before, rest);
            for axis in 0..self.cx.rank {
                let [low, length] = ["first", "count"].map(|name| named(&format!("{name}{index}"), axis));
                first[axis] = is_reached.select(self.each(&low, |list| own(list).low[axis]), first[axis]);
                counts[axis] = is_reached.select(self.each(&length, |list| own(list).length(axis)), counts[axis]);
            }
        }
        let (rest, counts) = (b.define("rest", rest), counts.map(|count| b.define("count", count)));
        let place = place_in_box(b, rest, counts);
        from_fn(|axis| (first[axis] + place[axis]).bounded(all[axis]))
    }

    pub fn with_tile(&self, b: &mut Builder, number: Expr, visit: VisitTask) {
        let Some((table, rows, columns)) = self.table else { return };
        let (rows, first_row) = (Expr::size("rows", rows), self.sum_before("first_row", |list| list.tiles.len()));
        let (index, rest) = (b.variable("index", first_row), b.variable("rest", number));
        b.repeat(|b| {
            let tiles = b.define("count", (table + index.bounded(rows) * columns).at(TILES).to_index());
            b.break_if(rest.lt(tiles));
            b.assign_all(&[rest, index], [rest - tiles, index + 1]);
        });
        b.cases("row_number", index, rows, |b, index| {
            let row = b.define("row", table + index * columns);
            let [counts, start, lengths]: [Point; 3] =
                [(COUNTS, 1), (START, 0), (LENGTHS, 1)].map(|(column, absent)| {
                    from_fn(|axis| if axis < self.cx.rank { row.at(column + axis).to_index() } else { absent.into() })
                });
            let place = place_in_box(b, rest, counts);
            let low = b.define_point("low", |axis| start[axis] + place[axis] * lengths[axis]);
            let high = b.define_point("high", |axis| low[axis] + lengths[axis]);
            visit(b, Task::Tile(Tile { owned: TaskBox { low, high }, row }));
        });
    }
}

fn place_in_box(b: &mut Builder, number: Expr, counts: Point) -> Point {
    let place = unflatten(number, counts);
    b.define_point("place", |axis| place[axis])
}

/// The row of the table for the tiles of a class that have these numbers.
fn row_of(class @ TileClass { first, frame, boxes, loops, .. }: &TileClass, numbers: Bounds) -> Vec<i64> {
    let lengths = |bounds: Bounds| (0..AXES).map(move |axis| bounds.length(axis));
    let start = (0..AXES).map(|axis| first.low[axis] + numbers.low[axis] * first.length(axis));
    let mut row = vec![numbers.count() as i64, class.slot_words() as i64];
    row.extend(lengths(numbers).chain(start).chain(lengths(*first)));
    for &bounds in [frame].into_iter().chain(boxes).chain(loops) {
        row.extend((0..AXES).map(|axis| bounds.low[axis] - first.low[axis]).chain(lengths(bounds)));
    }
    row
}

impl Task<'_> {
    /// The points that its sinks take.
    pub fn owned(self) -> TaskBox {
        let (Self::Strip { owned, .. } | Self::Tile(Tile { owned, .. })) = self;
        owned
    }
}

impl TaskBox {
    /// The bounds of the plan, with a name for those that are uniforms.
    pub fn new(name: &str, bounds: Bounds) -> Self {
        let corner = |end, point: [i64; AXES]| from_fn(|axis| coordinate(axis, &format!("{name}_{end}"), point[axis]));
        Self { low: corner("low", bounds.low), high: corner("high", bounds.high) }
    }

    /// The box with a margin around it, as [`Strips`] gives those.
    pub fn grown(self, margin: Bounds) -> Self {
        let high = from_fn(|axis| self.high[axis] + (margin.high[axis] - 1));
        Self { low: shifted(self.low, margin.low), high }
    }

    pub fn length(self, axis: usize) -> Expr {
        self.high[axis] - self.low[axis]
    }

    /// Whether it holds a point, as far as the `axes` go.
    pub fn has(self, point: Point, axes: impl IntoIterator<Item = usize>) -> Expr {
        Expr::all(axes.into_iter().map(|axis| point[axis].is_in(self.low[axis], self.high[axis])))
    }
}

impl Tile {
    /// The words of scratch that each kept member has.
    pub fn slot_words(self) -> Expr {
        self.row.at(SLOT_WORDS).to_index()
    }

    /// The points that each of those slots holds.
    pub fn frame(self) -> Span {
        self.span(0)
    }

    /// The points on which a stage runs.
    pub fn stage(self, stage: usize) -> Span {
        self.span(1 + stage)
    }

    /// The points on which the long loops of one of so many `stages` run.
    pub fn loops(self, stage: usize, stages: usize) -> TaskBox {
        let span = self.span(1 + stages + stage);
        TaskBox { low: span.low, high: from_fn(|axis| span.high(axis)) }
    }

    fn span(self, number: usize) -> Span {
        let entry = |column: usize| self.row.at(BOXES + 2 * AXES * number + column).to_index();
        Span { low: from_fn(|axis| self.owned.low[axis] + entry(axis)), lengths: from_fn(|axis| entry(AXES + axis)) }
    }
}
