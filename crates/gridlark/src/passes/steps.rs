//! How steps are cut into routines, and the passes that each routine then goes through.

use super::activity::Sleepers;
use super::fuse_sweeps::fuse_into_sweeps;
use super::log::PassLog;
use super::loops::{HiddenStates, Loop, LoopNest};
use super::narrow::narrow_integers;
use crate::graph::{Definition, Level, NodeId, Routine};

/// The planner decides this once, and every block follows it, so that all have the same routines.
#[derive(Clone, Debug)]
pub(crate) struct Stepping {
    /// What a step computes for the next, as for [`Definition::step`].
    pub carried: Vec<NodeId>,
    /// Whole cycles, or else 1.
    pub fused_steps: usize,
    /// The states whose tiles may sleep, or else why none may.
    pub sleep: Result<Sleepers, String>,
    /// Whether steps should write over the old state, in the blocks where they can.
    pub in_place: bool,
}

impl Stepping {
    /// Single steps, with nothing added.
    pub fn plain() -> Self {
        Self { carried: Vec::new(), fused_steps: 1, sleep: Err("it is turned off".to_owned()), in_place: false }
    }

    /// What another rank needs to know to arrive at the same.
    pub fn decisions(&self) -> [u64; 4] {
        [self.fused_steps as u64, self.carried.len() as u64, self.sleep.is_ok().into(), self.in_place.into()]
    }

    /// The passes on one routine, in order.
    pub fn prepare(
        &self,
        model: &Definition,
        routine: Routine,
        hidden: &mut HiddenStates,
        log: &mut PassLog,
    ) -> LoopNest {
        log.routine("steps", model, &routine, Level::Routine);
        self.rewrite(model, hidden.cut_loops(routine), log)
    }

    fn rewrite(&self, model: &Definition, LoopNest { loops, rest }: LoopNest, log: &mut PassLog) -> LoopNest {
        let mut rewrite = |nest: LoopNest| self.rewrite(model, nest, log);
        let loops = loops.into_iter().map(|it| Loop {
            enter: rewrite(it.enter),
            goes_on: it.goes_on,
            round: rewrite(it.round),
        });
        let loops = loops.collect();

        let sleepers = self.sleep.as_ref().ok().filter(|_| rest.is_time_step());
        let mut after = |pass: &'static str, routine: Routine| {
            log.routine(pass, model, &routine, Level::Flat);
            routine
        };
        let rest = after("cut_loops", rest);
        let rest = after("narrow", narrow_integers(rest));
        // A field that a sweep took over would be computed everywhere, and so could not sleep.
        let rest = after("fuse_sweeps", fuse_into_sweeps(rest, sleepers.is_none()));
        let rest = match sleepers {
            Some(sleepers) => after("dirty_flags", sleepers.add_dirty_flags(rest)),
            None => rest,
        };
        LoopNest { loops, rest }
    }
}
