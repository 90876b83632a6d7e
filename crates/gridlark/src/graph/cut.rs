//! Cuts bodies out of the graph in which a model wrote them. Whatever a body reads of the rest becomes an operand.

use std::collections::HashMap;

use super::demand::check;
use super::{Body, Domain, Graph, Node, NodeId, Op, Pointwise, Region, is_needed_just_on_extent, reached_from};
use crate::Result;

/// A field that no round changes is computed once and kept, if it takes more operations on fields than this.
const MAX_REPEATED: usize = 3;

/// A body that still lies among the other nodes of a graph.
pub(crate) struct OpenBody {
    /// The first node that was made for it.
    pub start: NodeId,
    /// Later nodes that were nevertheless made for values outside it.
    pub outer: Vec<NodeId>,
    /// The block arguments for the values that it carries. A branch has none.
    pub arguments: Vec<NodeId>,
    /// The carried values before the first round, or beyond the edge of a sweep.
    pub initial: Vec<NodeId>,
    pub condition: Option<NodeId>,
    pub next: Vec<NodeId>,
}

/// A body that is being copied out of a graph.
pub(crate) struct Cut {
    pub graph: Graph,
    /// The nodes of the outer graph that the body's arguments stand for.
    pub operands: Vec<NodeId>,
    /// The node of the body for each of the outer graph that has one.
    pub copies: HashMap<NodeId, NodeId>,
    /// The block arguments of the open body, which become the first arguments.
    carried: Vec<NodeId>,
    is_pointwise: bool,
}

impl Cut {
    /// Starts a body that is computed one point at a time.
    pub fn pointwise(from: &Graph) -> Self {
        let (operands, copies, carried) = Default::default();
        Self { graph: Graph::new(from.shape), operands, copies, carried, is_pointwise: true }
    }

    /// Copies what `roots` need of the nodes that are inside, and of the constants. Any other node that those read
    /// becomes an argument.
    pub fn take(&mut self, from: &Graph, roots: &[NodeId], is_inside: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let is_new = |id: &NodeId| !self.copies.contains_key(id);
        let needed =
            reached_from(roots, |id| if is_new(&id) && is_inside(id) { from[id].op.operands() } else { vec![] });
        for id in Vec::from_iter(needed.into_iter().filter(is_new)) {
            let op = match (&from[id].op, self.carried.iter().position(|&it| it == id)) {
                (_, Some(carried)) => Op::Argument(carried),
                // At one point a change of domain means nothing.
                (Op::Shift(same, [0, 0, 0]), _) if self.is_pointwise && is_inside(id) => {
                    self.copies.insert(id, self.copies[same]);
                    continue;
                }
                (op, _) if is_inside(id) || matches!(op, Op::Constant(_)) => op.map_operands(|it| self.copies[&it]),
                _ => {
                    self.operands.push(id);
                    Op::Argument(self.operands.len() - 1)
                }
            };
            let domain = if self.is_pointwise { Domain::SCALAR } else { from[id].domain };
            self.copies.insert(id, self.graph.add(Node { op, ty: from[id].ty, domain }, from.line(id)));
        }
        roots.iter().map(|root| self.copies[root]).collect()
    }

    /// Takes the condition of `open` and then its next values. Returns the body and its operands, which start with the
    /// initial values and the `limit`.
    fn finish(
        mut self,
        from: &Graph,
        open: &OpenBody,
        limit: Option<NodeId>,
        is_inside: impl Fn(NodeId) -> bool,
    ) -> (Body, Vec<NodeId>) {
        (self.carried, self.operands) = (open.arguments.clone(), [&open.initial, limit.as_slice()].concat());
        let condition = self.take(from, open.condition.as_slice(), &is_inside).pop();
        let results = self.take(from, &open.next, &is_inside);
        (Body::new(self.graph, results, condition), self.operands)
    }
}

impl Region {
    /// Cuts out a loop if there is a `limit`, or else a branch. Returns it with its operands.
    ///
    /// A loop takes in what depends on its carried values, and a branch the fields that were made for it. Whatever
    /// is not computed point by point stays outside.
    pub fn cut(graph: &Graph, open: &OpenBody, limit: Option<NodeId>) -> (Self, Vec<NodeId>) {
        let mut is_inside = vec![false; graph.len()];
        for id in graph.ids().skip(open.start.0) {
            let op = &graph[id].op;
            is_inside[id.0] = match op {
                Op::Pointwise(..) | Op::Shift(_, [0, 0, 0]) | Op::Region(..) => match limit {
                    Some(_) => op.operands().iter().any(|operand| is_inside[operand.0]),
                    None => graph[id].domain != Domain::SCALAR,
                },
                _ => open.arguments.contains(&id),
            };
        }
        open.outer.iter().for_each(|id| is_inside[id.0] = false);
        let (body, operands) = Cut::pointwise(graph).finish(graph, open, limit, |id| is_inside[id.0]);
        (Self { body, is_loop: limit.is_some() }, operands)
    }
}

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
        let over_grid = Cut { is_pointwise: false, ..Cut::pointwise(graph) };
        let (body, operands) = over_grid.finish(graph, open, None, |id| !is_kept[id.0]);
        let describe = |op: &Op| match *op {
            Op::State(carried) if carried < open.next.len() => "a value that `iterate` carries".to_owned(),
            Op::State(kept) => describe(&graph[operands[kept]].op),
            _ => describe(op),
        };
        body.routines().iter().try_for_each(|routine| check(routine, &describe))?;
        Ok((body, operands))
    }
}

/// Which nodes are computed before the first round, if a round reads them. What is kept ends at its extent, so
/// whatever may be read beyond is repeated.
fn worth_keeping(graph: &Graph, roots: &[NodeId], varies: &[bool]) -> Vec<bool> {
    let fills_extent = is_needed_just_on_extent(graph, roots);
    let (mut is_kept, mut work) = (vec![false; graph.len()], vec![0; graph.len()]);
    for id in graph.ids().filter(|id| !varies[id.0]) {
        let (op, is_scalar) = (&graph[id].op, graph[id].domain == Domain::SCALAR);
        let is_stored = op.is_stored() || matches!(op, Op::Cycle(_) | Op::Argument(_));
        if !is_stored && !is_scalar {
            let own = if matches!(op, Op::Pointwise(Pointwise::Call(_), _)) { MAX_REPEATED + 1 } else { 1 };
            work[id.0] = op.operands().iter().fold(own, |sum, operand| (sum + work[operand.0]).min(MAX_REPEATED + 1));
        }
        // A test of indices must stay in sight, since it says where the arms of a select are needed.
        is_kept[id.0] = is_stored || work[id.0] > MAX_REPEATED && graph[id].ty.is_float() && fills_extent[id.0];
    }
    is_kept
}
