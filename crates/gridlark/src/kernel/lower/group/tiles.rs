//! A tile. It runs one stage at a time on a box of points, keeps each in a slot of scratch, and applies the edge rules.

use std::array::from_fn;

use super::rows::{Row, RowFunctions, has_lanes};
use super::sinks::Sinks;
use super::stage::{StageAt, loop_range};
use super::tasks::{TaskBox, TaskContext, Tile};
use crate::graph::{AXES, Bounds, Offset};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::context::{Context, Point, Span, coordinate, named, shifted, with_axis};
use crate::kernel::lower::edges::apply_rules;
use crate::plan::{GroupBody, MemberId, MemberKind};

struct Slots<'a> {
    task: &'a TaskContext<'a>,
    cx: Context<'a>,
    body: &'a GroupBody,
    tile: Tile,
    words: Expr,
    /// The first point of a slot, and the elements from one point to the next along each axis.
    corner: Point,
    strides: Point,
}

pub(super) fn run(b: &mut Builder, task: &TaskContext, rows: Option<&RowFunctions>, tile: Tile, sinks: &Sinks) {
    let (cx, whole, [corner, lengths]) = (task.cx, &task.group.whole, tile.frame());
    let slots = Slots {
        words: b.define("slot_words", tile.slot_words()),
        corner: from_fn(|axis| b.define(named("frame", axis), corner[axis])),
        strides: [1.into(), b.define("frame_row", lengths[0]), b.define("frame_plane", lengths[0] * lengths[1])],
        body: &whole.body,
        task,
        cx,
        tile,
    };
    for (number, stage) in whole.stages.list.iter().enumerate() {
        let span = slots.span_of(b, number);
        match rows {
            Some(rows) => span.for_each_row(b, |b, start| slots.row(b, rows, number, start, span.lengths[0], sinks)),
            None => {
                b.for_each(LoopKind::WorkItems, "number", 0, span.count(), |b, point| {
                    let point = span.locate(b, point);
                    slots.point(b, number, point, sinks);
                });
                if whole.stages.list.get(number + 1).is_none_or(|next| next.level != stage.level) {
                    b.barrier(Space::Global);
                }
            }
        }
    }
}

impl Slots<'_> {
    /// A stage may have no points in a tile. It then has no length along x.
    fn span_of(&self, b: &mut Builder, stage: usize) -> Span {
        let ([low, lengths], rank) = (self.tile.stage(stage), self.cx.values.shape.rank);
        let mut along = |name: &str, values: Point, absent: i64| {
            from_fn(|axis| if axis < rank { b.define(named(name, axis), values[axis]) } else { absent.into() })
        };
        Span { low: along("start", low, 0), lengths: along("length", lengths, 1) }
    }

    /// A CPU runs a stage on one row.
    fn row(&self, b: &mut Builder, rows: &RowFunctions, stage: usize, start: Point, length: Expr, sinks: &Sinks) {
        let (first, lanes) = (self.task.group.whole.stages.list[stage].members[0], self.cx.plan.lanes);
        let MemberKind::Edges { rules, extent, .. } = &self.body[first].kind else {
            let address = &|member, offset| self.address(member, shifted(start, offset));
            let loop_range = self.loop_range(b, stage, start);
            return rows.call(
                b,
                Row { stage, is_in_tile: true, start, length, owned: self.tile.owned, loop_range, address },
                sinks,
            );
        };
        // The lanes after the first are right only until a rule starts or stops to apply.
        let step = b.variable("step", lanes);
        b.for_each(LoopKind::Serial(step), "x", start[0], start[0] + length, |b, x| {
            self.apply_rules(b, stage, with_axis(start, 0, x));
            if rules.iter().any(|rule| rule.axis == 0) {
                let end = coordinate(0, "extent", extent.high[0]);
                b.assign(step, x.is_in(0, end).select((end - x).min(lanes), 1));
            }
        });
    }

    /// A GPU runs a stage on one point.
    fn point(&self, b: &mut Builder, number: usize, point: Point, sinks: &Sinks) {
        let (&Self { cx, body, task, .. }, stages) = (self, &self.task.group.whole.stages);
        let stage = &stages.list[number];
        if body[stage.members[0]].kind.formula().is_none() {
            return self.apply_rules(b, number, point);
        }
        let read = &|member, offset: Offset| self.fetch(member, shifted(point, offset));
        let loop_range = self.loop_range(b, number, point);
        // Slots may overlap as far as the compiler knows, so an early store would hold up every later load.
        let computed =
            StageAt { cx, body, stage, point, scalars: &task.scalars, read, loop_range }.compute(b, &|_, _, _| {});
        stages.kept_by(stage).for_each(|member| b.store(self.address(member, point), computed[&member]));
        b.when(Expr::all((0..AXES).map(|axis| self.tile.owned.has(axis, point[axis]))), |b| {
            for sink in stage.sinks(body) {
                sinks.at(sink, point, false).feed(b, cx, sink, computed[&sink.member], point, body.cover);
            }
        });
    }

    fn apply_rules(&self, b: &mut Builder, stage: usize, point: Point) {
        let (group, member) = (self.task.group, self.task.group.whole.stages.list[stage].members[0]);
        let MemberKind::Edges { source, rules, extent } = &self.body[member].kind else { unreachable!("it has rules") };
        let in_class = group.tiles.classes.iter().flat_map(|class| {
            let to_last = from_fn(|axis| (class.counts[axis] - 1) * class.first.length(axis));
            [class.boxes[stage], class.boxes[stage].shifted(to_last)]
        });
        let within = in_class.fold(Bounds::EMPTY, Bounds::hull);
        let fetch = |member: MemberId, point: Point| self.fetch(member, point);
        let value = apply_rules(b, (rules, *extent), (point, within), |image| fetch(*source, image), fetch);
        b.store(self.address(member, point), value);
    }

    fn loop_range(&self, b: &mut Builder, stage: usize, point: Point) -> Option<[Expr; 2]> {
        let [low, lengths] = self.tile.loops(stage);
        let for_task = TaskBox { low, high: from_fn(|axis| low[axis] + lengths[axis]) };
        loop_range(b, (&self.task.group.whole, stage), point, for_task, true.into())
    }

    fn fetch(&self, member: MemberId, point: Point) -> Expr {
        let address = self.address(member, point);
        if has_lanes(self.cx, self.body, member) { address.load_vector() } else { address.load().splat() }
    }

    fn address(&self, member: MemberId, point: Point) -> Expr {
        let Self { cx, body, task, .. } = *self;
        if let MemberKind::Load(field) = body[member].kind {
            return cx.input(field) + cx.at(field, point);
        }
        let slot = task.group.tiles.slots[member.0].expect("what another stage reads is kept");
        let start = (task.worker.scratch + self.words * slot).pointing_to(Data::Element(body[member].ty));
        let axes = (0..AXES).filter(|&axis| if axis == 0 { has_lanes(cx, body, member) } else { body.axes.has(axis) });
        axes.fold(start, |address, axis| {
            let (index, offset) = point[axis].split_constant();
            address + (index - self.corner[axis] + offset) * self.strides[axis]
        })
    }
}
