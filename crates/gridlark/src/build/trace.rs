//! The graph as a model wrote it, and what follows from the way that each node is written. Precisions are not yet
//! resolved, and bodies still lie among the other nodes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use derive_more::Index;

use super::ValuePrecision;
use super::trends::Trend;
use crate::graph::{
    AXES, Domain, Graph, Head, Interval, Line, Node, NodeId, Offset, Op, Pointwise, Shape, Statement, Type, Unary,
};

/// An operation as the model wrote it. Every float is an `F64` until the run's precision is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Traced {
    Plain(Op),
    Cast(NodeId, ValuePrecision),
    /// A block argument, which is a value that only its body has: one that a loop carries, or that a column loads. The
    /// number tells it from the body's others.
    Argument(BodyId, usize),
    /// One result of a body.
    Result(BodyId, usize),
    /// A value of a loop's body, computed from the loop's results in place of its arguments.
    AtExit(BodyId, NodeId),
}

/// A body's place in [`Trace::bodies`].
pub(super) type BodyId = usize;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BodyKind {
    #[default]
    Branch,
    /// A loop that each point runs by itself.
    Repeat,
    /// A loop over the whole grid.
    Iterate,
    /// With 1 along the axes that it takes forwards, and -1 along those that it takes backwards.
    Sweep(Offset),
    /// With the number of its [`Script`].
    Columns(usize),
    /// A loop or a branch in a column program. This and the next become statements of that program.
    Block,
    Profile(Domain),
}

/// What it means for a loop to reach its limit while its condition still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtLimit {
    Fail,
    Accept,
}

/// A branch, a loop, a sweep or a column program, in terms of the nodes of the trace.
#[derive(Clone, Default)]
pub(super) struct TracedBody {
    pub id: BodyId,
    pub kind: BodyKind,
    /// The length of the trace when it began.
    pub start: usize,
    /// Only a loop with a condition has one.
    pub limit: Option<NodeId>,
    pub must_converge: bool,
    /// A loop's first values, a sweep's values beyond the edges, or a branch's where it is not taken.
    pub initial: Vec<NodeId>,
    /// What the body sees of the values that it carries.
    pub arguments: Vec<NodeId>,
    pub condition: Option<NodeId>,
    pub next: Vec<NodeId>,
    pub results: Vec<NodeId>,
    /// Only a column program and its blocks have any. Their arithmetic is in the trace, and their slots are nodes there.
    pub statements: Vec<Statement>,
    /// A block's statements go inside these, of which the first is the outermost.
    pub heads: Vec<Head>,
    /// The arrays without indices that hold the values which a block carries.
    pub variables: Vec<NodeId>,
}

/// What the blocks of a column program share.
pub(super) struct Script {
    pub domain: Domain,
    pub mask: Option<NodeId>,
    /// For each array, the block argument that names it and has its type, and its shape.
    pub arrays: Vec<(NodeId, Vec<i64>)>,
    /// For each result, a block argument that names it and has its domain.
    pub results: Vec<NodeId>,
    /// The length of the trace when the program began, and then each head in it.
    pub starts: Vec<usize>,
    /// The values that the model has given to its statements.
    pub used: Vec<NodeId>,
}

#[derive(Index)]
pub(super) struct Trace {
    #[index]
    pub graph: Graph<Traced>,
    pub bodies: Vec<TracedBody>,
    pub scripts: Vec<Script>,
    /// The [failure](super::failures) of each node that has been asked for one, or `None` if it cannot fail.
    pub failures: HashMap<NodeId, Option<NodeId>>,
    /// For each failure that was derived from others, the first value that has it.
    pub failing_values: BTreeMap<NodeId, NodeId>,
    facts: Vec<Facts>,
}

/// What is known of a node as soon as it is made.
struct Facts {
    precision: ValuePrecision,
    scope: BTreeSet<BodyId>,
    trends: [Trend; AXES],
}

impl BodyKind {
    pub fn is_in_column(self) -> bool {
        matches!(self, Self::Columns(_) | Self::Block | Self::Profile(_))
    }
}

impl Trace {
    pub fn new(shape: Shape) -> Self {
        let (bodies, scripts, failures, failing_values, facts) = Default::default();
        Self { graph: Graph::new(shape), bodies, scripts, failures, failing_values, facts }
    }

    pub fn add(&mut self, node: Node<Traced>, precision: ValuePrecision, line: Line) -> NodeId {
        let id = self.graph.intern(node, line);
        if id.0 == self.facts.len() {
            let precision = if self[id].ty.is_float() { precision } else { ValuePrecision::Free };
            let trends = std::array::from_fn(|axis| self.derive_trend(id, axis));
            self.facts.push(Facts { precision, scope: self.derive_scope(id), trends });
        }
        id
    }

    /// The operation of a node, if it is one that the lowered graph has too.
    pub fn plain(&self, id: NodeId) -> Option<&Op> {
        if let Traced::Plain(op) = &self[id].op { Some(op) } else { None }
    }

    pub fn precision(&self, id: NodeId) -> ValuePrecision {
        self.facts[id.0].precision
    }

    /// How a node goes along a periodic axis.
    pub fn trend(&self, id: NodeId, axis: usize) -> Trend {
        self.facts[id.0].trends[axis]
    }

    /// The bodies on whose arguments a node depends. It exists only inside all of them.
    pub fn scope(&self, id: NodeId) -> impl Iterator<Item = &TracedBody> {
        self.facts[id.0].scope.iter().map(|&body| &self.bodies[body])
    }

    pub fn depends_on(&self, id: NodeId, body: BodyId) -> bool {
        self.facts[id.0].scope.contains(&body)
    }

    /// The nodes that `id` takes point by point. A sweep, `iterate` or a column program takes none in that way.
    pub fn operands(&self, id: NodeId) -> Vec<NodeId> {
        let is_pointwise = |body: BodyId| matches!(self.bodies[body].kind, BodyKind::Branch | BodyKind::Repeat);
        match self[id].op {
            Traced::Plain(ref op) => op.operands(),
            Traced::Cast(operand, _) => vec![operand],
            Traced::Result(body, _) if is_pointwise(body) => self.inputs(body),
            Traced::AtExit(body, _) => self.bodies[body].results.clone(),
            Traced::Argument(..) | Traced::Result(..) => Vec::new(),
        }
    }

    /// Bounds on an `Int` or a `Bool`. `counter` gives those of the counters of a column's loops.
    pub fn interval(&self, id: NodeId, counter: &impl Fn(NodeId) -> Option<Interval>) -> Interval {
        // Expressions are followed through this many operations, since the work may double with each.
        self.interval_within(id, counter, 10)
    }

    fn interval_within(&self, id: NodeId, counter: &impl Fn(NodeId) -> Option<Interval>, depth: usize) -> Interval {
        let of = |operand: NodeId| self.interval_within(operand, counter, depth - 1);
        let known = match &self[id].op {
            Traced::Plain(Op::Constant(word)) => Some(Interval::exactly(word.cast_signed())),
            Traced::Argument(..) => counter(id),
            Traced::Plain(Op::Shift(operand, _)) if depth > 0 => Some(of(*operand)),
            Traced::Plain(Op::Pointwise(op, parts)) if depth > 0 => match (*op, self[parts[0]].ty) {
                (_, Type::F64 | Type::F32) => None,
                (Pointwise::Select, _) => Some(match of(parts[0]).single() {
                    Some(truth) => of(parts[if truth == 1 { 1 } else { 2 }]),
                    None => of(parts[1]).hull(of(parts[2])),
                }),
                (Pointwise::Unary(Unary::Not), Type::Bool) => of(parts[0]).single().map(|it| Interval::exactly(1 - it)),
                (Pointwise::Unary(Unary::ToInt), ty) => Some(Interval::of(ty)),
                (Pointwise::Binary(op), ty) => Interval::binary(op, ty, of(parts[0]), of(parts[1])),
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or_else(|| Interval::of(self[id].ty))
    }

    /// The nodes from which the results of a body follow.
    fn inputs(&self, body: BodyId) -> Vec<NodeId> {
        let TracedBody { kind, limit, initial, condition, next, .. } = &self.bodies[body];
        match *kind {
            BodyKind::Columns(script) => self.scripts[script].used.clone(),
            _ => [initial, next, condition.as_slice(), limit.as_slice()].concat(),
        }
    }

    fn derive_scope(&self, id: NodeId) -> BTreeSet<BodyId> {
        let union = |ids: Vec<NodeId>| ids.into_iter().flat_map(|id| self.facts[id.0].scope.iter().copied());
        let is_column = |body: BodyId| self.bodies[body].kind.is_in_column();
        let is_part_of = |body: BodyId, whole: BodyId| body == whole || is_column(body) && is_column(whole);
        match self[id].op {
            Traced::Argument(body, _) => [body].into(),
            Traced::Result(body, _) => union(self.inputs(body)).filter(|&it| !is_part_of(it, body)).collect(),
            _ => union(self.operands(id)).collect(),
        }
    }

    fn derive_trend(&self, id: NodeId, axis: usize) -> Trend {
        let of = || Vec::from_iter(self.operands(id).into_iter().map(|operand| self.trend(operand, axis)));
        match self[id].op {
            _ if !self.graph.shape.periodic[axis] || !self[id].domain.axes().has(axis) => Trend::Level,
            Traced::Plain(Op::Index(_)) => Trend::Linear,
            Traced::Plain(Op::Pointwise(op, _)) => Trend::of(op, &of()),
            Traced::Plain(Op::Shift(same, _)) | Traced::Cast(same, _) => self.trend(same, axis),
            _ => Trend::of_any_function(&of()),
        }
    }
}
