//! Decides how much to fuse. Each run of values that could share a kernel is cut into more and more parts, for as long
//! as the cost model says that this pays or the device demands it.

use std::collections::BTreeMap;

use super::body::gather_sinks;
use super::group::Group;
use super::homes::{Home, Homes, assign_homes, runs};
use super::{Planner, RECOMPUTE_COST, ValueId};

/// Compile time grows faster than a kernel's length. A CPU's stages are compiled one by one.
const MAX_CPU_GROUP_COST: u32 = 8000;
const MAX_GPU_GROUP_COST: u32 = 2000;

/// What only the rim computes counts for less, since a cut would slow the whole grid.
const RIM_ALLOWANCE: u64 = 3;

/// A cut also costs memory, which the estimate leaves out.
const CLEARLY_LESS: f64 = 0.97;

pub(super) struct Grouping {
    pub homes: Homes,
    pub groups: Vec<(Home, Group)>,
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
        let cost = if resolves { core.max(whole / RIM_ALLOWANCE) } else { whole };
        if most == 0 { run.len() } else { cost.div_ceil(most.into()).max(1) as usize }
    };
    let mut parts: BTreeMap<Home, usize> = runs.iter().map(|(&home, run)| (home, fewest(run))).collect();
    // A cut changes no kernel before its own run, so runs are settled in order.
    for (&home, run) in &runs {
        if parts[&home] >= run.len() {
            continue;
        }
        let (mut trial, mut may_gain) = (parts.clone(), is_free);
        let mut best = Grouping::new(planner, &parts, Some(home));
        while trial[&home] < run.len() && (may_gain || !best.fits(planner)) {
            trial.entry(home).and_modify(|count| *count += count.div_ceil(3));
            let cut = Grouping::new(planner, &trial, Some(home));
            let is_better = !best.fits(planner) || cut.fits(planner) && cut.seconds() < CLEARLY_LESS * best.seconds();
            // Strips may fit again after a few more cuts, however little this one gained.
            may_gain = is_free && (is_better || cut.groups.iter().any(|(_, group)| group.lacks_strips()));
            if is_better {
                (best, parts) = (cut, trial.clone());
            }
        }
    }
    Grouping::new(planner, &parts, None)
}

impl Grouping {
    /// Schedules the groups of one run, or else all of them.
    fn new(planner: &Planner, parts: &BTreeMap<Home, usize>, run: Option<Home>) -> Self {
        let homes = assign_homes(planner.values, parts, planner.choices.recompute_cost.unwrap_or(RECOMPUTE_COST));
        let sinks = gather_sinks(planner, &homes).into_iter();
        let wanted = sinks.filter(|(home, _)| run.is_none_or(|run| Home { part: 0, ..*home } == run));
        let groups = wanted.map(|(home, sinks)| (home, Group::new(planner, &homes, home, &sinks))).collect();
        Self { homes, groups }
    }

    fn fits(&self, planner: &Planner) -> bool {
        self.groups.iter().all(|(_, group)| group.fits(planner.target))
    }

    fn seconds(&self) -> f64 {
        self.groups.iter().map(|(_, group)| group.seconds).sum()
    }
}
