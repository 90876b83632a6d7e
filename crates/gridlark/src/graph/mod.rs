//! The intermediate representation, its checks, and the interpreter that defines what it means.
//!
//! A node is a function from integer indices to values. Its domain says which axes it varies along, and gives it an
//! extent. The extent matters only where a value is stored, reduced or given an edge rule: everywhere else an
//! expression is defined wherever its operands are.

mod activity;
mod arithmetic;
mod body;
mod bounds;
mod check;
mod columns;
mod definition;
mod demand;
mod domain;
mod edge;
mod elementary;
mod exact_sum;
pub(crate) mod float_mode;
mod interpret;
mod iteration;
mod origin;
mod print;
mod ranges;
mod reach;
mod reads;
mod region;
mod rewrite;
mod routine;
mod subdomain;
mod sweep;
mod verify;
mod warnings;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

pub use arithmetic::Type;
pub(crate) use arithmetic::{Binary, Pointwise, Reducer, Unary, Word, count_non_finite};
pub(crate) use body::{Body, Cut, OpenBody};
pub(crate) use bounds::{Bounds, Offset};
pub(crate) use check::{Check, NO_FAILURE, POSITION_BITS};
pub(crate) use columns::{Access, Blame, Columns, Head, Memory, Slot, Statement, Subscript};
pub(crate) use definition::{Definition, Given, Named, Output, Parameter, STEP_STATE, State, TIME_STATE, TimeLimit};
pub(crate) use demand::{describe_stored, is_needed_just_on_extent};
pub(crate) use domain::{AXES, AXIS_NAMES, Axes, Domain, Shape, Stagger};
pub(crate) use edge::{EdgeKind, EdgeRule, Side, demand_through_edges};
pub(crate) use elementary::Elementary;
pub(crate) use float_mode::IeeeMode;
pub(crate) use interpret::{interpret, peak_words};
pub(crate) use origin::find_origin;
pub(crate) use ranges::IndexRange;
pub(crate) use reach::Reach;
pub(crate) use reads::{Need, Read, propagate};
pub(crate) use region::Region;
pub(crate) use rewrite::{Substitute, copy, reached_from};
pub(crate) use routine::{Purpose, Routine, StepResults};
pub(crate) use subdomain::Subdomain;
pub(crate) use sweep::Sweep;
pub(crate) use verify::Level;
pub(crate) use warnings::warnings;

use crate::{Error, Result};

/// The line of a model that made a node.
pub(crate) type Line = crate::SourceLocation;

/// Refuses a model with so many operations that the C compiler alone would take minutes.
pub(crate) fn check_operations(count: usize, line: Line) -> Result<()> {
    const MOST: usize = 250_000;
    let help = "`repeat_while`, `iterate` and `columns` have loops that are not written out";
    match count {
        ..=MOST => Ok(()),
        _ => Err(Error::model(format!("a model may have at most {MOST} operations; {help}"), line)),
    }
}

/// Operands are always older than their users, so ascending order is a topological order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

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
    /// In a body, an operand of whatever runs it. Elsewhere it is the block argument of an open body, which no
    /// [`Routine`] holds.
    Argument(usize),
    /// One result of a sweep, which reads its operands over its own extent.
    Sweep(Arc<Sweep>, usize, Vec<NodeId>),
    /// In a sweep's body, one of its results at `point + offset`.
    Earlier(usize, Offset),
    /// One result of a loop over the whole grid. It is cut out of a routine before that is planned.
    Iterate(Arc<Body>, usize, Vec<NodeId>),
    /// One result of a program that each column runs, from the operands in that column.
    Columns(Arc<Columns>, usize, Vec<NodeId>),
    /// Takes its operands in turn, one a step. No [`Routine`] holds one.
    Cycle(Vec<NodeId>),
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
            Op::Cycle(turns) => Op::Cycle(turns.iter().copied().map(map).collect()),
        }
    }
}

/// An arena of nodes in which equal expressions share one node. The language fills one with operations of its own,
/// and lowers it.
#[derive(Clone, Debug)]
pub(crate) struct Graph<Operation = Op> {
    pub shape: Shape,
    nodes: Vec<Node<Operation>>,
    lines: Vec<Line>,
    known: HashMap<Node<Operation>, NodeId>,
}

impl<Operation: Clone + Eq + Hash> Graph<Operation> {
    pub fn new(shape: Shape) -> Self {
        Self { shape, nodes: Vec::new(), lines: Vec::new(), known: HashMap::new() }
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

    pub fn extent(&self, id: NodeId) -> Bounds {
        self.shape.extent(self[id].domain)
    }
}

impl Graph {
    /// Folds an operation on constants, by the interpreter's own arithmetic.
    pub fn add(&mut self, mut node: Node, line: Line) -> NodeId {
        if let Op::Pointwise(op, operands) = &node.op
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
        let mut words = [0; 3];
        for (word, &operand) in words.iter_mut().zip(operands) {
            let Op::Constant(constant) = self[operand].op else { return None };
            *word = constant;
        }
        Some(words)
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

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.nodes == other.nodes
    }
}
