//! Walking, copying and rewriting graphs. None of it recurses along an expression, so a long one needs no stack.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{AXES, Body, Graph, Line, Node, NodeId, Op, Region, Sweep};
use crate::Result;

/// What to copy in place of a node.
pub(crate) enum Substitute {
    /// An older node of the same graph.
    Older(NodeId),
    /// An operation on nodes of the new graph.
    New(Op),
    /// A node of the new graph.
    Copied(NodeId),
}

/// Adds what a node becomes to the new graph, in which its operands already lie.
pub(super) type Rule<'a> = dyn FnMut(&mut Graph, Node, Line) -> Result<NodeId> + 'a;

/// Copies what `roots` need, and returns their copies.
pub(crate) fn copy(
    from: &Graph,
    into: &mut Graph,
    roots: &[NodeId],
    substitute: impl Fn(NodeId) -> Option<Substitute>,
) -> Vec<NodeId> {
    let live = from.ancestry(roots, |id| match substitute(id) {
        Some(Substitute::Older(other)) => vec![other],
        Some(Substitute::New(_) | Substitute::Copied(_)) => Vec::new(),
        None => from[id].op.operands(),
    });
    let mut copies = vec![NodeId(0); from.len()];
    for id in from.ids().filter(|id| live[id.0]) {
        let mut add = |op: Op| into.add(Node { op, ..from[id] }, from.line(id));
        copies[id.0] = match substitute(id) {
            Some(Substitute::Older(other)) => add(Op::Shift(copies[other.0], [0; AXES])),
            Some(Substitute::New(op)) => add(op),
            Some(Substitute::Copied(copy)) => copy,
            None => add(from[id].op.map_operands(|operand| copies[operand.0])),
        };
    }
    roots.iter().map(|root| copies[root.0]).collect()
}

/// The `roots` and all that is reached from them through `operands`. It takes only as long as there are such nodes.
pub(crate) fn reached_from(roots: &[NodeId], operands: impl Fn(NodeId) -> Vec<NodeId>) -> BTreeSet<NodeId> {
    let (mut reached, mut pending) = (BTreeSet::new(), roots.to_vec());
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            pending.extend(operands(id));
        }
    }
    reached
}

impl Graph {
    /// Applies `rule` to every node in order, and to those of every body. Returns what the new `roots` need, and those.
    pub fn rewritten(&self, roots: &[NodeId], rule: &mut Rule) -> Result<(Self, Vec<NodeId>)> {
        let (mut all, mut copies) = (Self::new(self.shape), Vec::<NodeId>::new());
        let mut bodies: HashMap<Op, Op> = HashMap::new();
        for id in self.ids() {
            let mut op = self[id].op.map_operands(|operand| copies[operand.0]);
            if op.body().is_some() {
                let old = op.as_result(0, Vec::new());
                if !bodies.contains_key(&old) {
                    bodies.insert(old.clone(), old.with_rewritten_body(rule)?);
                }
                op = bodies[&old].as_result(op.result(), op.operands());
            }
            copies.push(rule(&mut all, Node { op, ..self[id] }, self.line(id))?);
        }
        Ok(all.extract(&Vec::from_iter(roots.iter().map(|root| copies[root.0])), |_| None))
    }

    /// Like [`copy`], into a new graph.
    pub fn extract(&self, roots: &[NodeId], substitute: impl Fn(NodeId) -> Option<Substitute>) -> (Self, Vec<NodeId>) {
        let mut graph = Self::new(self.shape);
        let roots = copy(self, &mut graph, roots, substitute);
        (graph, roots)
    }

    /// Whether each node is one of `sources`, or depends on one.
    pub fn descent(&self, sources: &[NodeId]) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        sources.iter().for_each(|source| reached[source.0] = true);
        for id in self.ids().skip(sources.iter().min().map_or(0, |first| first.0)) {
            reached[id.0] |= self[id].op.operands().iter().any(|operand| reached[operand.0]);
        }
        reached
    }

    /// Whether each node is one of `roots`, or is reached from them through `operands`.
    pub fn ancestry(&self, roots: &[NodeId], operands: impl Fn(NodeId) -> Vec<NodeId>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        roots.iter().for_each(|root| reached[root.0] = true);
        for id in self.ids().rev() {
            if reached[id.0] {
                operands(id).iter().for_each(|operand| reached[operand.0] = true);
            }
        }
        reached
    }

    pub fn holds(&self, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.ids().any(|id| is_wanted(&self[id].op))
    }
}

impl Op {
    fn with_rewritten_body(&self, rule: &mut Rule) -> Result<Self> {
        let mut rewritten = |body: &Body| -> Result<Body> {
            let (graph, mut roots) =
                body.graph.rewritten(&[&body.results, body.condition.as_slice()].concat(), rule)?;
            let condition = roots.split_off(body.results.len()).pop();
            Ok(Body::new(graph, roots, condition))
        };
        let (result, operands) = (self.result(), self.operands());
        Ok(match self {
            Op::Region(old, ..) => {
                Op::Region(Arc::new(Region { body: rewritten(&old.body)?, ..**old }), result, operands)
            }
            Op::Sweep(old, ..) => Op::Sweep(Arc::new(Sweep { body: rewritten(&old.body)?, ..**old }), result, operands),
            Op::Iterate(old, ..) => Op::Iterate(Arc::new(rewritten(old)?), result, operands),
            Op::Columns(old, ..) => Op::Columns(Arc::new(old.rewritten(rule)?), result, operands),
            _ => self.clone(),
        })
    }
}
