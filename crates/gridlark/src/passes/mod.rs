//! The passes from graph to graph. None of them changes a bit of any result.
//!
//! [`prepare`] lists those on a whole model, and [`Stepping::prepare`] those on each routine that a device runs.
//!
//! Every float has its precision before they start, since lowering needs that to fold constants and to cut out bodies.

mod activity;
pub(crate) mod effort;
mod expand_math;
mod fuse_sweeps;
mod invariants;
mod look_ahead;
mod loops;
mod narrow;
#[cfg(test)]
mod tests;

pub(crate) use activity::Sleepers;
pub(crate) use invariants::invariant_nodes;
pub(crate) use look_ahead::carried_nodes;
pub(crate) use loops::{HiddenStates, Loop, LoopNest};

use crate::Result;
use crate::graph::{Definition, IeeeMode, Level, NodeId, Routine};

/// The passes on a whole model, in order. Routines are cut from what it returns.
pub(crate) fn prepare(lowered: &Definition, log: &mut PassLog) -> Result<Definition> {
    log.after("lower", || lowered.graph.verify(Level::Lowered), || lowered.to_string());
    // A pass that needs to know what a function is, such as one that takes derivatives, belongs here.
    let expanded = expand_math::expand_math(lowered)?;
    log.after("expand_math", || expanded.graph.verify(Level::Expanded), || expanded.to_string());
    Ok(expanded)
}

/// How steps are cut into routines. The planner decides this once, so that all blocks have the same routines.
#[derive(Clone, Debug)]
pub(crate) struct Stepping {
    /// What steps take from hidden states, as for [`Definition::step`]. Each computes those that vary for the next.
    pub carried: Vec<NodeId>,
    /// So many of those, which come first, are kept because they never change.
    pub invariants: usize,
    /// Whole cycles, or else 1.
    pub fused_steps: usize,
    /// The states whose tiles may sleep, or else why none may.
    pub sleep: Result<Sleepers, String>,
    /// If they may, the program has single steps that sleep beside those that do not. It starts with these or those.
    pub starts_asleep: bool,
    /// The share of the tasks that may be awake for sleep to pay.
    pub break_even: f64,
    /// Whether steps should write over the old state, in the blocks where they can.
    pub in_place: bool,
}

impl Stepping {
    /// Single steps, with nothing added.
    pub fn plain() -> Self {
        Self {
            carried: Vec::new(),
            invariants: 0,
            starts_asleep: false,
            break_even: 0.0,
            fused_steps: 1,
            sleep: Err("it is turned off".to_owned()),
            in_place: false,
        }
    }

    /// For the steps that sleep, or else for the others.
    pub fn when(&self, is_asleep: bool) -> Self {
        match is_asleep {
            true => Self { fused_steps: 1, ..self.clone() },
            false => Self { sleep: Self::plain().sleep, ..self.clone() },
        }
    }

    /// What another rank needs to know to arrive at the same.
    pub fn decisions(&self) -> [u64; 7] {
        let [fused_steps, ahead, invariants] =
            [self.fused_steps, self.carried.len() - self.invariants, self.invariants].map(|it| it as u64);
        let [sleeps, starts_asleep, in_place] = [self.sleep.is_ok(), self.starts_asleep, self.in_place].map(u64::from);
        [fused_steps, ahead, invariants, sleeps, starts_asleep, self.break_even.to_bits(), in_place]
    }

    /// The passes on one routine, in order.
    pub fn prepare(
        &self,
        model: &Definition,
        routine: Routine,
        hidden: &mut HiddenStates,
        log: &mut PassLog,
    ) -> LoopNest {
        log.after("steps", || routine.verify(Level::Routine), || model.print(&routine));
        hidden.cut_loops(routine).map(&mut |mut routine| {
            let sleepers = self.sleep.as_ref().ok().filter(|_| routine.is_time_step());
            let mut after = |pass: &'static str, routine: Routine| {
                log.after(pass, || routine.verify(Level::Flat), || model.print(&routine));
                routine
            };
            routine = after("cut_loops", routine);
            routine = after("narrow", narrow::narrow_integers(routine));
            // A field that a sweep took over would be computed everywhere, and so could not sleep.
            routine = after("fuse_sweeps", fuse_sweeps::fuse_into_sweeps(routine, sleepers.is_none()));
            if let Some(sleepers) = sleepers {
                routine = after("dirty_flags", sleepers.add_dirty_flags(routine));
            }
            routine
        })
    }
}

/// The name of each pass with the graph after it, if they are kept. By default they are not.
#[derive(Default)]
pub(crate) struct PassLog(Option<Vec<(&'static str, String)>>);

impl PassLog {
    /// A debug build verifies the graph after each pass.
    fn after(&mut self, pass: &'static str, verify: impl Fn() -> Result<(), String>, print: impl Fn() -> String) {
        debug_assert_eq!(verify(), Ok(()), "the graph is invalid after the pass `{pass}`");
        if let Some(entries) = &mut self.0 {
            entries.push((pass, print()));
        }
    }
}

/// The name of each pass, with the graph as it leaves it: first the whole model, and then the steps that
/// are fused.
///
/// It runs the passes again, so that compiling never pays for printing.
pub(crate) fn print_passes(lowered: &Definition, stepping: &Stepping) -> Result<Vec<(&'static str, String)>> {
    let (_mode, mut log) = (IeeeMode::enter(), PassLog(Some(Vec::new())));
    let (model, stepping) = (prepare(lowered, &mut log)?, stepping.when(stepping.starts_asleep));
    let mut hidden = HiddenStates::after(model.states.len() + stepping.carried.len());
    stepping.prepare(&model, model.steps(0, stepping.fused_steps, &stepping.carried), &mut hidden, &mut log);
    Ok(log.0.unwrap_or_default())
}
