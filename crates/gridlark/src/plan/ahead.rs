//! Finds what a step can compute for the next one.
//!
//! A step that starts with a reduction, such as a stable time step, reads the whole state just for that. The step
//! before had that state in its registers. So it can take the reduction, and hand it on in a hidden state, together
//! with any dear field that the reduction shares with the rest of the step.

use super::expr::cost_of;
use super::{Choices, RECOMPUTE_COST};
use crate::graph::{Definition, Domain, NodeId, Op};

/// The nodes to carry from step to step; none if no reduction of the state feeds a field.
pub(crate) fn carried_nodes(definition: &Definition, choices: &Choices) -> Vec<NodeId> {
    let graph = &definition.graph;
    let operands = |id: NodeId| graph[id].op.operands();
    let is_field = |id: &NodeId| graph[*id].domain != Domain::SCALAR;
    let fields: Vec<NodeId> = definition.updates().map(|(_, next)| next).filter(is_field).collect();
    let feeds_fields = graph.ancestry(&fields, operands);

    // Whether a node follows from the state in one pass, and in the same way on every turn.
    let mut is_direct: Vec<bool> = Vec::with_capacity(graph.len());
    let mut reductions = Vec::new();
    for id in graph.ids() {
        let has_direct_operands = operands(id).iter().all(|operand| is_direct[operand.0]);
        let ends_pass = graph[id].op.ends_pass();
        if ends_pass && has_direct_operands && feeds_fields[id.0] && !is_field(&id) {
            reductions.push(id);
        }
        is_direct.push(has_direct_operands && !ends_pass && !matches!(graph[id].op, Op::Cycle(_)));
    }

    let feeds_reductions = graph.ancestry(&reductions, operands);
    let mut is_shared = vec![false; graph.len()];
    for id in graph.ids().filter(|id| feeds_fields[id.0] && !feeds_reductions[id.0]) {
        operands(id).iter().for_each(|operand| is_shared[operand.0] = feeds_reductions[operand.0]);
    }
    let (mut with_fields, mut costs) = (reductions.clone(), vec![0_u32; graph.len()]);
    for id in graph.ids().filter(|id| feeds_reductions[id.0] && is_field(id)) {
        let own = if let Op::Pointwise(op, _) = graph[id].op { cost_of(op, graph[id].ty) } else { 0 };
        costs[id.0] = operands(id).iter().fold(own, |sum, operand| sum.saturating_add(costs[operand.0]));
        if is_shared[id.0] && costs[id.0] > choices.recompute_cost.unwrap_or(RECOMPUTE_COST) {
            with_fields.push(id);
            costs[id.0] = 0;
        }
    }

    // A state ends at its extent, but the expression that it stands for may be read beyond, or may not fill it.
    let serves_every_turn = (0..definition.cycle).all(|turn| definition.step(turn, &with_fields).is_ok());
    if serves_every_turn { with_fields } else { reductions }
}
