//! Decides how steps are cut into routines: what each computes for the next, and how many share a pass over memory.

use super::ahead::carried_nodes;
use super::narrowing::narrow_integers;
use super::sleep::is_promising;
use super::{Choices, MAX_FUSED_STEPS, Plan, ScalarLayout, Target, View, lay_out, plan};
use crate::graph::{Definition, NodeId, Reach, Routine, Subdomain};

/// A longer pass must save this share of the time, to make up for compiling it and for steps that do not fill one.
const WORTHWHILE: f64 = 0.02;
/// Saving less than this in a step would take longer than most runs to repay the compiler.
const WORTHWHILE_SECONDS: f64 = 1.5e-6;
/// Looking ahead saves a pass for certain, while the cost model only guesses what the longer kernel loses.
const BENEFIT_OF_DOUBT: f64 = 1.07;
/// A pass may take this much more memory than a single step.
const MEMORY_GROWTH: f64 = 1.25;
const SPARE_BYTES: f64 = 64e6;
/// Longer passes rarely gain, and leave more steps over. The tuner tries them.
const PASS_LENGTHS: [usize; 5] = [2, 3, 4, 6, 8];

#[derive(Debug)]
pub(crate) struct Stepping {
    /// As for [`Definition::step`].
    pub carried: Vec<NodeId>,
    /// Whole cycles, or else 1.
    pub fused_steps: usize,
    /// Whether steps are [watched](Definition::with_dirty_flags), or else why not.
    pub sleep: Result<(), String>,
}

impl Stepping {
    /// One step, with what it hands on or watches.
    pub fn step(&self, definition: &Definition, phase: usize) -> Routine {
        let step = definition.steps(phase, 1, &self.carried);
        if self.sleep.is_ok() {
            definition.with_dirty_flags(narrow_integers(step)).expect("it was tried")
        } else {
            step
        }
    }
}

pub(crate) fn choose_stepping(
    definition: &Definition,
    subdomain: Subdomain,
    target: &Target,
    choices: &Choices,
) -> Stepping {
    let try_out = |routine: Routine| {
        let view = View::new(subdomain, Reach::furthest([&routine]));
        plan(&routine, view, target, choices, &mut ScalarLayout::new(0, 0, 0))
    };
    if definition.is_implicit() || definition.has_columns() {
        let reason = match definition.is_implicit() {
            true => "a sweep or `iterate` lets every point depend on every other",
            false => "`columns` lets every point of a column depend on every other",
        };
        return Stepping { carried: Vec::new(), fused_steps: 1, sleep: Err(reason.to_owned()) };
    }
    let sleep = allow_sleep(definition, choices, &try_out);
    if sleep.is_ok() {
        return Stepping { carried: Vec::new(), fused_steps: 1, sleep };
    }
    let plan_steps = |count: usize, carried: &[NodeId]| try_out(narrow_integers(definition.steps(0, count, carried)));
    let mut carried = if choices.look_ahead == Some(false) { Vec::new() } else { carried_nodes(definition, choices) };
    if choices.look_ahead.is_none() && !carried.is_empty() {
        let [ahead, plain] = [&carried[..], &[]].map(|carried| plan_steps(1, carried).seconds);
        carried.retain(|_| ahead < BENEFIT_OF_DOUBT * plain);
    }

    // A pass of steps that do not build on each other would only leave out all but the last.
    let longest = if definition.feeds_back() { MAX_FUSED_STEPS } else { 1 };
    let whole_cycles = |steps: usize| (steps.min(longest) / definition.cycle * definition.cycle).max(1);
    let mut fused_steps = choices.steps_per_pass.map_or(1, |steps| whole_cycles(steps.into()));
    let (graph, feeds_fields) = (&definition.graph, definition.feeds_fields());
    let can_fuse_steps = !graph.ids().any(|id| feeds_fields[id.0] && graph[id].op.is_nonlocal());
    if choices.steps_per_pass.is_none() && can_fuse_steps {
        let single = plan_steps(1, &[]);
        let (mut least, room) = (single.seconds, MEMORY_GROWTH * rough_bytes(&single, target) + SPARE_BYTES);
        for length in PASS_LENGTHS.into_iter().filter(|&length| whole_cycles(length) == length) {
            let pass = plan_steps(length, &[]);
            let seconds = pass.seconds / length as f64;
            let fits =
                rough_bytes(&pass, target) <= room && pass.alias_rows().is_some() >= single.alias_rows().is_some();
            if least - seconds >= (WORTHWHILE * least).max(WORTHWHILE_SECONDS) && fits {
                (fused_steps, least) = (length, seconds);
            } else if length >= 2 * fused_steps {
                break;
            }
        }
    }
    Stepping { carried, fused_steps, sleep }
}

/// If sleep is forced, only the graph decides, so that all blocks agree.
fn allow_sleep(definition: &Definition, choices: &Choices, try_out: &dyn Fn(Routine) -> Plan) -> Result<(), String> {
    if choices.sleep == Some(false) {
        return Err("it is turned off".to_owned());
    } else if !definition.feeds_back() {
        return Err("no step builds on the fields of the last".to_owned());
    }
    let watched = |phase: usize| definition.with_dirty_flags(narrow_integers(definition.steps(phase, 1, &[])));
    let steps = (0..definition.cycle).map(watched).collect::<Result<Vec<_>, _>>()?;
    if choices.sleep == Some(true) {
        Ok(())
    } else if choices.in_place == Some(true) || choices.steps_per_pass.is_some_and(|steps| steps > 1) {
        Err("passes of several steps and updates in place need the whole grid".to_owned())
    } else if !is_promising(definition) {
        Err("real fields with no `branch` seldom come to rest, but `sleep=on` would allow it".to_owned())
    } else {
        steps.into_iter().try_for_each(|step| try_out(step).sleeper.map_err(str::to_owned))
    }
}

/// The memory that a plan's fields and tiles take.
fn rough_bytes(plan: &Plan, target: &Target) -> f64 {
    let layouts = lay_out(plan.touched(), 0);
    let scratch = plan.groups().map(|group| group.tiles.scratch_words()).max().unwrap_or(0) as f64;
    let fields: f64 = plan.buffers().values().map(|format| layouts[format].words(*format) as f64).sum();
    8.0 * (fields + scratch * target.workers as f64)
}
