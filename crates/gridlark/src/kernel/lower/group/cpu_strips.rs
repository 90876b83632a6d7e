//! A strip on a CPU. Each stage runs a row at a time, and keeps its latest rows in a ring in the thread's scratch.

use super::rows::{Row, RowFunctions};
use super::sinks::Sinks;
use super::stage::loop_range;
use super::tasks::{Strip, TaskContext};
use crate::graph::{AXIS_NAMES, Offset, Type};
use crate::kernel::ir::intrinsic::CALL_BACK;
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::context::{Point, shifted, with_axis};
use crate::plan::{Dialect, MemberId, MemberKind};

/// While halos travel, MPI is called this often. Many transports stand still between calls.
const POINTS_BETWEEN_CALLBACKS: i64 = 4096;

pub(super) fn run(b: &mut Builder, task: &TaskContext, rows: &RowFunctions, strip: Strip, sinks: &Sinks) {
    let (Strip { strips, owned, .. }, core) = (strip, task.group.core());
    let (walk, across) = (strips.walk, strips.across);
    let first = b.define("first", owned.low[walk] + strips.first_iteration);
    b.serial_loop("walked", first, owned.high[walk], |b, walked| {
        if task.cx.target.dialect == Dialect::C && task.group.launches.iter().any(|launch| launch.is_early) {
            let period = Expr::size("callback_period", (POINTS_BETWEEN_CALLBACKS / strips.row_points()).max(1));
            b.when((walked - first).div_rem(period)[1].equals(0), |b| b.evaluate(CALL_BACK.call([])));
        }
        for (stage, &margin) in strips.margins.iter().enumerate().filter(|(_, margin)| !margin.is_empty()) {
            let (needed, index) = (owned.grown(margin), walked + core.stages.list[stage].lead);
            b.when(needed.has(walk, index), |b| {
                b.serial(AXIS_NAMES[across], needed.low[across], needed.high[across], |b, line| {
                    let start = with_axis(with_axis(needed.low, walk, index), across, line);
                    let loops = strips.loops[stage];
                    let loop_range =
                        loop_range(b, (core, stage), start, owned.grown(loops), (!loops.is_empty()).into());
                    let address = &|member, offset| address(task, strip, member, start, offset);
                    let row =
                        Row { stage, is_in_tile: false, start, length: needed.length(0), owned, loop_range, address };
                    rows.call(b, row, sinks);
                });
            });
        }
    });
}

/// A strip meets no edge rule, so a ruled value lies where its source does.
fn address(
    task: &TaskContext,
    Strip { strips, owned, .. }: Strip,
    member: MemberId,
    point: Point,
    offset: Offset,
) -> Expr {
    let (cx, body, point) = (task.cx, &task.group.core().body, shifted(point, offset));
    let member = body.without_rules(member);
    if let MemberKind::Load(field) = body[member].kind {
        return cx.input(field) + cx.at(field, point);
    }
    let (ring, pitch) = (strips.rings[member.0], Expr::size("ring_pitch", strips.ring_pitch()));
    let in_frame = |axis: usize| point[axis] - owned.low[axis] - strips.frame.low[axis];
    let bytes = task.worker.scratch.pointing_to(Data::Element(Type::U8)) + pitch * ring.start;
    let row = bytes.pointing_to(Data::Element(body[member].ty)) + in_frame(strips.walk).div_rem(ring.rows())[1] * pitch;
    let line_points = Expr::size("frame_x", strips.grown(strips.frame, 0));
    row + if body.axes.has(strips.across) { in_frame(strips.across) * line_points } else { 0.into() } + in_frame(0)
}
