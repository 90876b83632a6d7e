//! Decides which kernel computes each value, and which values go through memory.
//!
//! A value's depth counts the nonlocal operations, such as reductions, that must come before it. At each depth come the
//! scalars, the values on points, and then the values of each set of axes, fewest axes first.
//! If those are too many for one kernel, they are cut into parts where few values are alive.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{ValueId, ValueKind, Values};
use super::{Planner, RECOMPUTE_COST};
use crate::graph::{Axes, Reducer};

/// A value cheaper than this moves on to the part that first reads it. Moving all would fill the last part.
const LIGHT: u32 = 8;

/// Names a kernel. Kernels run in the order of their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KernelKey {
    pub depth: usize,
    pub is_on_grid: bool,
    pub axes: Axes,
    pub tier: Tier,
    pub part: usize,
}

/// The values that may sleep have a kernel of their own, between others of the same depth and axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// It always runs. Where nothing sleeps, there is no other tier.
    Awake,
    Sleeping,
    /// It always runs, and reads a new field that sleeps.
    AfterSleeping,
}

impl KernelKey {
    pub(super) fn sleeps(self) -> bool {
        self.tier == Tier::Sleeping
    }

    /// The run that it is a part of.
    pub(super) fn run(self) -> Self {
        Self { part: 0, ..self }
    }
}

pub(super) struct Assignment {
    /// Never later than that of any reader.
    pub kernel_of: Vec<KernelKey>,
    /// Whether other kernels load the value. If not, they compute it again.
    pub is_stored: Vec<bool>,
    /// The last kernel, which holds the scalar results.
    pub last: KernelKey,
}

/// For each of the [`runs`], the positions in it at which a new part starts.
pub(super) type Cuts = BTreeMap<KernelKey, Vec<usize>>;

pub(super) fn assign_kernels(planner @ &Planner { values, choices, .. }: &Planner, cuts: &Cuts) -> Assignment {
    let (mut keys, last) = depths(values);
    runs_in(values, &keys).iter().for_each(|(key, run)| cut_into_parts(values, &mut keys, run, &cuts[key]));
    let recompute_cost = choices.recompute_cost.unwrap_or(RECOMPUTE_COST);
    let mut is_stored = choose_stored(planner, &keys, |_| recompute_cost);
    // A profile along fewer axes is small, so storing it costs only a launch. Where that is paid anyway, more is stored.
    let is_profile = |id: &ValueId| values[*id].axes != Axes::NONE && !values.shape.is_filled_by(values[*id].axes);
    let stored = values.ids().filter(|id| is_stored[id.0] && matches!(values[*id].kind, ValueKind::Formula(_)));
    let launched: BTreeSet<KernelKey> = stored.filter(is_profile).map(|id| keys[id.0].run()).collect();
    if !launched.is_empty() && choices.recompute_cost.is_none() {
        is_stored = choose_stored(planner, &keys, |key| if launched.contains(&key.run()) { 0 } else { recompute_cost });
    }
    Assignment { kernel_of: keys, is_stored, last }
}

/// Reductions start as early as they can. All else waits until it is needed, which saves storing it.
fn depths(values: &Values) -> (Vec<KernelKey>, KernelKey) {
    let is_nonlocal = |id: ValueId| values[id].kind.is_nonlocal();
    let mut earliest: Vec<usize> = Vec::with_capacity(values.len());
    for id in values.ids() {
        let inputs = values[id].reads.iter().map(|(read, _)| earliest[read.0]).max().unwrap_or(0);
        earliest.push(inputs + usize::from(is_nonlocal(id)));
    }
    // Results on the grid share a kernel if they can. What is done at points does not delay it.
    let fields = || values.results.iter().filter(|&&id| values[id].axes != Axes::NONE);
    let on_grid = fields().filter(|&&id| !values[id].axes.is_points() && !is_nonlocal(id));
    let shared_depth = on_grid.map(|id| earliest[id.0]).max().unwrap_or(0);
    let field_depths = Vec::from_iter(fields().map(|&id| (id, earliest[id.0].max(shared_depth))));
    let last_depth = earliest.iter().copied().chain(field_depths.iter().map(|it| it.1 + 1)).fold(1, usize::max);

    // What may sleep must share a kernel, so it waits for the last dirty flag if nothing needs it sooner.
    let flag_terms = Vec::from_iter(values.dirty_flags().map(|flag| values[flag].reads[0].0));
    let flag_depth = flag_terms.iter().map(|terms| earliest[terms.0]).max().unwrap_or(0);

    let mut depths = vec![last_depth; values.len()];
    field_depths
        .iter()
        .for_each(|&(id, depth)| depths[id.0] = depth.max(if values.sleeping.contains(&id) { flag_depth } else { 0 }));
    for id in values.ids().rev() {
        for &(read, _) in &values[id].reads {
            let latest = match is_nonlocal(id) {
                true if values.sleeping.contains(&id) && depths[id.0] > flag_depth => earliest[read.0].max(flag_depth),
                true => earliest[read.0],
                false => depths[id.0],
            };
            depths[read.0] = depths[read.0].min(latest);
        }
    }
    let key = |depth: usize, axes: Axes| {
        let is_on_grid = axes != Axes::NONE && !axes.is_points();
        KernelKey { depth, is_on_grid, axes, tier: Tier::Awake, part: 0 }
    };
    let mut keys = Vec::from_iter(values.ids().map(|id| key(depths[id.0], values[id].axes)));
    if !flag_terms.is_empty() {
        set_sleepers_apart(values, &flag_terms, &mut keys);
    }
    (keys, key(last_depth, Axes::NONE))
}

/// Splits the run that has the terms of the dirty flags into tiers. A value sleeps if only sleeping outputs need it, so
/// that the kernel which sleeps has nothing to store for others but its new fields.
fn set_sleepers_apart(values: &Values, flag_terms: &[ValueId], keys: &mut [KernelKey]) {
    let (runs, is_output) =
        (Vec::from_iter(flag_terms.iter().map(|it| keys[it.0])), |id| values.sleeping.contains(&id));
    let mut follows_output = Vec::<bool>::new();
    for id in values.ids() {
        let follows = values[id].reads.iter().any(|(read, _)| follows_output[read.0]);
        follows_output.push(runs.contains(&keys[id.0]) && (follows || is_output(id) || flag_terms.contains(&id)));
    }
    let (mut serves_outputs, mut serves_others) = (vec![false; values.len()], vec![false; values.len()]);
    for id in values.ids().rev() {
        let is_in_run = runs.contains(&keys[id.0]);
        let for_outputs = is_output(id) || serves_outputs[id.0];
        let for_others = !is_output(id) && (serves_others[id.0] || !is_in_run || values.results.contains(&id));
        for (read, _) in &values[id].reads {
            serves_outputs[read.0] |= for_outputs;
            serves_others[read.0] |= for_others;
        }
        if is_in_run && for_outputs && (follows_output[id.0] || !for_others) {
            keys[id.0].tier = Tier::Sleeping;
        } else if follows_output[id.0] {
            keys[id.0].tier = Tier::AfterSleeping;
        }
    }
}

/// The values that could share each kernel, if there were no limit to its size.
pub(super) fn runs(values: &Values) -> BTreeMap<KernelKey, Vec<ValueId>> {
    runs_in(values, &depths(values).0)
}

fn runs_in(values: &Values, keys: &[KernelKey]) -> BTreeMap<KernelKey, Vec<ValueId>> {
    let mut runs = BTreeMap::<KernelKey, Vec<ValueId>>::new();
    for id in values.ids().filter(|&id| values[id].axes != Axes::NONE) {
        if matches!(values[id].kind, ValueKind::Formula(_) | ValueKind::Edges { .. }) {
            runs.entry(keys[id.0]).or_default().push(id);
        }
    }
    runs
}

fn cut_into_parts(values: &Values, keys: &mut [KernelKey], run: &[ValueId], cuts: &[usize]) {
    let mut first_reader: BTreeMap<ValueId, usize> = BTreeMap::new();
    for (position, &id) in run.iter().enumerate().rev() {
        let written_in = cuts.partition_point(|&cut| cut <= position);
        let needed_in = first_reader.get(&id).copied().unwrap_or(written_in);
        let is_light = values.cost(id) < LIGHT && values[id].injection.is_none();
        let part = if is_light { needed_in } else { needed_in.min(written_in) };
        keys[id.0].part = part;
        for &(read, _) in &values[id].reads {
            first_reader.entry(read).and_modify(|first| *first = part.min(*first)).or_insert(part);
        }
    }
}

/// Ruled values are never stored: each kernel applies the rules to the source.
fn choose_stored(planner: &Planner, keys: &[KernelKey], recompute_cost: impl Fn(&KernelKey) -> u32) -> Vec<bool> {
    let values = planner.values;
    let mut must_store = vec![false; values.len()];
    let mut is_read_abroad = vec![false; values.len()];
    values.results.iter().for_each(|result| must_store[result.0] = true);
    for id in values.ids().rev() {
        for &(read, _) in &values[id].reads {
            match values[id].kind {
                ValueKind::Reduce { .. } => must_store[read.0] |= values.collapses(id),
                ValueKind::Gather { .. }
                | ValueKind::Scatter { .. }
                | ValueKind::Swept { .. }
                | ValueKind::Columns { .. } => must_store[read.0] = true,
                ValueKind::Sample { .. } => {}
                // An index stands in for the positions of fixed points, so nothing may need those.
                _ if values[id].axes.is_points() && values[id].demand.is_empty() => {}
                _ if values[read].axes.is_points() && values[id].injection.is_some() => must_store[read.0] = true,
                ValueKind::Edges { .. } => is_read_abroad[read.0] |= is_read_abroad[id.0] || keys[id.0] != keys[read.0],
                _ => is_read_abroad[read.0] |= keys[id.0] != keys[read.0],
            }
        }
    }
    // A step in place may have overwritten the states by the time that a collapse runs.
    if !planner.in_place {
        store_operands_of_terms(values, &mut must_store);
    }

    let mut is_stored = vec![false; values.len()];
    let mut cost_abroad = vec![0_u32; values.len()];
    for id in values.ids() {
        let cost =
            values[id].reads.iter().fold(values.cost(id), |sum, (read, _)| sum.saturating_add(cost_abroad[read.0]));
        is_stored[id.0] = match values[id].kind {
            ValueKind::State(_) | ValueKind::Parameter(_) | ValueKind::Origin(_) => true,
            ValueKind::Reduce { .. } | ValueKind::Gather { .. } | ValueKind::Scatter { .. } => true,
            ValueKind::Swept { .. } | ValueKind::Columns { .. } | ValueKind::Arranged { .. } => true,
            ValueKind::Sample { .. } => true,
            ValueKind::Edges { .. } => false,
            ValueKind::Formula(_) => {
                must_store[id.0]
                    || values[id].axes == Axes::NONE
                    || is_read_abroad[id.0] && (cost > recompute_cost(&keys[id.0]) || values[id].injection.is_some())
            }
        };
        cost_abroad[id.0] = if is_stored[id.0] { 0 } else { cost };
    }
    is_stored
}

/// A collapse can compute its terms from fields at the same point. So `u * u`, `u * v` and `v * v` need only `u` and `v`
/// in memory. It does so if that stores no more.
fn store_operands_of_terms(values: &Values, must_store: &mut [bool]) {
    let mut has_other_use = vec![false; values.len()];
    values.results.iter().for_each(|result| has_other_use[result.0] = true);
    for id in values.ids().filter(|&id| !values.collapses(id) || matches!(values.reducer(id), Some(Reducer::Tree(_)))) {
        values[id].reads.iter().for_each(|(read, _)| has_other_use[read.0] = true);
    }
    for id in values.ids().filter(|id| !has_other_use[id.0]) {
        let (terms, is_formula) = (&values[id], |id: ValueId| matches!(values[id].kind, ValueKind::Formula(_)));
        let is_plain =
            |&(read, offset): &(ValueId, _)| offset == [0; 3] && !matches!(values[read].kind, ValueKind::Edges { .. });
        let operands = || terms.reads.iter().map(|read| read.0).filter(|&read| is_formula(read));
        let added = operands().filter(|read| !must_store[read.0] && values[*read].axes == terms.axes).count();
        // A group that sleeps can store nothing but its new fields.
        let pays = added <= usize::from(values.sleeping.is_empty());
        if must_store[id.0]
            && is_formula(id)
            && terms.result_group.is_none()
            && terms.injection.is_none()
            && terms.reads.iter().all(is_plain)
            && pays
        {
            must_store[id.0] = false;
            operands().for_each(|read| must_store[read.0] = true);
        }
    }
}
