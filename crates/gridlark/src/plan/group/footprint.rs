//! Which points each stage must compute so that a kernel's results are right on some area.

use super::body::{GroupBody, MemberId, MemberKind, Sink};
use super::stages::{Stage, Stages};
use crate::graph::{AXES, Bounds, Offset, Side, ask_through_edges, propagate};
use crate::plan::rounding::{round_down, round_up};

pub(super) struct Footprint {
    /// The box that each stage runs over. A member may need less; its other points hold don't-care values.
    pub boxes: Vec<Bounds>,
    /// The part of each stage's box on which its long loops are needed.
    pub loops: Vec<Bounds>,
    /// Every point of each member that is written or read, don't-care points included. Memory must exist there.
    pub touched: Vec<Bounds>,
}

impl Footprint {
    /// No member is computed for the sake of points outside its `useful` box.
    pub fn of(
        body: &GroupBody,
        stages: &Stages,
        area: Bounds,
        useful: &dyn Fn(MemberId) -> Bounds,
        lanes: usize,
    ) -> Self {
        let wanted = needed(body, |_| area, useful);
        // A ruled value is copied a vector at a time from any point, so it runs over the end.
        let overrun = |bounds: Bounds| bounds.hull(bounds.shifted([lanes as i64 - 1, 0, 0]));
        let mut touched = vec![Bounds::EMPTY; body.len()];
        let mut boxes = Vec::with_capacity(stages.list.len());
        for stage in &stages.list {
            let mut bounds = common_box(&stage.members, &wanted, useful);
            if matches!(body[stage.members[0]].kind, MemberKind::Formula(_)) && !bounds.is_empty() {
                bounds = bounds.with_axis(0, round_down(bounds.low[0], lanes), round_up(bounds.high[0], lanes));
            }
            for &member in stage.members.iter().filter(|_| !bounds.is_empty()) {
                let is_ruled = matches!(body[member].kind, MemberKind::Edges { .. });
                touched[member.0] = touched[member.0].hull(if is_ruled { overrun(bounds) } else { bounds });
                for &(read, offset) in &body[member].reads {
                    let points = if is_ruled { overrun(wanted[read.0]) } else { bounds.shifted(offset) };
                    touched[read.0] = touched[read.0].hull(points);
                }
            }
            boxes.push(bounds);
        }
        Self { boxes, loops: of_long_loops(body, stages, &wanted, useful), touched }
    }
}

/// For each stage, the box that its long loops are `wanted` on.
pub(super) fn of_long_loops(
    body: &GroupBody,
    stages: &Stages,
    wanted: &[Bounds],
    useful: &dyn Fn(MemberId) -> Bounds,
) -> Vec<Bounds> {
    let of_stage = |stage: &Stage| common_box(stage.members.iter().filter(|&&id| body[id].is_long()), wanted, useful);
    stages.list.iter().map(of_stage).collect()
}

/// Holds the points of `members` that are both wanted and useful.
fn common_box<'a>(
    members: impl IntoIterator<Item = &'a MemberId>,
    wanted: &[Bounds],
    useful: &dyn Fn(MemberId) -> Bounds,
) -> Bounds {
    let boxes = members.into_iter().map(|&member| wanted[member.0].overlap(useful(member)));
    boxes.filter(|bounds| !bounds.is_empty()).fold(Bounds::EMPTY, Bounds::hull)
}

/// The box of each member that the sinks need, if each is to be right on its `area`.
pub(super) fn needed(
    body: &GroupBody,
    area: impl Fn(&Sink) -> Bounds,
    useful: &dyn Fn(MemberId) -> Bounds,
) -> Vec<Bounds> {
    propagate(body.ids(), body.sinks.iter().map(|sink| (sink.member, area(sink))), |id, wanted, ask| {
        let own = wanted.overlap(useful(id));
        match &body[id].kind {
            MemberKind::Edges { source, rules, extent } => ask_through_edges(*source, rules, *extent, own, ask),
            _ => body[id].reads.iter().for_each(|&(read, offset)| ask(read, own.shifted(offset))),
        }
    })
}

/// The box of each member that the results at the origin depend on, if no edge rule applies.
pub(in crate::plan) fn reach(body: &GroupBody) -> Vec<Bounds> {
    reach_from(body, &body.sinks, |id| body[id].reads.clone())
}

/// The box that holds the reach of every member, and the origin.
pub(super) fn halo(body: &GroupBody) -> Bounds {
    reach(body).into_iter().fold(Bounds::POINT, Bounds::hull)
}

pub(super) fn reach_from<'a>(
    body: &GroupBody,
    sinks: impl IntoIterator<Item = &'a Sink>,
    reads_of: impl Fn(MemberId) -> Vec<(MemberId, Offset)>,
) -> Vec<Bounds> {
    propagate(body.ids(), sinks.into_iter().map(|sink| (sink.member, Bounds::POINT)), |id, reach, ask| {
        reads_of(id).into_iter().for_each(|(read, offset)| ask(read, reach.shifted(offset)));
    })
}

impl From<MemberId> for usize {
    fn from(id: MemberId) -> Self {
        id.0
    }
}

/// The part of `within` whose results depend on no edge rule, cut to whole vectors.
///
/// Each axis stands by itself: between its bounds no rule of that axis applies, whatever happens along the others.
/// Along an axis with no such part, both bounds are the cover's low one.
pub(super) fn interior(body: &GroupBody, within: Bounds, lanes: usize) -> Bounds {
    let mut interior = within;
    for (id, own) in body.ids().zip(reach(body)) {
        let MemberKind::Edges { rules, extent, .. } = &body[id].kind else { continue };
        for rule in rules {
            let axis = rule.axis;
            match rule.side {
                Side::Low => interior.low[axis] = interior.low[axis].max(-own.low[axis]),
                Side::High => interior.high[axis] = interior.high[axis].min(extent.high[axis] - own.high[axis] + 1),
            }
        }
    }
    interior = interior.with_axis(0, round_up(interior.low[0], lanes), round_down(interior.high[0], lanes));
    let start = body.cover.low;
    (0..AXES)
        .filter(|&axis| interior.length(axis) == 0)
        .fold(interior, |all, axis| all.with_axis(axis, start[axis], start[axis]))
}
