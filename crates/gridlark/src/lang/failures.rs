//! Where a value cannot be trusted, because a loop was cut off or a column's index was out of range on the way to it.
//!
//! Each such value has a [failure](crate::graph::Check) beside it, which is an ordinary node. A failure follows its
//! value through offsets, edges and reductions, and stops where a `select` discards the value. So a loop may fail at
//! points whose results are not used.

use std::collections::{BTreeSet, HashMap};

use super::builder::{Builder, Fault, Written};
use super::limits;
use crate::graph::{
    AXES, Binary, Check, Domain, EdgeKind, EdgeRule, NO_FAILURE, Node, NodeId, Op, POSITION_BITS, Pointwise, Reducer,
    Type, Word, reached_from,
};

/// There is none for a value that cannot fail.
pub(super) type Failure = Option<NodeId>;

#[derive(Default)]
pub(super) struct Failures {
    pub checks: Vec<Check>,
    known: HashMap<NodeId, Failure>,
}

impl Builder {
    /// The failure of `check` wherever `fails` holds.
    pub(super) fn failure_where(&mut self, fails: NodeId, check: Check) -> Result<NodeId, Fault> {
        let (checks, domain) = (&mut self.failures.checks, check.domain);
        let number = checks.iter().position(|known| *known == check).unwrap_or_else(|| {
            checks.push(check);
            checks.len() - 1
        });
        limits::checks(checks.len())?;
        // A loop may run beyond a wall, where the position would spill into the check's number.
        let position = self.position_in(domain, Self::clamped)?;
        let first = self.constant(Type::Int, (number as Word) << POSITION_BITS);
        let operands = [fails, self.binary(Binary::Add, first, position)?, self.or_none(None)];
        self.pointwise(Pointwise::Select, &operands)
    }

    /// Gives a failure to the results of a loop, a branch, a sweep or a column program, or to a load.
    pub(super) fn mark(&mut self, values: &[NodeId], failure: Failure) {
        self.failures.known.extend(failure.iter().flat_map(|_| values).map(|&value| (value, failure)));
    }

    /// The first failure of any of `values`, at each point.
    pub(super) fn failure_of(&mut self, values: &[NodeId]) -> Result<Failure, Fault> {
        if self.failures.known.is_empty() {
            return Ok(None);
        }
        let is_unknown = |id: &NodeId| !self.failures.known.contains_key(id);
        let roots: Vec<NodeId> = values.iter().copied().filter(is_unknown).collect();
        for id in reached_from(&roots, |id| self.sources(id).into_iter().filter(is_unknown).collect()) {
            let failure = self.derive_failure(id)?;
            self.failures.known.insert(id, failure);
        }
        self.earliest(values.iter().map(|value| self.failures.known[value]).collect::<Vec<_>>())
    }

    /// The first failure of any of `values` at any point, as a scalar.
    pub(super) fn failure_anywhere(&mut self, values: &[NodeId]) -> Result<Failure, Fault> {
        let mut scalars = Vec::new();
        for &value in values {
            scalars.push(self.failure_of(&[value])?.map(|failure| self.least(failure)).transpose()?);
        }
        self.earliest(scalars)
    }

    /// Whether there is no `failure`. Every step asks that, so it leaves out the arithmetic that says where one is.
    pub(super) fn passes(&mut self, failure: NodeId) -> Result<NodeId, Fault> {
        let parts = |builder: &Self, id: NodeId| match &builder.graph[id].op {
            Written::Plain(Op::Pointwise(Pointwise::Select, operands)) => operands[1..].to_vec(),
            Written::Plain(op @ (Op::Pointwise(Pointwise::Binary(Binary::Min), _) | Op::Shift(..))) => op.operands(),
            _ => Vec::new(),
        };
        let mut passes = HashMap::new();
        for id in reached_from(&[failure], |id| parts(self, id)) {
            let (of, none): (Vec<NodeId>, _) =
                (parts(self, id).iter().map(|part| passes[part]).collect(), self.or_none(None));
            let own = match self.graph[id].op.clone() {
                Written::Plain(Op::Pointwise(Pointwise::Select, operands)) => {
                    self.pointwise(Pointwise::Select, &[operands[0], of[0], of[1]])?
                }
                Written::Plain(Op::Pointwise(Pointwise::Binary(Binary::Min), _)) => {
                    self.binary(Binary::And, of[0], of[1])?
                }
                Written::Plain(Op::Shift(_, offset)) => self.shift(of[0], offset, self.graph[id].domain)?,
                // A check's number, plus a position.
                Written::Plain(Op::Pointwise(Pointwise::Binary(Binary::Add), _)) => self.constant(Type::Bool, 0),
                _ => self.binary(Binary::Equal, id, none)?,
            };
            passes.insert(id, own);
        }
        Ok(passes[&failure])
    }

    pub(super) fn earliest(&mut self, failures: impl IntoIterator<Item = Failure>) -> Result<Failure, Fault> {
        let mut distinct = failures.into_iter().flatten().collect::<BTreeSet<_>>().into_iter();
        distinct.next().map(|first| distinct.try_fold(first, |a, b| self.binary(Binary::Min, a, b))).transpose()
    }

    pub(super) fn or_none(&mut self, failure: Failure) -> NodeId {
        failure.unwrap_or_else(|| self.constant(Type::Int, NO_FAILURE))
    }

    /// The minimum over all points, if there are several.
    pub(super) fn least(&mut self, value: NodeId) -> Result<NodeId, Fault> {
        if self.graph[value].domain == Domain::SCALAR { Ok(value) } else { self.reduce(value, Reducer::Min, None) }
    }

    /// The nearest index in `0..length`.
    pub(super) fn clamped(&mut self, index: NodeId, length: i64) -> Result<NodeId, Fault> {
        let [first, last] = [0, length - 1].map(|end| self.constant(Type::Int, end as Word));
        self.binary(Binary::Max, index, first).and_then(|index| self.binary(Binary::Min, index, last))
    }

    /// The nodes from which `id` takes over a failure. Whatever has a body was marked when it was made.
    fn sources(&self, id: NodeId) -> Vec<NodeId> {
        match &self.graph[id].op {
            op @ (Written::Plain(_) | Written::Cast(..) | Written::Call(..)) => self.operands(op),
            _ => Vec::new(),
        }
    }

    /// Those of its sources are known.
    fn derive_failure(&mut self, id: NodeId) -> Result<Failure, Fault> {
        let (Node { op, ty, domain }, sources) = (self.graph[id].clone(), self.sources(id));
        let of: Vec<Failure> = sources.iter().map(|source| self.failures.known[source]).collect();
        let (Written::Plain(op), true) = (op, of.iter().any(Option::is_some)) else { return self.earliest(of) };
        let first = self.or_none(of[0]);
        let axes = self.graph[first].domain.axes();
        let within = |domain: Domain| Domain(std::array::from_fn(|axis| domain.0[axis].filter(|_| axes.has(axis))));
        match op {
            Op::Pointwise(Pointwise::Select, operands) => {
                let taken = self.failure_of_arm(operands[0], [of[1], of[2]])?;
                self.earliest([of[0], taken])
            }
            // `is_wet & value.gt(0.0)` needs the value only where it is wet.
            Op::Pointwise(Pointwise::Binary(op @ (Binary::And | Binary::Or)), operands) if ty == Type::Bool => {
                let mut failures = vec![self.failure_of_both([of[0], of[1]])?];
                for (guard, other) in [(operands[0], of[1]), (operands[1], of[0])] {
                    failures.push(
                        self.failure_of_arm(guard, if op == Binary::And { [other, None] } else { [None, other] })?,
                    );
                }
                self.earliest(failures)
            }
            Op::Shift(_, offset) => self.shift(first, offset, within(domain)).map(Some),
            Op::Edges(_, rules) => self.failure_with_edges(first, &rules, domain).map(Some),
            Op::Slice(_, index) if within(domain).axes() != axes => {
                Ok(Some(self.add(Op::Slice(first, index), Type::Int, within(domain))))
            }
            Op::Slice(..) => Ok(of[0]),
            Op::Cycle(_) => {
                let turns: Vec<NodeId> = of.into_iter().map(|turn| self.or_none(turn)).collect();
                let domain = self.common_domain(&turns)?;
                Ok(Some(self.add(Op::Cycle(turns), Type::Int, domain)))
            }
            op if op.is_nonlocal() => self.failure_anywhere(&sources),
            _ => self.earliest(of),
        }
    }

    /// The first of two failures where `condition` holds, and the second elsewhere.
    pub(super) fn failure_of_arm(&mut self, condition: NodeId, arms: [Failure; 2]) -> Result<Failure, Fault> {
        if arms == [None; 2] {
            return Ok(None);
        }
        let [taken, otherwise] = arms.map(|arm| self.or_none(arm));
        self.pointwise(Pointwise::Select, &[condition, taken, otherwise]).map(Some)
    }

    /// The first of two failures, where there are both. Neither operand of `&` can then be trusted to decide.
    fn failure_of_both(&mut self, failures: [Failure; 2]) -> Result<Failure, Fault> {
        let [Some(a), Some(b)] = failures else { return Ok(None) };
        let (first, last, none) =
            (self.binary(Binary::Min, a, b)?, self.binary(Binary::Max, a, b)?, self.or_none(None));
        let has_both = self.binary(Binary::Less, last, none)?;
        self.failure_of_arm(has_both, [Some(first), None])
    }

    fn failure_with_edges(
        &mut self,
        inside: NodeId,
        rules: &[EdgeRule<NodeId>],
        domain: Domain,
    ) -> Result<NodeId, Fault> {
        let spread = |builder: &mut Self, failure: NodeId| builder.shift(failure, [0; AXES], domain);
        let mut copies = Vec::new();
        for rule in rules {
            let kind = match rule.kind {
                EdgeKind::Fill(fill) => {
                    let outside = self.or_none(self.failures.known[&fill]);
                    EdgeKind::Fill(spread(self, outside)?)
                }
                EdgeKind::Mirror { on_point, .. } => EdgeKind::Mirror { on_point, negate: false },
                kind => kind,
            };
            copies.push(EdgeRule { kind, ..*rule });
        }
        let inside = spread(self, inside)?;
        Ok(self.add(Op::Edges(inside, copies), Type::Int, domain))
    }
}
