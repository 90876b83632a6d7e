//! Finds what a step can compute for the next one.
//!
//! A step that starts with a reduction, such as a stable time step, reads the whole state just for that. The step
//! before had that state in its registers. So it can take the reduction, and hand it on in a hidden state. With it go
//! the scalars that fields take from it, which saves a launch, and any dear field that it shares with the step.

use super::effort::{cost_of, size_of_result};
use crate::graph::{Definition, Domain, Graph, NodeId, Op};

/// The nodes to carry from step to step; none if no reduction of the state feeds a field. A field is carried if
/// it costs more than `recompute_cost`.
pub(crate) fn carried_nodes(definition: &Definition, recompute_cost: u32) -> Vec<NodeId> {
    let graph = &definition.graph;
    let operands = |id: NodeId| graph[id].op.operands();
    let is_field = |id: &NodeId| graph[*id].domain != Domain::SCALAR;
    let feeds_fields = definition.feeds_fields();

    // These are the reductions to a scalar that follow from the state by local operations.
    let is_direct = graph.forwards(|id, known| follows_from(graph, id, known));
    let is_first =
        |id: &NodeId| matches!(graph[*id].op, Op::Reduce(terms, _) | Op::Slice(terms, _) if is_direct[terms.0]);
    let reductions = Vec::from_iter(graph.ids().filter(|id| feeds_fields[id.0] && !is_field(id) && is_first(id)));
    if reductions.is_empty() {
        return reductions;
    }
    let feeds_reductions = graph.ancestry(&reductions, operands);
    let mut is_needed_later = vec![false; graph.len()];
    for id in graph.ids().filter(|id| feeds_fields[id.0] && !feeds_reductions[id.0] && is_field(id)) {
        operands(id).iter().for_each(|operand| is_needed_later[operand.0] = true);
    }

    let (mut scalars, mut is_early) = (reductions.clone(), vec![false; graph.len()]);
    for id in graph.ids().filter(|id| !is_field(id)) {
        is_early[id.0] = reductions.contains(&id) || follows_from(graph, id, &is_early);
        if is_early[id.0] && is_needed_later[id.0] && matches!(graph[id].op, Op::Pointwise(..)) {
            scalars.push(id);
        }
    }

    let (mut with_fields, mut costs) = (scalars.clone(), vec![0_u32; graph.len()]);
    for id in graph.ids().filter(|id| feeds_reductions[id.0] && is_field(id)) {
        let own = match &graph[id].op {
            Op::Pointwise(op, _) => cost_of(*op, graph[id].ty),
            Op::Region(region, ..) => size_of_result(region),
            _ => 0,
        };
        costs[id.0] = operands(id).iter().fold(own, |sum, operand| sum.saturating_add(costs[operand.0]));
        if is_needed_later[id.0] && costs[id.0] > recompute_cost {
            with_fields.push(id);
            costs[id.0] = 0;
        }
    }

    // A state ends at its extent, but the expression that it stands for may be read beyond, or may not fill it.
    let serves_every_phase = (0..definition.cycle).all(|phase| definition.step(phase, &with_fields).is_ok());
    if serves_every_phase && definition.refresh(&with_fields).is_ok() { with_fields } else { scalars }
}

/// Whether `id` follows point by point from nodes that are `known`, in a way that no cycle changes.
fn follows_from(graph: &Graph, id: NodeId, known: &[bool]) -> bool {
    let op = &graph[id].op;
    !op.is_nonlocal() && !matches!(op, Op::Cycle(_)) && op.operands().iter().all(|operand| known[operand.0])
}
