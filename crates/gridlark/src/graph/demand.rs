//! Which points of each node a routine needs, and whether they exist.

use super::{
    AXES, AXIS_NAMES, Bounds, Graph, NodeId, Op, Pointwise, Routine, Shape, Side, State, demand_through_edges,
};
use crate::{Error, Result};

/// A box that holds every point of each node that is needed.
pub(super) fn demand(routine: &Routine) -> Vec<Bounds> {
    let graph = &routine.graph;
    let mut wanted = vec![Bounds::EMPTY; graph.len()];
    for &result in &routine.results {
        wanted[result.0] = graph.extent(result);
    }
    for id in graph.ids().rev() {
        for (operand, bounds) in demand_on_operands(graph, graph.shape, id, wanted[id.0]) {
            wanted[operand.0] = wanted[operand.0].hull(bounds);
        }
    }
    wanted
}

/// Whether `roots` need every point of each node's extent, and none beyond.
pub(crate) fn is_needed_just_on_extent(graph: &Graph, roots: &[NodeId]) -> Vec<bool> {
    graph.ids().zip(demanded_boxes(graph, roots)).map(|(id, boxes)| boxes == [graph.extent(id)]).collect()
}

/// Like [`demand`], but hulls are taken last. A five-point stencil then asks for no corner of an edge value.
fn tight_demand(routine: &Routine) -> Vec<Bounds> {
    demanded_boxes(&routine.graph, &routine.results).iter().map(|boxes| hull(boxes)).collect()
}

fn hull(boxes: &[Bounds]) -> Bounds {
    boxes.iter().copied().fold(Bounds::EMPTY, Bounds::hull)
}

fn demanded_boxes(graph: &Graph, roots: &[NodeId]) -> Vec<Vec<Bounds>> {
    /// A value with more boxes than this gets their hull, which may refuse a model but never admits a wrong one.
    const MAX_BOXES: usize = 256;

    let mut wanted = vec![Vec::new(); graph.len()];
    roots.iter().for_each(|&root| wanted[root.0] = vec![graph.extent(root)]);
    for id in graph.ids().rev() {
        for (operand, new) in
            wanted[id.0].clone().into_iter().flat_map(|own| demand_on_operands(graph, graph.shape, id, own))
        {
            let boxes = &mut wanted[operand.0];
            if !boxes.iter().any(|&old| old.holds(new)) {
                boxes.retain(|&old| !new.holds(old));
                boxes.push(new);
            }
            if boxes.len() > MAX_BOXES {
                *boxes = vec![hull(boxes)];
            }
        }
    }
    wanted
}

/// Boxes are wrapped along the periodic axes of `shape`.
pub(super) fn demand_on_operands(graph: &Graph, shape: Shape, id: NodeId, wanted: Bounds) -> Vec<(NodeId, Bounds)> {
    let mut demands = Vec::new();
    let mut demand = |operand: NodeId, bounds: Bounds| {
        let axes = graph[operand].domain.axes();
        demands.push((operand, shape.wrap(bounds.projected(axes), axes)));
    };
    match &graph[id].op {
        _ if wanted.is_empty() => {}
        Op::Shift(operand, offset) => demand(*operand, wanted.shifted(*offset)),
        Op::Edges(operand, rules) => {
            let inside = demand_through_edges(rules, graph.extent(id), wanted, &mut demand);
            demand(*operand, inside);
        }
        Op::Pointwise(Pointwise::Select, operands) => {
            demand(operands[0], wanted);
            for (arm, truth) in [(operands[1], true), (operands[2], false)] {
                graph.where_it_may_be(operands[0], truth, wanted).into_iter().for_each(|taken| demand(arm, taken));
            }
        }
        Op::Reduce(operand, _) | Op::Slice(operand, _) => demand(*operand, graph.collapsed_bounds(id)),
        op if op.is_nonlocal() => op.operands().into_iter().for_each(|operand| demand(operand, graph.extent(operand))),
        op => op.operands().into_iter().for_each(|operand| demand(operand, wanted)),
    }
    demands
}

/// Refuses a routine that reads a stored field outside its extent.
pub(super) fn check(routine: &Routine, describe: &dyn Fn(&Op) -> String) -> Result<()> {
    let check = |wanted: Vec<Bounds>| check_demand(&routine.graph, &wanted, describe);
    check(demand(routine)).or_else(|_| check(tight_demand(routine)))
}

/// What a value that ends at its extent is called.
pub(crate) fn describe_stored(op: &Op, states: &[State]) -> String {
    let words = match op {
        Op::State(state) => return format!("`{}`", states.get(*state).map_or("a hidden state", |state| &state.name)),
        Op::Reduce(..) => "a reduction",
        Op::Slice(..) => "a slice",
        Op::Scatter(..) => "the result of `inject`",
        Op::Sweep(..) => "the result of `sweep`",
        Op::Iterate(..) => "the result of `iterate`",
        Op::Columns(..) => "the result of `columns`",
        _ => "a value that `iterate` reads",
    };
    words.to_owned()
}

fn check_demand(graph: &Graph, wanted: &[Bounds], describe: &dyn Fn(&Op) -> String) -> Result<()> {
    let is_stored = |id: &NodeId| graph[*id].op.is_nonlocal() || matches!(graph[*id].op, Op::State(_));
    for id in graph.ids().filter(|id| !wanted[id.0].is_empty()).filter(is_stored) {
        let field = describe(&graph[id].op);
        for (axis, side) in (0..AXES).flat_map(|axis| [(axis, Side::Low), (axis, Side::High)]) {
            let beyond = outwards(wanted[id.0], axis, side) - outwards(graph.extent(id), axis, side);
            if beyond > 0 {
                let points = if beyond == 1 { "1 point".to_owned() } else { format!("{beyond} points") };
                let end = if side == Side::Low { "low" } else { "high" };
                let message = format!(
                    "{field} is read {points} beyond its {end} {} edge, which has no rule; give it one, as in \
                     `.edges(Edge::clamp())`, or make the axis periodic",
                    AXIS_NAMES[axis]
                );
                return Err(Error::Model { message, location: graph.line(blame(graph, wanted, id, axis, side)) });
            }
        }
    }
    Ok(())
}

fn outwards(bounds: Bounds, axis: usize, side: Side) -> i64 {
    if side == Side::Low { -bounds.low[axis] } else { bounds.high[axis] }
}

/// Follows the furthest read of `field` up through its users, to the first that reaches past its own extent's end.
fn blame(graph: &Graph, wanted: &[Bounds], field: NodeId, axis: usize, side: Side) -> NodeId {
    let mut culprit = field;
    for user in graph.ids().skip(field.0 + 1) {
        let furthest = outwards(wanted[culprit.0], axis, side);
        let reads_furthest = demand_on_operands(graph, graph.shape, user, wanted[user.0])
            .into_iter()
            .any(|(operand, bounds)| operand == culprit && outwards(bounds, axis, side) == furthest);
        if reads_furthest {
            culprit = user;
            if outwards(wanted[user.0], axis, side) <= outwards(graph.extent(user), axis, side) {
                break;
            }
        }
    }
    culprit
}
