//! Works back from the results to the box on which each value is needed.

use super::{ValueId, ValueKind, Values};
use crate::graph::{Bounds, Read, propagate};

pub(super) fn find_demand(values: &mut Values) {
    let roots = values.results.iter().map(|&result| (result, values[result].owned));
    let demands = propagate(values.ids(), roots, |id, wanted: &mut Bounds, ask| {
        *wanted = wanted.overlap(values[id].useful);
        for read in reads(values, id) {
            read.ask(*wanted, &mut |operand, bounds| ask(operand, values.shape.fitted(bounds, values[operand].axes)));
        }
    });
    values.list.iter_mut().zip(demands).for_each(|(value, demand)| value.demand = demand);
}

fn reads(values: &Values, id: ValueId) -> Vec<Read<'_, ValueId>> {
    let value = &values[id];
    let fixed = |operand: ValueId| match value.kind {
        ValueKind::Reduce { over, .. } => Some(over),
        ValueKind::Swept { .. } => Some(value.owned),
        ValueKind::Columns { .. } => {
            Some(values.view.subdomain.in_columns(values[operand].extent, values[operand].axes, value.held))
        }
        ValueKind::Gather { source, within, .. } => Some(if operand == source { within } else { value.extent }),
        ValueKind::Scatter { source, .. } => Some(if operand == source { value.held } else { values[operand].owned }),
        _ => None,
    };
    let read = |&(operand, offset)| fixed(operand).map_or(Read::At(operand, offset), |it| Read::Fixed(operand, it));
    match &value.kind {
        ValueKind::Edges { source, rules } => vec![Read::Edges { source: *source, rules, extent: value.extent }],
        _ => value.reads.iter().map(read).collect(),
    }
}

impl From<ValueId> for usize {
    fn from(id: ValueId) -> Self {
        id.0
    }
}
