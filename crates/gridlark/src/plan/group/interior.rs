//! Cuts a kernel's interior into strips: finds each stage's margin, then the rings, the early loads and the size.

use std::array::from_fn;

use super::body::MemberKind;
use super::footprint::Footprint;
use super::prefetch::spread_prefetches;
use super::rings::size_rings;
use super::sizes::choose_size;
use super::stages::{Stage, Stages};
use super::strips::{Read, Strips};
use super::windows::open_windows;
use crate::graph::{AXES, Bounds};
use crate::plan::cost::Estimator;
use crate::plan::rounding::{round_down, round_up};
use crate::plan::values::Expr;

/// An iteration with less arithmetic than this, in additions, is worth unrolling.
const SHORT_ITERATION_ARITHMETIC: f64 = 100.0;
/// A CPU takes several rows at once if the loads that one has in common with the next are this share of the work.
const WORTH_SHARING: f64 = 0.11;
/// Each is a copy of every stage, with pointers of its own.
const MAX_ROWS_AT_ONCE: usize = 8;
/// A window is loaded one iteration early already.
const GPU_PREFETCH_DISTANCE: i64 = 2;

/// `None` if they do not fit the device.
pub(in crate::plan) fn cut_strips(estimator: &Estimator, area: Bounds) -> Option<Strips> {
    let planner = estimator.planner;
    let guards = if planner.target.has_vectors() { Some(true) } else { planner.choices.guards };
    let either =
        |wanted: Option<bool>| [true, false].into_iter().filter(move |&it| wanted.is_none_or(|wanted| wanted == it));
    // Only in 3-D does a work-group have so long an edge that sharing may pay.
    let may_share = !planner.target.has_vectors()
        && (planner.values.shape.rank == AXES || planner.choices.shared_windows.is_some());
    let sharing = either(if may_share { planner.choices.shared_windows } else { Some(false) });
    let candidates = sharing.flat_map(|shares| either(guards).map(move |has_guards| (has_guards, shares)));
    let candidates = candidates.filter_map(|(has_guards, shares)| schedule(estimator, area, has_guards, shares));
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(strips, _)| strips)
}

/// Also returns the time that they should take.
fn schedule(estimator: &Estimator, area: Bounds, has_guards: bool, shares: bool) -> Option<(Strips, f64)> {
    let Estimator { planner, body, stages, .. } = *estimator;
    let (choices, walk) = (planner.choices, stages.walk);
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
        is_flat: false,
        speculates: false,
        unroll: 1,
        resumed: None,
        prefetches: Vec::new(),
        prefetch_distance: if planner.target.has_vectors() { 1 } else { GPU_PREFETCH_DISTANCE },
        resident: None,
        early: Bounds::EMPTY,
        ring_bytes_per_point: 0,
    };
    strips.reach = strips.margins.iter().fold(Bounds::POINT, |hull, &margin| hull.hull(margin));
    strips.first_iteration =
        strips.running(stages).map(|(stage, margin)| margin.low[walk] - stage.lead).fold(0, i64::min);
    if planner.target.has_vectors() {
        strips.unroll = rows_at_once(estimator, &strips);
        strips.prefetch_distance = strips.unroll as i64;
    }
    (strips.rings, strips.ring_bytes_per_point) = size_rings(body, stages, &strips);

    if !planner.target.has_vectors() {
        // A barrier just for sharing costs more than it saves.
        if shares && choices.shared_windows.is_none() && strips.rings.iter().all(|ring| ring.sideways == 0) {
            return None;
        }
        strips.is_flat = choices.strip_size.is_none()
            && choices.window_rows.is_none()
            && estimator.can_leave_planes_to_cache(&strips);
        if !strips.is_flat {
            strips.windows = open_windows(estimator, &strips, shares);
        }
        for window in strips.windows.iter().filter(|window| window.shared.is_some()) {
            strips.rings[window.member.0].sideways = 1;
            strips.reach = strips.reach.hull(window.margin.with_axis(walk, 0, 1));
        }
        // The wider margins hold garbage, which could take a branch that no real point does.
        for (number, stage) in stages.list.iter().enumerate().filter(|(_, it)| !has_guards && !it.has_long_loop(body)) {
            if stage.members.iter().any(|&member| body[member].is_region()) {
                strips.loops[number] = strips.margins[number];
            }
        }
        strips.widen_margins(stages);
        let refills = |&stage: &usize| stages.list[stage].refills(body) && !strips.margins[stage].is_empty();
        let has_barriers = strips.rings.iter().any(|ring| ring.sideways > 0);
        strips.resumed = (0..stages.list.len()).find(refills).filter(|_| !has_barriers);
        strips.speculates = !has_guards && can_speculate(estimator, &strips);
        // A short iteration spends much of its time on moving rows between registers and on finding them in rings.
        let is_short =
            estimator.efforts.iter().map(|effort| effort.arithmetic).sum::<f64>() < SHORT_ITERATION_ARITHMETIC;
        if !strips.is_flat && (planner.target.may_unroll_barriers || !has_barriers) {
            strips.unroll = choices.unroll.map_or(if is_short && !has_guards { 2 } else { 1 }, usize::from).max(1);
        }
    }
    if estimator.prefetches() && !strips.is_flat {
        strips.prefetches = spread_prefetches(estimator, &strips);
    }
    let in_rings = body
        .ids()
        .zip(strips.reads(body, stages))
        .filter(|(id, _)| body[*id].kind.formula().is_some() || strips.rings[id.0].sideways > 0);
    let frame = in_rings.fold(strips.reach, |hull, (_, reads)| hull.hull(Read::hull(&reads)));
    strips.frame =
        frame.with_axis(0, round_down(frame.low[0], planner.lanes), round_up(frame.high[0] - 1, planner.lanes) + 1);
    let seconds = choose_size(estimator, &mut strips)?;
    // Kernels for a grid in the cache serve other sizes too.
    strips.resident =
        estimator.resident_at_once(&strips).filter(|_| estimator.is_out_of_cache && !planner.target.has_vectors());
    Some((strips, seconds))
}

/// How many rows a CPU's stages take in each call. In 3-D they would be planes, and more of those overflow the cache.
fn rows_at_once(&Estimator { planner, body, stages, efforts, .. }: &Estimator, strips: &Strips) -> usize {
    let has_long_loop = stages.list.iter().any(|stage| stage.has_long_loop(body));
    if planner.values.shape.rank != 2 || !body.axes.has(strips.walk) || has_long_loop {
        return 1;
    }
    let running = || efforts.iter().zip(&strips.margins).filter(|(_, margin)| !margin.is_empty()).map(|it| it.0);
    let shared: f64 = running().map(|effort| effort.shared_moves).sum();
    let work: f64 = running().map(|effort| effort.arithmetic + effort.moves).sum();
    // Rows that go together are known to have none, and so need no test at each vector.
    let is_slowed_by_points =
        body.meets_points(planner.values) && work < SHORT_ITERATION_ARITHMETIC * running().count() as f64;
    let usual = match running().count() {
        _ if shared < WORTH_SHARING * work && !is_slowed_by_points => 1,
        // It has no rings, which would grow by as many rows.
        1 => 4,
        _ => 2,
    };
    planner.choices.unroll.map_or(usual, usize::from).clamp(1, MAX_ROWS_AT_ONCE)
}

/// Branches keep the stages of an iteration from overlapping. A work-item can take one again by itself, if it waits for
/// no other meanwhile, and only stores its results.
fn can_speculate(&Estimator { planner, body, stages, .. }: &Estimator, strips: &Strips) -> bool {
    let values = planner.values;
    let regions = Vec::from_iter(body.ids().filter_map(|id| match &values.exprs[body[id].kind.formula()?] {
        Expr::Region(region, ..) => Some(region),
        _ => None,
    }));
    regions.len() > 1
        && regions.iter().all(|region| !region.is_loop)
        && !body.meets_points(values)
        && body.sinks.iter().all(|sink| values.reducer(sink.target).is_none())
        && strips.running(stages).all(|(stage, _)| strips.fresh_reads(body, stages, stage).next().is_none())
}

impl Strips {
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
