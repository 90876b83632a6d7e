//! Decides how much to fuse. Each run of values that could share a kernel is cut into more and more parts, for as long
//! as the cost model says that this pays or the device demands it.

use std::collections::BTreeMap;

use super::assignment::{Assignment, Cuts, KernelKey, assign_kernels, runs};
use super::cuts::{cheapest_cuts, even_cuts};
use super::group::{Group, group_outputs};
use super::{Choices, Planner, ValueId, Values};
use crate::graph::AXES;

/// Compile time grows faster than a kernel's length. A CPU's stages are compiled one by one.
const MAX_CPU_GROUP_COST: u32 = 8000;
const MAX_GPU_GROUP_COST: u32 = 2000;

/// What only the boundary computes counts for less, since a cut would slow the whole grid.
const BOUNDARY_ALLOWANCE: u64 = 3;

/// A cut that stores more values also costs memory, which the estimate leaves out.
const CLEARLY_LESS: f64 = 0.97;
/// A GPU's kernels may be so much longer than their limit, if a cut would cost far more time in memory.
const MAX_STRETCH: f64 = 1.5;
const FAR_LESS: f64 = 0.75;

pub(super) struct Grouping {
    pub assignment: Assignment,
    pub groups: Vec<(KernelKey, Group)>,
}

/// The fewest parts that a run must be cut into, so that no kernel is too long, even if stretched by so much.
fn fewest_parts(planner: &Planner, (key, run): (KernelKey, &[ValueId]), resolved_costs: &[u32], stretch: f64) -> usize {
    let Planner { values, target, choices, .. } = *planner;
    let usual = if target.has_vectors() || planner.in_place { MAX_CPU_GROUP_COST } else { MAX_GPU_GROUP_COST };
    let most = choices.group_cost.unwrap_or(if key.sleeps() { u32::MAX } else { (stretch * f64::from(usual)) as u32 });
    let whole: u64 = run.iter().map(|&id| u64::from(values.cost(id))).sum();
    let core: u64 = run.iter().map(|id| u64::from(resolved_costs[id.0])).sum();
    let cost = if choices.resolve_ranges == Some(false) { whole } else { core.max(whole / BOUNDARY_ALLOWANCE) };
    if most == 0 { run.len() } else { cost.div_ceil(most.into()).max(1) as usize }
}

/// Cuts each run into its fewest parts.
pub(super) fn fewest_cuts(planner: &Planner) -> Cuts {
    let (values, costs) = (planner.values, planner.values.resolved_costs());
    let cuts = |key, run: &[ValueId]| even_cuts(values, run, fewest_parts(planner, (key, run), &costs, 1.0));
    runs(values).iter().map(|(&key, run)| (key, cuts(key, run))).collect()
}

/// The `nominal` block decides, if there is one.
pub(super) fn choose_groups(actual: &Planner, nominal: Option<&Values>) -> Grouping {
    let planner = &Planner { values: nominal.unwrap_or(actual.values), ..*actual };
    let (runs, mut cuts, costs) = (runs(actual.values), fewest_cuts(actual), actual.values.resolved_costs());
    let mut groups = Vec::new();
    // A cut changes no kernel before its own run, so runs are settled in order.
    for (&key, run) in &runs {
        // What crosses a cut takes memory, which is short if steps run in place. It could also keep a group from sleeping.
        let is_after_sleep = runs.range(key..).all(|(key, _)| !key.sleeps());
        let is_free = planner.choices.group_cost.is_none() && !planner.in_place && is_after_sleep;
        let (mut parts, mut may_gain) = (fewest_parts(actual, (key, run), &costs, 1.0), is_free);
        let mut best = Partition::new(planner, &cuts, key, None);
        let has_dear_halos = is_free && !planner.target.has_vectors() && key.axes.iter().count() == AXES;
        // Returns whether more cuts may gain. Strips may fit again after a few more, however little this one gained.
        let mut offer = |best: &mut Partition, parts: usize| {
            let mut trial = cuts.clone();
            let is_by_halos = has_dear_halos && best.fits(planner);
            trial.insert(
                key,
                if is_by_halos { cheapest_cuts(actual, run, parts) } else { even_cuts(actual.values, run, parts) },
            );
            let cut = Partition::new(planner, &trial, key, None);
            let share = if has_dear_halos && cut.sinks() == best.sinks() { 1.0 } else { CLEARLY_LESS };
            let is_better = !best.fits(planner) || cut.fits(planner) && cut.seconds() < share * best.seconds();
            let lacks_strips = cut.0.values().any(Group::lacks_strips);
            if is_better {
                (*best, cuts) = (cut, trial);
            }
            is_better || lacks_strips
        };
        if has_dear_halos && parts > 1 {
            offer(&mut best, parts);
        }
        while parts < run.len() && (may_gain || !best.fits(planner)) {
            parts += parts.div_ceil(3);
            may_gain = offer(&mut best, parts) && is_free;
        }
        let fewer = fewest_parts(actual, (key, run), &costs, MAX_STRETCH);
        let is_dear = !planner.target.has_vectors() && best.0.values().any(|group| group.is_out_of_cache);
        if is_free && is_dear && fewer <= cuts[&key].len() {
            let mut trial = cuts.clone();
            trial.insert(key, even_cuts(actual.values, run, fewer));
            let longer = Partition::new(planner, &trial, key, None);
            if longer.fits(planner) && longer.seconds() < FAR_LESS * best.seconds() {
                (best, cuts) = (longer, trial);
            }
        }
        groups.extend(if nominal.is_some() { Partition::new(actual, &cuts, key, Some(&best)).0 } else { best.0 });
    }
    Grouping { assignment: assign_kernels(actual, &cuts), groups }
}

/// The groups of one run.
struct Partition(BTreeMap<KernelKey, Group>);

impl Partition {
    fn new(planner: &Planner, cuts: &Cuts, run: KernelKey, nominal: Option<&Self>) -> Self {
        let assignment = assign_kernels(planner, cuts);
        let outputs = group_outputs(planner.values, &assignment).into_iter().filter(|(key, _)| key.run() == run);
        let choices = if run.sleeps() { &choices_for_sleep(planner) } else { planner.choices };
        let planner = &Planner { choices, sleeps: run.sleeps(), ..*planner };
        let nominal = |key: KernelKey| nominal.map(|groups| &groups.0[&key]);
        Self(
            outputs
                .map(|(key, outputs)| (key, Group::new(planner, &assignment, key, &outputs, nominal(key))))
                .collect(),
        )
    }

    fn fits(&self, planner: &Planner) -> bool {
        self.0.values().all(|group| group.whole.body.fits(planner.target))
    }

    fn sinks(&self) -> usize {
        self.0.values().map(|group| group.whole.body.sinks.len()).sum()
    }

    fn seconds(&self) -> f64 {
        self.0.values().map(|group| group.seconds).sum()
    }
}

/// The choices for the group that sleeps. Its tasks are small, so that few points run for the sake of one that changed.
fn choices_for_sleep(&Planner { values, target, choices, .. }: &Planner) -> Choices {
    let (strip, tile) = match (target.has_vectors(), values.shape.rank) {
        (_, 1) => ([256, 1, 1], [256, 1, 1]),
        (true, 2) => ([48, 16, 1], [64, 32, 1]),
        (false, 2) => ([32, 8, 1], [16, 16, 1]),
        (true, _) => ([32, 8, 8], [32, 8, 8]),
        (false, _) => ([16, 8, 8], [16, 8, 8]),
    };
    // Ghosts would be written in every step, while boundary tiles sleep like the rest.
    let usual = Choices {
        strip_size: Some(strip),
        tile_size: Some(tile),
        ghosts: Some(false),
        streaming: Some(false),
        ..Choices::default()
    };
    // Short strips gain nothing from unrolling, and PoCL 3.1 miscompiles it among the barriers of a loop over tasks.
    Choices { unroll: Some(1), ..choices.clone().or(&usual) }
}
