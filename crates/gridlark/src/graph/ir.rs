//! Operations, graphs and bodies. They share a file because each may hold the others.

use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Bounds, Domain, EdgeRule, Line, NodeId, Offset, Pointwise, Reducer, Shape, Statement, Type, Word};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node<Operation = Op> {
    pub op: Operation,
    pub ty: Type,
    pub domain: Domain,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Constant(Word),
    Parameter(usize),
    /// A state field, as it is before the step.
    State(usize),
    /// The index along an axis. It wraps on a periodic axis, and runs on past the ends of any other.
    Index(usize),
    Pointwise(Pointwise, Vec<NodeId>),
    /// The operand at `point + offset`. With no offset it only relabels the domain.
    Shift(NodeId, Offset),
    /// The operand inside its extent, and the rules' values outside. The outermost rule comes first.
    Edges(NodeId, Vec<EdgeRule<NodeId>>),
    /// Combines the operand along the axes that this node lacks.
    Reduce(NodeId, Reducer),
    /// The operand at a fixed index along the axis that this node lacks.
    Slice(NodeId, i64),
    /// The first operand at the positions that the second gives on a set of points. They count through its extent.
    Gather(NodeId, NodeId),
    /// The operand, plus amounts at positions. For each point in order, each pair of those adds in order.
    Scatter(NodeId, Vec<[NodeId; 2]>),
    /// One result of a loop or a branch, from the operands at the same point.
    Region(Arc<Region>, usize, Vec<NodeId>),
    /// In a body, an operand of whatever runs it. During lowering it is also the block argument of an open body.
    Argument(usize),
    /// One result of a sweep, which reads its operands over its own extent.
    Sweep(Arc<Sweep>, usize, Vec<NodeId>),
    /// In a sweep's body, one of its results at `point + offset`.
    Earlier(usize, Offset),
    /// One result of a loop over the whole grid. The first operands start the values that it carries, which become the
    /// body's results for as long as its scalar condition holds. It is cut out of a routine before that is planned.
    Iterate(Arc<Body>, usize, Vec<NodeId>),
    /// One result of a program that each column runs, from the operands in that column.
    Columns(Arc<Columns>, usize, Vec<NodeId>),
    /// Takes its operands in order, one a step.
    Cycle(Vec<NodeId>),
}

/// A graph whose inputs are [arguments](Op::Argument). If it is computed one point at a time, as all are but that of an
/// iteration, its nodes are scalars.
#[derive(derive_more::Debug, derive_more::Index)]
#[debug("Body({digest:x?})")]
pub(crate) struct Body {
    #[index]
    pub graph: Graph,
    pub results: Vec<NodeId>,
    /// A branch or a loop computes its results only where this holds. The nodes that it needs come first.
    pub condition: Option<NodeId>,
    pub(super) runs: Vec<Vec<NodeId>>,
    /// Stands for all of the above in comparisons and hashes, so that those never descend into a body. With 128
    /// bits, two bodies do not collide by accident.
    pub(super) digest: [u64; 2],
}

/// A loop or a branch at one point. The first operands start the values that it carries, which are its results.
/// A loop's next operand is its limit.
///
/// In each round, a point at which the body's condition holds takes the body's results. Any other has finished. A branch
/// has one round, so every region ends, even on don't-care values. A region is pure: its results follow from its operands
/// at that point.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub body: Body,
    pub is_loop: bool,
}

impl Region {
    /// Which of `operands` is its limit, if it is a loop.
    pub fn limit<Id: Copy>(&self, operands: &[Id]) -> Option<Id> {
        self.is_loop.then(|| operands[self.body.results.len()])
    }
}

/// A sweep's results at a point follow from its operands there, and from its results at [earlier](Op::Earlier) points. Outside
/// the extent those are zero.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sweep {
    pub body: Body,
    /// 1 along the axes that it takes forwards, -1 along those that it takes backwards, and 0 along the others.
    pub directions: Offset,
}

/// A program that each column runs by itself.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Columns {
    /// Has a point for each column. The grid's other axes are local.
    pub domain: Domain,
    /// Whether the first operand says which columns run. The results of the others are zero.
    pub is_masked: bool,
    /// Its arguments are what the statements load and count. Statements store the results, so it lists none.
    pub body: Body,
    /// The type and the length of each.
    pub arrays: Vec<(Type, i64)>,
    pub results: Vec<Domain>,
    pub statements: Vec<Statement>,
}

impl Columns {
    pub fn is_local(&self, axis: usize) -> bool {
        !self.domain.axes().has(axis)
    }
}

impl Op {
    /// Whether it needs the whole of an operand before it can give a point.
    pub fn is_nonlocal(&self) -> bool {
        matches!(self, Op::Reduce(..) | Op::Slice(..) | Op::Gather(..) | Op::Scatter(..))
            || matches!(self, Op::Sweep(..) | Op::Iterate(..) | Op::Columns(..))
    }

    /// Whether its points lie in memory, so that it ends at its extent.
    pub fn is_stored(&self) -> bool {
        self.is_nonlocal() || matches!(self, Op::State(_))
    }

    /// The body that it is a result of.
    pub fn body(&self) -> Option<&Body> {
        match self {
            Op::Region(region, ..) => Some(&region.body),
            Op::Sweep(sweep, ..) => Some(&sweep.body),
            Op::Iterate(body, ..) => Some(body),
            Op::Columns(program, ..) => Some(&program.body),
            _ => None,
        }
    }

    /// Which result of its body it is. Any other operation has only result 0.
    pub fn result(&self) -> usize {
        match *self {
            Op::Region(_, k, _) | Op::Sweep(_, k, _) | Op::Iterate(_, k, _) | Op::Columns(_, k, _) => k,
            _ => 0,
        }
    }

    /// A result of the same body, for these operands.
    pub fn as_result(&self, result: usize, operands: Vec<NodeId>) -> Op {
        match self {
            Op::Region(region, ..) => Op::Region(region.clone(), result, operands),
            Op::Sweep(sweep, ..) => Op::Sweep(sweep.clone(), result, operands),
            Op::Iterate(body, ..) => Op::Iterate(body.clone(), result, operands),
            Op::Columns(program, ..) => Op::Columns(program.clone(), result, operands),
            _ => self.clone(),
        }
    }

    pub fn constant(&self) -> Option<Word> {
        if let Op::Constant(word) = *self { Some(word) } else { None }
    }

    pub fn argument(&self) -> Option<usize> {
        if let Op::Argument(argument) = *self { Some(argument) } else { None }
    }

    pub fn operands(&self) -> Vec<NodeId> {
        let mut operands = Vec::new();
        self.map_operands(|operand| {
            operands.push(operand);
            operand
        });
        operands
    }

    pub fn map_operands(&self, mut map: impl FnMut(NodeId) -> NodeId) -> Op {
        match self {
            Op::Constant(_) | Op::Parameter(_) | Op::State(_) | Op::Index(_) => self.clone(),
            Op::Argument(_) | Op::Earlier(..) => self.clone(),
            Op::Region(.., operands)
            | Op::Sweep(.., operands)
            | Op::Iterate(.., operands)
            | Op::Columns(.., operands) => self.as_result(self.result(), operands.iter().copied().map(map).collect()),
            Op::Pointwise(op, operands) => Op::Pointwise(*op, operands.iter().copied().map(map).collect()),
            Op::Shift(operand, offset) => Op::Shift(map(*operand), *offset),
            Op::Edges(operand, rules) => Op::Edges(map(*operand), rules.iter().map(|r| r.map_fill(&mut map)).collect()),
            Op::Reduce(operand, reducer) => Op::Reduce(map(*operand), *reducer),
            Op::Slice(operand, index) => Op::Slice(map(*operand), *index),
            Op::Gather(field, position) => Op::Gather(map(*field), map(*position)),
            Op::Scatter(field, shares) => Op::Scatter(map(*field), shares.iter().map(|it| it.map(&mut map)).collect()),
            Op::Cycle(phases) => Op::Cycle(phases.iter().copied().map(map).collect()),
        }
    }
}

/// An arena of nodes in which equal expressions share one node. The language fills one with operations of its own,
/// and lowers it.
#[derive(Clone, Debug, derive_more::PartialEq)]
pub(crate) struct Graph<Operation = Op> {
    pub shape: Shape,
    pub(super) nodes: Vec<Node<Operation>>,
    #[partial_eq(skip)]
    lines: Vec<Line>,
    #[partial_eq(skip)]
    known: HashMap<Node<Operation>, NodeId>,
}

impl<Operation: Clone + Eq + Hash> Graph<Operation> {
    pub fn new(shape: Shape) -> Self {
        Self { shape, nodes: Vec::new(), lines: Vec::new(), known: HashMap::default() }
    }

    pub fn intern(&mut self, node: Node<Operation>, line: Line) -> NodeId {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.lines.push(line);
            NodeId(self.nodes.len() - 1)
        })
    }

    /// Adds a node that no other shares.
    pub fn push(&mut self, node: Node<Operation>, line: Line) -> NodeId {
        self.nodes.push(node);
        self.lines.push(line);
        NodeId(self.nodes.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<Operation> {
        (0..self.len()).map(NodeId)
    }

    pub fn line(&self, id: NodeId) -> Line {
        self.lines[id.0]
    }

    pub fn types(&self, ids: &[NodeId]) -> Vec<Type> {
        ids.iter().map(|&id| self[id].ty).collect()
    }

    pub fn extent(&self, id: NodeId) -> Bounds {
        self.shape.extent(self[id].domain)
    }
}

impl Graph {
    /// Folds an operation on constants, by the interpreter's own arithmetic.
    pub fn add(&mut self, mut node: Node, line: Line) -> NodeId {
        if let Op::Pointwise(op, operands) = &node.op
            && !matches!(op, Pointwise::LookUp(_))
            && let Some(words) = self.constants(operands)
        {
            if let Pointwise::Call(function) = op {
                return function.expand(self, operands, node.domain, line);
            }
            node.op = Op::Constant(op.apply(self[operands[0]].ty, words));
        }
        self.intern(node, line)
    }

    fn constants(&self, operands: &[NodeId]) -> Option<[Word; 3]> {
        let word = |k: usize| operands.get(k).map_or(Some(0), |&operand| self[operand].op.constant());
        Some([word(0)?, word(1)?, word(2)?])
    }

    /// Adds a pointwise operation, with the type and the domain that follow from its operands.
    pub fn apply(&mut self, op: impl Into<Pointwise>, operands: &[NodeId], line: Line) -> NodeId {
        let (op, types) = (op.into(), self.types(operands));
        let domain = operands.iter().try_fold(Domain::SCALAR, |common, &operand| common.join(self[operand].domain));
        let (ty, domain) = op.result_type(&types).zip(domain).expect("the operands fit the operation and each other");
        self.add(Node { op: Op::Pointwise(op, operands.to_vec()), ty, domain }, line)
    }

    /// Adds a scalar, as every node is in a body that is computed one point at a time.
    pub fn add_scalar(&mut self, op: Op, ty: Type, line: Line) -> NodeId {
        self.add(Node { op, ty, domain: Domain::SCALAR }, line)
    }

    /// The points of its operand that a reduction or a slice reads.
    pub fn collapsed_bounds(&self, id: NodeId) -> Bounds {
        match self[id].op {
            Op::Reduce(operand, _) => self.extent(operand),
            Op::Slice(operand, index) => {
                let removed = self[operand].domain.axes().without(self[id].domain.axes());
                removed.iter().fold(self.extent(operand), |bounds, axis| bounds.with_axis(axis, index, index + 1))
            }
            _ => unreachable!("only reductions and slices remove axes"),
        }
    }
}

impl<Operation> Index<NodeId> for Graph<Operation> {
    type Output = Node<Operation>;

    fn index(&self, id: NodeId) -> &Self::Output {
        &self.nodes[id.0]
    }
}

/// Refuses a model with so many operations that the C compiler alone would take minutes.
pub(crate) fn check_operations(count: usize, line: Line) -> Result<()> {
    const MOST: usize = 250_000;
    let help = "`repeat_while`, `iterate` and `columns` have loops that are not written out";
    match count {
        ..=MOST => Ok(()),
        _ => Err(Error::model(format!("a model may have at most {MOST} operations; {help}"), line)),
    }
}
