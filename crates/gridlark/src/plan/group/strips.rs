//! Cuts a kernel's interior into strips. A worker walks down a strip, and keeps of each value only the rows that later
//! stages will still read. In 3-D the rows are planes.

use std::array::from_fn;

use super::body::{GroupBody, MemberId, MemberKind};
use super::footprint::Footprint;
use super::prefetch::{Prefetch, spread_prefetches};
use super::rings::{Ring, size_rings};
use super::sizes::choose_size;
use super::stages::{Stage, Stages};
use super::windows::{Window, open_windows};
use crate::graph::{AXES, Bounds, Offset};
use crate::plan::cost::Estimator;
use crate::plan::layout::spaced_out;
use crate::plan::rounding::{pieces, round_down, round_up};

const SHORT_ITERATION_ARITHMETIC: f64 = 100.0;

/// A *margin* is a box around [`Bounds::POINT`]. It grows a strip by as much as it exceeds that point.
#[derive(Clone, Debug)]
pub(crate) struct Strips {
    pub area: Bounds,
    /// The last strip along an axis may be smaller.
    pub size: Offset,
    /// The axis that workers walk along.
    pub walk: usize,
    /// The axis that is neither that nor x. Below 3-D it has one point.
    pub across: usize,
    /// The margin on which each stage runs. It is empty if the stage serves only edges.
    pub margins: Vec<Bounds>,
    /// The margin on which each stage's long loops run.
    pub loops: Vec<Bounds>,
    /// The margin that holds all of those. A GPU has a work-item for each column of it.
    pub reach: Bounds,
    /// The margin that each row of a ring must have.
    pub frame: Bounds,
    /// Relative to the strip's first row. In each iteration a stage does the row that is `lead` further on, if that
    /// lies in its margin.
    pub first_iteration: i64,
    /// Whether a stage skips the rows before the first that is needed of it.
    pub has_guards: bool,
    pub rings: Vec<Ring>,
    /// Only a GPU has any.
    pub windows: Vec<Window>,
    /// How many iterations of a GPU's loop are unrolled.
    pub unroll: usize,
    /// On a GPU, the stage whose long loop work-items take at their own pace. They then share no rows.
    pub resumed: Option<usize>,
    /// Only a CPU has any.
    pub prefetches: Vec<Prefetch>,
    /// The strips that may run while halos travel, by their numbers along each axis.
    pub(in crate::plan) early: Bounds,
    pub(in crate::plan) ring_bytes_per_point: usize,
}

/// A stage's read of a member.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Read {
    pub offset: Offset,
    /// That of the row which is read.
    pub lead: i64,
    pub margin: Bounds,
}

impl Read {
    /// The margin that holds those of all `reads`.
    pub fn hull(reads: &[Self]) -> Bounds {
        reads.iter().fold(Bounds::EMPTY, |hull, read| hull.hull(read.margin))
    }
}

/// `None` if they do not fit the device.
pub(in crate::plan) fn cut_strips(estimator: &Estimator, area: Bounds) -> Option<Strips> {
    let wanted = if estimator.planner.target.has_vectors() { Some(true) } else { estimator.planner.choices.guards };
    let guards = [true, false].into_iter().filter(|&has_guards| wanted.is_none_or(|wanted| wanted == has_guards));
    let candidates = guards.filter_map(|has_guards| schedule(estimator, area, has_guards));
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(strips, _)| strips)
}

/// Also returns the time that they should take.
fn schedule(estimator: &Estimator, area: Bounds, has_guards: bool) -> Option<(Strips, f64)> {
    let Estimator { planner, body, stages, .. } = *estimator;
    let (choices, walk) = (planner.choices, planner.values.walk());
    let margin = |(stage, bounds): (&Stage, Bounds)| match body[stage.members[0]].kind {
        MemberKind::Formula(_) if !bounds.is_empty() => Bounds {
            low: from_fn(|axis| bounds.low[axis] - area.low[axis]),
            high: from_fn(|axis| bounds.high[axis] - area.high[axis] + 1),
        },
        _ => Bounds::EMPTY,
    };
    let Footprint { boxes, loops, .. } = Footprint::of(body, stages, area, &|_| Bounds::EVERYWHERE, planner.lanes);
    let mut strips = Strips {
        area,
        size: [1; AXES],
        walk,
        across: if walk == 1 { 2 } else { 1 },
        margins: stages.list.iter().zip(boxes).map(margin).collect(),
        loops: stages.list.iter().zip(loops).map(margin).collect(),
        reach: Bounds::POINT,
        frame: Bounds::POINT,
        first_iteration: 0,
        has_guards,
        rings: Vec::new(),
        windows: Vec::new(),
        unroll: 1,
        resumed: None,
        prefetches: Vec::new(),
        early: Bounds::EMPTY,
        ring_bytes_per_point: 0,
    };
    strips.reach = strips.margins.iter().fold(Bounds::POINT, |hull, &margin| hull.hull(margin));
    strips.first_iteration =
        strips.running(stages).map(|(stage, margin)| margin.low[walk] - stage.lead).fold(0, i64::min);
    (strips.rings, strips.ring_bytes_per_point) = size_rings(body, stages, &strips);

    if !planner.target.has_vectors() {
        strips.windows = open_windows(estimator, &strips);
        strips.widen_margins(stages);
        let refills = |&stage: &usize| stages.list[stage].refills(body) && !strips.margins[stage].is_empty();
        let has_barriers = strips.rings.iter().any(|ring| ring.sideways > 0);
        strips.resumed = (0..stages.list.len()).find(refills).filter(|_| !has_barriers);
        // A short iteration spends much of its time on moving rows between registers and on finding them in rings.
        let is_short =
            estimator.efforts.iter().map(|effort| effort.arithmetic).sum::<f64>() < SHORT_ITERATION_ARITHMETIC;
        if planner.target.may_unroll_barriers || !has_barriers {
            strips.unroll = choices.unroll.map_or(if is_short && !has_guards { 2 } else { 1 }, usize::from).max(1);
        }
    } else if choices.prefetch != Some(false) && !planner.sleeps {
        strips.prefetches = spread_prefetches(estimator, &strips);
    }
    let in_rings = body.ids().zip(strips.reads(body, stages)).filter(|(id, _)| body[*id].kind.formula().is_some());
    let frame = in_rings.fold(strips.reach, |hull, (_, reads)| hull.hull(Read::hull(&reads)));
    strips.frame =
        frame.with_axis(0, round_down(frame.low[0], planner.lanes), round_up(frame.high[0] - 1, planner.lanes) + 1);
    choose_size(estimator, &mut strips).map(|seconds| (strips, seconds))
}

impl Strips {
    pub fn counts(&self) -> Offset {
        from_fn(|axis| pieces(self.area.length(axis), self.size[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product::<i64>() as usize
    }

    /// The strips that lie wholly in `bounds`, by their numbers along each axis.
    pub(in crate::plan) fn within(&self, bounds: Bounds) -> Bounds {
        let (inside, counts) = (bounds.overlap(self.area), self.counts());
        let high = |axis: usize| match inside.high[axis] == self.area.high[axis] {
            true => counts[axis],
            false => (inside.high[axis] - self.area.low[axis]) / self.size[axis],
        };
        let low = |axis: usize| pieces(inside.low[axis] - self.area.low[axis], self.size[axis]);
        if inside.is_empty() { Bounds::EMPTY } else { Bounds { low: from_fn(low), high: from_fn(high) } }
    }

    /// The points along `axis` of a whole strip that has grown by `margin`.
    pub fn grown(&self, margin: Bounds, axis: usize) -> i64 {
        self.size[axis] + margin.length(axis) - 1
    }

    /// The points in one row of a ring.
    pub fn row_points(&self) -> i64 {
        self.grown(self.frame, 0) * self.grown(self.frame, self.across)
    }

    /// From one row of a CPU's rings to the next.
    pub fn ring_pitch(&self) -> i64 {
        spaced_out(self.row_points())
    }

    /// The scratch that a CPU's rings take.
    pub fn ring_words(&self) -> i64 {
        (self.ring_bytes_per_point as i64).saturating_mul(self.ring_pitch()) / 8
    }

    /// The size of a GPU's work-group.
    pub fn items(&self) -> i64 {
        self.grown(self.reach, 0) * self.grown(self.reach, self.across)
    }

    /// The local memory that a GPU's rings take.
    pub fn local_bytes(&self) -> i64 {
        let per_point: usize = self.rings.iter().map(|ring| ring.sideways * ring.element_bytes).sum();
        (per_point as i64).saturating_mul(self.row_points())
    }

    /// The 32-bit registers that a work-item keeps rows in.
    pub fn register_words(&self) -> usize {
        let windows = self.windows.iter().map(|window| (window.rows + 1) * self.rings[window.member.0].element_bytes);
        self.rings.iter().map(|ring| ring.straight * ring.element_bytes).chain(windows).sum::<usize>() / 4
    }

    /// The stages that strips run, with their margins.
    pub fn running<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = (&'a Stage, Bounds)> {
        stages.list.iter().zip(self.margins.iter().copied()).filter(|(_, margin)| !margin.is_empty())
    }

    /// For each member, the reads that strips make of it.
    pub(in crate::plan) fn reads(&self, body: &GroupBody, stages: &Stages) -> Vec<Vec<Read>> {
        let mut reads = vec![Vec::new(); body.len()];
        for (stage, margin) in self.running(stages) {
            for (member, offset) in stage.reads(body) {
                let read = Read { offset, lead: stage.lead + offset[self.walk], margin: margin.shifted(offset) };
                reads[body.without_rules(member).0].push(read);
            }
        }
        reads
    }

    /// Whether a read leaves its own column.
    pub fn is_sideways(&self, offset: Offset) -> bool {
        offset[0] != 0 || offset[self.across] != 0
    }

    /// How many iterations ago the row was computed that `reader` takes from the formula `read`.
    pub fn age(&self, stages: &Stages, read: MemberId, reader: &Stage, offset: Offset) -> usize {
        let writer = &stages.list[stages.of[read.0].expect("a formula has a stage")];
        usize::try_from(writer.lead - reader.lead - offset[self.walk]).expect("a writer leads its readers")
    }

    /// Work-items run in step, so skipping a few columns saves nothing and costs a test. Without guards, stages do not
    /// skip the first rows either.
    fn widen_margins(&mut self, stages: &Stages) {
        let (walk, reach, has_guards) = (self.walk, self.reach, self.has_guards);
        let early = self.windows.iter().map(|window| window.margin.low[walk] - window.lead - 1);
        let first_iteration = early.fold(self.first_iteration, i64::min);
        let widen = |margin: &mut Bounds, lead: i64| {
            *margin = margin.with_axis(0, reach.low[0], reach.high[0]);
            if !has_guards {
                *margin = margin.with_axis(walk, first_iteration + lead, lead + 1);
            }
        };
        let running = self.margins.iter_mut().zip(&stages.list).filter(|(margin, _)| !margin.is_empty());
        running.for_each(|(margin, stage)| widen(margin, stage.lead));
        self.windows.iter_mut().for_each(|window| widen(&mut window.margin, window.lead + 1));
        self.first_iteration = first_iteration;
    }
}
