//! The [activity grid](ActivityGrid) of a block whose tasks sleep. Each of its cells has a wake time, which says in
//! which steps the tasks that touch the cell must run.
//!
//! A task gathers the points that it marks as dirty in a box. That is an array with the lowest and the highest index
//! along each axis.

use std::array::from_fn;

use super::tasks::Task;
use crate::graph::{AXES, STEP_STATE};
use crate::host::BufferName;
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Context, Point, coordinate, named, scalar_word, words};
use crate::plan::ActivityGrid;

/// An empty box runs from this down to its negative. On a longer axis a box may then be too large, which is harmless.
const FAR: i64 = 1 << 30;

/// The lowest and the highest index along each axis.
type Corners = [Point; 2];
type VisitCell<'a> = &'a dyn Fn(&mut Builder, Expr);

pub(super) fn empty_box(b: &mut Builder) -> Expr {
    let dirty = b.array("dirty", Space::Private, Data::Index, 2 * AXES);
    (0..2 * AXES).for_each(|end| b.store(dirty + end, if end < AXES { FAR } else { -FAR }));
    dirty
}

/// Takes in those lanes of the vector at `point` that are set.
pub(super) fn widen_box(b: &mut Builder, cx: Context, dirty: Expr, lanes: Expr, point: Point) {
    let lanes = b.define("lanes", lanes);
    b.when(lanes.any(), |b| {
        for (axis, first) in point.into_iter().enumerate().take(cx.rank) {
            let [low, high] = if axis == 0 { [Expr::first_lane(lanes), Expr::last_lane(lanes)] } else { [0.into(); 2] };
            b.store(dirty + axis, dirty.at(axis).min(first + low));
            b.store(dirty + AXES + axis, (dirty + AXES).at(axis).max(first + high));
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
        let corners: Corners = [0, AXES].map(|start| from_fn(|axis| (dirty + start).at(axis)));
        b.when(corners[0][0].le(corners[1][0]), |b| self.wake_around(b, corners));
    }

    /// Keeps the cells within reach of a box awake for a whole cycle. Workers that meet at a cell write the same time.
    pub fn wake_around(&self, b: &mut Builder, corners: [Point; 2]) {
        let time = b.define("time", self.step + (self.grid.wake_steps + 1));
        self.for_each_cell(b, self.cx.rank, 0.into(), (corners, true), &|b, cell| b.store_volatile(cell, time));
    }

    /// Sets `is_awake` if a cell that the task touches is awake. Each strip is often one cell.
    pub fn look_up(&self, b: &mut Builder, task: Task, is_awake: Expr) {
        let (ActivityGrid { origin, size, counts, wake_steps, .. }, owned) = (self.grid, task.owned());
        let look = &|b: &mut Builder, cell: Expr| {
            b.assign(is_awake, is_awake | (Expr::load_volatile(cell) - self.step - 1).le(wake_steps));
        };
        if let Task::Strip { strips, numbers, .. } = task
            && (strips.area.low, strips.size, strips.counts()) == (origin, size, counts)
        {
            let cell = (0..AXES).rev().fold(Expr::from(0), |cell, axis| cell * self.count(axis) + numbers[axis]);
            return look(b, wake_time(cell));
        }
        let corners = [owned.low, owned.high.map(|end| end - 1)];
        self.for_each_cell(b, self.cx.rank, 0.into(), (corners, false), look);
    }

    fn count(&self, axis: usize) -> Expr {
        self.cx.size_along(axis, "cells", self.grid.counts[axis])
    }

    /// Visits the wake time of each cell that a box touches along the first so many `axes`. `index` counts the cells
    /// along the others. If the box `reaches`, it is first grown by how far a change is felt, and has an image a period
    /// to either side along a periodic axis.
    fn for_each_cell(&self, b: &mut Builder, axes: usize, index: Expr, area: (Corners, bool), visit: VisitCell) {
        let Some(axis) = axes.checked_sub(1) else { return visit(b, wake_time(index)) };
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
                    self.for_each_cell(b, axis, index * self.count(axis) + cell, area, visit);
                });
            });
        });
    }
}

fn wake_time(cell: Expr) -> Expr {
    words("wake_times", BufferName::WakeTimes) + cell
}
