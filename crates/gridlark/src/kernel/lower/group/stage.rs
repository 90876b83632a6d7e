//! A stage at one point: its formulas, the scalars that they read, and the lanes on which its long loops run.

use std::collections::BTreeMap;

use super::tasks::TaskBox;
use crate::graph::{AXES, Bounds, Offset, Region};
use crate::kernel::ir::intrinsic::LANES_WITHIN;
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::arithmetic::Formulas;
use crate::kernel::lower::context::{Context, Point, Scalars, coordinate};
use crate::kernel::lower::masks::Mask;
use crate::plan::{self, ExprId, GroupBody, MemberId, Pipeline, Resolved, Stage};

/// Most of the boundary lies some way from the wall. There a CPU branches past the selects of a formula, if they cost
/// more than this.
const BRANCH_COST: u32 = 8;

/// The vector of each formula of a stage.
pub(super) type Computed = BTreeMap<MemberId, Expr>;

/// A stage, about to be computed at a point.
#[derive(Clone, Copy)]
pub(super) struct StageAt<'a> {
    pub cx: Context<'a>,
    pub body: &'a GroupBody,
    pub stage: &'a Stage,
    pub point: Point,
    pub scalars: &'a Scalars,
    /// Gives a member from outside the stage, at an offset from the point.
    pub read: &'a dyn Fn(MemberId, Offset) -> Expr,
    /// Along x, from where and up to where its long loops run, if it has any.
    pub loop_range: Option<[Expr; 2]>,
}

impl<'a> StageAt<'a> {
    /// Calls `hand_on` right after each formula, so that its register is soon free.
    pub fn compute(self, b: &mut Builder, hand_on: &dyn Fn(&mut Builder, MemberId, Expr)) -> Computed {
        let Self { cx, body, stage, .. } = self;
        let (mut formulas, mut computed) = (Formulas::new(cx.values, self.point), Computed::new());
        for &member in &stage.members {
            let expr = body[member].kind.formula().expect("ruled values have stages of their own");
            let mask = if body[member].is_long() { self.loop_mask() } else { Mask::all(cx.plan.lanes) };
            let read = |value, offset| {
                let member = body.member_of(value);
                computed.get(&member).copied().unwrap_or_else(|| (self.read)(member, offset))
            };
            let lower =
                |b: &mut Builder, formulas: &mut Formulas, expr| formulas.lower(b, expr, self.scalars, &read, mask);

            let (name, Resolved { expr: usual, within }) =
                (format!("v{}", member.0), cx.values.resolved(body[member].value));
            let value = if cx.plan.lanes > 1 && cx.values.exprs.cost(expr) > cx.values.exprs.cost(usual) + BRANCH_COST {
                let value = b.variable(name, Expr::constant(Data::vector(body[member].ty), 0));
                let arm = |b: &mut Builder, expr| {
                    let result = lower(b, &mut formulas.clone(), expr);
                    b.assign(value, result);
                };
                b.branch(self.is_within(within), |b| arm(b, usual), |b| arm(b, expr));
                value
            } else {
                let value = lower(b, &mut formulas, expr);
                b.define(name, value)
            };
            computed.insert(member, value);
            hand_on(b, member, value);
        }
        computed
    }

    /// The region of a stage that refills, and the vectors of its operands.
    pub fn region(self, b: &mut Builder) -> (&'a Region, Vec<Expr>) {
        let (region, _, operands) = region_of(self.cx, self.body, self.stage.members[0]);
        let (mut formulas, mask) = (Formulas::new(self.cx.values, self.point), Mask::all(self.cx.plan.lanes));
        let read = |value, offset| (self.read)(self.body.member_of(value), offset);
        (region, operands.iter().map(|&operand| formulas.lower(b, operand, self.scalars, &read, mask)).collect())
    }

    pub fn loop_mask(self) -> Mask {
        let [from, to] = self.loop_range.expect("the stage has a long loop");
        Mask::new(self.cx.plan.lanes, LANES_WITHIN.call([self.point[0], from, to]))
    }

    /// Whether the whole vector lies in `bounds`, which may have no end on some sides.
    fn is_within(self, bounds: Bounds) -> Expr {
        let all = Bounds::EVERYWHERE;
        let tests = (0..AXES).flat_map(|axis| {
            let (index, width) = (self.point[axis], if axis == 0 { self.cx.plan.lanes } else { 1 });
            let (low, high) = (bounds.low[axis], bounds.high[axis]);
            [
                (low > all.low[axis] / 2).then(|| index.ge(coordinate(axis, "range_low", low))),
                (high < all.high[axis] / 2).then(|| (index + width).le(coordinate(axis, "range_high", high))),
            ]
        });
        Expr::all(tests.flatten())
    }
}

/// Loads the scalars that some formula among `members` reads.
pub(super) fn load_scalars(
    b: &mut Builder,
    cx: Context,
    body: &GroupBody,
    members: impl Iterator<Item = MemberId>,
) -> Scalars {
    let reads = members.filter_map(|id| body[id].kind.formula()).flat_map(|expr| cx.values.exprs.reads(expr));
    cx.load_scalars(b, reads.map(|(value, _)| value))
}

/// Where along the row of `point` the long loops of a stage must run, if it has any. That is where both the task and the
/// block need them, since a don't-care value could keep a loop going until its limit.
pub(super) fn loop_range(
    b: &mut Builder,
    (pipeline, stage): (&Pipeline, usize),
    point: Point,
    for_task: TaskBox,
    is_needed: Expr,
) -> Option<[Expr; 2]> {
    pipeline.stages.list[stage].has_long_loop(&pipeline.body).then(|| {
        let for_block = pipeline.loops[stage];
        let low = |axis: usize| for_task.low[axis].max(coordinate(axis, "loops_low", for_block.low[axis]));
        let high = |axis: usize| for_task.high[axis].min(coordinate(axis, "loops_high", for_block.high[axis]));
        let is_needed = Expr::all((1..AXES).map(|axis| point[axis].is_in(low(axis), high(axis)))) & is_needed;
        let from = b.define("from", low(0));
        [from, b.define("to", is_needed.select(high(0), from))]
    })
}

/// The region that a member is a result of, which result, and the operands.
pub(super) fn region_of<'a>(cx: Context<'a>, body: &GroupBody, member: MemberId) -> (&'a Region, usize, &'a [ExprId]) {
    match body[member].kind.formula().map(|expr| &cx.values.exprs[expr]) {
        Some(plan::Expr::Region(region, result, operands)) => (region, *result, operands),
        _ => unreachable!("only a region's results refill"),
    }
}
