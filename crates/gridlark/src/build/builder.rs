//! The builder's state, and the unchecked steps from which its public calls are made.

use std::collections::{BTreeMap, HashMap, HashSet};

use derive_more::{Debug, From};

use super::hidden_rules::Sides;
use super::precision::ValuePrecision::{self, Free};
use super::{Axis, BodyId, BodyKind, Dimension, Grid, Precision, Trace, Traced};
use crate::graph::{
    AXES, Binary, Check, Domain, Line, Named, Node, NodeId, Offset, Op, Parameter, Pointwise, Reducer, Shape, State,
    Type, Unary, Word, reached_from,
};
use crate::{Error, Result};

/// A model under construction.
#[derive(Debug)]
#[debug("Model {{ grid: {grid:?}, states: {:?}, .. }}", Vec::from_iter(declared.states.iter().map(|it| &it.name)))]
pub struct Builder {
    /// The place in the user's source to which the following calls and their mistakes belong.
    pub location: Line,
    /// That of the whole model, including what is already built.
    pub default_precision: Precision,
    /// Whether a sum with a product rounds once, in the following calls.
    pub contracts: bool,
    pub(crate) grid: Grid,
    pub(super) trace: Trace,
    /// The bodies that have begun and not ended, the innermost last.
    pub(super) open: Vec<BodyId>,
    pub(super) declared: Declarations,
}

#[derive(Default)]
pub(super) struct Declarations {
    /// States, parameters and outputs share one set of names.
    pub names: HashSet<String>,
    pub states: Vec<State>,
    pub parameters: Vec<Parameter>,
    pub outputs: Vec<Named>,
    pub records: Vec<Named>,
    pub stops: Vec<NodeId>,
    pub checks: Vec<Check>,
    /// Each condition, and its failure.
    pub requirements: Vec<(NodeId, NodeId)>,
    /// The failures of the checks on initial values.
    pub start_failures: Vec<NodeId>,
    /// The shape of each state that is a table.
    pub tables: HashMap<NodeId, Vec<i64>>,
    /// For each node with edge rules, the sides that each rule was given for.
    pub rule_sides: HashMap<NodeId, Vec<Sides>>,
    pub units: BTreeMap<String, String>,
    /// The number of steps after which every cycle starts again. It is zero until the model has one.
    pub cycle: usize,
}

/// A constant of the front end's language.
#[derive(Clone, Copy, Debug, From)]
pub enum Literal {
    Real(f64),
    Int(i64),
    Bool(bool),
}

impl Literal {
    pub(crate) fn typed_word(self) -> (Type, Word) {
        match self {
            Self::Real(real) => (Type::F64, real.to_bits()),
            Self::Int(int) => (Type::Int, int.cast_unsigned()),
            Self::Bool(truth) => (Type::Bool, truth.into()),
        }
    }
}

/// A node, or a literal that becomes one.
pub(super) trait IntoNode {
    fn into_node(self, builder: &mut Builder) -> NodeId;
}

impl IntoNode for NodeId {
    fn into_node(self, _: &mut Builder) -> NodeId {
        self
    }
}

impl<L: Into<Literal>> IntoNode for L {
    fn into_node(self, builder: &mut Builder) -> NodeId {
        let (ty, word) = self.into().typed_word();
        builder.add_traced(Traced::Plain(Op::Constant(word)), ty, Domain::SCALAR, Free)
    }
}

impl Builder {
    /// Where a node was first made.
    pub fn location_of(&self, id: NodeId) -> Line {
        self.trace.graph.line(id)
    }

    /// `F64` for a float of any precision, or else `Int` or `Bool`.
    pub fn type_of(&self, id: NodeId) -> Type {
        self.trace[id].ty
    }

    /// The precision of a float. Any other value is free.
    pub fn precision_of(&self, id: NodeId) -> ValuePrecision {
        self.trace.precision(id)
    }

    /// Each index of a value, the fastest first.
    pub fn dimensions_of(&self, id: NodeId) -> Vec<Dimension> {
        let spans = std::array::from_fn(|axis| self.grid.origin_and_spacing(axis));
        Dimension::all_of(self.domain(id), self.shape(), spans, &self.declared.units)
    }

    /// Whether a value varies only through the indices and the coordinates, and through no field of data.
    pub fn is_of_coordinates(&self, id: NodeId) -> bool {
        let sources = |id: NodeId| match &self.trace[id].op {
            Traced::Plain(op @ (Op::Pointwise(..) | Op::Shift(..) | Op::Edges(..))) => op.operands(),
            Traced::Cast(operand, _) => vec![*operand],
            _ => Vec::new(),
        };
        let varies = |&id: &NodeId| sources(id).is_empty() && self.domain(id) != Domain::SCALAR;
        let leaves = Vec::from_iter(reached_from(&[id], sources).into_iter().filter(varies));
        !leaves.is_empty() && leaves.iter().all(|&id| matches!(self.trace[id].op, Traced::Plain(Op::Index(_))))
    }

    /// A mistake at the current location.
    pub fn refuse<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::model(message, self.location))
    }

    pub(super) fn domain(&self, id: NodeId) -> Domain {
        self.trace[id].domain
    }

    pub(super) fn shape(&self) -> Shape {
        self.trace.graph.shape
    }

    pub(super) fn axis(&self, axis: Axis) -> Result<usize> {
        let rank = self.shape().rank;
        if axis.index() < rank { Ok(axis.index()) } else { self.refuse(format!("a {rank}-D grid has no {axis} axis")) }
    }

    pub(super) fn add_traced(&mut self, op: Traced, ty: Type, domain: Domain, precision: ValuePrecision) -> NodeId {
        self.trace.add(Node { op, ty, domain }, precision, self.location)
    }

    /// The result has the precision of its operands.
    pub(super) fn add(&mut self, op: Op, ty: Type, domain: Domain) -> Result<NodeId> {
        // A sum or a product has the digits of an f64, whatever its terms have.
        let is_wide = matches!(op, Op::Reduce(_, Reducer::Sum | Reducer::Tree(_)));
        let common = self.common_precision(&op.operands())?;
        let precision = if is_wide && common != ValuePrecision::F64 { Free } else { common };
        Ok(self.add_traced(Traced::Plain(op), ty, domain, precision))
    }

    pub(super) fn node(&mut self, value: impl IntoNode) -> NodeId {
        value.into_node(self)
    }

    pub(super) fn common_precision(&self, operands: &[NodeId]) -> Result<ValuePrecision> {
        let mut precisions = operands.iter().map(|&operand| self.trace.precision(operand)).filter(|&it| it != Free);
        let first = precisions.next().unwrap_or(Free);
        let Some(other) = precisions.find(|&it| it != first) else { return Ok(first) };
        let casts = format!("{} or {}", first.cast(), other.cast());
        self.refuse(format!("a value in {first} meets one in {other}; convert one with {casts}"))
    }

    pub(super) fn common_domain(&self, operands: &[NodeId]) -> Result<Domain> {
        operands.iter().map(|&operand| self.domain(operand)).try_fold(Domain::SCALAR, |common, domain| {
            let has_points = common.axes().is_points() || domain.axes().is_points();
            let help = if has_points { "join them by `sample` or `inject`" } else { "relabel one with `.on(place)`" };
            let refusal = || self.refuse(format!("a value on {common} meets one on {domain}; {help}"));
            common.join(domain).map_or_else(refusal, Ok)
        })
    }

    /// Leaves an `Int` or a `Bool` as it is. A result that is `Free` is the same number in f64.
    pub(super) fn cast(&mut self, operand: NodeId, precision: ValuePrecision) -> NodeId {
        let Node { ty, domain, .. } = self.trace[operand];
        if ty.is_float() { self.add_traced(Traced::Cast(operand, precision), ty, domain, precision) } else { operand }
    }

    /// Gives the default precision to each value that has none of its own.
    pub(super) fn with_precisions(&mut self, values: &[NodeId]) -> Vec<NodeId> {
        values.iter().map(|&id| self.cast(id, self.trace.precision(id).or(ValuePrecision::Default))).collect()
    }

    /// `new` in the precision of `old`, whose place it takes. `what` names it in a mistake.
    pub(super) fn successor(&mut self, old: NodeId, new: NodeId, what: &str) -> Result<NodeId> {
        self.require_type(new, self.type_of(old), what)?;
        let wanted = self.trace.precision(old).or(ValuePrecision::F64);
        let (found, cast) = (self.trace.precision(new).or(wanted), wanted.cast());
        ensure!(self, found == wanted, "{what} is in {found}, but must be in {wanted}; convert it with {cast}");
        Ok(self.cast(new, self.trace.precision(old)))
    }

    pub(super) fn require_type(&self, value: NodeId, wanted: Type, what: &str) -> Result<()> {
        let [found, wanted] = [self.type_of(value), wanted].map(type_name);
        if found == wanted { Ok(()) } else { self.refuse(format!("{what} is {found}, but must be {wanted}")) }
    }

    pub(super) fn require_grid(&self, operand: NodeId) -> Result<()> {
        let (domain, help) = (self.domain(operand), "`inject` puts it on the grid");
        ensure!(self, !domain.axes().is_points(), "a value on {domain} has no axes or edges; {help}");
        Ok(())
    }

    /// Evaluates `op` exactly as given, with no contraction.
    pub(super) fn pointwise(&mut self, op: Pointwise, operands: &[NodeId]) -> Result<NodeId> {
        let ty = op.result_type(&self.trace.graph.types(operands)).expect("their types were checked");
        self.add(Op::Pointwise(op, operands.to_vec()), ty, self.common_domain(operands)?)
    }

    pub(super) fn unary(&mut self, op: Unary, operand: NodeId) -> Result<NodeId> {
        self.pointwise(Pointwise::Unary(op), &[operand])
    }

    pub(super) fn binary(&mut self, op: Binary, left: impl IntoNode, right: impl IntoNode) -> Result<NodeId> {
        let operands = [self.node(left), self.node(right)];
        self.pointwise(Pointwise::Binary(op), &operands)
    }

    pub(super) fn select(&mut self, condition: NodeId, taken: impl IntoNode, other: impl IntoNode) -> Result<NodeId> {
        let operands = [condition, self.node(taken), self.node(other)];
        self.pointwise(Pointwise::Select, &operands)
    }

    /// Applies each operation in turn to `value`, with a second operand of its own.
    pub(super) fn chain(&mut self, value: NodeId, steps: &[(Binary, impl IntoNode + Copy)]) -> Result<NodeId> {
        steps.iter().try_fold(value, |value, &(op, operand)| self.binary(op, value, operand))
    }

    /// The index along `axis` of the points of `domain`.
    pub(super) fn index_in(&mut self, domain: Domain, axis: usize) -> NodeId {
        self.add_traced(Traced::Plain(Op::Index(axis)), Type::Int, Domain::SCALAR.with_axis(axis, domain.0[axis]), Free)
    }

    /// The nearest index in `0..length`.
    pub(super) fn clamped(&mut self, index: NodeId, length: i64) -> Result<NodeId> {
        self.chain(index, &[(Binary::Max, 0), (Binary::Min, length - 1)])
    }

    /// Counts through the points of `domain`, x fastest. If it `clamps`, a point beyond a wall counts as the nearest.
    pub(super) fn position_in(&mut self, domain: Domain, clamps: bool) -> Result<NodeId> {
        let (extent, mut position) = (self.shape().extent(domain), self.node(0));
        for axis in domain.axes().iter().rev() {
            let (points, index) = (self.node(extent.high[axis]), self.index_in(domain, axis));
            let index = if clamps { self.clamped(index, extent.high[axis])? } else { index };
            position = self.chain(position, &[(Binary::Multiply, points), (Binary::Add, index)])?;
        }
        Ok(position)
    }

    /// `operand` at an offset, relabelled as being on `domain`.
    pub(super) fn shift(&mut self, operand: NodeId, offset: Offset, domain: Domain) -> Result<NodeId> {
        if offset != [0; AXES] || domain != self.domain(operand) {
            self.require_grid(operand)?;
        }
        // An offset along an axis that a value lacks changes nothing. But a value in a sweep may come to vary along
        // more axes than it starts with, so its offsets are kept until the sweep is complete.
        let is_in_sweep = self.trace.scope(operand).any(|body| matches!(body.kind, BodyKind::Sweep(_)));
        let axes = self.domain(operand).axes();
        let offset = std::array::from_fn(|axis| if axes.has(axis) || is_in_sweep { offset[axis] } else { 0 });
        self.add(Op::Shift(operand, offset), self.type_of(operand), domain)
    }

    /// The same value as another node, through which a product is not fused.
    pub(super) fn unfused(&mut self, operand: NodeId) -> Result<NodeId> {
        self.shift(operand, [0; AXES], self.domain(operand))
    }

    /// Gives `operand` all the axes of `domain`. `what` names it in a mistake.
    pub(super) fn broadcast(&mut self, operand: NodeId, domain: Domain, what: &str) -> Result<NodeId> {
        let own = self.domain(operand);
        ensure!(self, own.join(domain) == Some(domain), "{what} is {}, but must be {}", placed(own), placed(domain));
        if own == domain { Ok(operand) } else { self.shift(operand, [0; AXES], domain) }
    }

    /// The domain of `operand` without `axis`, which it must have.
    pub(super) fn without_axis(&self, operand: NodeId, axis: Axis) -> Result<Domain> {
        self.require_grid(operand)?;
        let (index, domain) = (self.axis(axis)?, self.domain(operand));
        ensure!(self, domain.axes().has(index), "this value is {}, and has no {axis} axis to remove", placed(domain));
        Ok(domain.with_axis(index, None))
    }

    /// Combines all points of `value`. A scalar is left as it is.
    pub(super) fn reduce_all(&mut self, value: NodeId, reducer: Reducer) -> Result<NodeId> {
        match self.domain(value) {
            Domain::SCALAR => Ok(value),
            _ => self.add(Op::Reduce(value, reducer), self.type_of(value), Domain::SCALAR),
        }
    }
}

/// What the user calls a value of this type.
pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::F64 | Type::F32 => "a `Real`",
        Type::Bool => "a `Bool`",
        _ => "an `Int`",
    }
}

pub(super) fn placed(domain: Domain) -> String {
    if domain == Domain::SCALAR { domain.to_string() } else { format!("on {domain}") }
}
