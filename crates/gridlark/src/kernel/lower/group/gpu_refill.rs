//! A long loop on a GPU. Work-items run in step, so one that has finished would wait for the slowest of its neighbours.
//! Instead an iteration of the strip takes only a few rounds. A work-item that has not finished then *resumes*, while
//! the others go on to their next rows.

use super::stage::{Computed, StageAt, region_of};
use crate::kernel::ir::intrinsic::UNKNOWN_ZERO;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::arithmetic::Round;
use crate::kernel::lower::context::Context;
use crate::kernel::lower::masks::{Mask, any};
use crate::plan::{GroupBody, Stage};

/// A point wastes half of these, and each batch costs about two more.
const ROUNDS_IN_A_BATCH: i64 = 64;
const UNROLLED_ROUNDS: usize = 4;

/// What a work-item keeps of its loop from one iteration to the next.
pub(super) struct Resumption {
    carried: Vec<Expr>,
    rounds_left: Expr,
    /// Not zero while the loop is unfinished.
    resumes: Expr,
}

impl Resumption {
    pub fn new(b: &mut Builder, cx: Context, body: &GroupBody, stage: &Stage) -> Self {
        let (region, ..) = region_of(cx, body, stage.members[0]);
        let zeros = region.body.results.iter().map(|&next| Expr::constant(Data::vector(region.body[next].ty), 0));
        Self {
            carried: zeros.map(|zero| b.variable("carried", zero)).collect(),
            rounds_left: b.variable("rounds_left", Expr::constant(Data::I64, 0)),
            resumes: b.variable("resumes", 0),
        }
    }

    /// Whether the work-item is free to go on to its next row.
    pub fn is_idle(&self) -> Expr {
        self.resumes.equals(0)
    }

    /// Takes a batch of rounds. The values are right if the work-item is then idle.
    pub fn compute(&self, b: &mut Builder, at_point: StageAt) -> Computed {
        let (Self { carried, rounds_left: left, .. }, mask) = (self, Mask::all(1));
        let (region, mut arguments) = at_point.region(b);
        b.when(self.is_idle(), |b| {
            b.assign(*left, any(at_point.loop_mask().active).select(arguments[carried.len()].lane(0), 0));
            carried.iter().zip(&arguments).for_each(|(&variable, &first)| b.assign(variable, first));
        });
        arguments[..carried.len()].copy_from_slice(carried);

        let rounds = left.lt(ROUNDS_IN_A_BATCH).select(left.lt(0).select(0, *left), ROUNDS_IN_A_BATCH);
        let rounds = b.define("rounds", rounds.cast(Data::Index));
        let taken = b.variable("taken", 0);
        b.assign(*left, *left - rounds);
        // Counting up to zero lets each unrolled round compare with a constant, which saves an instruction.
        b.for_each(LoopKind::Unrolled(Some(UNROLLED_ROUNDS)), "round", -rounds, 0, |b, _| {
            let mut round = Round::new(&region.body, &arguments);
            let condition = round.condition(b, mask);
            mask.continue_while(b, condition);
            carried.iter().zip(round.results(b, mask)).for_each(|(&variable, next)| b.assign(variable, next));
            b.assign(taken, taken + 1);
        });
        // If the compiler knew this zero, it would make an inner loop of the resumptions, and wait for it.
        b.assign(self.resumes, (taken.equals(rounds) & left.gt(0)).cast(Data::Index) + UNKNOWN_ZERO.call([]));
        let result = |member| (member, carried[region_of(at_point.cx, at_point.body, member).1]);
        at_point.stage.members.iter().copied().map(result).collect()
    }
}
