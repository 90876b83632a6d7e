//! Finds tests of indices that no point passes, such as one for row 3 of a grid with three rows.

use std::collections::BTreeMap;

use super::demand::demand;
use super::{AXIS_NAMES, Binary, Bounds, Line, Op, Pointwise, Routine};

/// The warnings about a model whose routines these are, each with its line.
pub(crate) fn warnings(routines: &[Routine]) -> Vec<String> {
    let mut messages = BTreeMap::new();
    routines.iter().for_each(|routine| judge(routine, &mut messages));
    messages.into_iter().filter_map(|(line, message)| Some(format!("{}\n  --> {line}", message?))).collect()
}

/// A helper function may write many tests on one line. If one of them holds somewhere, the line's message is `None`.
fn judge(routine: &Routine, messages: &mut BTreeMap<Line, Option<String>>) {
    let (graph, wanted) = (&routine.graph, demand(routine));
    let is_possible = |id, bounds: Bounds| !graph.where_it_may_be(id, true, bounds).is_empty();
    for id in graph.ids().filter(|id| !wanted[id.0].is_empty()) {
        // An edge value is computed beyond the walls, so a test may hold only there.
        let bounds = wanted[id.0].hull(graph.extent(id));
        let message = match (&graph[id].op, graph.index_range(id)) {
            (_, Some(range)) => {
                let (name, last) = (AXIS_NAMES[range.axis], graph.extent(id).high[range.axis] - 1);
                format!("this test of an index holds at no point: the indices along {name} run from 0 to {last}")
            }
            (Op::Pointwise(Pointwise::Binary(Binary::And), operands), _)
                if operands.iter().all(|&operand| is_possible(operand, bounds)) =>
            {
                "these tests of indices hold together at no point".to_owned()
            }
            _ => continue,
        };
        let verdict = messages.entry(graph.line(id)).or_insert(Some(message));
        if is_possible(id, bounds) {
            *verdict = None;
        }
    }
    graph.iteration_routines().iter().for_each(|inner| judge(inner, messages));
}
