//! A register tile on a GPU. Every loop over a work-item's box is written out, so each unit is a variable.
//!
//! A work-item reaches `memory` at both ends, and in between holds its `units`. Some of those are packed bytes.

mod memory;
mod units;

use std::array::from_fn;
use std::collections::HashMap;

use self::units::Units;
use super::fixed_points::{inject, nearness_of_box};
use super::packed::{PackedFormulas, pack};
use super::runner::spread_accumulators;
use super::sinks::Sinks;
use super::stage::{Site, TaskContext, TaskStage, load_scalars};
use super::tasks::TaskBox;
use crate::graph::{AXES, Bounds, EdgeRule, Offset, Side};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Expr, Space};
use crate::kernel::lower::{Formulas, Lowering, Mask, Point, Workers, apply_rules, coordinate, shifted, unflatten};
use crate::plan::{Bytes, Group, MemberId, MemberKind, RegisterTiles, Stage};

pub(super) fn lower(lowering: &mut Lowering, group: &Group) -> Vec<Launch> {
    let (cx, body) = (lowering.cx, &group.whole.body);
    let tiles = group.register_tiles.as_ref().expect("only a group that has them launches them");
    let spread = spread_accumulators(lowering, body, tiles.count() as usize);
    lowering.add(LaunchRole::Group, Workers::new(tiles.count() as usize, tiles.item_count() as usize), |b, worker| {
        let scalars = &load_scalars(b, cx, body, &Vec::from_iter(body.ids()));
        let sinks = &Sinks::new(b, cx, body, spread(worker).unwrap_or(worker.scratch));
        let counts = tiles.counts();
        let numbers = unflatten(
            worker.group,
            from_fn(|axis| if counts[axis] > 1 { cx.size_along(axis, "tiles", counts[axis]) } else { 1.into() }),
        );
        let area = TaskBox::new("area", tiles.area);
        let low = b.define_point("low", |axis| area.low[axis] + numbers[axis] * tiles.size[axis]);
        let owned =
            TaskBox { low, high: b.define_point("high", |axis| (low[axis] + tiles.size[axis]).min(area.high[axis])) };

        let mut units = Units::new(b, tiles, body, worker.item, shifted(low, tiles.margin.map(|points| -points)));
        let owns = b.define("owns", owned.has(units.first, (0..AXES).filter(|&axis| !tiles.is_ring[axis])));
        let near = &nearness_of_box(b, cx, units.first, tiles.sharing.item_size);
        let task = TaskContext { cx, group, worker, scalars, sinks, owned, near, missed: None };
        let wrapped = Vec::from_iter(body.ids().filter_map(|id| body.wrapped_source(id)));
        for member in body.ids().filter(|id| !wrapped.contains(id)) {
            if let MemberKind::Load(field) = body[body.wrapped_source(member).unwrap_or(member)].kind {
                memory::load(b, cx, &mut units, member, field);
            }
        }
        b.when(owns, |b| memory::prefetch(b, cx, &units, area));
        body.ids().for_each(|member| units.show(b, member));

        let stages = Vec::from_iter(task.stages(&group.whole));
        let run = |b: &mut Builder, units: &mut Units, stages: &[TaskStage]| {
            stages.iter().for_each(|&stage| run_stage(b, stage, units, owns))
        };
        match &tiles.rounds {
            Some(rounds) => {
                run(b, &mut units, &stages[..rounds.stages.start]);
                units.repeat(b, rounds, |b, units| run(b, units, &stages[rounds.stages.clone()]));
                run(b, &mut units, &stages[rounds.left_out().end..]);
            }
            None => run(b, &mut units, &stages),
        }
        sinks.finish(b, worker);
        worker.end_together(b, cx);
    })
}

fn run_stage(b: &mut Builder, stage: TaskStage, units: &mut Units, owns: Expr) {
    let (body, sharing) = (stage.body, &units.tiles.sharing);
    b.when(sharing.waits[stage.number], |b| b.barrier(Space::Shared));
    match &body[stage.members[0]].kind {
        _ if body.wrapped_source(stage.members[0]).is_some() => return,
        MemberKind::Edges { source, rules, extent } => {
            let ruled = apply_edges(b, units, *source, (rules, *extent));
            units.keep_points(b, stage.members[0], ruled);
        }
        _ if stage.members.iter().all(|&id| sharing.bytes.packs(id)) => compute_packed(b, stage, units),
        _ => compute(b, stage, units),
    }
    stage.members.iter().for_each(|&member| units.show(b, member));
    b.when(owns, |b| stage.sinks(body).for_each(|sink| memory::hand_over(b, stage, units, sink)));
}

/// Takes one point after the other, so that few values are live, but all points together through an injection.
fn compute(b: &mut Builder, stage: TaskStage, units: &mut Units) {
    let (TaskContext { cx, near, .. }, body) = (stage.task, stage.body);
    let task = TaskContext { near: &vec![false.into(); near.len()], ..stage.task };
    for run in stage.members.split_inclusive(|&member| body[member].injection.is_some()) {
        let part = TaskStage { task, planned: &Stage { members: run.to_vec(), ..*stage }, ..stage };
        let at = |place: Offset| {
            let read = &|member, offset: Offset| units.point(member, shifted(place, offset));
            part.compute(b, Site { point: shifted(units.first, place), read, loop_range: None }, &|_, _, _| {})
        };
        let computed = Vec::from_iter(units.places().map(at));
        for &member in run {
            let mut values = Vec::from_iter(computed.iter().map(|point| point[&member]));
            if let Some(injection) = &body[member].injection {
                let add = |b: &mut Builder, point, value| inject(b, cx, (injection, &[]), point, value);
                values = units.loop_when(b, near[injection.index], &values, add);
            }
            units.keep_points(b, member, values);
        }
    }
}

fn compute_packed(b: &mut Builder, stage: TaskStage, units: &mut Units) {
    for &member in &stage.members {
        let words =
            units.tiles.sharing.units(member).points().map(|it| packed_unit(b, stage, units, member, it)).collect();
        units.keep(b, member, words);
    }
}

/// What has no packed form is computed point by point, and then packed.
fn packed_unit(b: &mut Builder, stage: TaskStage, units: &Units, member: MemberId, [x, y, z]: Offset) -> Expr {
    let (TaskContext { cx, scalars, .. }, body) = (stage.task, stage.body);
    let at = |[dx, dy, dz]: Offset, k: usize| [Bytes::WIDTH * x + dx + k as i64, y + dy, z + dz];
    let mut points: [Formulas; Bytes::WIDTH as usize] =
        from_fn(|k| Formulas::new(cx.values, shifted(units.first, at([0; 3], k))));
    let otherwise = &mut |b: &mut Builder, id| {
        let point = |(k, formulas): (usize, &mut Formulas)| {
            let read = &|value, offset| units.point(body.member_of(value), at(offset, k));
            formulas.lower(b, id, scalars, read, Mask::all(1))
        };
        let is_packed = units.tiles.sharing.bytes.computes(&cx.values.exprs, id);
        (!is_packed).then(|| pack(&Vec::from_iter(points.iter_mut().enumerate().map(point))))
    };
    let read = &|value, offset| units.word(body.member_of(value), at(offset, 0));
    let mut formulas = PackedFormulas { exprs: &cx.values.exprs, read, otherwise, lowered: HashMap::new() };
    formulas.word(b, body[member].kind.formula().expect("ruled values have stages of their own"))
}

/// Returns the ruled value at each point of the box. Only a box that reaches beyond a wall does any work.
fn apply_edges(
    b: &mut Builder,
    units: &Units,
    source: MemberId,
    (rules, extent): (&[EdgeRule<MemberId>], Bounds),
) -> Vec<Expr> {
    let RegisterTiles { sharing, .. } = units.tiles;
    let is_beyond = |rule: &EdgeRule<MemberId>| match rule.side {
        Side::Low => units.first[rule.axis].lt(0),
        Side::High => (units.first[rule.axis] + sharing.item_size[rule.axis]).gt(coordinate(
            rule.axis,
            "extent",
            extent.high[rule.axis],
        )),
    };
    let ruled = Vec::from_iter(units.places().map(|place| b.variable("ruled", units.point(source, place))));
    // The array of an earlier stage's images may have passed to another member.
    let has_images = rules.iter().any(|rule| rule.kind.has_image());
    b.when(rules.iter().map(is_beyond).fold(Expr::from(false), |any, test| any | test), |b| {
        for (place, &ruled) in units.places().zip(&ruled) {
            let fetch = |member, image: Point| {
                units.image(member, image).filter(|_| has_images).unwrap_or_else(|| units.point(member, place))
            };
            let point = (shifted(units.first, place), units.tiles.framed());
            let value = apply_rules(b, (rules, extent), point, |image| fetch(source, image), fetch);
            b.assign(ruled, value);
        }
    });
    ruled
}
