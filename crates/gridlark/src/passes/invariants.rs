//! Finds the costly values that no step changes: formulas of the coordinates, of parameters, and of states that are
//! never updated. Steps can take them from hidden states, which are filled at the start and after the host has written.

use std::cell::LazyCell;

use super::effort::{cost_of, size_of_result};
use crate::graph::{
    AXES, Axes, Definition, Domain, Graph, Node, NodeId, Op, Pointwise, Type, is_needed_just_on_extent, reached_from,
};

/// A value that costs no more than this is cheaper to compute than to load. One that lacks an axis stays in the cache.
const FIELD_COST: u32 = 40;
const PROFILE_COST: u32 = 12;

/// The nodes that are worth keeping, if memory is no dearer than usual.
pub(crate) fn invariant_nodes(definition: &Definition) -> Vec<NodeId> {
    // If no step builds on the last, steps are asked for only to have the work done again.
    if !definition.feeds_back() {
        return Vec::new();
    }
    let (graph, roots, varies) = (&definition.graph, definition.step_roots(), definition.varies());
    // What belongs to a set of points is small, and the planner looks for the positions that stay where they are.
    let is_fixed = graph.forwards(|id, known: &[bool]| {
        !varies[id.0] && !graph[id].domain.axes().is_points() && graph[id].op.operands().iter().all(|it| known[it.0])
    });
    let is_used = graph.ancestry(&roots, |id| graph[id].op.operands());
    // A value may be kept where it meets one that varies, is read at an offset, or is repeated along another axis.
    let mut is_candidate = vec![false; graph.len()];
    for user in graph.ids().filter(|id| is_used[id.0]) {
        let Node { op, domain, .. } = &graph[user];
        let is_moved = matches!(op, Op::Shift(_, offset) if *offset != [0; AXES]) || matches!(op, Op::Edges(..));
        for operand in op.operands() {
            let is_repeated = graph[operand].domain.axes() != domain.axes() && !op.is_nonlocal();
            is_candidate[operand.0] |= is_fixed[operand.0] && (!is_fixed[user.0] || is_moved || is_repeated);
        }
    }

    // A state ends at its extent, but a formula may be read beyond it, or may not fill it.
    let (fills_extent, mut is_kept) =
        (LazyCell::new(|| is_needed_just_on_extent(graph, &roots)), vec![false; graph.len()]);
    let below = |id: NodeId, is_kept: &[bool]| if is_kept[id.0] { Vec::new() } else { graph[id].op.operands() };
    for id in graph.ids().filter(|id| is_candidate[id.0]) {
        let (axes, parts) = (graph[id].domain.axes(), reached_from(&[id], |it| below(it, &is_kept)));
        // Scalars are computed once for all points anyway.
        let is_own = |part: &NodeId| !is_kept[part.0] && (graph[*part].domain != Domain::SCALAR || axes == Axes::NONE);
        let cost = parts.into_iter().filter(is_own).fold(0, |sum: u32, part| sum.saturating_add(own_cost(graph, part)));
        let is_profile = axes != Axes::NONE && !graph.shape.is_filled_by(axes);
        is_kept[id.0] = cost > if is_profile { PROFILE_COST } else { FIELD_COST } && fills_extent[id.0];
    }
    let is_read = graph.ancestry(&roots, |id| below(id, &is_kept));
    let nodes = Vec::from_iter(graph.ids().filter(|id| is_kept[id.0] && is_read[id.0]));
    let is_valid =
        || (0..definition.cycle).all(|it| definition.step(it, &nodes).is_ok()) && definition.refresh(&nodes).is_ok();
    if nodes.is_empty() || is_valid() { nodes } else { Vec::new() }
}

fn own_cost(graph: &Graph, id: NodeId) -> u32 {
    match &graph[id].op {
        // A test of indices must stay in sight, since it says where the arms of a select are needed.
        Op::Pointwise(..) if graph[id].ty == Type::Bool => 0,
        Op::Pointwise(Pointwise::Select, operands) if graph.index_range(operands[0]).is_some() => 0,
        Op::Pointwise(op, _) => cost_of(*op, graph[id].ty),
        Op::Region(region, ..) => size_of_result(region),
        op if op.is_nonlocal() => u32::MAX,
        _ => 0,
    }
}
