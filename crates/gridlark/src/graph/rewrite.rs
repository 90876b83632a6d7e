//! Copying and rewriting graphs.

use std::collections::HashMap;
use std::sync::Arc;

use super::{AXES, Body, Columns, Graph, Line, Node, NodeId, Op, Region, Slot, Statement, Sweep, reached_from};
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
type Rule<'a> = dyn FnMut(&mut Graph, Node, Line) -> Result<NodeId> + 'a;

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

impl Graph {
    /// Like [`copy`], into a new graph.
    pub fn extract(&self, roots: &[NodeId], substitute: impl Fn(NodeId) -> Option<Substitute>) -> (Self, Vec<NodeId>) {
        let mut graph = Self::new(self.shape);
        let roots = copy(self, &mut graph, roots, substitute);
        (graph, roots)
    }

    /// Applies `rule` to every node in order, and to those of every body. Returns what the new `roots` need, and those.
    pub fn rewritten(&self, roots: &[NodeId], rule: &mut Rule) -> Result<(Self, Vec<NodeId>)> {
        let (mut all, mut copies) = (Self::new(self.shape), Vec::<NodeId>::new());
        let mut bodies: HashMap<Op, Op> = HashMap::new();
        for id in self.ids() {
            let mut op = self[id].op.map_operands(|operand| copies[operand.0]);
            if op.body().is_some() {
                let old = op.as_result(0, Vec::new());
                if !bodies.contains_key(&old) {
                    bodies.insert(old.clone(), rewrite_run(&old, rule)?);
                }
                op = bodies[&old].as_result(op.result(), op.operands());
            }
            copies.push(rule(&mut all, Node { op, ..self[id] }, self.line(id))?);
        }
        Ok(all.extract(&Vec::from_iter(roots.iter().map(|root| copies[root.0])), |_| None))
    }
}

/// The first result of the rewritten body of `op`, without operands.
fn rewrite_run(op: &Op, rule: &mut Rule) -> Result<Op> {
    let mut rewritten = |body: &Body| -> Result<Body> {
        let (graph, mut roots) = body.graph.rewritten(&[&body.results, body.condition.as_slice()].concat(), rule)?;
        let condition = roots.split_off(body.results.len()).pop();
        Ok(Body::new(graph, roots, condition))
    };
    Ok(match op {
        Op::Region(old, ..) => Op::Region(Arc::new(Region { body: rewritten(&old.body)?, ..**old }), 0, Vec::new()),
        Op::Sweep(old, ..) => Op::Sweep(Arc::new(Sweep { body: rewritten(&old.body)?, ..**old }), 0, Vec::new()),
        Op::Iterate(old, ..) => Op::Iterate(Arc::new(rewritten(old)?), 0, Vec::new()),
        Op::Columns(old, ..) => Op::Columns(Arc::new(rewrite_columns(old, rule)?), 0, Vec::new()),
        _ => unreachable!("it has no body"),
    })
}

/// New nodes are computed where the node that they replace was.
fn rewrite_columns(old: &Columns, rule: &mut Rule) -> Result<Columns> {
    let (rewritten, copies) = old.body.graph.rewritten(&Vec::from_iter(old.body.graph.ids()), rule)?;
    let mut used = Vec::new();
    Statement::walk(&old.statements, &mut |statement| used.extend(statement.used().iter().map(|it| copies[it.0])));
    let is_needed = rewritten.ancestry(&used, |id| rewritten[id].op.operands());
    let mut placer = Placer { body: Graph::new(rewritten.shape), rewritten, copies, is_needed, slots: HashMap::new() };
    let statements = placer.block(old.statements.clone());
    let body = Body::new(placer.body, Vec::new(), None);
    Ok(Columns { statements, body, arrays: old.arrays.clone(), results: old.results.clone(), ..*old })
}

struct Placer {
    rewritten: Graph,
    /// For each old slot, its node in `rewritten`.
    copies: Vec<NodeId>,
    /// For each node of `rewritten`, whether a statement with an effect needs it.
    is_needed: Vec<bool>,
    body: Graph,
    /// The new slot of each node of `rewritten` that the open blocks have defined.
    slots: HashMap<NodeId, Slot>,
}

impl Placer {
    fn block(&mut self, old: Vec<Statement>) -> Vec<Statement> {
        let (start, mut new) = (self.body.len(), Vec::new());
        for mut statement in old {
            if let Statement::Compute(slot) = statement {
                self.is_needed[self.copies[slot.0].0].then(|| self.place(slot, &mut new));
                continue;
            }
            statement.slots_mut().into_iter().for_each(|slot| *slot = self.place(*slot, &mut new));
            if let Statement::Block(_, inner) = &mut statement {
                *inner = self.block(std::mem::take(inner));
            }
            new.push(statement);
        }
        self.slots.retain(|_, slot| slot.0 < start);
        new
    }

    /// The new slot for an `old` one. Whatever it needs that no open block has yet is computed at the end of `block`.
    fn place(&mut self, old: Slot, block: &mut Vec<Statement>) -> Slot {
        let (graph, root) = (&self.rewritten, self.copies[old.0]);
        let is_missing = |id: &NodeId| !self.slots.contains_key(id);
        let needed = reached_from(&[root], |id| graph[id].op.operands().into_iter().filter(is_missing).collect());
        for id in Vec::from_iter(needed.into_iter().filter(is_missing)) {
            let op = graph[id].op.map_operands(|operand| self.slots[&operand]);
            let slot = self.body.push(Node { op, ..graph[id] }, graph.line(id));
            self.slots.insert(id, slot);
            block.extend(graph[id].op.argument().is_none().then_some(Statement::Compute(slot)));
        }
        self.slots[&root]
    }
}
