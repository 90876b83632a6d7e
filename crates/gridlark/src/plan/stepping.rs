//! Decides how steps are cut into routines: what each computes for the next, and how many share a pass over memory.

use super::ahead::carried_nodes;
use super::{Choices, MAX_STEPS_PER_PASS, ScalarLayout, Target, plan};
use crate::graph::{Definition, NodeId};

/// A longer pass must save this share of the time, to make up for compiling it and for steps that do not fill one.
const WORTHWHILE: f64 = 0.05;
/// Saving less than this in a step would take longer than most runs to repay the compiler.
const WORTHWHILE_SECONDS: f64 = 1.5e-6;
/// Looking ahead saves a pass for certain, while the cost model only guesses what the longer kernel loses.
const BENEFIT_OF_DOUBT: f64 = 1.07;
const PASS_LENGTHS: [usize; 7] = [2, 3, 4, 6, 8, 12, 16];

#[derive(Debug)]
pub(crate) struct Stepping {
    /// As for [`Definition::step`].
    pub carried: Vec<NodeId>,
    /// Whole cycles, or else 1.
    pub steps_per_pass: usize,
}

pub(crate) fn choose_stepping(definition: &Definition, target: &Target, choices: &Choices) -> Stepping {
    let seconds_per_step = |count: usize, carried: &[NodeId]| {
        plan(&definition.steps(0, count, carried), target, choices, &mut ScalarLayout::new(0, 0, 0)).seconds
            / count as f64
    };
    let candidates = carried_nodes(definition, choices);
    // A reduction that feeds a field ends a pass.
    let can_fuse_steps = candidates.is_empty();
    let pays = || can_fuse_steps || seconds_per_step(1, &candidates) < BENEFIT_OF_DOUBT * seconds_per_step(1, &[]);
    let carried = if choices.look_ahead.unwrap_or_else(pays) { candidates } else { Vec::new() };

    let whole_cycles = |steps: usize| (steps.min(MAX_STEPS_PER_PASS) / definition.cycle * definition.cycle).max(1);
    let mut steps_per_pass = choices.steps_per_pass.map_or(1, |steps| whole_cycles(steps.into()));
    if choices.steps_per_pass.is_none() && can_fuse_steps {
        let mut least = seconds_per_step(1, &[]);
        for length in PASS_LENGTHS.into_iter().filter(|&length| whole_cycles(length) == length) {
            let seconds = seconds_per_step(length, &[]);
            if least - seconds >= (WORTHWHILE * least).max(WORTHWHILE_SECONDS) {
                (steps_per_pass, least) = (length, seconds);
            } else if length >= 2 * steps_per_pass {
                break;
            }
        }
    }
    Stepping { carried, steps_per_pass }
}
