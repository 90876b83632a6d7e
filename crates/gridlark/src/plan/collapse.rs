//! Reductions along one axis, and slices. Those with the same lines share a kernel, which can also do the work of a simple
//! group, so that its terms never reach memory.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use super::assignment::{Assignment, KernelKey};
use super::rounding::{pieces, round_down, round_up};
use super::{Ghosts, Group, Planner, Target, ValueId, ValueKind, Values};
use crate::graph::{AXES, Axes, Bounds, Offset};

/// A work-item keeps up to six registers for each.
const MAX_REDUCTIONS: usize = 12;
/// A collapse keeps no rows, so a wider stencil is better off in a group.
const MAX_HALO: u64 = 2;
/// More half-written lines than this would overflow a CPU's write buffers.
const MAX_STREAMS: usize = 4;

/// About one sum of n terms in n is a tie. Only a CPU's rows are cheap enough to add again for that, if they are long.
const FEWEST_ROUGH_TERMS: i64 = 16;
/// A CPU's threads can steal from each other, if each has so many tasks.
const TASKS_PER_THREAD: i64 = 8;
/// Fewer terms are not worth waking a thread for.
const TERMS_PER_TASK: i64 = 4096;
/// So many rows of a few planes stay in a core's cache.
const ROWS_PER_TASK: i64 = 32;

const ITEMS_PER_GROUP: usize = 128;
/// A multiprocessor needs about so many work-items to hide the latency of memory.
const ITEMS_PER_WORKER: usize = 1024;
/// A team takes about as long to merge its results as to fold a few terms each.
const TERMS_PER_ITEM: usize = 16;
const FEWEST_TERMS_PER_ITEM: usize = 4;
/// Neighbours along x that fill a sector of a GPU's memory, a line, and a warp.
const SECTOR: usize = 4;
const LINE: usize = 16;
const WARP: usize = 32;

#[derive(Debug)]
pub(crate) struct Collapse {
    pub reductions: Vec<ValueId>,
    /// The axis that they remove.
    pub along: usize,
    /// The points that they take.
    pub area: Bounds,
    /// What is computed at each point, in ascending order. All else is read from memory, with no edge rule.
    pub formulas: Vec<ValueId>,
    /// Those formulas that go to memory too, and whether they pass the caches by.
    pub stores: Vec<ValueId>,
    pub streams: bool,
    /// A CPU writes them before the rest runs, and a GPU applies their rules as it reads.
    pub ghosts: Vec<Ghosts>,
    /// On a CPU, the box of whole lines that a task takes.
    pub task: Offset,
    /// On a GPU, the work-items that share a line, and the lines of a work-group. Both are powers of two.
    pub team: usize,
    pub lines: usize,
    /// Whether sums bound their errors without measuring them. That is cheaper, but cannot settle a tie.
    pub is_rough: bool,
    /// Those of the group that it stands in for.
    pub operations: f64,
    group_seconds: f64,
}

/// Sorts reductions that no other block has a part in into those that can share a kernel.
pub(super) fn gather_alike(values: &Values, assignment: &Assignment, reductions: &[ValueId]) -> Vec<Vec<ValueId>> {
    let mut alike = BTreeMap::<_, Vec<ValueId>>::new();
    for &id in reductions {
        let (source, _, area) = terms_of(values, id);
        alike.entry((assignment.kernel_of[id.0], values[source].axes, area.low, area.high)).or_default().push(id);
    }
    let cut = |all: &Vec<ValueId>| {
        Vec::from_iter(all.chunks(all.len().div_ceil(all.len().div_ceil(MAX_REDUCTIONS))).map(<[_]>::to_vec))
    };
    alike.values().flat_map(cut).collect()
}

/// A reduction's source, the axis that it removes, and the points that it takes.
fn terms_of(values: &Values, id: ValueId) -> (ValueId, usize, Bounds) {
    let value = &values[id];
    let ValueKind::Reduce { source, over, .. } = value.kind else { unreachable!("only reductions collapse") };
    let along = values[source].axes.without(value.axes).iter().next().expect("one axis is removed");
    let points = if value.is_shared { value.owned } else { value.held };
    (source, along, points.with_axis(along, over.low[along], over.high[along]))
}

impl Collapse {
    /// A CPU keeps the partial results of so many vectors of lines at once, unless lines run along x.
    pub const VECTORS: usize = 64;

    pub(super) fn new(planner: &Planner, assignment: &Assignment, reductions: &[ValueId]) -> Self {
        let (values, (_, along, area)) = (planner.values, terms_of(planner.values, reductions[0]));
        let sources = BTreeSet::from_iter(reductions.iter().map(|&id| terms_of(values, id).0));
        let (team, lines) = choose_team(planner.target, area, along, reductions.len());
        Self {
            reductions: reductions.to_vec(),
            along,
            area,
            formulas: sources.into_iter().filter(|id| !assignment.is_stored[id.0]).collect(),
            stores: Vec::new(),
            streams: false,
            ghosts: Vec::new(),
            task: choose_task(planner, in_vectors(area, planner.lanes), along),
            team,
            lines,
            is_rough: planner.target.has_vectors()
                && along == 0
                && !values[reductions[0]].is_shared
                && values.view.cells().length(0) >= FEWEST_ROUGH_TERMS,
            operations: 0.0,
            group_seconds: 0.0,
        }
    }

    /// The area, in whole vectors.
    pub fn cover(&self, lanes: usize) -> Bounds {
        in_vectors(self.area, lanes)
    }

    /// The first point of each line.
    pub fn starts(&self) -> Bounds {
        self.area.with_axis(self.along, self.area.low[self.along], self.area.low[self.along] + 1)
    }

    /// What it reads from memory, scalars too, and at which offsets.
    pub fn reads(&self, values: &Values) -> BTreeSet<(ValueId, Offset)> {
        let reads = self.formulas.iter().chain(&self.reductions).flat_map(|&id| &values[id].reads);
        reads
            .map(|&(read, offset)| (values.without_rules(read), offset))
            .filter(|(read, _)| !self.formulas.contains(read))
            .collect()
    }

    pub fn loads(&self, values: &Values) -> Vec<ValueId> {
        let fields =
            self.reads(values).into_iter().map(|(read, _)| read).filter(|&read| values[read].axes != Axes::NONE);
        Vec::from_iter(BTreeSet::from_iter(fields))
    }

    pub fn bytes(&self, values: &Values) -> f64 {
        let fields = self.loads(values).into_iter().chain([&self.stores[..], &self.reductions].concat());
        let bytes =
            |id: ValueId| self.area.projected(values[id].axes).wide_count() as f64 * values[id].ty.bytes() as f64;
        fields.map(bytes).sum()
    }

    /// The terms cost as much arithmetic in any plan, so that is left out.
    pub(super) fn seconds(&self, values: &Values, target: &Target) -> f64 {
        target.rates.launch_seconds + self.group_seconds.max(self.bytes(values) / target.bytes_per_second())
    }

    /// The last kernel that it needs, unless it reads only what the routine starts with.
    pub(super) fn last_input(&self, values: &Values, assignment: &Assignment) -> Option<KernelKey> {
        let is_given = |id: &ValueId| {
            matches!(values[*id].kind, ValueKind::State(_) | ValueKind::Parameter(_) | ValueKind::Origin(_))
        };
        self.reads(values)
            .into_iter()
            .map(|(read, _)| read)
            .filter(|id| !is_given(id))
            .map(|id| assignment.kernel_of[id.0])
            .max()
    }

    /// Whether it can do all that a group does: one stage that meets no edge rule, and stores the points of its area.
    pub(super) fn can_fuse(&self, &Planner { values, target, .. }: &Planner, group: &Group) -> bool {
        let (Some(strips), body, stages) = (&group.strips, &group.whole.body, &group.whole.stages) else {
            return false;
        };
        let (source, ..) = terms_of(values, self.reductions[0]);
        let fields = self.loads(values).len() + self.reductions.len() + body.loads().count() + body.sinks.len();
        // Another block may not fuse, and would then put its parts together in another order.
        !values[self.reductions[0]].is_shared
            && self.group_seconds == 0.0
            && !group.sleeps
            && body.amounts().next().is_none()
            && !group.resolves_ranges()
            && strips.area == body.cover
            && body.axes == values[source].axes
            && group.halo().iter().all(|&width| width <= MAX_HALO)
            && strips.running(stages).count() == 1
            && strips.running(stages).all(|(stage, _)| !stage.has_long_loop(body))
            && body.sinks.iter().all(|sink| sink.bounds == self.area && body[sink.member].value == sink.target)
            && fields < target.max_fields()
            && self.fills(target)
    }

    /// Whether it has work for the whole device, or is too small for that to matter.
    fn fills(&self, target: &Target) -> bool {
        let tasks: i64 = match target.has_vectors() {
            true => (0..AXES).map(|axis| pieces(self.area.length(axis), self.task[axis])).product(),
            false => self.starts().count().div_ceil(self.lines) as i64,
        };
        tasks >= target.workers as i64 || self.area.wide_count() <= (tasks * TERMS_PER_TASK) as u128
    }

    /// Takes over a group's work. Of its fields, it stores those that are `wanted`.
    pub(super) fn fuse(&mut self, values: &Values, group: Group, wanted: &BTreeSet<ValueId>) {
        let (body, strips) = (&group.whole.body, group.strips.as_ref().expect("it was checked"));
        let members = strips.running(&group.whole.stages).flat_map(|(stage, _)| &stage.members);
        self.formulas.extend(members.map(|&member| body[member].value));
        self.formulas.sort_unstable();
        self.stores = body.sinks.iter().map(|sink| sink.target).filter(|id| wanted.contains(id)).collect();
        self.streams = group.streams && self.stores.len() <= MAX_STREAMS;
        let ghosts = if body.wraps_rows { body.all_rules(values) } else { group.ghosts };
        (self.ghosts, self.operations, self.group_seconds) = (ghosts, group.operations, group.seconds);
    }
}

fn in_vectors(area: Bounds, lanes: usize) -> Bounds {
    area.with_axis(0, round_down(area.low[0], lanes), round_up(area.high[0], lanes))
}

fn choose_task(&Planner { target, lanes, .. }: &Planner, cover: Bounds, along: usize) -> Offset {
    let mut size: Offset = from_fn(|axis| cover.length(axis).max(1));
    if along == 0 {
        size[1] = size[1].min(ROWS_PER_TASK);
    } else {
        size[0] = size[0].min((Collapse::VECTORS * lanes) as i64);
        size[3 - along] = size[3 - along].min((Collapse::VECTORS * lanes) as i64 / size[0]);
    }
    // Short rows waste a part of each page, so x is cut last, and only until each thread has a task.
    for axis in (0..AXES).rev().filter(|&axis| axis != along) {
        let wanted = target.workers as i64 * if axis == 0 { 1 } else { TASKS_PER_THREAD };
        let count =
            |size: Offset| (0..AXES).map(|axis| pieces(cover.length(axis), size[axis])).fold(1, i64::saturating_mul);
        let unit = if axis == 0 { lanes } else { 1 };
        while size[axis] > unit as i64
            && count(size) < wanted
            && size.into_iter().fold(1, i64::saturating_mul) > TERMS_PER_TASK
        {
            size[axis] = round_up(pieces(size[axis], 2), unit);
        }
    }
    size
}

/// Teams are as small as keeps the device busy and its loads whole. Returns their size, and the teams in a work-group.
fn choose_team(target: &Target, area: Bounds, along: usize, reductions: usize) -> (usize, usize) {
    let floor = |count: usize| 1_usize << count.max(1).ilog2();
    let length = area.length(along).max(1) as usize;
    let lines = usize::try_from(area.wide_count() / length as u128).unwrap_or(usize::MAX);
    // A large work-group leaves each work-item few registers.
    let most_items = floor(target.max_group_size).min(if reductions > 4 { 256 } else { 512 });
    let (team, fewest_lines) = match along {
        0 => (floor(length / TERMS_PER_ITEM).clamp(floor(length).min(SECTOR), WARP), 1),
        _ => (1, if lines >= LINE * target.workers { LINE } else { SECTOR }.min(most_items)),
    };
    let wanted = (ITEMS_PER_WORKER * target.workers).div_ceil(lines.max(1)).next_power_of_two();
    let team = team.max(wanted.min(floor(length / FEWEST_TERMS_PER_ITEM))).min(most_items / fewest_lines);
    (team, fewest_lines.max(ITEMS_PER_GROUP.min(most_items) / team))
}
