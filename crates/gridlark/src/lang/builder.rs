//! The graph under construction.
//!
//! Operators cannot return errors. The first fault is recorded, later work on its result yields more broken handles,
//! and `Program::compile` reports it.

use std::collections::HashMap;

use super::columns::Script;
use super::failures::Failures;
use super::handle::Handle;
use super::hidden_rules::Sides;
use super::limits::{self, MAX_OFFSET};
use super::precision::Pin;
use super::staggering::Trend;
use super::value::Term;
use super::{Axis, Precision};
use crate::Error;
use crate::graph::{
    AXES, AXIS_NAMES, Binary, ColumnsDraft, Domain, Draft, Elementary, Graph, IterationDraft, Line, Node, NodeId,
    Offset, Op, Pointwise, Reducer, Shape, SweepDraft, Type, Unary, Word,
};

/// A mistake in the model, not yet tied to a line.
pub(super) struct Fault(String);

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn at(self, location: Line) -> Error {
        Error::Model { message: self.0, location }
    }
}

/// An operation as the model wrote it. Every float is a [`Type::F64`] until the run's precision is known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Written {
    Plain(Op),
    Cast(NodeId, Option<Pin>),
    Call(Elementary, Vec<NodeId>),
    /// Like the next three, one result of one of the builder's drafts.
    Region {
        draft: usize,
        result: usize,
    },
    Sweep {
        draft: usize,
        result: usize,
    },
    Iteration {
        draft: usize,
        result: usize,
    },
    Columns {
        draft: usize,
        result: usize,
    },
    /// A value of a loop's body, with the loop's `results` in place of its `stand_ins`.
    AtExit {
        value: NodeId,
        stand_ins: Vec<NodeId>,
        results: Vec<NodeId>,
    },
}

pub(super) struct Builder {
    model: u64,
    pub graph: Graph<Written>,
    /// One for each node.
    pins: Vec<Option<Pin>>,
    /// For each node, the oldest value carried by a loop that it depends on.
    carried: Vec<Option<NodeId>>,
    /// For each node, whether it is computed within a sweep.
    is_in_sweep: Vec<bool>,
    pub drafts: Vec<Draft>,
    pub sweeps: Vec<SweepDraft>,
    pub iterations: Vec<IterationDraft>,
    pub column_drafts: Vec<ColumnsDraft>,
    pub failures: Failures,
    /// For each node with edge rules, the sides that each rule was given for.
    pub rule_scopes: HashMap<NodeId, Vec<Sides>>,
    /// For some nodes and periodic axes.
    pub trends: HashMap<(NodeId, usize), Trend>,
    /// While a column program is being written.
    pub script: Option<Script>,
    /// The loops and branches that are open, other than a column program's.
    pub nesting: usize,
    pub precision: Precision,
    pub contract: bool,
    pub first_error: Option<Error>,
    /// The user's line that is being run.
    pub line: Line,
}

impl Builder {
    pub fn new(model: u64, shape: Shape, line: Line) -> Self {
        Self {
            model,
            graph: Graph::new(shape),
            pins: Vec::new(),
            carried: Vec::new(),
            is_in_sweep: Vec::new(),
            drafts: Vec::new(),
            sweeps: Vec::new(),
            iterations: Vec::new(),
            column_drafts: Vec::new(),
            failures: Failures::default(),
            rule_scopes: HashMap::new(),
            trends: HashMap::new(),
            script: None,
            nesting: 0,
            precision: Precision::default(),
            contract: false,
            first_error: None,
            line,
        }
    }

    pub fn attempt(&mut self, line: Line, build: impl FnOnce(&mut Self) -> Result<NodeId, Fault>) -> Handle {
        self.line = line;
        let node = limits::operations(self.graph.len()).and_then(|()| build(self)).map_err(|fault| self.report(fault));
        Handle { model: self.model, node: node.ok() }
    }

    fn report(&mut self, fault: Fault) {
        self.first_error.get_or_insert(fault.at(self.line));
    }

    pub fn node(&mut self, term: Term) -> Result<NodeId, Fault> {
        match term {
            Term::Handle(Handle { model, node: Some(node) }) if model == self.model => Ok(node),
            Term::Handle(handle) if handle.model == Handle::NOTHING.model => {
                Err(Fault::new("this comes from a sum or a product of no terms; `fold` from `model.constant` instead"))
            }
            Term::Handle(_) => Err(Fault::new("this value belongs to another model")),
            Term::Literal(ty, word) => Ok(self.constant(ty, word)),
        }
    }

    /// The result has the precision of its operands.
    pub fn add(&mut self, op: Op, ty: Type, domain: Domain) -> NodeId {
        let common = self.common_pin(&op.operands());
        let pin = match op {
            // A sum or a product has the digits of an f64, whatever its terms have.
            Op::Reduce(_, Reducer::Sum | Reducer::Tree(_)) => common.filter(|&pin| pin == Pin::F64),
            _ => common,
        };
        self.add_pinned(Written::Plain(op), ty, domain, pin)
    }

    pub fn add_pinned(&mut self, op: Written, ty: Type, domain: Domain, pin: Option<Pin>) -> NodeId {
        let operands = self.operands(&op);
        let carried = self.oldest_carried(&op, &operands);
        let is_in_sweep =
            matches!(op, Written::Plain(Op::Earlier(..))) || operands.iter().any(|it| self.is_in_sweep[it.0]);
        let id = self.graph.intern(Node { op, ty, domain }, self.line);
        self.pins.resize(self.graph.len(), pin.filter(|_| ty.is_float()));
        self.carried.resize(self.graph.len(), carried);
        self.is_in_sweep.resize(self.graph.len(), is_in_sweep);
        id
    }

    /// Those that it takes point by point.
    pub fn operands(&self, op: &Written) -> Vec<NodeId> {
        match op {
            Written::Plain(op) => op.operands(),
            Written::Cast(operand, _) => vec![*operand],
            Written::Call(_, operands) | Written::AtExit { results: operands, .. } => operands.clone(),
            Written::Region { draft, .. } => {
                let Draft { initial, condition, next, .. } = &self.drafts[*draft];
                [initial, next, &[*condition][..]].concat()
            }
            Written::Sweep { .. } | Written::Iteration { .. } | Written::Columns { .. } => Vec::new(),
        }
    }

    fn oldest_carried(&self, op: &Written, operands: &[NodeId]) -> Option<NodeId> {
        let oldest = operands.iter().filter_map(|operand| self.carried[operand.0]).min();
        match op {
            Written::Plain(Op::Argument(_)) => Some(NodeId(self.graph.len())),
            Written::Region { draft, .. } => oldest.filter(|&carried| carried < self.drafts[*draft].start),
            _ => oldest,
        }
    }

    pub fn pin(&self, id: NodeId) -> Option<Pin> {
        self.pins[id.0]
    }

    pub fn common_pin(&mut self, operands: &[NodeId]) -> Option<Pin> {
        let mut pins = operands.iter().filter_map(|&operand| self.pin(operand));
        let first = pins.next()?;
        if let Some(other) = pins.find(|&pin| pin != first) {
            let casts = format!("{} or {}", first.cast(), other.cast());
            self.report(Fault(format!("a value in {first} meets one in {other}; convert one with {casts}")));
        }
        Some(first)
    }

    /// Leaves an `Int` or a `Bool` as it is. With no pin, the result is the same number in f64.
    pub fn cast(&mut self, operand: NodeId, pin: Option<Pin>) -> NodeId {
        let Node { ty, domain, .. } = self.graph[operand];
        if ty.is_float() { self.add_pinned(Written::Cast(operand, pin), ty, domain, pin) } else { operand }
    }

    /// `new` in the precision of `old`, whose place it takes.
    pub fn succeed(&mut self, old: NodeId, new: NodeId, what: &str) -> Result<NodeId, Fault> {
        let wanted = self.pin(old).unwrap_or(Pin::F64);
        if let Some(found) = self.pin(new).filter(|&found| found != wanted) {
            let cast = wanted.cast();
            return Err(Fault(format!("{what} is in {found}, but must be in {wanted}; convert it with {cast}")));
        }
        Ok(self.cast(new, self.pin(old)))
    }

    pub fn constant(&mut self, ty: Type, word: Word) -> NodeId {
        self.add(Op::Constant(word), ty, Domain::SCALAR)
    }

    pub fn axis(&self, axis: Axis) -> Result<usize, Fault> {
        let (axis, rank) = (axis as usize, self.graph.shape.rank);
        if axis < rank { Ok(axis) } else { Err(Fault(format!("a {rank}-D grid has no {} axis", AXIS_NAMES[axis]))) }
    }

    /// Counts through the points of `domain`, x fastest. `adjust` is given each index and the points along its axis.
    pub fn position_in(
        &mut self,
        domain: Domain,
        adjust: impl Fn(&mut Self, NodeId, i64) -> Result<NodeId, Fault>,
    ) -> Result<NodeId, Fault> {
        let (extent, mut position) = (self.graph.shape.extent(domain), self.constant(Type::Int, 0));
        for axis in domain.axes().iter().rev() {
            let points = self.constant(Type::Int, extent.high[axis] as Word);
            let index = self.add(Op::Index(axis), Type::Int, Domain::SCALAR.with_axis(axis, domain.0[axis]));
            let index = adjust(self, index, extent.high[axis])?;
            position = self.binary(Binary::Multiply, position, points)?;
            position = self.binary(Binary::Add, position, index)?;
        }
        Ok(position)
    }

    pub fn common_domain(&self, operands: &[NodeId]) -> Result<Domain, Fault> {
        operands.iter().try_fold(Domain::SCALAR, |common, &operand| {
            let domain = self.graph[operand].domain;
            common.join(domain).ok_or_else(|| {
                let has_points = common.axes().is_points() || domain.axes().is_points();
                let help =
                    if has_points { "join them by `sample` or `inject`" } else { "relabel one with `.on(place)`" };
                Fault(format!("a value on {common} meets one on {domain}; {help}"))
            })
        })
    }

    /// Evaluates `op` exactly as given.
    pub fn pointwise(&mut self, op: Pointwise, operands: &[NodeId]) -> Result<NodeId, Fault> {
        let ty = match op {
            Pointwise::Unary(Unary::ToReal) => Type::F64,
            Pointwise::Unary(Unary::ToInt) => Type::Int,
            Pointwise::Unary(Unary::ToNarrow(ty)) => ty,
            Pointwise::Binary(Binary::Less | Binary::LessOrEqual | Binary::Equal) => Type::Bool,
            Pointwise::Select => self.graph[operands[1]].ty,
            _ => self.graph[operands[0]].ty,
        };
        let domain = self.common_domain(operands)?;
        Ok(self.add(Op::Pointwise(op, operands.to_vec()), ty, domain))
    }

    pub fn call(&mut self, function: Elementary, operands: Vec<NodeId>) -> Result<NodeId, Fault> {
        let (domain, pin) = (self.common_domain(&operands)?, self.common_pin(&operands));
        Ok(self.add_pinned(Written::Call(function, operands), Type::F64, domain, pin))
    }

    /// Like [`Self::pointwise`], but fuses a product into a sum if the model has opted in. The left product goes first.
    pub fn binary(&mut self, op: Binary, left: NodeId, right: NodeId) -> Result<NodeId, Fault> {
        let is_sum = matches!(op, Binary::Add | Binary::Subtract) && self.graph[left].ty == Type::F64;
        let signed = |builder: &mut Self, node: NodeId| match op {
            Binary::Subtract => builder.pointwise(Pointwise::Unary(Unary::Negate), &[node]),
            _ => Ok(node),
        };
        let fused = match (self.contract && is_sum, self.factors(left), self.factors(right)) {
            (true, Some([a, b]), _) => [a, b, signed(self, right)?],
            (true, None, Some([a, b])) => [signed(self, a)?, b, left],
            _ => return self.pointwise(Pointwise::Binary(op), &[left, right]),
        };
        self.pointwise(Pointwise::MultiplyAdd, &fused)
    }

    fn factors(&self, node: NodeId) -> Option<[NodeId; 2]> {
        match &self.graph[node].op {
            Written::Plain(Op::Pointwise(Pointwise::Binary(Binary::Multiply), factors)) => {
                Some([factors[0], factors[1]])
            }
            _ => None,
        }
    }

    pub fn shift(&mut self, operand: NodeId, offset: Offset, domain: Domain) -> Result<NodeId, Fault> {
        if offset.iter().any(|distance| distance.unsigned_abs() > MAX_OFFSET) {
            return Err(Fault(format!("an offset may reach at most {MAX_OFFSET} points along an axis")));
        }
        if offset != [0; AXES] || domain != self.graph[operand].domain {
            self.require_grid(operand)?;
        }
        // It may come to vary along axes that its initial value lacks.
        if offset != [0; AXES] && self.carried[operand.0].is_some() {
            return Err(Fault::new(Draft::STRAY));
        }
        let axes = self.graph[operand].domain.axes();
        // So may a value in a sweep, whose offsets are checked when it is complete.
        let counts = |axis: usize| axes.has(axis) || self.is_in_sweep[operand.0];
        let offset = std::array::from_fn(|axis| if counts(axis) { offset[axis] } else { 0 });
        Ok(self.add(Op::Shift(operand, offset), self.graph[operand].ty, domain))
    }

    /// `given` has a number for each axis of the grid.
    pub fn at(&mut self, operand: NodeId, given: &[i64]) -> Result<NodeId, Fault> {
        let rank = self.graph.shape.rank;
        if given.len() != rank {
            return Err(Fault(format!("the offset {given:?} does not fit a {rank}-D grid")));
        }
        self.shift(
            operand,
            std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0)),
            self.graph[operand].domain,
        )
    }

    pub fn require_grid(&self, operand: NodeId) -> Result<(), Fault> {
        match self.graph[operand].domain {
            domain if domain.axes().is_points() => {
                Err(Fault(format!("a value on {domain} has no axes or edges; `inject` puts it on the grid")))
            }
            _ => Ok(()),
        }
    }

    /// Gives `operand` all the axes of `domain`.
    pub fn broadcast(&mut self, operand: NodeId, domain: Domain, what: &str) -> Result<NodeId, Fault> {
        match self.graph[operand].domain {
            own if own == domain => Ok(operand),
            own if own.join(domain) == Some(domain) => self.shift(operand, [0; AXES], domain),
            own => Err(Fault(format!("{what} is {}, but must be {}", placed(own), placed(domain)))),
        }
    }

    /// Reduces along one axis, or along all that the operand has.
    pub fn reduce(&mut self, operand: NodeId, reducer: Reducer, along: Option<Axis>) -> Result<NodeId, Fault> {
        let Node { ty, domain, .. } = self.graph[operand];
        let remaining = match along {
            Some(axis) => self.without_axis(operand, axis)?,
            None if domain == Domain::SCALAR => {
                return Err(Fault::new("a scalar has no points to reduce; spread it first with `.on(place)`"));
            }
            None if matches!(reducer, Reducer::Tree(_)) && domain.axes().iter().count() > 1 => {
                let first = [Axis::X, Axis::Y].into_iter().find(|&axis| domain.axes().has(axis as usize));
                let lines = self.reduce(operand, reducer, first)?;
                return self.reduce(lines, reducer, None);
            }
            None => Domain::SCALAR,
        };
        Ok(self.add(Op::Reduce(operand, reducer), ty, remaining))
    }

    pub fn slice(&mut self, operand: NodeId, axis: Axis, index: usize) -> Result<NodeId, Fault> {
        let remaining = self.without_axis(operand, axis)?;
        let points = self.graph.extent(operand).high[axis as usize] as usize;
        if index >= points {
            return Err(Fault(format!("index {index} is outside 0..{points} along {}", AXIS_NAMES[axis as usize])));
        }
        Ok(self.add(Op::Slice(operand, index as i64), self.graph[operand].ty, remaining))
    }

    fn without_axis(&self, operand: NodeId, axis: Axis) -> Result<Domain, Fault> {
        self.require_grid(operand)?;
        let (axis, domain) = (self.axis(axis)?, self.graph[operand].domain);
        if !domain.axes().has(axis) {
            let name = AXIS_NAMES[axis];
            return Err(Fault(format!("this value is {}, and has no {name} axis to remove", placed(domain))));
        }
        Ok(domain.with_axis(axis, None))
    }
}

fn placed(domain: Domain) -> String {
    if domain == Domain::SCALAR { domain.to_string() } else { format!("on {domain}") }
}
