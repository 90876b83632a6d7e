//! Cuts a column program out of the graph in which its arithmetic was written.
//!
//! Loads and stores keep their order. Arithmetic is placed in the block where it was written, just before the first
//! statement that needs it. What nothing needs is left out.

use std::collections::{BTreeSet, HashMap};
use std::slice;

use super::{Access, Columns, Head, Memory, Slot, Statement, Subscript};
use crate::graph::{Body, Domain, Graph, Line, Node, NodeId, Op, Pointwise};
use crate::{Error, Result};

/// A program that has only its loads, stores and blocks. Each load and counter defines an [`Op::InColumn`].
#[derive(Clone, Debug)]
pub(crate) struct ColumnsDraft {
    pub domain: Domain,
    pub mask: Option<NodeId>,
    /// For each array, a node that has its type, and its length.
    pub arrays: Vec<(NodeId, i64)>,
    /// Stand-ins that have their domains.
    pub results: Vec<NodeId>,
    /// The first node that was made in the program, and then in each block, in the order that they open.
    pub starts: Vec<NodeId>,
    pub body: Vec<Statement>,
}

struct Cut<'a> {
    graph: &'a Graph,
    domain: Domain,
    copy: &'a dyn Fn(NodeId) -> NodeId,
    starts: slice::Iter<'a, NodeId>,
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

impl ColumnsDraft {
    pub const STRAY: &str = "a value that is read or counted in a column exists only there, and only to the end of its \
                             loop or branch: it cannot be read at an offset, reduced, given edges or put in a `cycle`";

    /// The program and its operands. `copy` takes the draft's nodes to those of `graph`, in which `starts` lie.
    pub fn cut_from(
        &self,
        graph: &Graph,
        copy: &dyn Fn(NodeId) -> NodeId,
        starts: &[NodeId],
    ) -> Result<(Columns, Vec<NodeId>)> {
        let mut cut = Cut {
            graph,
            domain: self.domain,
            copy,
            starts: starts.iter(),
            is_inside: self.nodes_inside(graph, starts[0]),
            operands: self.mask.map(copy).into_iter().collect(),
            body: Graph::new(graph.shape),
            slots: HashMap::new(),
            open: Vec::new(),
        };
        cut.open_block();
        let program = Columns {
            statements: cut.finish_block(&self.body)?,
            domain: self.domain,
            is_masked: self.mask.is_some(),
            body: Body::new(cut.body, Vec::new(), None),
            arrays: self.arrays.iter().map(|&(like, length)| (graph[copy(like)].ty, length)).collect(),
            results: self.results.iter().map(|&result| graph[copy(result)].domain).collect(),
        };
        Ok((program, cut.operands))
    }

    /// What depends on its stand-ins, and whatever else was written in it and has one value in each column.
    fn nodes_inside(&self, graph: &Graph, start: NodeId) -> Vec<bool> {
        let (mut depends, mut is_inside) = (vec![false; graph.len()], vec![false; graph.len()]);
        for id in graph.ids().skip(start.0) {
            let (op, domain) = (&graph[id].op, graph[id].domain);
            depends[id.0] = matches!(op, Op::InColumn(_)) || op.operands().iter().any(|operand| depends[operand.0]);
            let is_per_column = domain != Domain::SCALAR && domain.join(self.domain) == Some(self.domain);
            is_inside[id.0] = depends[id.0] || is_per_column && matches!(op, Op::Pointwise(..));
        }
        is_inside
    }
}

impl Cut<'_> {
    fn open_block(&mut self) {
        let start = *self.starts.next().expect("each block has a start");
        self.open.push(OpenBlock { start, body: Vec::new(), defined: Vec::new() });
    }

    fn finish_block(&mut self, written: &[Statement]) -> Result<Vec<Statement>> {
        for statement in written {
            let statement = match statement {
                Statement::Load(into, access) => {
                    let access = self.access(access)?;
                    Statement::Load(self.argument((self.copy)(*into)), access)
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
                        *counter = self.argument((self.copy)(*counter));
                    }
                    Statement::Block(head, self.finish_block(inner)?)
                }
                Statement::Compute(_) => unreachable!("a draft's arithmetic is in the graph"),
            };
            self.open.last_mut().expect("it was opened").body.push(statement);
        }
        let OpenBlock { body, defined, .. } = self.open.pop().expect("it was opened");
        defined.iter().for_each(|id| _ = self.slots.remove(id));
        Ok(body)
    }

    fn access(&mut self, written: &Access) -> Result<Access> {
        let memory = match written.memory {
            Memory::Operand(node) => Memory::Operand(self.operand((self.copy)(NodeId(node)))),
            Memory::Table(node) => Memory::Table(self.operand((self.copy)(NodeId(node)))),
            own => own,
        };
        let indices = written.indices.iter().map(|index| Ok(Subscript { slot: self.need(index.slot)?, ..*index }));
        Ok(Access { memory, indices: indices.collect::<Result<_>>()?, blame: written.blame })
    }

    fn operand(&mut self, id: NodeId) -> usize {
        self.operands.iter().position(|&known| known == id).unwrap_or_else(|| {
            self.operands.push(id);
            self.operands.len() - 1
        })
    }

    /// Places whatever a node of the draft is made of.
    fn need(&mut self, written: NodeId) -> Result<Slot> {
        let root = (self.copy)(written);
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
        let (op, domain) = (&self.graph[id].op, self.graph[id].domain);
        let (message, location) = match self.is_inside[id.0] {
            true if !matches!(op, Op::Constant(_) | Op::Pointwise(..) | Op::Shift(_, [0, 0, 0])) => {
                (ColumnsDraft::STRAY.to_owned(), self.graph.line(id))
            }
            false if domain.join(self.domain) != Some(self.domain) => {
                let columns = self.domain;
                (format!("a value on {domain} is used in columns on {columns}; take it with `Column::read`"), user)
            }
            _ => return Ok(()),
        };
        Err(Error::Model { message, location })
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
                let (memory, blame) = (Memory::Operand(self.operand(id)), super::Blame(self.graph.line(id)));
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
