//! Decides how much to fuse. Each run of values that could share a kernel is cut into more and more parts, for as long
//! as the cost model says that this pays or the device demands it.

use std::collections::BTreeMap;

use super::assignment::{Assignment, KernelKey, assign_kernels, runs};
use super::group::{Group, group_outputs};
use super::{Planner, ValueId};

/// Compile time grows faster than a kernel's length. A CPU's stages are compiled one by one.
const MAX_CPU_GROUP_COST: u32 = 8000;
const MAX_GPU_GROUP_COST: u32 = 2000;

/// What only the boundary computes counts for less, since a cut would slow the whole grid.
const BOUNDARY_ALLOWANCE: u64 = 3;

/// A cut also costs memory, which the estimate leaves out.
const CLEARLY_LESS: f64 = 0.97;

pub(super) struct Grouping {
    pub assignment: Assignment,
    pub groups: Vec<(KernelKey, Group)>,
}

pub(super) fn choose_groups(planner: &Planner) -> Grouping {
    // What crosses a cut takes memory, which is then short.
    let is_frugal = planner.choices.in_place == Some(true);
    let most = if planner.target.has_vectors() || is_frugal { MAX_CPU_GROUP_COST } else { MAX_GPU_GROUP_COST };
    let (most, is_free) =
        (planner.choices.group_cost.unwrap_or(most), planner.choices.group_cost.is_none() && !is_frugal);
    let runs = runs(planner.values);
    let (values, resolves) = (planner.values, planner.choices.resolve_ranges != Some(false));
    let resolved_costs = values.resolved_costs();
    let fewest = |run: &Vec<ValueId>| {
        let whole: u64 = run.iter().map(|&id| u64::from(values.cost(id))).sum();
        let core: u64 = run.iter().map(|id| u64::from(resolved_costs[id.0])).sum();
        let cost = if resolves { core.max(whole / BOUNDARY_ALLOWANCE) } else { whole };
        if most == 0 { run.len() } else { cost.div_ceil(most.into()).max(1) as usize }
    };
    let mut parts: BTreeMap<KernelKey, usize> = runs.iter().map(|(&key, run)| (key, fewest(run))).collect();
    let mut groups = Vec::new();
    // A cut changes no kernel before its own run, so runs are settled in order.
    for (&key, run) in &runs {
        let (mut trial, mut may_gain) = (parts.clone(), is_free);
        let mut best = Partition::new(planner, &parts, key);
        while trial[&key] < run.len() && (may_gain || !best.fits(planner)) {
            trial.entry(key).and_modify(|count| *count += count.div_ceil(3));
            let cut = Partition::new(planner, &trial, key);
            let is_better = !best.fits(planner) || cut.fits(planner) && cut.seconds() < CLEARLY_LESS * best.seconds();
            // Strips may fit again after a few more cuts, however little this one gained.
            may_gain = is_free && (is_better || cut.0.iter().any(|(_, group)| group.lacks_strips()));
            if is_better {
                (best, parts) = (cut, trial.clone());
            }
        }
        groups.extend(best.0);
    }
    Grouping { assignment: assign_kernels(planner, &parts), groups }
}

/// The groups of one run.
struct Partition(Vec<(KernelKey, Group)>);

impl Partition {
    fn new(planner: &Planner, parts: &BTreeMap<KernelKey, usize>, run: KernelKey) -> Self {
        let assignment = assign_kernels(planner, parts);
        let outputs = group_outputs(planner.values, &assignment).into_iter().filter(|(key, _)| key.run() == run);
        Self(outputs.map(|(key, outputs)| (key, Group::new(planner, &assignment, key, &outputs))).collect())
    }

    fn fits(&self, planner: &Planner) -> bool {
        self.0.iter().all(|(_, group)| group.fits(planner.target))
    }

    fn seconds(&self) -> f64 {
        self.0.iter().map(|(_, group)| group.seconds).sum()
    }
}
