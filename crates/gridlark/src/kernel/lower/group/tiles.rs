//! A tile. It runs one stage at a time on a box of points, keeps each in a slot of scratch, and applies the edge rules.

use std::array::from_fn;

use super::fixed_points::sample;
use super::rows::{has_lanes, load_member, run_rows};
use super::stage::{Site, TaskContext, TaskStage};
use super::tasks::{TaskBox, Tile};
use crate::graph::{AXES, Bounds, Side};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::{Point, Span, apply_rules, coordinate, shifted, with_axis};
use crate::plan::{MemberId, MemberKind};

struct Slots<'a> {
    task: TaskContext<'a>,
    words: Expr,
    /// The first point of a slot, and the elements from one point to the next along each axis.
    corner: Point,
    strides: Point,
}

pub(super) fn run(b: &mut Builder, task: TaskContext, tile: Tile) {
    let (cx, stages, Span { low, lengths }) = (task.cx, &task.group.whole.stages.list, tile.frame());
    let slots = Slots {
        task,
        words: b.define("slot_words", tile.slot_words()),
        corner: b.define_point("frame", |axis| low[axis]),
        strides: [1.into(), b.define("frame_row", lengths[0]), b.define("frame_plane", lengths[0] * lengths[1])],
    };
    for stage in task.stages(&task.group.whole) {
        // A stage may have no points in a tile. It then has no length along x.
        let (Span { low, lengths }, loops) = (tile.stage(stage.number), tile.loops(stage.number, stages.len()));
        let low = b.define_point("start", |axis| if axis < cx.rank { low[axis] } else { 0.into() });
        let lengths = b.define_point("length", |axis| if axis < cx.rank { lengths[axis] } else { 1.into() });
        let span = Span { low, lengths };
        let is_ruled = stage.body[stage.members[0]].kind.formula().is_none();
        if task.group.spans.is_some() && is_ruled && has_lanes(cx, stage.body, stage.members[0]) {
            slots.surround(b, stage, span);
        } else if cx.is_cpu {
            span.for_each_row(b, |b, start| {
                let loop_range = stage.loop_range(b, start, loops, true.into());
                slots.row(b, stage, (start, lengths[0]), loop_range);
            });
        } else {
            b.for_each(LoopKind::WorkItems, "number", 0, span.count(), |b, number| {
                let point = span.locate(b, number);
                let loop_range = stage.loop_range(b, point, loops, true.into());
                slots.point(b, stage, point, loop_range);
            });
            if stages.get(stage.number + 1).is_none_or(|next| next.level != stage.level) {
                b.barrier(Space::Global);
            }
        }
    }
}

impl Slots<'_> {
    /// A CPU runs a stage on one row.
    fn row(&self, b: &mut Builder, stage: TaskStage, (start, length): (Point, Expr), loop_range: Option<[Expr; 2]>) {
        let MemberKind::Edges { rules, extent, .. } = &stage.body[stage.members[0]].kind else {
            return run_rows(b, stage, (start, length, 1), loop_range, &|member, point| self.address(member, point));
        };
        // The lanes after the first are right only until a rule starts or stops to apply.
        let step = b.variable("step", self.task.cx.lanes);
        b.stepped("x", start[0], start[0] + length, step, |b, x| {
            self.point(b, stage, with_axis(start, 0, x), None);
            if rules.iter().any(|rule| rule.axis == 0) {
                let end = coordinate(0, "extent", extent.high[0]);
                b.assign(step, x.is_in(0, end).select((end - x).min(self.task.cx.lanes), 1));
            }
        });
    }

    /// A ruled value in a tile that spans the grid. Most of its rows differ from their source only at the ends.
    fn surround(&self, b: &mut Builder, stage: TaskStage, span: Span) {
        let (TaskStage { task: TaskContext { cx, group, .. }, body, .. }, member) = (stage, stage.members[0]);
        let MemberKind::Edges { source, rules, extent } = &body[member].kind else { unreachable!("it has rules") };
        let has_rule = |axis: usize, side: Side| rules.iter().any(|rule| (rule.axis, rule.side) == (axis, side));
        let end = |axis: usize| coordinate(axis, "extent", extent.high[axis]);
        let inside = TaskBox {
            low: b.define_point("inner", |axis| {
                if has_rule(axis, Side::Low) { span.low[axis].max(0) } else { span.low[axis] }
            }),
            high: b.define_point("outer", |axis| {
                if has_rule(axis, Side::High) { span.high(axis).min(end(axis)) } else { span.high(axis) }
            }),
        };
        span.for_each_row(b, |b, start| {
            let copy = |b: &mut Builder| {
                if !group.tiles.is_in_place(body, member) {
                    b.stepped("x", inside.low[0], inside.high[0], cx.lanes, |b, x| {
                        let point = with_axis(start, 0, x);
                        b.store(self.address(member, point), self.address(*source, point).load_vector());
                    });
                }
            };
            b.branch(inside.has(start, 1..cx.rank), copy, |b| self.row(b, stage, (start, span.lengths[0]), None));
        });

        // The ends go column by column, which makes long loops. They follow the copies, which run over the end.
        let (along_x, all) =
            (Vec::from_iter(rules.iter().filter(|rule| rule.axis == 0).cloned()), self.reached(stage, *extent));
        for side in [Side::Low, Side::High].into_iter().filter(|&side| has_rule(0, side)) {
            let (from, to, within) = match side {
                Side::Low => (span.low[0], span.high(0).min(0), all.with_axis(0, all.low[0].min(-1), 0)),
                Side::High => (span.low[0].max(end(0)), span.high(0), all.with_axis(0, extent.high[0], all.high[0])),
            };
            b.serial("x", from, to, |b, x| {
                b.serial("z", inside.low[2], inside.high[2], |b, z| {
                    b.serial("y", inside.low[1], inside.high[1], |b, y| {
                        let fetch = |member, point| self.address(member, point).load();
                        let value =
                            apply_rules(b, (&along_x, *extent), ([x, y, z], within), |it| fetch(*source, it), fetch);
                        b.store(self.address(member, [x, y, z]), value);
                    });
                });
            });
        }
    }

    /// Holds the points of a ruled value in all tiles.
    fn reached(&self, TaskStage { task, number, .. }: TaskStage, extent: Bounds) -> Bounds {
        let first_and_last = task.group.tiles.classes.iter().flat_map(|class| {
            let to_last = from_fn(|axis| (class.counts[axis] - 1) * class.first.length(axis));
            [class.boxes[number], class.boxes[number].shifted(to_last)]
        });
        // Some sizes have tiles away from the walls, or vectors that run over the end. All sizes test for both, so
        // that they share their text.
        let at_some_size = Bounds::POINT.with_axis(0, 0, if self.task.cx.is_cpu { extent.high[0] + 1 } else { 1 });
        first_and_last.fold(at_some_size, Bounds::hull)
    }

    /// A GPU runs a stage on one point, and so does a CPU if that is a ruled value.
    fn point(&self, b: &mut Builder, stage: TaskStage, point: Point, loop_range: Option<[Expr; 2]>) {
        let TaskStage { task: TaskContext { cx, group, owned, .. }, body, .. } = stage;
        let fetch = |member, point| load_member(cx, body, member, self.address(member, point));
        if let MemberKind::Edges { source, rules, extent } = &body[stage.members[0]].kind {
            let within = self.reached(stage, *extent);
            let value = apply_rules(b, (rules, *extent), (point, within), |image| fetch(*source, image), fetch);
            return b.store(self.address(stage.members[0], point), value);
        }
        let read = &|member, offset| fetch(member, shifted(point, offset));
        // Slots may overlap as far as the compiler knows, so an early store would hold up every later load.
        let computed = stage.compute(b, Site { point, read, loop_range }, &|_, _, _| {});
        group.whole.stages.kept_by(&stage).for_each(|member| b.store(self.address(member, point), computed[&member]));
        let offers = stage.feed(b, owned.has(point, 0..AXES), &computed, (point, body.cover), false);
        sample(b, cx, &[], &offers);
    }

    fn address(&self, member: MemberId, point: Point) -> Expr {
        let (TaskContext { cx, group, worker, .. }, body) = (self.task, &self.task.group.whole.body);
        if let MemberKind::Load(field) = body[member].kind {
            return self.task.field_at(field, point);
        }
        let slot = group.tiles.slots[member.0].expect("what another stage reads is kept");
        let start = (worker.scratch + self.words * slot).pointing_to(Data::Element(body[member].ty));
        let axes = (0..AXES).filter(|&axis| if axis == 0 { has_lanes(cx, body, member) } else { body.axes.has(axis) });
        axes.fold(start, |address, axis| {
            let (index, offset) = point[axis].split_constant();
            address + (index - self.corner[axis] + offset) * self.strides[axis]
        })
    }
}
