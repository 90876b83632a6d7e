//! A strip on a CPU. Each stage runs a row at a time, and keeps its latest rows in a ring in the thread's scratch.

use super::fixed_points::next_rows;
use super::rows::run_rows;
use super::stage::{TaskContext, TaskStage};
use super::tasks::TaskBox;
use crate::graph::{AXIS_NAMES, Type};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Point, with_axis};
use crate::plan::{Dialect, MemberId, MemberKind, Strips};

/// While halos travel, MPI is called this often. Many transports stand still between calls.
const POINTS_BETWEEN_CALLBACKS: i64 = 4096;

pub(super) fn run(b: &mut Builder, task: TaskContext, strips: &Strips) {
    let (TaskContext { cx, group, owned, .. }, &Strips { walk, across, .. }) = (task, strips);
    let first = b.define("first", owned.low[walk] + strips.first_iteration);
    b.stepped("walked", first, owned.high[walk], strips.unroll, |b, walked| {
        if cx.target.dialect == Dialect::C && group.overlaps() {
            let period = Expr::size("callback_period", (POINTS_BETWEEN_CALLBACKS / strips.row_points()).max(1));
            b.when((walked - first).div_rem(period)[1].lt(strips.unroll), Builder::call_back);
        }
        for stage in task.stages(group.core()).filter(|stage| !strips.margins[stage.number].is_empty()) {
            let (needed, loops) = (owned.grown(strips.margins[stage.number]), strips.loops[stage.number]);
            let take = |b: &mut Builder, row: Expr, rows: usize| {
                b.serial(AXIS_NAMES[across], needed.low[across], needed.high[across], |b, line| {
                    let start = with_axis(with_axis(needed.low, walk, row), across, line);
                    let loop_range = stage.loop_range(b, start, owned.grown(loops), (!loops.is_empty()).into());
                    let address = &|member, point| address(task, strips, member, point);
                    run_rows(b, stage, (start, needed.length(0), rows), loop_range, address);
                });
            };
            let (row, rows) = (walked + stage.lead, strips.unroll);
            let singly = |b: &mut Builder| {
                b.serial("row", row.max(needed.low[walk]), (row + rows).min(needed.high[walk]), |b, row| {
                    take(b, row, 1)
                });
            };
            match rows {
                1 => b.when(row.is_in(needed.low[walk], needed.high[walk]), |b| take(b, row, 1)),
                _ => b.branch(can_go_together(stage, needed, row, rows), |b| take(b, row, rows), singly),
            }
        }
    });
}

/// Whether so many rows are all needed, are alike to the sinks, and meet no fixed point.
fn can_go_together(stage: TaskStage, needed: TaskBox, row: Expr, rows: usize) -> Expr {
    let (TaskContext { cx, owned, .. }, walk) = (stage.task, stage.pipeline.stages.walk);
    let within = if stage.sinks(stage.body).next().is_some() { owned } else { needed };
    let points = next_rows(cx, with_axis(needed.low, walk, row), walk).filter(|_| stage.body.meets_points(cx.values));
    let is_needed = [needed, within].map(|it| row.is_in(it.low[walk], it.high[walk] - (rows - 1)));
    Expr::all(is_needed.into_iter().chain(points.map(|next| next.ge(row + rows))))
}

/// A strip meets no edge rule, so a ruled value lies where its source does.
fn address(task: TaskContext, strips: &Strips, member: MemberId, point: Point) -> Expr {
    let body = &task.group.core().body;
    let member = body.without_rules(member);
    if let MemberKind::Load(field) = body[member].kind {
        return task.cx.input_at(field, point);
    }
    let (ring, pitch) = (strips.rings[member.0], Expr::size("ring_pitch", strips.ring_pitch()));
    let in_frame = |axis: usize| point[axis] - task.owned.low[axis] - strips.frame.low[axis];
    let bytes = task.worker.scratch.pointing_to(Data::Element(Type::U8)) + pitch * ring.start;
    let row = bytes.pointing_to(Data::Element(body[member].ty)) + in_frame(strips.walk).div_rem(ring.rows())[1] * pitch;
    let line_points = Expr::size("frame_x", strips.grown(strips.frame, 0));
    row + if body.axes.has(strips.across) { in_frame(strips.across) * line_points } else { 0.into() } + in_frame(0)
}
