//! Sleeping tiles: a step runs only those strips and tiles near which something has been marked as dirty of late.
//!
//! One group must write all the fields that sleep, and no others. Each of those states then swaps with a back buffer of
//! its own, and where a task sleeps, both hold the same. Whatever else the step does, such as a sweep, has kernels that
//! always run. `README.md` says why that is exact.

use std::collections::BTreeSet;

use super::assignment::{Assignment, assign_kernels};
use super::group::{GroupBody, group_outputs};
use super::grouping::fewest_cuts;
use super::{Planner, ValueId};
use crate::graph::{Definition, NodeId, Op, Pointwise};
use crate::passes::Sleepers;
use crate::passes::effort::cost_of;

/// A longer step is slow as one kernel, and slow to compile twice. That is not worth it for rest that may not last.
const MAX_HOPEFUL_COST: u32 = 1000;

/// Whether any part of the grid can be expected to stop changing, bit for bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    /// Integers can settle exactly, and so can whatever a `branch` leaves alone.
    Likely,
    /// A test of the fields, such as whether a cell is dry, may keep a part as it starts.
    IfUniform,
    /// Changes spread, and rounding keeps changing the last bits.
    Unlikely,
}

pub(super) fn prospect_of_rest(definition: &Definition, sleepers: &Sleepers) -> Rest {
    let (graph, states) = (&definition.graph, sleepers.states.iter().map(|&state| &definition.states[state]));
    let fields = Vec::from_iter(states.clone().filter_map(|state| state.next));
    let feeds_fields = graph.ancestry(&fields, |id| graph[id].op.operands());
    let follows_fields = graph.descent(&Vec::from_iter(states.map(|state| state.node)));
    let holds = |is_wanted: &dyn Fn(&Op) -> bool| graph.ids().any(|id| feeds_fields[id.0] && is_wanted(&graph[id].op));
    let has_branch = holds(&|op| matches!(op, Op::Region(region, ..) if !region.is_loop));
    let has_test = holds(&|op| matches!(op, Op::Pointwise(Pointwise::Select, it) if follows_fields[it[0].0]));
    let cost_at = |id: NodeId| if let Op::Pointwise(op, _) = graph[id].op { cost_of(op, graph[id].ty) } else { 0 };
    let cost: u32 = graph.ids().filter(|id| feeds_fields[id.0]).map(cost_at).sum();
    match has_branch || fields.iter().all(|&id| !graph[id].ty.is_float()) {
        true if !sleepers.makes_assumptions => Rest::Likely,
        is_exact if (is_exact || has_test) && cost <= MAX_HOPEFUL_COST => Rest::IfUniform,
        _ => Rest::Unlikely,
    }
}

/// Why a step's sleeping outputs cannot have one group to themselves, if that is so.
pub(super) fn check(planner: &Planner) -> Result<(), &'static str> {
    let (values, assignment) = (planner.values, assign_kernels(planner, &fewest_cuts(planner)));
    let groups = group_outputs(values, &assignment);
    let mut sleeping = groups.iter().filter(|(key, _)| key.sleeps());
    let (Some((last, outputs)), None) = (sleeping.next(), sleeping.next()) else {
        return Err("the fields that could sleep take more than one kernel");
    };
    // A further cut, of this group or of one before it, could change what it stores.
    let mut bodies = groups.range(..=last).map(|(&key, it)| GroupBody::new(planner, &assignment, key, it, false));
    if !bodies.all(|body| body.fits(planner.target)) {
        return Err("the step has more fields than a kernel can take");
    }
    // Nothing notes the changes in a halo that the block computes for itself.
    let is_loaded = loaded_by_others(planner, &assignment);
    let is_loaded_beyond = |&id: &ValueId| is_loaded[id.0] && values[id].demand != values[id].owned;
    let mut fields = values.new_fields(planner.purpose).map(|(_, new)| new).filter(|new| values.sleeping.contains(new));
    let targets = BTreeSet::from_iter(outputs.iter().map(|&(_, target, _)| target));
    let is_in_order = |field: ValueId| targets.contains(&field) && !is_loaded_beyond(&field);
    let has_flags = values.dirty_flags().all(|flag| targets.contains(&flag));
    match has_flags && targets.is_subset(&values.sleeping) && fields.all(is_in_order) {
        true => Ok(()),
        false => Err("the kernel that could sleep passes more than the new state on to others"),
    }
}

/// Whether a kernel that never sleeps loads each value, or computes it again.
fn loaded_by_others(&Planner { values, .. }: &Planner, assignment: &Assignment) -> Vec<bool> {
    let mut is_wanted = vec![false; values.len()];
    for id in values.ids().rev() {
        let is_awake = !assignment.kernel_of[id.0].sleeps() && !values.sleeping.contains(&id);
        if is_awake || is_wanted[id.0] && !assignment.is_stored[id.0] {
            values[id].reads.iter().for_each(|(read, _)| is_wanted[read.0] = true);
        }
    }
    is_wanted
}
