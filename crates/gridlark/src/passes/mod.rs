//! The passes from graph to graph. None of them changes a bit of any result.
//!
//! [`prepare`] lists those on a whole model, and [`Stepping::prepare`] those on each routine that a device runs.
//!
//! Every float has its precision before they start, since lowering needs that to fold constants and to cut out bodies.

mod activity;
pub(crate) mod effort;
mod expand_math;
mod fuse_sweeps;
mod log;
mod look_ahead;
mod loops;
mod narrow;
mod steps;

pub(crate) use activity::Sleepers;
pub(crate) use log::PassLog;
pub(crate) use look_ahead::carried_nodes;
pub(crate) use loops::{HiddenStates, Loop, LoopNest};
pub(crate) use steps::Stepping;

use crate::Result;
use crate::graph::{Definition, IeeeMode, Level};

/// The passes on a whole model, in order. Routines are cut from what it returns.
pub(crate) fn prepare(lowered: &Definition, log: &mut PassLog) -> Result<Definition> {
    log.definition("lower", lowered, Level::Lowered);

    // A pass that needs to know what a function is, such as one that takes derivatives, belongs here.
    let expanded = expand_math::expand_math(lowered)?;
    log.definition("expand_math", &expanded, Level::Expanded);
    Ok(expanded)
}

/// The name of each pass, with the graph as it leaves it: first the whole model, and then the steps that
/// are fused.
///
/// It runs the passes again, so that compiling never pays for printing.
pub(crate) fn print_passes(lowered: &Definition, stepping: &Stepping) -> Result<Vec<(&'static str, String)>> {
    let (_mode, mut log) = (IeeeMode::enter(), PassLog::recording());
    let model = prepare(lowered, &mut log)?;
    let mut hidden = HiddenStates::after(model.states.len() + stepping.carried.len());
    stepping.prepare(&model, model.steps(0, stepping.fused_steps, &stepping.carried), &mut hidden, &mut log);
    Ok(log.entries)
}

#[cfg(test)]
mod tests;
