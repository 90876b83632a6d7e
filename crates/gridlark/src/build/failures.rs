//! Where a value cannot be trusted, because a loop was cut off or a column's index was out of range on the way to it.
//!
//! Each such value has a [failure](crate::graph::Check) beside it, which is an ordinary node. A failure follows its
//! value through offsets, edges and reductions, and stops where a `select` discards the value. So a loop may fail at
//! points whose results are not used.

use std::collections::{BTreeSet, HashMap};

use super::builder::Builder;
use super::limits;
use super::trace::Traced;
use crate::Result;
use crate::graph::{
    AXES, Binary, Check, Domain, EdgeKind, EdgeRule, NO_FAILURE, Node, NodeId, Op, POSITION_BITS, Pointwise, Reducer,
    Type, reached_from,
};

/// There is none for a value that cannot fail.
pub(super) type Failure = Option<NodeId>;

const NONE: i64 = NO_FAILURE.cast_signed();

impl Builder {
    /// The failure of `check` wherever `fails` holds.
    pub(super) fn failure_where(&mut self, fails: NodeId, check: Check) -> Result<NodeId> {
        let (checks, domain) = (&mut self.checks, check.domain);
        let number = checks.iter().position(|known| *known == check).unwrap_or_else(|| {
            checks.push(check);
            checks.len() - 1
        });
        limits::checks(checks.len(), self.line)?;
        // A loop may run beyond a wall, where the position would spill into the check's number.
        let position = self.position_in(domain, Self::clamped)?;
        let failure = self.binary(Binary::Add, (number as i64) << POSITION_BITS, position)?;
        self.select(fails, failure, NONE)
    }

    /// Gives the earliest of `failures` to the results of a body or to a load, and returns those `values`.
    pub(super) fn mark<const N: usize>(&mut self, values: &[NodeId], failures: [Failure; N]) -> Result<Vec<NodeId>> {
        let failure = self.earliest(failures)?;
        self.failures.extend(failure.iter().flat_map(|_| values).map(|&value| (value, failure)));
        Ok(values.to_vec())
    }

    /// The first failure of any of `values`, at each point.
    pub(super) fn failure_of(&mut self, values: &[NodeId]) -> Result<Failure> {
        if self.failures.is_empty() {
            return Ok(None);
        }
        let is_unknown = |id: &NodeId| !self.failures.contains_key(id);
        let roots: Vec<NodeId> = values.iter().copied().filter(is_unknown).collect();
        for id in reached_from(&roots, |id| self.sources(id).into_iter().filter(is_unknown).collect()) {
            let failure = self.derive_failure(id)?;
            self.failures.insert(id, failure);
            if let Some(failure) = failure {
                self.trace.failing_values.entry(failure).or_insert(id);
            }
        }
        self.earliest(values.iter().map(|value| self.failures[value]).collect::<Vec<_>>())
    }

    /// The first failure of any of `values` at any point, as a scalar.
    pub(super) fn failure_anywhere(&mut self, values: &[NodeId]) -> Result<Failure> {
        let mut scalars = Vec::new();
        for &value in values {
            scalars.push(self.failure_of(&[value])?.map(|failure| self.reduce_all(failure, Reducer::Min)).transpose()?);
        }
        self.earliest(scalars)
    }

    /// Whether there is no `failure`. Every step asks that, so it leaves out the arithmetic that says where one is.
    pub(super) fn passes(&mut self, failure: NodeId) -> Result<NodeId> {
        let parts = |builder: &Self, id: NodeId| match builder.plain(id) {
            Some(Op::Pointwise(Pointwise::Select, operands)) => operands[1..].to_vec(),
            Some(op @ (Op::Pointwise(Pointwise::Binary(Binary::Min), _) | Op::Shift(..))) => op.operands(),
            _ => Vec::new(),
        };
        let mut passes: HashMap<NodeId, NodeId> = HashMap::new();
        for id in reached_from(&[failure], |id| parts(self, id)) {
            let of: Vec<NodeId> = parts(self, id).iter().map(|part| passes[part]).collect();
            let own = match self.plain(id).cloned() {
                Some(Op::Pointwise(Pointwise::Select, operands)) => self.select(operands[0], of[0], of[1])?,
                Some(Op::Pointwise(Pointwise::Binary(Binary::Min), _)) => self.binary(Binary::And, of[0], of[1])?,
                Some(Op::Shift(_, offset)) => self.shift(of[0], offset, self.domain(id))?,
                // A check's number, plus a position.
                Some(Op::Pointwise(Pointwise::Binary(Binary::Add), _)) => self.node(false),
                _ => self.binary(Binary::Equal, id, NONE)?,
            };
            passes.insert(id, own);
        }
        Ok(passes[&failure])
    }

    pub(super) fn earliest(&mut self, failures: impl IntoIterator<Item = Failure>) -> Result<Failure> {
        let mut distinct = failures.into_iter().flatten().collect::<BTreeSet<_>>().into_iter();
        distinct.next().map(|first| distinct.try_fold(first, |a, b| self.binary(Binary::Min, a, b))).transpose()
    }

    pub(super) fn or_none(&mut self, failure: Failure) -> NodeId {
        failure.unwrap_or_else(|| self.node(NONE))
    }

    /// The nearest index in `0..length`.
    pub(super) fn clamped(&mut self, index: NodeId, length: i64) -> Result<NodeId> {
        self.chain(index, [(Binary::Max, 0), (Binary::Min, length - 1)])
    }

    /// The nodes from which `id` takes over a failure. Whatever has a body was marked when it was made.
    fn sources(&self, id: NodeId) -> Vec<NodeId> {
        match self.trace[id].op {
            Traced::Plain(_) | Traced::Cast(..) => self.trace.operands(id),
            _ => Vec::new(),
        }
    }

    /// The failure of `id`, from those of its sources, which must be known.
    fn derive_failure(&mut self, id: NodeId) -> Result<Failure> {
        let (Node { op, ty, domain }, sources) = (self.trace[id].clone(), self.sources(id));
        let of: Vec<Failure> = sources.iter().map(|source| self.failures[source]).collect();
        let (Traced::Plain(op), true) = (op, of.iter().any(Option::is_some)) else { return self.earliest(of) };
        let first = self.or_none(of[0]);
        let axes = self.domain(first).axes();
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
                self.add(Op::Slice(first, index), Type::Int, within(domain)).map(Some)
            }
            Op::Slice(..) => Ok(of[0]),
            Op::Cycle(_) => {
                let phases: Vec<NodeId> = of.into_iter().map(|phase| self.or_none(phase)).collect();
                let domain = self.common_domain(&phases)?;
                self.add(Op::Cycle(phases), Type::Int, domain).map(Some)
            }
            op if op.is_nonlocal() => self.failure_anywhere(&sources),
            _ => self.earliest(of),
        }
    }

    /// The first of two failures where `condition` holds, and the second elsewhere.
    pub(super) fn failure_of_arm(&mut self, condition: NodeId, arms: [Failure; 2]) -> Result<Failure> {
        if arms == [None; 2] {
            return Ok(None);
        }
        let [taken, otherwise] = arms.map(|arm| self.or_none(arm));
        self.select(condition, taken, otherwise).map(Some)
    }

    /// The first of two failures, where there are both. Neither operand of `&` can then be trusted to decide.
    fn failure_of_both(&mut self, failures: [Failure; 2]) -> Result<Failure> {
        let [Some(a), Some(b)] = failures else { return Ok(None) };
        let (first, last) = (self.binary(Binary::Min, a, b)?, self.binary(Binary::Max, a, b)?);
        let has_both = self.binary(Binary::Less, last, NONE)?;
        self.failure_of_arm(has_both, [Some(first), None])
    }

    fn failure_with_edges(&mut self, inside: NodeId, rules: &[EdgeRule<NodeId>], domain: Domain) -> Result<NodeId> {
        let spread = |builder: &mut Self, failure: NodeId| builder.shift(failure, [0; AXES], domain);
        let mut copies = Vec::new();
        for rule in rules {
            let kind = match rule.kind {
                EdgeKind::Fill(fill) => {
                    let outside = self.or_none(self.failures[&fill]);
                    EdgeKind::Fill(spread(self, outside)?)
                }
                EdgeKind::Mirror { on_point, .. } => EdgeKind::Mirror { on_point, negate: false },
                kind => kind,
            };
            copies.push(EdgeRule { kind, ..*rule });
        }
        let inside = spread(self, inside)?;
        self.add(Op::Edges(inside, copies), Type::Int, domain)
    }
}
