//! The [activity grid](ActivityGrid) of a block whose tasks sleep. Each of its cells has a wake time, which says in
//! which steps the tasks that touch the cell must run.
//!
//! A task gathers the points that it marks as dirty in a box. That is an array with the lowest and the highest index
//! along each axis.

use std::array::from_fn;

use crate::graph::{AXES, STEP_STATE};
use crate::host::BufferName;
use crate::kernel::ir::intrinsic::{FIRST_LANE, LAST_LANE, LOAD_VOLATILE, STORE_VOLATILE};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::context::{Context, Point, coordinate, named, scalar_word, words};
use crate::kernel::lower::masks::any;
use crate::plan::{ActivityGrid, Strips};

/// An empty box runs from this down to its negative. On a longer axis a box may then be too large, which is harmless.
const FAR: i64 = 1 << 30;

/// The lowest and the highest index along each axis.
pub(super) type Corners = [Point; 2];

pub(super) fn empty_box(b: &mut Builder) -> Expr {
    let dirty = b.array("dirty", Space::Private, Data::Index, 2 * AXES);
    (0..2 * AXES).for_each(|end| b.store(dirty + end, if end < AXES { FAR } else { -FAR }));
    dirty
}

/// Takes in those lanes of the vector at `point` that are set.
pub(super) fn widen_box(b: &mut Builder, cx: Context, dirty: Expr, lanes: Expr, point: Point) {
    let lanes = b.define("lanes", lanes);
    b.when(any(lanes), |b| {
        for (axis, first) in point.into_iter().enumerate().take(cx.values.shape.rank) {
            let [low, high] =
                [&FIRST_LANE, &LAST_LANE].map(|lane| first + if axis == 0 { lane.call([lanes]) } else { 0.into() });
            b.store(dirty + axis, (dirty + axis).load().min(low));
            b.store(dirty + AXES + axis, (dirty + AXES + axis).load().max(high));
        }
    });
}

pub(super) struct Cells<'a> {
    cx: Context<'a>,
    grid: ActivityGrid,
    /// The number of the step that is running.
    step: Expr,
}

impl<'a> Cells<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        let grid = cx.setting.activity.expect("a step that sleeps has an activity grid");
        Self { cx, grid, step: scalar_word(cx.setting.scalars.state(STEP_STATE)).load() }
    }

    pub fn wake_around_box(&self, b: &mut Builder, dirty: Expr) {
        let corners: Corners = [0, AXES].map(|start| from_fn(|axis| (dirty + start + axis).load()));
        b.when(corners[0][0].le(corners[1][0]), |b| self.wake_around(b, corners));
    }

    /// Keeps the cells within reach of a box awake for a whole cycle. Workers that meet at a cell write the same time.
    pub fn wake_around(&self, b: &mut Builder, corners: Corners) {
        let time = b.define("time", self.step + (self.grid.wake_steps + 1));
        self.for_each_cell(b, corners, true, &|b, cell| b.evaluate(STORE_VOLATILE.call([cell, time])));
    }

    /// Sets `is_due` if a cell that the box touches is awake.
    pub fn look_up(&self, b: &mut Builder, corners: Corners, is_due: Expr) {
        self.for_each_cell(b, corners, false, &|b, cell| b.assign(is_due, is_due | self.is_due(cell)));
    }

    /// Whether each cell is one of these strips.
    pub fn are_strips(&self, strips: &Strips) -> bool {
        (strips.area.low, strips.size, strips.counts()) == (self.grid.origin, self.grid.size, self.grid.counts)
    }

    /// Whether the cell with these numbers is awake.
    pub fn is_awake(&self, numbers: Point) -> Expr {
        let index = (0..AXES).rev().fold(Expr::from(0), |index, axis| index * self.count(axis) + numbers[axis]);
        self.is_due(words("wake_times", BufferName::WakeTimes) + index)
    }

    fn is_due(&self, cell: Expr) -> Expr {
        (LOAD_VOLATILE.call([cell]) - self.step - 1).le(self.grid.wake_steps)
    }

    fn count(&self, axis: usize) -> Expr {
        self.cx.size_along(axis, "cells", self.grid.counts[axis])
    }

    /// Visits the wake time of each cell that the box touches. With `reaches`, the box is first grown by how far a
    /// change is felt, and has an image a period to either side along a periodic axis.
    fn for_each_cell(&self, b: &mut Builder, corners: Corners, reaches: bool, visit: &dyn Fn(&mut Builder, Expr)) {
        self.cells_below(b, self.cx.values.shape.rank, 0.into(), (corners, reaches), visit);
    }

    /// `index` counts the cells along `axes` and the axes after it.
    fn cells_below(
        &self,
        b: &mut Builder,
        axes: usize,
        index: Expr,
        area: (Corners, bool),
        visit: &dyn Fn(&mut Builder, Expr),
    ) {
        let Some(axis) = axes.checked_sub(1) else {
            return visit(b, words("wake_times", BufferName::WakeTimes) + index);
        };
        let (grid, ([low, high], reaches)) = (self.grid, area);
        let (reach, has_images) = if reaches { (grid.reach[axis], grid.periods[axis] > 0) } else { (0, false) };
        let period = coordinate(axis, "period", grid.periods[axis]);
        b.serial("image", -i64::from(has_images), 1 + i64::from(has_images), |b, image| {
            let ends = [low[axis] - reach, high[axis] + reach].map(|end| b.define("end", end + image * period));
            b.when(image.equals(0) | ends[1].ge(0) & ends[0].lt(period), |b| {
                let [first, last] = ends.map(|end| {
                    let from_origin = (end - coordinate(axis, "cell_origin", grid.origin[axis])).max(0);
                    from_origin.div_rem(self.cx.size_along(axis, "cell", grid.size[axis]))[0].clamped(self.count(axis))
                });
                let last = b.define("last", last);
                b.serial(named("cell", axis), first, last + 1, |b, cell| {
                    self.cells_below(b, axis, index * self.count(axis) + cell, area, visit);
                });
            });
        });
    }
}
