//! Where to cut a run of values that is too much for one kernel. A cut is the position in the run at which a part starts.

use std::collections::BTreeMap;

use super::Planner;
use super::values::{ValueId, Values};
use crate::graph::{Axes, Bounds};

/// About the sides of a GPU's work-group in 3-D, along x and across its walk.
const WORK_GROUP_SIDES: [f64; 2] = [64.0, 16.0];
/// As a multiple of an equal share of the cost.
const LONGEST_PART: f64 = 1.5;
/// A multiprocessor computes formulas of about this cost in a cycle.
const COST_PER_CYCLE: f64 = 128.0;

/// Cuts near equal shares of the cost, where the fewest values cross.
pub(super) fn even_cuts(values: &Values, run: &[ValueId], parts: usize) -> Vec<usize> {
    let parts = parts as u64;
    if parts >= run.len() as u64 {
        return (1..run.len()).collect();
    }
    let mut cost_before = vec![0_u64];
    let mut last_reader: Vec<usize> = (0..run.len()).collect();
    for (position, &id) in run.iter().enumerate() {
        cost_before.push(cost_before[position] + u64::from(values.cost(id)));
        for read in values[id].reads.iter().filter_map(|(read, _)| run.binary_search(read).ok()) {
            last_reader[read] = position;
        }
    }
    let mut crossing = vec![0_i64; run.len() + 1];
    for (position, &last) in last_reader.iter().enumerate() {
        crossing[position + 1] += 1;
        crossing[last + 1] -= 1;
    }
    (1..crossing.len()).for_each(|position| crossing[position] += crossing[position - 1]);

    let total = cost_before[run.len()];
    let best_cut = |part: u64| {
        let miss = |position: usize| cost_before[position].abs_diff(total * part / parts);
        let near = (1..run.len()).filter(|&position| 2 * parts * miss(position) < total);
        // A kernel that began with an injection could not put the next edge rule in ghosts.
        near.min_by_key(|&position| (crossing[position], values[run[position]].injection.is_some(), miss(position)))
    };
    let mut cuts: Vec<usize> = (1..parts).filter_map(best_cut).collect();
    cuts.sort_unstable();
    cuts
}

/// The cuts whose parts should take a GPU least time in 3-D, if none may be much longer than one of so many equal `parts`.
///
/// A part pays for the fields that it loads and stores, and for its halos along the two axes that it does not walk. So
/// work along one axis, such as a flux, tends to stay together and apart from that along another.
pub(super) fn cheapest_cuts(&Planner { values, target, .. }: &Planner, run: &[ValueId], parts: usize) -> Vec<usize> {
    let most = LONGEST_PART * run.iter().map(|&id| f64::from(values.cost(id))).sum::<f64>() / parts as f64;
    let mut last_reader = vec![0; values.len()];
    for id in values.ids() {
        let position = run.binary_search(&id).unwrap_or(usize::MAX);
        values[id].reads.iter().for_each(|(read, _)| last_reader[read.0] = last_reader[read.0].max(position));
    }
    values.results.iter().for_each(|result| last_reader[result.0] = usize::MAX);
    let bytes_of = |id: ValueId| if values[id].axes == Axes::NONE { 0 } else { values[id].ty.bytes() };
    let bytes_per_cycle = target.rates.bytes_per_second / target.rates.cycles_per_second;

    // For each position, the fewest cycles that all before it take, and where the last of those parts starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..=run.len() {
        let (mut loads, mut halo) = (BTreeMap::<ValueId, Bounds>::new(), Bounds::POINT);
        let (mut bytes, mut cost, mut least) = (0, 0.0, (f64::INFINITY, 0));
        for (start, &id) in run[..end].iter().enumerate().rev() {
            let margin = loads.remove(&id).inspect(|_| bytes -= bytes_of(id)).unwrap_or(Bounds::POINT);
            bytes += if last_reader[id.0] >= end { bytes_of(id) } else { 0 };
            for &(read, offset) in &values[id].reads {
                bytes += if loads.contains_key(&read) { 0 } else { bytes_of(read) };
                let wanted = loads.entry(read).or_insert(Bounds::POINT);
                *wanted = wanted.hull(margin.shifted(offset));
                halo = halo.hull(*wanted);
            }
            cost += f64::from(values.cost(id));
            if cost > most && start + 1 < end {
                break;
            }
            let widths = [halo.length(0), halo.length(1).min(halo.length(2))];
            let repeated: f64 = (0..2).map(|k| 1.0 + (widths[k] - 1) as f64 / WORK_GROUP_SIDES[k]).product();
            let cycles = best[start].0 + repeated * (bytes as f64 / bytes_per_cycle + cost / COST_PER_CYCLE);
            least = if cycles < least.0 { (cycles, start) } else { least };
        }
        best.push(least);
    }
    let starts = std::iter::successors(Some(best[run.len()].1), |&end| Some(best[end].1));
    let mut cuts = Vec::from_iter(starts.take_while(|&start| start > 0));
    cuts.reverse();
    cuts
}
