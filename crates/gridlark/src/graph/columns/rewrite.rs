//! Rewrites the body of a column program. New nodes are computed where the node that they replace was.

use std::collections::HashMap;
use std::mem::take;

use super::{Slot, Statement};
use crate::Result;
use crate::graph::rewrite::Rule;
use crate::graph::{Body, Columns, Graph, Node, NodeId, reached_from};

struct Placer {
    rewritten: Graph,
    /// For each old slot, its node in `rewritten`, and whether a statement with an effect needs that.
    copies: Vec<(NodeId, bool)>,
    body: Graph,
    /// The new slot of each node of `rewritten` that the open blocks have defined.
    slots: HashMap<NodeId, Slot>,
}

impl Columns {
    pub(in crate::graph) fn rewritten(&self, rule: &mut Rule) -> Result<Self> {
        let (rewritten, copies) = self.body.graph.rewritten(&Vec::from_iter(self.body.graph.ids()), rule)?;
        let mut used = Vec::new();
        Statement::walk(&self.statements, &mut |statement| used.extend(statement.used().iter().map(|it| copies[it.0])));
        let is_needed = rewritten.ancestry(&used, |id| rewritten[id].op.operands());
        let copies = copies.into_iter().map(|copy| (copy, is_needed[copy.0])).collect();
        let mut placer = Placer { body: Graph::new(rewritten.shape), rewritten, copies, slots: HashMap::new() };
        Ok(Self {
            statements: placer.block(self.statements.clone()),
            body: Body::new(placer.body, Vec::new(), None),
            arrays: self.arrays.clone(),
            results: self.results.clone(),
            ..*self
        })
    }
}

impl Placer {
    fn block(&mut self, old: Vec<Statement>) -> Vec<Statement> {
        let (start, mut new) = (self.body.len(), Vec::new());
        for mut statement in old {
            if let Statement::Compute(slot) = statement {
                self.copies[slot.0].1.then(|| self.place(slot, &mut new));
                continue;
            }
            statement.slots_mut().into_iter().for_each(|slot| *slot = self.place(*slot, &mut new));
            if let Statement::Block(_, inner) = &mut statement {
                *inner = self.block(take(inner));
            }
            new.push(statement);
        }
        self.slots.retain(|_, slot| slot.0 < start);
        new
    }

    /// The new slot for an `old` one. Whatever it needs that no open block has yet is computed at the end of `block`.
    fn place(&mut self, old: Slot, block: &mut Vec<Statement>) -> Slot {
        let (graph, (root, _)) = (&self.rewritten, self.copies[old.0]);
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
