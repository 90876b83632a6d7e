//! A stage of a task: its formulas, the scalars that they read, and the lanes on which its long loops run.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::fixed_points::{self, Nearness, Offer};
use super::sinks::{Destination, Sinks};
use super::tasks::TaskBox;
use crate::graph::{AXES, Bounds, Offset, Region};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Context, Formulas, Mask, Point, Scalars, Worker, coordinate};
use crate::plan::{
    self, ExprId, Group, GroupBody, MAX_GHOST_DEPTH, MemberId, Pipeline, Resolved, Sink, Stage, ValueId,
};

/// Most of the boundary lies some way from the wall. There a CPU branches past the selects of a formula, if they cost
/// more than this.
const BRANCH_COST: u32 = 8;

/// The vector of each formula of a stage.
pub(super) type Computed = BTreeMap<MemberId, Expr>;

/// What a task can use.
#[derive(Clone, Copy)]
pub(super) struct TaskContext<'a> {
    pub cx: Context<'a>,
    pub group: &'a Group,
    pub worker: Worker,
    pub scalars: &'a Scalars,
    pub sinks: &'a Sinks<'a>,
    /// The sinks take only these points.
    pub owned: TaskBox,
    pub near: Nearness<'a>,
    /// As in [`Mask::skipping`].
    pub missed: Option<Expr>,
}

/// A stage, as one task runs it.
#[derive(Clone, Copy)]
pub(super) struct TaskStage<'a> {
    pub task: TaskContext<'a>,
    pub pipeline: &'a Pipeline,
    pub number: usize,
    pub body: &'a GroupBody,
    pub planned: &'a Stage,
}

/// Where a stage is computed.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub point: Point,
    /// Gives a member from outside the stage, at an offset from the point.
    pub read: &'a dyn Fn(MemberId, Offset) -> Expr,
    /// Along x, from where and up to where its long loops run, or if it has none its other regions.
    pub loop_range: Option<[Expr; 2]>,
}

impl<'a> TaskContext<'a> {
    /// The address from which a point of a field is loaded.
    pub fn field_at(self, field: ValueId, mut point: Point) -> Expr {
        let (shape, axes) = (self.cx.values.shape, self.cx.values[field].axes);
        if self.group.whole.body.wraps_rows && axes.has(0) && shape.repeats(axes, 0) {
            let (x, period) = (point[0], coordinate(0, "period", shape.cells[0]));
            point[0] = match shape.cells[0] >= MAX_GHOST_DEPTH {
                true => x.lt(0).select(x + period, x.lt(period).select(x, x - period)),
                false => (x % period + period) % period,
            };
        }
        self.cx.input_at(field, point)
    }

    pub fn stages(self, pipeline: &'a Pipeline) -> impl Iterator<Item = TaskStage<'a>> {
        let stages = pipeline.stages.list.iter().enumerate();
        stages.map(move |(number, planned)| TaskStage { task: self, pipeline, number, body: &pipeline.body, planned })
    }
}

impl Deref for TaskStage<'_> {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        self.planned
    }
}

impl<'a> TaskStage<'a> {
    /// Calls `hand_on` right after each formula, so that its register is soon free.
    pub fn compute(self, b: &mut Builder, site: Site, hand_on: &dyn Fn(&mut Builder, MemberId, Expr)) -> Computed {
        let (TaskContext { cx, scalars, .. }, body) = (self.task, self.body);
        let (mut formulas, mut computed) = (Formulas::new(cx.values, site.point), Computed::new());
        for &member in &self.members {
            let expr = body[member].kind.formula().expect("ruled values have stages of their own");
            let is_masked = body[member].is_long() || !self.has_long_loop(body);
            let mask = if is_masked { Mask::new(cx.lanes, site.in_loops()) } else { Mask::all(cx.lanes) };
            let mask = mask.skipping(self.task.missed);
            let read = |value, offset| {
                let member = body.member_of(value);
                computed.get(&member).copied().unwrap_or_else(|| (site.read)(member, offset))
            };
            let (name, cost) = (format!("v{}", member.0), |expr| cx.values.exprs.cost(expr));
            let Resolved { expr: usual, within } = cx.values.resolved(body[member].value);
            let value = if cx.is_cpu && cost(expr) > cost(usual) + BRANCH_COST {
                let value = b.zeroed(name, Data::vector(body[member].ty));
                let arm = |b: &mut Builder, expr| {
                    let result = formulas.clone().lower(b, expr, scalars, &read, mask);
                    b.assign(value, result);
                };
                b.branch(is_within(cx, site.point, within), |b| arm(b, usual), |b| arm(b, expr));
                value
            } else {
                let value = formulas.lower(b, expr, scalars, &read, mask);
                b.define(name, value)
            };
            let inject = |it| fixed_points::inject(b, cx, (it, self.task.near), site.point, value);
            let value = body[member].injection.as_ref().map_or(value, inject);
            computed.insert(member, value);
            hand_on(b, member, value);
        }
        computed
    }

    /// Hands a GPU's results to the sinks, if the work-item `owns` the point. That lies in `area`. If the caller
    /// `settles` the sinks before the stage runs again, sums take their terms without a branch.
    ///
    /// Returns the samples, which are left to take.
    pub fn feed(
        self,
        b: &mut Builder,
        owns: Expr,
        computed: &Computed,
        (point, area): (Point, Bounds),
        settles: bool,
    ) -> Vec<Offer> {
        let (sinks, mut offers) = (self.task.sinks, Vec::new());
        let (held, others): (Vec<_>, Vec<_>) =
            self.sinks(self.body).partition(|sink| settles && sinks.can_hold(sink.target));
        b.when(owns, |b| {
            for &sink in others {
                match (sinks.destination(&sink, point, self.task.group.streams), computed[&sink.member]) {
                    (Destination::Samples, value) => offers.push(Offer { sink, point, value, is_owned: owns }),
                    (to, value) => sinks.feed(b, &sink, to, value, point, area),
                }
            }
        });
        held.into_iter().for_each(|sink| sinks.hold(b, owns, sink, computed[&sink.member], (point, area)));
        offers
    }

    /// Gives a sink the vector at `point`. The worker owns it, and it lies in `area`.
    pub fn hand_over(
        self,
        b: &mut Builder,
        (&sink, to): (&Sink, Destination),
        value: Expr,
        point: Point,
        area: Bounds,
    ) {
        let TaskContext { cx, sinks, near, .. } = self.task;
        match to {
            Destination::Samples => {
                fixed_points::sample(b, cx, near, &[Offer { sink, point, value, is_owned: true.into() }])
            }
            _ => sinks.feed(b, &sink, to, value, point, area),
        }
    }

    /// Where along the row of `point` its long loops must run, if it has any. That is where both the task and the block
    /// need them, since a don't-care value could keep a loop going until its limit.
    pub fn loop_range(self, b: &mut Builder, point: Point, for_task: TaskBox, is_needed: Expr) -> Option<[Expr; 2]> {
        self.has_long_loop(self.body).then(|| {
            let for_block = TaskBox::new("loops", self.pipeline.loops[self.number]);
            let low = std::array::from_fn(|axis| for_task.low[axis].max(for_block.low[axis]));
            let high = std::array::from_fn(|axis| for_task.high[axis].min(for_block.high[axis]));
            let (is_needed, from) = (TaskBox { low, high }.has(point, 1..AXES) & is_needed, b.define("from", low[0]));
            [from, b.define("to", is_needed.select(high[0], from))]
        })
    }

    /// If it refills: the region that a member is a result of, which result, and the operands.
    pub fn region_of(self, member: MemberId) -> (&'a Region, usize, &'a [ExprId]) {
        match self.body[member].kind.formula().map(|expr| &self.task.cx.values.exprs[expr]) {
            Some(plan::Expr::Region(region, result, operands)) => (region, *result, operands),
            _ => unreachable!("only a region's results refill"),
        }
    }

    /// The vectors of those operands.
    pub fn operands(self, b: &mut Builder, site: Site) -> Vec<Expr> {
        let (TaskContext { cx, scalars, .. }, (.., operands)) = (self.task, self.region_of(self.members[0]));
        let (mut formulas, mask) = (Formulas::new(cx.values, site.point), Mask::all(cx.lanes));
        let read = |value, offset| (site.read)(self.body.member_of(value), offset);
        operands.iter().map(|&operand| formulas.lower(b, operand, scalars, &read, mask)).collect()
    }
}

impl Site<'_> {
    /// The lanes on which long loops run.
    pub fn in_loops(self) -> Expr {
        self.loop_range.map_or(Expr::all_lanes(), |[from, to]| Expr::lanes_within(self.point[0], from, to))
    }
}

/// Loads the scalars that some formula among `members` reads.
pub(super) fn load_scalars(b: &mut Builder, cx: Context, body: &GroupBody, members: &[MemberId]) -> Scalars {
    let reads = members.iter().filter_map(|&id| body[id].kind.formula()).flat_map(|expr| cx.values.exprs.reads(expr));
    cx.load_scalars(b, reads.map(|(value, _)| value))
}

/// Whether the whole vector at `point` lies in `bounds`, which may have no end on some sides.
fn is_within(cx: Context, point: Point, bounds: Bounds) -> Expr {
    let (all, TaskBox { low, high }) = (Bounds::EVERYWHERE, TaskBox::new("range", bounds));
    let tests = (0..AXES).flat_map(|axis| {
        let end = point[axis] + if axis == 0 { cx.lanes } else { 1 };
        let is_above = (bounds.low[axis] > all.low[axis] / 2).then(|| point[axis].ge(low[axis]));
        [is_above, (bounds.high[axis] < all.high[axis] / 2).then(|| end.le(high[axis]))]
    });
    Expr::all(tests.flatten())
}
