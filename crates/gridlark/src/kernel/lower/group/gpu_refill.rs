//! A long loop on a GPU. Work-items run in step, so one that has finished would wait for the slowest of its neighbours.
//! Instead an iteration of the strip takes only a few rounds. A work-item that has not finished then *resumes*, while
//! the others go on to their next rows.

use super::stage::{Computed, Site, TaskStage};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::kernel::lower::{Mask, Round};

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
    pub fn new(b: &mut Builder, stage: TaskStage) -> Self {
        let body = &stage.region_of(stage.members[0]).0.body;
        let carried = body.results.iter().map(|&next| b.zeroed("carried", Data::vector(body[next].ty))).collect();
        Self { carried, rounds_left: b.zeroed("rounds_left", Data::I64), resumes: b.variable("resumes", 0) }
    }

    /// Whether the work-item is free to go on to its next row.
    pub fn is_idle(&self) -> Expr {
        self.resumes.equals(0)
    }

    /// Takes a batch of rounds. The values are right if the work-item is then idle.
    pub fn compute(&self, b: &mut Builder, stage: TaskStage, site: Site) -> Computed {
        let (carried, left, mask) = (&self.carried, self.rounds_left, Mask::all(1));
        let ((region, ..), mut arguments) = (stage.region_of(stage.members[0]), stage.operands(b, site));
        b.when(self.is_idle(), |b| {
            b.assign(left, site.in_loops().any().select(arguments[carried.len()].lane(0), 0));
            b.assign_all(carried, arguments.iter().copied());
        });
        arguments[..carried.len()].copy_from_slice(carried);

        let rounds = left.lt(ROUNDS_IN_A_BATCH).select(left.lt(0).select(0, left), ROUNDS_IN_A_BATCH);
        let (rounds, taken) = (b.define("rounds", rounds.to_index()), b.variable("taken", 0));
        b.assign(left, left - rounds);
        // Counting up to zero lets each unrolled round compare with a constant, which saves an instruction.
        b.for_each(LoopKind::Unrolled(Some(UNROLLED_ROUNDS)), "round", -rounds, 0, |b, _| {
            let mut round = Round::new(&region.body, &arguments);
            let condition = round.condition(b, mask);
            mask.continue_while(b, condition);
            let results = round.results(b, mask);
            b.assign_all(carried, results);
            b.assign(taken, taken + 1);
        });
        // If the compiler knew this zero, it would make an inner loop of the resumptions, and wait for it.
        b.assign(self.resumes, (taken.equals(rounds) & left.gt(0)).to_index() + Expr::unknown_zero());
        stage.members.iter().map(|&member| (member, carried[stage.region_of(member).1])).collect()
    }
}
