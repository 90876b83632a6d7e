//! Decides how much to fuse. Each run of values that could share a kernel is cut into more and more parts, for as long
//! as the cost model says that this pays or the device demands it.

use std::collections::BTreeMap;

use super::body::gather_sinks;
use super::group::Group;
use super::homes::{Home, Homes, assign_homes, runs};
use super::{Planner, RECOMPUTE_COST};

/// Compile time grows faster than a kernel's length. A CPU's stages are compiled one by one.
const MAX_CPU_GROUP_COST: u32 = 8000;
const MAX_GPU_GROUP_COST: u32 = 2000;

pub(super) struct Grouping {
    pub homes: Homes,
    pub groups: Vec<(Home, Group)>,
}

pub(super) fn choose_groups(planner: &Planner) -> Grouping {
    let most = if planner.target.has_vectors() { MAX_CPU_GROUP_COST } else { MAX_GPU_GROUP_COST };
    let (most, is_free) = (planner.choices.group_cost.unwrap_or(most), planner.choices.group_cost.is_none());
    let runs = runs(planner.values);
    let fewest = |run: &Vec<_>| match run.iter().map(|&id| u64::from(planner.values.cost(id))).sum::<u64>() {
        _ if most == 0 => run.len(),
        cost => cost.div_ceil(most.into()).max(1) as usize,
    };
    let mut parts: BTreeMap<Home, usize> = runs.iter().map(|(&home, run)| (home, fewest(run))).collect();
    let mut best = Grouping::new(planner, &parts);

    for (&home, run) in &runs {
        let (mut trial, mut may_gain) = (parts.clone(), is_free);
        while trial[&home] < run.len() && (may_gain || !best.fits(planner, home)) {
            trial.entry(home).and_modify(|count| *count += count.div_ceil(3));
            let cut = Grouping::new(planner, &trial);
            let is_better = !best.fits(planner, home) || cut.fits(planner, home) && cut.seconds() < best.seconds();
            // Strips may fit again after a few more cuts, however little this one gained.
            may_gain = is_free && (is_better || cut.within(home).any(Group::lacks_strips));
            if is_better {
                (best, parts) = (cut, trial.clone());
            }
        }
    }
    best
}

impl Grouping {
    fn new(planner: &Planner, parts: &BTreeMap<Home, usize>) -> Self {
        let homes = assign_homes(planner.values, parts, planner.choices.recompute_cost.unwrap_or(RECOMPUTE_COST));
        let sinks = gather_sinks(planner, &homes).into_iter();
        let groups = sinks.map(|(home, sinks)| (home, Group::new(planner, &homes, home, &sinks))).collect();
        Self { homes, groups }
    }

    fn within(&self, run: Home) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |(home, _)| Home { part: 0, ..*home } == run).map(|(_, group)| group)
    }

    fn fits(&self, planner: &Planner, run: Home) -> bool {
        self.within(run).all(|group| group.fits(planner.target))
    }

    fn seconds(&self) -> f64 {
        self.groups.iter().map(|(_, group)| group.seconds).sum()
    }
}
