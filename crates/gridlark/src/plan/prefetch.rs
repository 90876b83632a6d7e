//! Overlaps a CPU's memory traffic with its arithmetic. Left alone, a turn's first stages wait for memory and the rest
//! leave it idle. So the dearest stages each ask for a row that the next turn will read or write.

use super::cost::Work;
use super::strips::Strips;
use super::values::ValueId;
use crate::graph::Offset;

#[derive(Debug)]
pub(crate) struct Prefetch {
    pub stage: usize,
    pub field: ValueId,
    /// From the stage's own point.
    pub offset: Offset,
}

pub(super) fn spread_prefetches(work: &Work, strips: &Strips) -> Vec<Prefetch> {
    let (values, body, stages) = (work.planner.values, work.body, work.stages);
    let mut leads: Vec<(ValueId, i64)> = Vec::new();
    for (member, field) in body.loads() {
        let newest = strips.reads_of(member, body, stages).map(|(_, lead, _)| lead).max();
        leads.extend(newest.map(|lead| (field, lead)));
    }
    let sinks = body.sinks.iter().filter(|_| !work.streams);
    leads.extend(sinks.filter_map(|sink| Some((sink.target, stages.list[stages.of[sink.member.0]?].lead))));
    leads.retain(|&(field, _)| values[field].axes.has(0) && values[field].axes.has(strips.walk));

    let cost = |&member| body[member].role.formula().map_or(0, |expr| values.exprs.cost(expr));
    let running = (0..stages.list.len()).filter(|&stage| !strips.margins[stage].is_empty());
    // Each stage's cost, and how many ways that is already divided.
    let mut shares: Vec<(usize, u64, u64)> =
        running.map(|stage| (stage, stages.list[stage].members.iter().map(cost).map(u64::from).sum(), 1)).collect();
    let assign = |(field, lead): (ValueId, i64)| {
        let (stage, _, ways) =
            shares.iter_mut().max_by_key(|(_, cost, ways)| cost / ways).expect("some stage feeds a sink");
        *ways += 1;
        let mut offset = [0; 3];
        offset[strips.walk] = lead + 1 - stages.list[*stage].lead;
        Prefetch { stage: *stage, field, offset }
    };
    leads.into_iter().map(assign).collect()
}
