//! The graph as a model wrote it: precisions are not yet resolved, and bodies still lie among the other nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use super::precision::ValuePrecision;
use crate::graph::{Domain, Graph, Line, Node, NodeId, Offset, Op, Shape, Statement};

/// An operation as the model wrote it. Every float is an `F64` until the run's precision is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Traced {
    Plain(Op),
    Cast(NodeId, Option<ValuePrecision>),
    /// A block argument, which is a value that only its body has: one that a loop carries, or that a column loads. The
    /// number tells it from the body's others.
    Argument(BodyId, usize),
    /// One result of a body.
    Result(BodyId, usize),
    /// A value of a loop's body, computed from the loop's results in place of its arguments.
    AtExit(BodyId, NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BodyId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BodyKind {
    Branch,
    /// A loop that each point runs by itself.
    Repeat,
    /// A loop over the whole grid.
    Iterate,
    /// With 1 along the axes that it takes forwards, and -1 along those that it takes backwards.
    Sweep(Offset),
    /// With the number of its [`Script`].
    Columns(usize),
    /// This and the next three are blocks of a column program, and become statements of its script.
    When,
    Fold,
    While,
    Profile(Domain),
}

/// What it means for a loop to reach its limit while its condition still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtLimit {
    Fail,
    Accept,
}

/// A branch, a loop, a sweep or a column program, in terms of the nodes of the trace.
#[derive(Clone, Debug)]
pub(super) struct TracedBody {
    pub id: BodyId,
    pub kind: BodyKind,
    /// The first node that was made in it.
    pub start: NodeId,
    pub limit: Option<(NodeId, AtLimit)>,
    /// A loop's first values, a sweep's values beyond the edges, or a branch's where it is not taken.
    pub initial: Vec<NodeId>,
    /// What the body sees of the values that it carries.
    pub arguments: Vec<NodeId>,
    pub condition: Option<NodeId>,
    pub next: Vec<NodeId>,
    pub results: Vec<NodeId>,
}

/// The loads, stores and blocks of a column program. Its arithmetic is in the trace, and its slots are nodes there.
#[derive(Clone, Debug)]
pub(super) struct Script {
    pub domain: Domain,
    pub mask: Option<NodeId>,
    /// For each array, the block argument that names it and has its type, and its shape.
    pub arrays: Vec<(NodeId, Vec<i64>)>,
    /// For each result, a block argument that names it and has its domain.
    pub results: Vec<NodeId>,
    /// The first node that was made in the program, and then in each block, in the order that they begin.
    pub starts: Vec<NodeId>,
    /// The values that the model has given to its statements.
    pub used: Vec<NodeId>,
    pub statements: Vec<Statement>,
}

#[derive(Debug)]
pub(super) struct Trace {
    pub graph: Graph<Traced>,
    pub bodies: Vec<TracedBody>,
    pub scripts: Vec<Script>,
    /// For each failure that was derived from others, the first value that has it.
    pub failing_values: BTreeMap<NodeId, NodeId>,
    precisions: Vec<Option<ValuePrecision>>,
    /// For each node, the bodies on whose arguments it depends.
    scopes: Vec<BTreeSet<BodyId>>,
}

impl BodyKind {
    pub fn is_in_column(self) -> bool {
        !matches!(self, Self::Branch | Self::Repeat | Self::Iterate | Self::Sweep(_))
    }
}

impl Trace {
    pub fn new(shape: Shape) -> Self {
        let (bodies, scripts, failing_values, precisions, scopes) = Default::default();
        Self { graph: Graph::new(shape), bodies, scripts, failing_values, precisions, scopes }
    }

    pub fn add(&mut self, node: Node<Traced>, precision: Option<ValuePrecision>, line: Line) -> NodeId {
        let id = self.graph.intern(node, line);
        if id.0 == self.scopes.len() {
            self.precisions.push(precision.filter(|_| self[id].ty.is_float()));
            self.scopes.push(self.derive_scope(id));
        }
        id
    }

    /// Failures are derived when they are first needed, which may be in a branch. Those of earlier values belong outside
    /// it, where a select on an index range can still keep their reads off the walls.
    pub fn outer_failures(&self, body: &TracedBody) -> Vec<NodeId> {
        let Some(&end) = body.results.first().filter(|_| body.kind == BodyKind::Branch) else { return Vec::new() };
        self.failing_values.range(body.start..end).filter(|(_, value)| **value < body.start).map(|it| *it.0).collect()
    }

    pub fn precision(&self, id: NodeId) -> Option<ValuePrecision> {
        self.precisions[id.0]
    }

    /// The bodies on whose arguments a node depends. It exists only inside all of them.
    pub fn scope(&self, id: NodeId) -> impl Iterator<Item = &TracedBody> {
        self.scopes[id.0].iter().map(|body| &self.bodies[body.0])
    }

    pub fn depends_on(&self, id: NodeId, body: BodyId) -> bool {
        self.scopes[id.0].contains(&body)
    }

    /// The nodes that `id` takes point by point. A sweep, `iterate` or a column program takes none in that way.
    pub fn operands(&self, id: NodeId) -> Vec<NodeId> {
        match &self[id].op {
            Traced::Plain(op) => op.operands(),
            Traced::Cast(operand, _) => vec![*operand],
            Traced::Result(body, _) if matches!(self.bodies[body.0].kind, BodyKind::Branch | BodyKind::Repeat) => {
                self.inputs(*body)
            }
            Traced::AtExit(body, _) => self.bodies[body.0].results.clone(),
            Traced::Argument(..) | Traced::Result(..) => Vec::new(),
        }
    }

    /// The nodes from which the results of a body follow.
    fn inputs(&self, body: BodyId) -> Vec<NodeId> {
        let TracedBody { kind, limit, initial, condition, next, .. } = &self.bodies[body.0];
        match *kind {
            BodyKind::Columns(script) => self.scripts[script].used.clone(),
            _ => [initial, next, condition.as_slice(), limit.map(|(rounds, _)| rounds).as_slice()].concat(),
        }
    }

    fn derive_scope(&self, id: NodeId) -> BTreeSet<BodyId> {
        let union = |ids: Vec<NodeId>| ids.into_iter().flat_map(|id| self.scopes[id.0].iter().copied());
        match self[id].op {
            Traced::Argument(body, _) => [body].into(),
            Traced::Result(body, _) => {
                let is_column = |it: BodyId| self.bodies[it.0].kind.is_in_column();
                let is_own = |it: BodyId| it == body || is_column(body) && is_column(it);
                union(self.inputs(body)).filter(|&it| !is_own(it)).collect()
            }
            _ => union(self.operands(id)).collect(),
        }
    }
}

impl Index<NodeId> for Trace {
    type Output = Node<Traced>;

    fn index(&self, id: NodeId) -> &Self::Output {
        &self.graph[id]
    }
}
