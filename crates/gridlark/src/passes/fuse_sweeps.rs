//! Moves the pointwise stages on either side of a sweep into its body.
//!
//! ```text
//! r = 1 / u;  z = sweep(r, u * r);  new = u + 2 * z        two fields are read, and one is written and read again
//! new = sweep'(u)
//! ```
//!
//! It looks only at the graph, so every block has the same sweeps.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::graph::{
    Body, Cut, Domain, Graph, Node, NodeId, Op, Routine, Substitute, Sweep, copy, is_needed_just_on_extent,
};

/// Each takes one of a kernel's arguments, and registers.
const MAX_OPERANDS: usize = 48;

/// The stages before a sweep are always moved, and those after it if it `takes_consumers`.
pub(super) fn fuse_into_sweeps(mut routine: Routine, takes_consumers: bool) -> Routine {
    // What lies between two sweeps goes to the later one, where it can only make for fewer fields.
    for fuse in [with_producers, with_consumers].into_iter().take(1 + usize::from(takes_consumers)) {
        while let Some(fused) = routine.graph.sweeps().iter().find_map(|results| fuse(&routine, results)) {
            routine = fused;
        }
    }
    routine
}

fn with_producers(routine: &Routine, results: &[NodeId]) -> Option<Routine> {
    let graph = &routine.graph;
    let is_inside = pointwise_from(graph, |id| is_stored(&graph[id]));
    let has_any = graph[results[0]].op.operands().iter().any(|operand| is_inside[operand.0]);
    has_any.then(|| fused(routine, results, &is_inside, results)).flatten()
}

fn with_consumers(routine: &Routine, results: &[NodeId]) -> Option<Routine> {
    let (graph, operands) = (&routine.graph, routine.graph[results[0]].op.operands());
    let passes: Vec<NodeId> = graph.ids().filter(|&id| graph[id].op.is_nonlocal()).collect();
    let is_late = graph.descent(&passes);
    let is_at_hand = |id: NodeId| operands.contains(&id) || is_stored(&graph[id]) && !is_late[id.0];
    let mut is_inside = pointwise_from(graph, is_at_hand);

    // A result ends at its extent, which an expression need not.
    let (mut follows, fills_extent) = (vec![false; graph.len()], is_needed_just_on_extent(graph, &routine.results));
    results.iter().for_each(|result| follows[result.0] = true);
    for id in graph.ids().filter(|&id| graph[id].domain == graph[results[0]].domain && fills_extent[id.0]) {
        let own = graph[id].op.operands();
        if is_pointwise(graph, id)
            && own.iter().any(|it| follows[it.0])
            && own.iter().all(|&it| follows[it.0] || is_inside[it.0] || is_at_hand(it))
        {
            (follows[id.0], is_inside[id.0]) = (true, true);
        }
    }
    let used = graph.ids().filter(|id| !follows[id.0]).flat_map(|id| graph[id].op.operands());
    let outputs: BTreeSet<NodeId> = used.chain(routine.results.iter().copied()).filter(|it| follows[it.0]).collect();
    let pays = outputs.len() <= results.len() && outputs.iter().any(|output| !results.contains(output));
    pays.then(|| fused(routine, results, &is_inside, &Vec::from_iter(outputs))).flatten()
}

fn is_stored(Node { op, ty, domain }: &Node) -> bool {
    let is_computed_scalar = *domain == Domain::SCALAR && !matches!(op, Op::Constant(_));
    (op.is_stored() || is_computed_scalar) && !ty.is_narrow()
}

/// Whether a body can hold the node.
fn is_pointwise(graph: &Graph, id: NodeId) -> bool {
    let Node { op, ty, domain } = &graph[id];
    let fits = match *op {
        Op::Index(axis) => !graph.shape.periodic[axis],
        Op::Shift(same, [0, 0, 0]) => graph[same].domain.join(*domain) == Some(*domain),
        _ => matches!(op, Op::Constant(_) | Op::Pointwise(..) | Op::Region(..)),
    };
    fits && !ty.is_narrow()
}

/// Which nodes follow point by point from leaves, and are none themselves.
fn pointwise_from(graph: &Graph, is_leaf: impl Fn(NodeId) -> bool) -> Vec<bool> {
    graph.forwards(|id, follows: &[bool]| {
        let has_operands = graph[id].op.operands().into_iter().all(|it| follows[it.0] || is_leaf(it));
        !is_leaf(id) && is_pointwise(graph, id) && has_operands
    })
}

/// The routine in which the sweep of these `results` also computes what it needs of the nodes that are inside, and
/// gives the `outputs`.
fn fused(routine: &Routine, results: &[NodeId], is_inside: &[bool], outputs: &[NodeId]) -> Option<Routine> {
    let (old, first) = (&routine.graph, results[0]);
    let Op::Sweep(sweep, _, arguments) = &old[first].op else { unreachable!("it is a result of a sweep") };
    let (body, mut cut) = (&sweep.body, Cut::pointwise(old));
    let arguments = cut.take(old, arguments, |id| is_inside[id.0]);
    let mut all_results = body.inline(&body.results, &mut cut.graph, &arguments);
    cut.copies.extend(results.iter().map(|&id| (id, all_results[old[id].op.result()])));
    all_results.extend(cut.take(old, outputs, |id| is_inside[id.0]));
    if cut.operands.len() > MAX_OPERANDS {
        return None;
    }

    let (mut graph, operands) = old.extract(&cut.operands, |_| None);
    let new = Arc::new(Sweep { body: Body::new(cut.graph, all_results, None), directions: sweep.directions });
    let mut replace = |(result, &output): (usize, &NodeId)| {
        let op = Op::Sweep(new.clone(), result, operands.clone());
        (output, graph.add(Node { op, ..old[output] }, old.line(first)))
    };
    let replaced: HashMap<NodeId, NodeId> = (body.results.len()..).zip(outputs).map(&mut replace).collect();
    let results = copy(old, &mut graph, &routine.results, |id| replaced.get(&id).copied().map(Substitute::Copied));
    Some(Routine { graph, results, purpose: routine.purpose.clone() })
}
