//! Cuts a column program out of the graph in which its arithmetic was written.
//!
//! Loads and stores keep their order. Arithmetic is placed in the block where it was written, just before the first
//! statement that needs it. What nothing needs is left out.

use std::collections::{BTreeSet, HashMap};
use std::vec;

use crate::build::trace::Script;
use crate::graph::{
    Access, Blame, Body, Columns, Domain, Graph, Head, Line, Memory, Node, NodeId, Op, Pointwise, Slot, Statement,
    Subscript,
};
use crate::{Error, Result};

struct ScriptCut<'a> {
    graph: &'a Graph,
    domain: Domain,
    /// The node of `graph` for each node of the trace.
    copies: &'a [NodeId],
    starts: vec::IntoIter<NodeId>,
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
    graph: &Graph,
    copies: &[NodeId],
    lengths: &[NodeId],
) -> Result<(Columns, Vec<NodeId>)> {
    let starts: Vec<NodeId> = script.starts.iter().map(|start| lengths[start.0]).collect();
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
    cut.open_block();
    let program = Columns {
        statements: cut.finish_block(&script.statements)?,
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
    fn open_block(&mut self) {
        let start = self.starts.next().expect("each block has a start");
        self.open.push(OpenBlock { start, body: Vec::new(), defined: Vec::new() });
    }

    fn finish_block(&mut self, traced: &[Statement]) -> Result<Vec<Statement>> {
        for statement in traced {
            let statement = match statement {
                Statement::Load(into, access) => {
                    let access = self.access(access)?;
                    Statement::Load(self.argument(self.copies[into.0]), access)
                }
                Statement::Store(access, value) => Statement::Store(self.access(access)?, self.need(*value)?),
                Statement::Declare(array, initial) => {
                    Statement::Declare(*array, initial.map(|value| self.need(value)).transpose()?)
                }
                Statement::Continue(condition) => Statement::Continue(self.need(*condition)?),
                Statement::Block(head, inner) => {
                    let mut head = *head;
                    if let Head::If(value) | Head::While(value) = &mut head {
                        *value = self.need(*value)?;
                    }
                    self.open_block();
                    if let Head::For { counter, .. } = &mut head {
                        *counter = self.argument(self.copies[counter.0]);
                    }
                    Statement::Block(head, self.finish_block(inner)?)
                }
                Statement::Compute(_) => unreachable!("a script's arithmetic is in the graph"),
            };
            self.open.last_mut().expect("it was opened").body.push(statement);
        }
        let OpenBlock { body, defined, .. } = self.open.pop().expect("it was opened");
        defined.iter().for_each(|id| _ = self.slots.remove(id));
        Ok(body)
    }

    fn access(&mut self, traced: &Access) -> Result<Access> {
        let memory = match traced.memory {
            Memory::Operand(node) => Memory::Operand(self.operand(self.copies[node])),
            Memory::Table(node) => Memory::Table(self.operand(self.copies[node])),
            own => own,
        };
        let indices = traced.indices.iter().map(|index| Ok(Subscript { slot: self.need(index.slot)?, ..*index }));
        Ok(Access { memory, indices: indices.collect::<Result<_>>()?, blame: traced.blame })
    }

    fn operand(&mut self, id: NodeId) -> usize {
        self.operands.iter().position(|&known| known == id).unwrap_or_else(|| {
            self.operands.push(id);
            self.operands.len() - 1
        })
    }

    /// Places whatever a node of the trace is made of.
    fn need(&mut self, traced: NodeId) -> Result<Slot> {
        let root = self.copies[traced.0];
        let (mut missing, mut pending) = (BTreeSet::new(), vec![(root, self.graph.line(root))]);
        while let Some((id, user)) = pending.pop() {
            if !self.slots.contains_key(&id) && missing.insert(id) {
                self.check(id, user)?;
                pending.extend(self.parts(id).into_iter().map(|part| (part, self.graph.line(id))));
            }
        }
        missing.into_iter().for_each(|id| self.place(id));
        Ok(self.slots[&root])
    }

    fn check(&self, id: NodeId, user: Line) -> Result<()> {
        let (domain, columns) = (self.graph[id].domain, self.domain);
        if self.is_inside[id.0] || domain.join(columns) == Some(columns) {
            return Ok(());
        }
        Err(Error::model(
            format!("a value on {domain} is used in columns on {columns}; take it with `Column::read`"),
            user,
        ))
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
