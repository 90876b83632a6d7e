//! Works back from the results to the box on which each value is needed.

use super::{ValueId, ValueKind, Values};
use crate::graph::{Bounds, ask_through_edges, propagate};

pub(super) fn find_demand(values: &mut Values) {
    let roots = values.results.iter().map(|&result| (result, values[result].owned));
    let demands = propagate(values.ids(), roots, |id, wanted: &mut Bounds, ask| {
        *wanted = wanted.overlap(values[id].useful);
        let mut ask = |it: ValueId, bounds| ask(it, values.shape.fitted(bounds, values[it].axes));
        ask_operands(values, id, *wanted, &mut ask);
    });
    values.list.iter_mut().zip(demands).for_each(|(value, demand)| value.demand = demand);
}

fn ask_operands(values: &Values, id: ValueId, wanted: Bounds, ask: &mut dyn FnMut(ValueId, Bounds)) {
    let value = &values[id];
    let fixed = |operand: ValueId| match value.kind {
        ValueKind::Reduce { over, .. } => Some(over),
        ValueKind::Swept { .. } => Some(value.owned),
        ValueKind::Columns { .. } => {
            Some(values.view.subdomain.in_columns(values[operand].extent, values[operand].axes, value.held))
        }
        ValueKind::Gather { source, within, .. } => Some(if operand == source { within } else { value.extent }),
        ValueKind::Sample { .. } => Some(values[operand].owned),
        ValueKind::Formula(_) if values[operand].axes.is_points() && !value.axes.is_points() => {
            Some(values[operand].owned)
        }
        ValueKind::Scatter { source, .. } => Some(if operand == source { value.held } else { values[operand].owned }),
        _ => None,
    };
    match &value.kind {
        ValueKind::Edges { source, rules } => ask_through_edges(*source, rules, value.extent, wanted, ask),
        _ => value.reads.iter().for_each(|&(it, offset)| ask(it, fixed(it).unwrap_or(wanted.shifted(offset)))),
    }
}

impl From<ValueId> for usize {
    fn from(id: ValueId) -> Self {
        id.0
    }
}
