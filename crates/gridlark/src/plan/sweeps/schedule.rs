//! Cuts a sweep into tiles and slabs, and those into launches. `README.md` has the picture.

use std::array::from_fn;

use super::recurrence::Recurrence;
use crate::graph::{AXES, Bounds, Offset};
use crate::plan::rounding::{pieces, round_up};
use crate::plan::{Distribution, KPolicy, Planner, Target};

/// The rows of a CPU's tile, and the messages between its levels, should stay in its cache.
const MAX_CPU_WIDTH: i64 = 512;
const MIN_CPU_WIDTH: i64 = 64;
const MAX_CPU_DEPTH: i64 = 16;
const MAX_CPU_LINES: i64 = 4096;
const TILES_PER_WORKER: i64 = 2;
/// Each front has a task for every tile, busy or not, so a sweep's cost grows with the square of its tiles in a line.
const MAX_CPU_TILES_IN_LINE: i64 = 256;
/// Slabs grow deeper rather than take many more launches than this.
const MAX_LAUNCHES: i64 = 8192;
/// With this many slabs for each worker, a pipeline is full for most of the time.
const SLABS_PER_WORKER: i64 = 5;
/// The work-items that pass messages between tiles come in whole warps.
const WARP: usize = 32;
/// What a launch costs a GPU, in iterations.
const LAUNCH_ITERATIONS: i64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct SweepSchedule {
    /// The points that the block owns.
    pub area: Bounds,
    /// As in [`Sweep`](crate::graph::Sweep), but 0 along an axis that no message takes.
    pub directions: Offset,
    /// The axis that is cut into slabs of levels. Tiles lie along x and `across`.
    pub walk: usize,
    pub across: usize,
    /// Along `walk`, the depth of a slab, or the iterations of a GPU's launch.
    pub size: Offset,
    pub distribution: Distribution,
    pub policy: KPolicy,
    /// Whether another block lies upstream along each axis, and whether one lies downstream.
    pub has_upstream: [bool; AXES],
    pub has_downstream: [bool; AXES],
    is_gpu: bool,
}

/// One launch. Levels count from where the sweep starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SweepLaunch {
    pub groups: usize,
    /// The levels of the upstream blocks' messages that it needs.
    pub needs: i64,
    /// The levels that are finished after it.
    pub completes: i64,
}

impl SweepSchedule {
    pub(super) fn new(planner: &Planner, recurrence: &Recurrence, area: Bounds, directions: Offset) -> Self {
        let Planner { values, target, choices, .. } = *planner;
        let directions = from_fn(|axis| if recurrence.count_along(axis) > 0 { directions[axis] } else { 0 });
        let (walk, subdomain) = (values.walk(), values.view.subdomain);
        let has_neighbour = |towards: i64| {
            from_fn(|axis| match towards * directions[axis] {
                0 => false,
                1 => subdomain.cells.high[axis] < subdomain.shape.cells[axis],
                _ => subdomain.cells.low[axis] > 0,
            })
        };
        let distribution = match target.dialect.lets_workers_wait() {
            true => choices.distribution.unwrap_or(Distribution::Coarse),
            false => Distribution::Fine,
        };
        // A lone thread has no planes to keep wide, and should send its first slab as soon as it can.
        let policy = if target.workers == 1 { KPolicy::Slabs } else { KPolicy::Continuous };
        let mut schedule = Self {
            area,
            directions,
            walk,
            across: AXES - walk,
            size: [1; AXES],
            distribution,
            policy: choices.k_policy.unwrap_or(policy),
            has_upstream: has_neighbour(-1),
            has_downstream: has_neighbour(1),
            is_gpu: !target.has_vectors(),
        };

        let chosen = choices.sweep_tile.map(|[width, height, _]| [width, height].map(i64::from));
        match schedule.is_gpu {
            true => schedule.size_gpu_tiles(target, recurrence, chosen),
            false => schedule.size_cpu_tiles(target, planner.lanes, chosen),
        }
        let depth = choices.k_block.map_or_else(|| schedule.usual_depth(target), i64::from);
        let depth = depth.max(pieces(schedule.levels(), pieces(MAX_LAUNCHES, schedule.launches_per_slab())));
        schedule.size[walk] = match (schedule.is_gpu, schedule.policy) {
            (true, KPolicy::Continuous) if distribution == Distribution::Coarse && !schedule.has_neighbours() => {
                schedule.planes()
            }
            (true, KPolicy::Continuous) => depth.min(schedule.planes()),
            // The lanes of a vector are levels.
            (false, _) if walk == 1 && directions[0] != 0 => round_up(depth.min(schedule.levels()), planner.lanes),
            _ => depth.min(schedule.levels()),
        };
        schedule
    }

    fn size_cpu_tiles(&mut self, target: &Target, lanes: usize, chosen: Option<[i64; 2]>) {
        let [length, rows] = [0, self.across].map(|axis| self.area.length(axis));
        let [width, height] = chosen.unwrap_or_else(|| {
            let for_workers = pieces(target.workers as i64, pieces(rows, lanes as i64)).min(length / MIN_CPU_WIDTH);
            let count = for_workers.max(pieces(length, MAX_CPU_WIDTH));
            // A pipeline gains nothing from more stages than it has vectors to pass through them.
            let vectors = if self.directions[0] == 0 { count } else { pieces(rows * self.levels(), lanes as i64) };
            let width = pieces(length, count.min(vectors));
            // Messages between tiles go from core to core, so there are only enough tiles to keep the workers busy.
            [width, (rows / (TILES_PER_WORKER * target.workers as i64)).min(MAX_CPU_LINES / width).max(1)]
        });
        for (axis, side) in [(0, width), (self.across, height)] {
            let length = self.area.length(axis);
            let least = self.directions[axis].abs() * pieces(length, MAX_CPU_TILES_IN_LINE);
            self.size[axis] = round_up(side.clamp(least, length), lanes);
        }
    }

    /// A multiprocessor takes less time for each iteration of a smaller tile, so tiles are as small as they can be
    /// while each has one to itself.
    fn size_gpu_tiles(&mut self, target: &Target, recurrence: &Recurrence, chosen: Option<[i64; 2]>) {
        let (across, [length, rows]) = (self.across, [0, self.across].map(|axis| self.area.length(axis)));
        let shapes: &[[i64; 2]] = match rows > 1 && (self.directions[0] != 0 || self.directions[across] != 0) {
            true => &[[16, 4], [16, 8], [16, 12], [16, 16]],
            false => &[[64, 1], [128, 1]],
        };
        let is_spread =
            |[width, height]: &[i64; 2]| pieces(length, *width) * pieces(rows, *height) <= target.workers as i64;
        let usual = shapes.iter().copied().find(is_spread).unwrap_or(shapes[shapes.len() - 1]);
        let [width, height] = chosen.unwrap_or(usual);
        (self.size[0], self.size[across]) = (width.min(length), height.min(rows));

        // The one word is the ticket.
        let fits = |it: &Self| {
            it.items() <= target.max_group_size
                && 8 * (2 * it.shared_words(recurrence) + 1) <= target.local_bytes as i64
        };
        while !fits(self) && self.lines() > 1 {
            let longer = if self.size[0] > self.size[across] { 0 } else { across };
            self.size[longer] = pieces(self.size[longer], 2);
        }
    }

    fn usual_depth(&self, target: &Target) -> i64 {
        let (hops, levels) = (self.diagonals() - 1, self.levels());
        match (self.is_gpu, self.has_neighbours()) {
            (true, true) => pieces(self.planes(), 8),
            (true, false) if hops == 0 || self.policy == KPolicy::Slabs => self.planes(),
            // Each launch costs some iterations, and each hop between tiles as many as a launch has.
            (true, false) => (LAUNCH_ITERATIONS * self.planes() / hops).isqrt().max(1),
            (false, has_neighbours) => {
                let stages = (target.workers as i64).max(if has_neighbours { 16 } else { 1 });
                (levels / (SLABS_PER_WORKER * stages)).clamp(1, MAX_CPU_DEPTH)
            }
        }
    }

    pub fn has_neighbours(&self) -> bool {
        self.has_upstream.contains(&true) || self.has_downstream.contains(&true)
    }

    pub fn levels(&self) -> i64 {
        self.area.length(self.walk)
    }

    /// The tiles along an axis, or the slabs.
    pub fn count(&self, axis: usize) -> i64 {
        pieces(self.area.length(axis), self.size[axis])
    }

    pub fn tiles(&self) -> i64 {
        self.count(0) * self.count(self.across)
    }

    /// The lines along `walk` in a tile.
    pub fn lines(&self) -> i64 {
        self.size[0] * self.size[self.across]
    }

    /// A GPU's work-items: one for each line, and then one for each that messages enter by.
    pub fn items(&self) -> usize {
        match self.boundary_threads(0) + self.boundary_threads(self.across) {
            0 => self.lines() as usize,
            boundary_threads => self.first_boundary_thread() + boundary_threads as usize,
        }
    }

    pub fn first_boundary_thread(&self) -> usize {
        (self.lines() as usize).next_multiple_of(WARP)
    }

    /// The lines of a tile that messages along `axis` enter by.
    pub fn boundary_threads(&self, axis: usize) -> i64 {
        self.directions[axis].abs() * self.lines() / self.size[axis]
    }

    /// The messages of one iteration in a GPU's local memory.
    pub fn shared_words(&self, recurrence: &Recurrence) -> i64 {
        [0, self.across]
            .map(|axis| recurrence.count_along(axis) * (self.lines() + self.boundary_threads(axis)))
            .iter()
            .sum()
    }

    /// The sum of `amount` over x and `across`, if messages go along them.
    fn over_swept(&self, amount: impl Fn(usize) -> i64) -> i64 {
        [0, self.across].map(|axis| self.directions[axis].abs() * amount(axis)).iter().sum()
    }

    pub fn diagonals(&self) -> i64 {
        1 + self.over_swept(|axis| self.count(axis) - 1)
    }

    /// The launches that one slab has to itself.
    pub fn launches_per_slab(&self) -> i64 {
        if (self.policy, self.distribution) == (KPolicy::Slabs, Distribution::Fine) { self.diagonals() } else { 1 }
    }

    /// The iterations by which the last line of a GPU's tile is behind the first.
    pub fn skew(&self) -> i64 {
        self.over_swept(|axis| self.size[axis] - 1)
    }

    fn planes(&self) -> i64 {
        self.levels() + self.over_swept(|axis| self.count(axis) * self.size[axis] - 1)
    }

    /// In a continuous sequence of planes, the iterations by which a GPU's tile is behind the one before it along `axis`.
    pub fn delay(&self, axis: usize) -> i64 {
        let to_next_launch = if self.distribution == Distribution::Fine { self.size[self.walk] - 1 } else { 0 };
        self.directions[axis].abs() * (self.size[axis] + to_next_launch)
    }

    /// The tiles, x fastest and counted from upstream, in an order in which none comes before those that it waits for.
    pub fn tile_order(&self) -> Vec<i64> {
        let (mut tiles, width) = (Vec::from_iter(0..self.tiles()), self.count(0));
        tiles.sort_by_key(|tile| self.over_swept(|axis| if axis == 0 { tile % width } else { tile / width }));
        tiles
    }

    /// Each gives every tile a group in each of its fronts, whether or not that has anything to do.
    pub fn launches(&self) -> Vec<SweepLaunch> {
        let (depth, diagonals, slabs) = (self.size[self.walk], self.diagonals(), self.count(self.walk));
        let launch = |fronts: i64, needs: i64, completes: i64| {
            let [needs, completes] = [needs, completes].map(|levels| levels.clamp(0, self.levels()));
            SweepLaunch { groups: (fronts * self.tiles()) as usize, needs, completes }
        };
        let trailing_by = |behind: i64| {
            (1..=pieces(self.levels() + behind, depth))
                .map(|end| launch(1, end * depth, end * depth - behind))
                .collect()
        };
        match (self.policy, self.distribution) {
            (KPolicy::Slabs, Distribution::Coarse) => trailing_by(0),
            (KPolicy::Slabs, Distribution::Fine) => (0..slabs * diagonals)
                .map(|front| launch(1, (front / diagonals + 1) * depth, (front + 1) / diagonals * depth))
                .collect(),
            _ if self.is_gpu => trailing_by(self.skew() + self.over_swept(|it| (self.count(it) - 1) * self.delay(it))),
            (_, Distribution::Coarse) if !self.has_neighbours() => {
                vec![launch(slabs + diagonals - 1, self.levels(), self.levels())]
            }
            _ => trailing_by((diagonals - 1) * depth),
        }
    }
}
