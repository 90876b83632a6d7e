//! Loops over the whole grid.
//!
//! For as long as the body's scalar condition holds, the values that an iteration carries become the body's results.
//! The first operands start those values.

use super::demand::{check, is_needed_just_on_extent};
use super::{Body, Cut, Domain, Graph, NodeId, Op, OpenBody, Pointwise, Purpose, Routine, Substitute};
use crate::Result;

/// A field that no round changes is computed once and kept, if it takes more operations on fields than this.
const MAX_REPEATED: usize = 3;

impl Body {
    /// Cuts out the body of an iteration, and returns it with its operands. `describe` says what a node of `graph` is,
    /// if it is read beyond an edge.
    pub fn cut_iteration(
        graph: &Graph,
        open: &OpenBody,
        describe: &dyn Fn(&Op) -> String,
    ) -> Result<(Self, Vec<NodeId>)> {
        let roots = [&open.next, open.condition.as_slice()].concat();
        let is_kept = worth_keeping(graph, &roots, &graph.descent(&open.arguments));
        let (body, operands) = Cut::over_grid(graph).carrying(open).finish(graph, open, |id| !is_kept[id.0]);
        let describe = |op: &Op| match *op {
            Op::State(carried) if carried < open.next.len() => "a value that `iterate` carries".to_owned(),
            Op::State(kept) => describe(&graph[operands[kept]].op),
            _ => describe(op),
        };
        body.routines().iter().try_for_each(|routine| check(routine, &describe))?;
        Ok((body, operands))
    }

    /// The condition of an iteration and its next values, as routines whose state `k` is argument `k`.
    pub fn routines(&self) -> [Routine; 2] {
        [self.condition.as_slice(), &self.results].map(|roots| {
            let as_state = |id: NodeId| self[id].op.argument().map(|argument| Substitute::New(Op::State(argument)));
            let (graph, results) = self.graph.extract(roots, as_state);
            Routine { graph, results, purpose: Purpose::Query }
        })
    }
}

impl Graph {
    /// The [routines](Body::routines) of each iteration that it holds directly.
    pub fn iteration_routines(&self) -> Vec<Routine> {
        let routines = |run: &Vec<NodeId>| match &self[run[0]].op {
            Op::Iterate(body, ..) => Some(body.routines()),
            _ => None,
        };
        self.runs().iter().filter_map(routines).flatten().collect()
    }
}

/// Which nodes are computed before the first round, if a round reads them. What is kept ends at its extent, so
/// whatever may be read beyond is repeated.
fn worth_keeping(graph: &Graph, roots: &[NodeId], varies: &[bool]) -> Vec<bool> {
    let fills_extent = is_needed_just_on_extent(graph, roots);
    let (mut is_kept, mut work) = (vec![false; graph.len()], vec![0; graph.len()]);
    for id in graph.ids().filter(|id| !varies[id.0]) {
        let (op, is_scalar) = (&graph[id].op, graph[id].domain == Domain::SCALAR);
        let is_stored = op.is_nonlocal() || matches!(op, Op::State(_) | Op::Cycle(_) | Op::Argument(_));
        if !is_stored && !is_scalar {
            let own = if matches!(op, Op::Pointwise(Pointwise::Call(_), _)) { MAX_REPEATED + 1 } else { 1 };
            work[id.0] = op.operands().iter().fold(own, |sum, operand| (sum + work[operand.0]).min(MAX_REPEATED + 1));
        }
        // A test of indices must stay in sight, since it says where the arms of a select are needed.
        is_kept[id.0] = is_stored || work[id.0] > MAX_REPEATED && graph[id].ty.is_float() && fills_extent[id.0];
    }
    is_kept
}
