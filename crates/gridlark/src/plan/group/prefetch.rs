//! Overlaps memory traffic with arithmetic. Left alone, an iteration's first stages wait for memory and the rest leave
//! it idle. So on a CPU the dearest stages each ask for a row that the next iteration will read or write. A GPU asks for
//! all that it will read as an iteration starts.

use super::strips::{Prefetch, Strips};
use crate::plan::cost::Estimator;
use crate::plan::values::ValueId;

/// About the work that hides the fetching of one line.
const LINE_COST: u64 = 128;

pub(super) fn spread_prefetches(estimator: &Estimator, strips: &Strips) -> Vec<Prefetch> {
    let (values, body, stages) = (estimator.planner.values, estimator.body, estimator.stages);
    let is_cpu = estimator.planner.target.has_vectors();
    let (mut leads, reads) = (Vec::<(ValueId, i64)>::new(), strips.reads(body, stages));
    for (member, field) in body.loads() {
        let newest = reads[member.0].iter().map(|read| read.lead).max();
        leads.extend(newest.map(|lead| (field, lead)));
    }
    let sinks = body.sinks.iter().filter(|_| is_cpu && !estimator.streams);
    leads.extend(sinks.filter_map(|sink| Some((sink.target, stages.list[stages.of[sink.member.0]?].lead))));
    leads.retain(|&(field, _)| {
        values[field].axes.has(0) && !values[field].axes.is_points() && values[field].axes.has(strips.walk)
    });

    let cost = |&member| body[member].kind.formula().map_or(0, |expr| values.exprs.cost(expr));
    let running = (0..stages.list.len()).filter(|&stage| !strips.margins[stage].is_empty());
    // Each stage's cost, and how many ways that is already divided.
    let mut shares: Vec<(usize, u64, u64)> =
        running.map(|stage| (stage, stages.list[stage].members.iter().map(cost).map(u64::from).sum(), 1)).collect();
    // A light stage would ask faster than memory answers, so several share the row.
    let dearest = shares.iter().map(|&(_, cost, _)| cost).max().unwrap_or(0).max(1);
    let parts = 1 << (LINE_COST / dearest).min((shares.len() / leads.len().max(1)) as u64).max(1).ilog2();
    let parts = if is_cpu { parts } else { 1 };
    let assign = |((field, lead), part): ((ValueId, i64), u64)| {
        let (stage, _, ways) =
            shares.iter_mut().max_by_key(|(_, cost, ways)| cost / ways).expect("some stage feeds a sink");
        *ways += 1;
        let mut offset = [0; 3];
        offset[strips.walk] = lead + strips.prefetch_distance - stages.list[*stage].lead;
        Prefetch { stage: *stage, field, offset, part, parts }
    };
    leads.into_iter().flat_map(|lead| (0..parts).map(move |part| (lead, part))).map(assign).collect()
}
