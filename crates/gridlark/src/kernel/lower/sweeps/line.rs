//! The line of a GPU's tile that a work-item sweeps: where it lies, which of its levels a launch takes, and where its
//! messages lie in shared memory. A boundary thread stands for the line that it serves.

use super::sweep::{Sweep, Tile};
use crate::graph::AXIS_NAMES;
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Point, named, with_axis};
use crate::plan::{KPolicy, SweepSchedule};

/// A work-item computes a line, or else carries the messages along one of two axes.
const COMPUTES: usize = 0;
const SERVES_X: usize = 1;
const SERVES_ACROSS: usize = 2;
const ROLES: usize = 3;

pub(super) struct Line<'a> {
    pub sweep: &'a Sweep<'a>,
    pub tile: Tile,
    pub item: Expr,
    /// The task takes the levels from the first of these up to the second, in the iterations `start..end`.
    levels: [Expr; 2],
    pub start: Expr,
    pub end: Expr,
    /// Its index along the walk means nothing. A line beyond the area has the indices of the last.
    pub point: Point,
    /// Along x and across: its place in the tile, the lines upstream of it there, and whether it lies in the area.
    places: [Expr; 2],
    behind: [Expr; 2],
    pub exists: [Expr; 2],
    pub is_inside: Expr,
    /// The iterations by which it is behind the tile's first line.
    pub lag: Expr,
    role: Expr,
    /// Holds the messages of two iterations.
    shared: Expr,
}

impl<'a> Line<'a> {
    /// Runs `work` for the work-item's line, unless its tile has nothing to do in this launch.
    pub fn with(b: &mut Builder, sweep: &'a Sweep<'a>, tile: Tile, item: Expr, work: impl FnOnce(&mut Builder, &Self)) {
        let (schedule, ranges) = (sweep.schedule, levels_and_iterations(b, sweep, tile));
        let serves_x = item.lt(schedule.first_boundary_thread() + schedule.boundary_threads(0) as usize);
        let role = item.lt(schedule.lines()).select(COMPUTES, serves_x.select(SERVES_X, SERVES_ACROSS));
        b.cases("role", role, ROLES.into(), |b, role| {
            let line = Self::new(b, sweep, tile, [item, role], ranges);
            work(b, &line);
        });
    }

    fn new(b: &mut Builder, sweep: &'a Sweep<'a>, tile: Tile, [item, role]: [Expr; 2], ranges: [[Expr; 2]; 2]) -> Self {
        let schedule @ &SweepSchedule { directions, size, across, .. } = sweep.schedule;
        let [levels, [start, end]] = ranges;
        let boundary_thread = b.define("boundary_thread", item - schedule.first_boundary_thread());
        let (computes, serves_x, [row, column]) = (role.equals(COMPUTES), role.equals(SERVES_X), item.div_rem(size[0]));
        let entry = |axis: usize| if directions[axis] < 0 { size[axis] - 1 } else { 0 };
        let column = computes.select(column, serves_x.select(entry(0), boundary_thread - schedule.boundary_threads(0)));
        let row = computes.select(row, serves_x.select(boundary_thread, entry(across)));
        let places = [b.define("column", column.clamped(size[0])), b.define("row", row.clamped(size[across]))];

        let [along_x, other] = [(0, 0), (1, across)].map(|(k, axis)| {
            let (tile, behind) = match directions[axis] {
                -1 => (sweep.count(axis) - 1 - tile.places[k], size[axis] - 1 - places[k]),
                direction => (tile.places[k], places[k] * direction),
            };
            let own = b.define(named("own", axis), tile * size[axis] + places[k] + sweep.low(axis));
            let high = sweep.low(axis) + sweep.length(axis);
            let index = b.define(AXIS_NAMES[axis], own.min(high - 1));
            (index, b.define(named("behind", axis), behind), own.lt(high))
        });
        let words = 2 * schedule.shared_words(sweep.recurrence) as usize;
        let (point, behind) = (with_axis([along_x.0; 3], across, other.0), [along_x.1, other.1]);
        let exists = [along_x.2, other.2];
        let (is_inside, lag) = (b.define("is_inside", exists[0] & exists[1]), b.define("lag", behind[0] + behind[1]));
        let shared = b.array("messages", Space::Shared, Data::F64, words.max(1));
        Self { sweep, tile, item, levels, start, end, point, places, behind, exists, is_inside, lag, role, shared }
    }

    pub fn computes(&self) -> Expr {
        self.role.equals(COMPUTES)
    }

    /// Whether it is a boundary thread for the messages along an axis. Some work-items only fill up a warp.
    pub fn serves(&self, axis: usize) -> Expr {
        let role = if axis == 0 { SERVES_X } else { SERVES_ACROSS };
        self.role.equals(role) & self.item.ge(self.sweep.schedule.first_boundary_thread())
    }

    /// The one value of two that is for its axis, if it is a boundary thread.
    pub fn for_its_axis(&self, along_x: Expr, across: Expr) -> Expr {
        self.role.equals(SERVES_X).select(along_x, across)
    }

    pub fn takes(&self, level: Expr) -> Expr {
        level.is_in(self.levels[0], self.levels[1])
    }

    /// The messages that an iteration reads, and those that it writes.
    pub fn boxes(&self, b: &mut Builder, iteration: Expr) -> [Expr; 2] {
        let words = self.sweep.schedule.shared_words(self.sweep.recurrence);
        let inbox = b.define("inbox", (iteration & 1) * words);
        [self.shared + inbox, self.shared + (words - inbox)]
    }

    /// The slot in which it finds the first channel along an axis. Those along x come first.
    pub fn entry(&self, axis: usize) -> Expr {
        let width = self.sweep.schedule.size[0];
        match axis {
            0 => self.places[1] * (width + 1) + self.behind[0],
            _ => self.behind[1] * width + self.places[0] + self.sweep.recurrence.count_along(0) * self.slot_pitch(0),
        }
    }

    /// The slots from one channel along an axis to the next.
    pub fn slot_pitch(&self, axis: usize) -> i64 {
        self.sweep.schedule.lines() + self.sweep.schedule.boundary_threads(axis)
    }

    /// The slots from one line to the next along an axis.
    pub fn hop(&self, axis: usize) -> i64 {
        if axis == 0 { 1 } else { self.sweep.schedule.size[0] }
    }
}

/// The range of each that a tile takes in this launch.
fn levels_and_iterations(b: &mut Builder, sweep: &Sweep, tile: Tile) -> [[Expr; 2]; 2] {
    let (schedule, launch) = (sweep.schedule, sweep.launch());
    let (depth, levels) = (Expr::size("depth", schedule.size[schedule.walk]), sweep.length(schedule.walk));
    if schedule.policy == KPolicy::Slabs {
        let launches = Expr::size("launches_per_slab", schedule.launches_per_slab());
        let [slab, diagonal] = launch.div_rem(launches);
        b.return_if(!tile.diagonal.div_rem(launches)[1].equals(diagonal));
        let first = b.define("first", slab * depth);
        let last = b.define("last", (first + depth).min(levels));
        return [[first, last], [first, last + schedule.skew()]];
    }
    let delays = [0, schedule.across].map(|axis| sweep.cx.size_along(axis, "delay", schedule.delay(axis)));
    let due = b.define("due", launch * depth - tile.places[0] * delays[0] - tile.places[1] * delays[1]);
    let (start, end) = (b.define("start", due.max(0)), b.define("end", (due + depth).min(levels + schedule.skew())));
    b.return_if(start.ge(end));
    [[0.into(), levels], [start, end]]
}
