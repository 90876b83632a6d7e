//! Finds the operation that made a NaN or an infinity, by following it back through the operands that hold one too.

use super::demand::{demand, demand_in};
use super::interpret::{Array, Globals, ReadState, compute, follow_rules, read_tables};
use super::{
    AXES, Bounds, Domain, Graph, Line, NodeId, Offset, Op, Pointwise, Routine, Substitute, Word, moved, peak_words,
};
use crate::Result;

/// The search gives up if it would hold more words than this, or compute more values, which take some seconds.
const MAX_WORDS: u128 = 1 << 26;
const MAX_VALUES: u128 = 1 << 29;
/// A sweep, a loop over the grid or a column program may do this much work for each value that it reads.
const INNER_WORK: u128 = 1 << 9;

/// The line that makes the one result of `routine` NaN or infinite at `point`, if that can be found soon enough.
pub(crate) fn find_origin(
    routine: &Routine,
    point: Offset,
    parameters: &[Word],
    read_state: ReadState,
) -> Result<Option<Line>> {
    let tables = &read_tables(&routine.graph, read_state)?;
    let Some((routine, parameters)) = without_finite_scalars(routine, Globals { parameters, tables }, read_state)?
    else {
        return Ok(None);
    };
    let (graph, result) = (&routine.graph, routine.results[0]);
    let wanted = demand_in(graph, &[result], Bounds::POINT.shifted(point));
    if wanted.iter().map(Bounds::wide_count).sum::<u128>() > MAX_WORDS || work(graph, &wanted) > MAX_VALUES {
        return Ok(None);
    }
    let arrays = compute(
        graph,
        &wanted,
        &graph.ids().collect::<Vec<_>>(),
        Globals { parameters: &parameters, tables },
        read_state,
    )?;

    let (mut id, mut point, mut culprit) = (result, point, result);
    while !graph[id].op.operands().is_empty() {
        culprit = if matches!(graph[id].op, Op::Shift(..)) { culprit } else { id };
        let Some(source) = source_of(graph, &arrays, id, point) else { break };
        (id, point) = source;
    }
    Ok(Some(graph.line(culprit)))
}

/// The operand from which a node has its NaN or infinity at `point`, and where that operand holds it.
fn source_of(graph: &Graph, arrays: &[Array], id: NodeId, point: Offset) -> Option<(NodeId, Offset)> {
    let is_bad = |&(operand, point): &(NodeId, Offset)| !graph[operand].ty.is_finite(arrays[operand.0].at(point));
    // A constant such as the infinity in `a.min(f64::INFINITY)` is seldom the cause.
    let computed = graph[id].op.operands().into_iter().filter(|&it| !matches!(graph[it].op, Op::Constant(_)));
    match &graph[id].op {
        Op::Shift(operand, offset) => Some((*operand, moved(point, *offset))),
        Op::Edges(operand, rules) => {
            let (source, image, _) = follow_rules(*operand, rules, graph.extent(id), point);
            Some((source, image))
        }
        Op::Pointwise(Pointwise::Select, operands) => {
            Some((operands[if arrays[operands[0].0].at(point) == 1 { 1 } else { 2 }], point))
        }
        op if op.is_nonlocal() => {
            computed.flat_map(|it| arrays[it.0].bounds.points().map(move |at| (it, at))).find(is_bad)
        }
        _ => computed.map(|operand| (operand, point)).find(is_bad),
    }
}

/// Replaces each finite reduction to a scalar by a new parameter, so that one point no longer needs the whole grid.
fn without_finite_scalars(
    routine: &Routine,
    globals @ Globals { parameters, .. }: Globals,
    read_state: ReadState,
) -> Result<Option<(Routine, Vec<Word>)>> {
    let graph = &routine.graph;
    let is_reduced = |&id: &NodeId| graph[id].op.is_nonlocal() && graph[id].domain == Domain::SCALAR;
    let scalars = Routine { results: graph.ids().filter(is_reduced).collect(), ..routine.clone() };
    let wanted = demand(&scalars);
    if peak_words(&scalars) > MAX_WORDS || work(graph, &wanted) > MAX_VALUES {
        return Ok(None);
    }
    let arrays = compute(graph, &wanted, &scalars.results, globals, read_state)?;
    let known = scalars.results.iter().map(|&id| (id, arrays[id.0].at([0; AXES])));
    let (ids, words): (Vec<NodeId>, Vec<Word>) = known.filter(|&(id, word)| graph[id].ty.is_finite(word)).unzip();

    let as_parameter =
        |id: NodeId| Some(Substitute::New(Op::Parameter(parameters.len() + ids.binary_search(&id).ok()?)));
    Ok(Some((graph.query(&routine.results, as_parameter), [parameters, &words].concat())))
}

fn work(graph: &Graph, wanted: &[Bounds]) -> u128 {
    let of = |id: NodeId| match &graph[id].op {
        _ if wanted[id.0].is_empty() => 0,
        Op::Sweep(_, _, operands) | Op::Iterate(_, _, operands) | Op::Columns(_, _, operands) => {
            INNER_WORK * operands.iter().chain([&id]).map(|it| graph.extent(*it).wide_count()).max().unwrap_or(0)
        }
        _ => wanted[id.0].wide_count(),
    };
    graph.ids().map(of).sum()
}
