//! Works back from the results to the box on which each value is needed.

use super::{ValueId, ValueKind, Values};
use crate::graph::{Bounds, demand_through_edges};

pub(super) fn find_demand(values: &mut Values) {
    let mut wanted = vec![Bounds::EMPTY; values.len()];
    values.results.iter().for_each(|&result| wanted[result.0] = values[result].owned);
    for id in values.ids().rev() {
        let own = wanted[id.0].overlap(values[id].useful);
        values.list[id.0].demand = own;
        let value = &values[id];
        let mut demand = |read: ValueId, bounds: Bounds| {
            let axes = values[read].axes;
            wanted[read.0] = wanted[read.0].hull(values.shape.wrap(bounds.projected(axes), axes));
        };
        match &value.kind {
            ValueKind::Edges { source, rules } => {
                let inside = demand_through_edges(rules, value.extent, own, &mut demand);
                demand(*source, inside);
            }
            ValueKind::Reduce { source, over, .. } => demand(*source, *over),
            ValueKind::Swept { inputs, .. } => inputs.iter().for_each(|&input| demand(input, value.owned)),
            ValueKind::Columns { inputs, .. } => inputs.iter().for_each(|&input| {
                demand(input, values.view.subdomain.in_columns(values[input].extent, values[input].axes, value.held));
            }),
            ValueKind::Gather { source, within, position, .. } => {
                demand(*source, *within);
                demand(*position, value.extent);
            }
            ValueKind::Scatter { source, shares, .. } => {
                demand(*source, value.held);
                shares.iter().flatten().for_each(|&share| demand(share, values[share].owned));
            }
            _ => value.reads.iter().for_each(|&(read, offset)| demand(read, own.shifted(offset))),
        }
    }
}
