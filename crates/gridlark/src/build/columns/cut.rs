//! Cuts a column program out of the graph in which its arithmetic was written.
//!
//! Loads and stores keep their order. Arithmetic is placed in the block where it was written, just before the first
//! statement that needs it. What nothing needs is left out.

use std::collections::{BTreeSet, HashMap};
use std::mem::take;

use crate::build::Script;
use crate::graph::{
    Access, Blame, Body, Columns, Domain, Graph, Head, Memory, Node, NodeId, Op, Pointwise, Slot, Statement,
};
use crate::{Error, Result};

struct ScriptCut<'a> {
    graph: &'a Graph,
    domain: Domain,
    /// The node of `graph` for each node of the trace.
    copies: &'a [NodeId],
    starts: std::vec::IntoIter<NodeId>,
    is_inside: Vec<bool>,
    operands: Vec<NodeId>,
    body: Graph,
    slots: HashMap<NodeId, Slot>,
    open: Vec<OpenBlock>,
}

struct OpenBlock {
    start: NodeId,
    body: Vec<Statement>,
    defined: Vec<NodeId>,
}

/// Returns the program and its operands. For each node of the trace, `copies` has what it became in `graph`, and
/// `lengths` the length of `graph` when it was reached.
pub(in crate::build) fn cut_columns(
    script: &Script,
    statements: Vec<Statement>,
    graph: &Graph,
    copies: &[NodeId],
    lengths: &[NodeId],
) -> Result<(Columns, Vec<NodeId>)> {
    let starts: Vec<NodeId> = script.starts.iter().map(|&start| lengths[start]).collect();
    let mut cut = ScriptCut {
        graph,
        domain: script.domain,
        copies,
        is_inside: nodes_inside(graph, starts[0], script.domain),
        starts: starts.into_iter(),
        operands: script.mask.iter().map(|mask| copies[mask.0]).collect(),
        body: Graph::new(graph.shape),
        slots: HashMap::new(),
        open: Vec::new(),
    };
    let program = Columns {
        statements: cut.block(None, statements)?,
        domain: script.domain,
        is_masked: script.mask.is_some(),
        body: Body::new(cut.body, Vec::new(), None),
        arrays: script.arrays.iter().map(|(name, shape)| (graph[copies[name.0]].ty, shape.iter().product())).collect(),
        results: script.results.iter().map(|result| graph[copies[result.0]].domain).collect(),
    };
    Ok((program, cut.operands))
}

/// What depends on the program's block arguments, and whatever else was written in it and has one value in each column.
fn nodes_inside(graph: &Graph, start: NodeId, columns: Domain) -> Vec<bool> {
    let (mut depends, mut is_inside) = (vec![false; graph.len()], vec![false; graph.len()]);
    for id in graph.ids().skip(start.0) {
        let (op, domain) = (&graph[id].op, graph[id].domain);
        depends[id.0] = matches!(op, Op::Argument(_)) || op.operands().iter().any(|operand| depends[operand.0]);
        let is_per_column = domain != Domain::SCALAR && domain.join(columns) == Some(columns);
        is_inside[id.0] = depends[id.0] || is_per_column && matches!(op, Op::Pointwise(..));
    }
    is_inside
}

impl ScriptCut<'_> {
    /// Turns the slots of `traced` statements, and the `counter` of their loop, into those of the body.
    fn block(&mut self, counter: Option<&mut Slot>, traced: Vec<Statement>) -> Result<Vec<Statement>> {
        let start = self.starts.next().expect("each block has a start");
        self.open.push(OpenBlock { start, body: Vec::new(), defined: Vec::new() });
        counter.into_iter().for_each(|counter| *counter = self.argument(self.copies[counter.0]));
        for mut statement in traced {
            if let Statement::Load(_, access) | Statement::Store(access, _) = &mut statement {
                if let Memory::Operand(node) | Memory::Table(node) = &mut access.memory {
                    *node = self.operand(self.copies[*node]);
                }
                access.indices.iter_mut().try_for_each(|index| self.need(&mut index.slot))?;
            }
            match &mut statement {
                Statement::Load(into, _) => *into = self.argument(self.copies[into.0]),
                Statement::Store(_, value) | Statement::Continue(value) => self.need(value)?,
                Statement::Declare(_, initial) => initial.iter_mut().try_for_each(|value| self.need(value))?,
                Statement::Block(Head::For { counter, .. }, inner) => {
                    *inner = self.block(Some(counter), take(inner))?;
                }
                Statement::Block(Head::If(value) | Head::While(value), inner) => {
                    self.need(value)?;
                    *inner = self.block(None, take(inner))?;
                }
                Statement::Compute(_) => unreachable!("a script's arithmetic is in the graph"),
            }
            self.open.last_mut().expect("it was opened").body.push(statement);
        }
        let OpenBlock { body, defined, .. } = self.open.pop().expect("it was opened");
        defined.iter().for_each(|id| _ = self.slots.remove(id));
        Ok(body)
    }

    fn operand(&mut self, id: NodeId) -> usize {
        self.operands.iter().position(|&known| known == id).unwrap_or_else(|| {
            self.operands.push(id);
            self.operands.len() - 1
        })
    }

    /// Places whatever a node of the trace is made of, and replaces it by its slot.
    fn need(&mut self, traced: &mut NodeId) -> Result<()> {
        let (root, columns) = (self.copies[traced.0], self.domain);
        let (mut missing, mut pending) = (BTreeSet::new(), vec![(root, self.graph.line(root))]);
        while let Some((id, user)) = pending.pop() {
            let (domain, help) = (self.graph[id].domain, "take it with `Column::read`");
            if !self.is_inside[id.0] && domain.join(columns) != Some(columns) {
                return Err(Error::model(format!("a value on {domain} is used in columns on {columns}; {help}"), user));
            } else if !self.slots.contains_key(&id) && missing.insert(id) {
                pending.extend(self.parts(id).into_iter().map(|part| (part, self.graph.line(id))));
            }
        }
        missing.into_iter().for_each(|id| self.place(id));
        *traced = self.slots[&root];
        Ok(())
    }

    /// The nodes that it is computed from. A constant condition leaves only its arm.
    fn parts(&self, id: NodeId) -> Vec<NodeId> {
        match &self.graph[id].op {
            _ if !self.is_inside[id.0] => Vec::new(),
            Op::Pointwise(Pointwise::Select, operands) => match self.graph[operands[0]].op {
                Op::Constant(truth) => vec![operands[if truth == 0 { 2 } else { 1 }]],
                _ => operands.clone(),
            },
            op => op.operands(),
        }
    }

    fn place(&mut self, id: NodeId) {
        let parts: Vec<Slot> = self.parts(id).iter().map(|part| self.slots[part]).collect();
        let statement = match (&self.graph[id].op, &parts[..]) {
            (Op::Constant(word), _) => Statement::Compute(self.define(id, Op::Constant(*word))),
            (Op::Shift(..) | Op::Pointwise(Pointwise::Select, _), &[same]) => return self.bind(id, same),
            (Op::Pointwise(op, _), [_, ..]) => Statement::Compute(self.define(id, Op::Pointwise(*op, parts))),
            _ => {
                let (memory, blame) = (Memory::Operand(self.operand(id)), Blame(self.graph.line(id)));
                Statement::Load(self.argument(id), Access { memory, indices: Vec::new(), blame })
            }
        };
        self.block_of(id).body.push(statement);
    }

    /// The slot of a load or a counter.
    fn argument(&mut self, id: NodeId) -> Slot {
        self.define(id, Op::Argument(self.body.len()))
    }

    fn define(&mut self, id: NodeId, op: Op) -> Slot {
        let slot = self.body.push(Node { op, ty: self.graph[id].ty, domain: Domain::SCALAR }, self.graph.line(id));
        self.bind(id, slot);
        slot
    }

    fn bind(&mut self, id: NodeId, slot: Slot) {
        self.slots.insert(id, slot);
        self.block_of(id).defined.push(id);
    }

    /// The innermost block that was open when the node was made.
    fn block_of(&mut self, id: NodeId) -> &mut OpenBlock {
        let depth = self.open.iter().rposition(|block| block.start <= id).unwrap_or(0);
        &mut self.open[depth]
    }
}
