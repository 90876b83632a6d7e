//! Routine + [`Target`] + [`Choices`] -> [`Plan`].
//!
//! `stepping` decides what a routine is. [`rewrite`] and [`plan`] list the passes, and `README.md` says why they are legal.

mod activity;
mod ahead;
mod assignment;
mod bands;
mod choices;
mod columns;
mod cost;
mod group;
mod grouping;
mod kernel;
mod layout;
mod loops;
mod narrowing;
mod order;
mod overlap;
mod rounding;
mod scalars;
mod sleep;
mod slots;
mod stepping;
mod storage;
mod sweeps;
mod target;
mod tasks;
mod values;
mod variations;
mod view;

use std::collections::BTreeMap;

pub(crate) use activity::ActivityGrid;
pub use choices::Choices;
pub(crate) use choices::{Distribution, KPolicy, SweepLayout};
pub(crate) use columns::{ColumnPlan, Form, Placement};
pub(crate) use group::{
    Ghosts, Group, GroupBody, Member, MemberId, MemberKind, Pipeline, Prefetch, Sink, Stage, Strips,
};
pub(crate) use kernel::Kernel;
pub(crate) use layout::{Format, Layout, lay_out};
pub(crate) use loops::{HiddenStates, Loop, LoopNest};
pub(crate) use scalars::ScalarLayout;
pub(crate) use stepping::{Stepping, choose_stepping};
pub(crate) use storage::{Field, Storage, accumulator_words};
pub(crate) use sweeps::{Arrangement, Channel, Rearranging, SKEW_PERIOD, SweepSchedule, Wavefront};
pub(crate) use target::{Dialect, Target};
pub(crate) use tasks::{GroupLaunch, Job, Shift, TaskList};
pub(crate) use values::{Expr, ExprId, Resolved, ValueId, ValueKind, Values};
pub(crate) use variations::VARIATIONS;
pub(crate) use view::View;

use crate::graph::{Axes, Bounds, Purpose, Routine};

pub(crate) const MAX_FUSED_STEPS: usize = 16;
const INLINE_COST: u32 = 5;
const RECOMPUTE_COST: u32 = 40;

#[derive(Debug)]
pub(crate) struct Plan {
    pub purpose: Purpose,
    pub values: Values,
    /// The points in a vector. If there are 32-bit types they fill a register, and other types take two.
    pub lanes: usize,
    /// In the order that they run. The last computes scalars.
    pub kernels: Vec<Kernel>,
    /// The first of them that must wait for the halos, in whole or in part.
    pub awaits_halos: usize,
    /// Whether one of them sleeps, or else why not.
    pub sleeper: Result<(), &'static str>,
    pub storage: Storage,
    seconds: f64,
}

/// The passes on the graph, which come after `stepping` and `loops`. Every block gets the same result.
pub(crate) fn rewrite(routine: Routine) -> Routine {
    // A step that is watched was narrowed first, and has no sweep.
    if routine.dirty_flags().next().is_some() {
        return routine;
    }
    sweeps::fuse_into_sweeps(narrowing::narrow_integers(routine))
}

/// The passes for one block on one device.
pub(crate) fn plan(
    routine: &Routine,
    view: View,
    target: &Target,
    choices: &Choices,
    scalars: &mut ScalarLayout,
) -> Plan {
    let (purpose, choices) = (&routine.purpose, &sleep::adapt_choices(routine, target, choices));
    let mut values = values::cut_into_values(routine, view, choices);
    let lanes = if target.has_vectors() && values.exprs.has_short_lanes() { 2 * target.lanes } else { target.lanes };

    let planner = Planner { values: &values, purpose, target, choices, lanes };
    let grouping = grouping::choose_groups(&planner);
    let mut kernels = order::list_kernels(&planner, &routine.graph, grouping);
    let sleeper = sleep::find_sleeper(&planner, &kernels).map(|number| {
        if let Kernel::Group(group) = &mut kernels[number] {
            group.sleeps = true;
        }
    });
    bands::update_in_place(&planner, &mut kernels);

    // This is the last pass to add values and kernels.
    let mut kernels = sweeps::arrange(&mut values, kernels);
    let planner = Planner { values: &values, purpose, target, choices, lanes };
    let (awaits_halos, waiting) = overlap::overlap(&planner, &mut kernels);
    for kernel in &mut kernels {
        if let Kernel::Group(group) = kernel {
            group.launches = tasks::list_launches(group, !group.changing_halos(&values, purpose).is_empty());
        }
    }
    let storage = storage::assign_storage(&planner, &kernels, sleeper.is_ok(), scalars);

    let seconds = waiting + kernels.iter().map(|kernel| cost::kernel_seconds(&planner, kernel)).sum::<f64>();
    Plan { purpose: purpose.clone(), values, lanes, kernels, awaits_halos, sleeper, storage, seconds }
}

/// What the passes that schedule a routine's values share.
struct Planner<'a> {
    values: &'a Values,
    purpose: &'a Purpose,
    target: &'a Target,
    choices: &'a Choices,
    /// As in [`Plan`].
    lanes: usize,
}

impl Plan {
    /// The buffers of fields that it uses.
    pub fn buffers(&self) -> BTreeMap<Field, Format> {
        self.storage.fields.iter().map(|(&id, &field)| (field, self.values.format(id))).collect()
    }

    /// Every box of a field that some kernel reads or writes.
    pub fn touched(&self) -> Vec<(Format, Bounds)> {
        let mut touched: Vec<_> = self.storage.fields.keys().map(|&id| (id, self.values[id].held)).collect();
        touched.extend(self.kernels.iter().flat_map(|kernel| kernel.touched(&self.values, self.lanes)));
        let formats = touched.into_iter().map(|(id, bounds)| (self.values.format(id), bounds));
        formats.filter(|(format, _)| format.axes != Axes::NONE).collect()
    }

    /// If it updates the state in place: how many rows must lie between a state and its new value.
    pub fn alias_rows(&self) -> Option<i64> {
        self.groups().find_map(|group| Some(group.bands.as_ref()?.alias_rows))
    }

    pub fn sleeps(&self) -> bool {
        self.groups().any(|group| group.sleeps)
    }

    pub fn wavefronts(&self) -> impl Iterator<Item = &Wavefront> {
        self.kernels
            .iter()
            .filter_map(|kernel| if let Kernel::Sweep(wavefront) = kernel { Some(&**wavefront) } else { None })
    }

    pub fn column_plans(&self) -> impl Iterator<Item = &ColumnPlan> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Columns(work) = kernel { Some(&**work) } else { None })
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Group(group) = kernel { Some(&**group) } else { None })
    }
}

#[cfg(test)]
mod tests;
