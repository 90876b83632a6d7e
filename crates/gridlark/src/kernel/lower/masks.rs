//! Branches and loops whose condition differs between lanes, for regions and for column programs alike.
//!
//! A mask holds the lanes that are at work. A vector enters a branch or stays in a loop while any of them does, and the
//! others compute don't-care values. A GPU's work-item is one lane, so there the code is an ordinary branch or loop,
//! and every lane inside it is at work.

use crate::graph::{Pointwise, Type};
use crate::kernel::ir::{Builder, Data, Expr};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mask {
    pub active: Expr,
    has_one_lane: bool,
    /// It is set where a branch that was left out should have been taken.
    missed: Option<Expr>,
}

impl Mask {
    pub fn all(lanes: usize) -> Self {
        Self::new(lanes, Expr::all_lanes())
    }

    pub fn new(lanes: usize, active: Expr) -> Self {
        Self { active, has_one_lane: lanes == 1, missed: None }
    }

    /// Leaves out the branches if there is a variable to note that in.
    pub fn skipping(self, missed: Option<Expr>) -> Self {
        Self { missed, ..self }
    }

    /// Runs `body` in those of the lanes where `condition` holds, and skips it if there are none.
    pub fn branch(self, b: &mut Builder, condition: Expr, body: impl FnOnce(&mut Builder, Self)) {
        if let Some(missed) = self.missed {
            return b.assign(missed, missed | (self.active & condition).any());
        } else if self.has_one_lane {
            // A branch that is not taken then costs one test.
            return b.when(condition.any(), |b| b.when(self.active.any(), |b| body(b, Self::all(1))));
        }
        let taken = b.define("taken", self.active & condition);
        b.when(taken.any(), |b| body(b, Self { active: taken, ..self }));
    }

    /// Runs `body` at most `limit` times, which is the same in all lanes. It should call [`Self::continue_while`].
    pub fn repeat(self, b: &mut Builder, limit: Expr, body: impl FnOnce(&mut Builder, Self)) {
        let rounds = |b: &mut Builder, live: Self| b.stepped("round", 0, limit.lane(0), 1, |b, _| body(b, live));
        if self.has_one_lane {
            self.branch(b, Expr::all_lanes(), rounds);
        } else {
            let active = b.variable("live", self.active);
            rounds(b, Self { active, ..self });
        }
    }

    /// Drops the lanes where `condition` fails from a loop's mask, and ends the loop once none is left.
    pub fn continue_while(self, b: &mut Builder, condition: Expr) {
        if self.has_one_lane {
            return b.break_if(!condition.any());
        }
        b.assign(self.active, self.active & condition);
        b.break_if(!self.active.any());
    }

    /// `new` in the lanes that are at work, and `old` in the others.
    pub fn merge(self, new: Expr, old: Expr) -> Expr {
        self.active.select(new, old)
    }

    /// An integer that a branch or a loop has set. A GPU's compiler may turn that into a minimum, so the value passes
    /// through a select, which `UNFUSED` in `gpu.h` explains.
    pub fn unfused(self, value: Expr) -> Expr {
        match value.data() {
            Data::Vector(ty @ (Type::Int | Type::I32)) if self.has_one_lane => {
                Expr::apply(Pointwise::Select, ty, &[Expr::all_lanes(), value, value])
            }
            _ => value,
        }
    }
}
