//! Where a value cannot be trusted, because a loop was cut off or a column's index was out of range on the way to it.
//!
//! Each such value has a [failure](crate::graph::Check) beside it, which is an ordinary node. A failure follows its
//! value through offsets, edges and reductions, and stops where a `select` discards the value. So a loop may fail at
//! points whose results are not used.

use std::collections::{BTreeSet, HashMap};

use super::builder::IntoNode;
use super::{Builder, Traced};
use crate::Result;
use crate::graph::{
    AXES, Binary, Check, Domain, EdgeKind, EdgeRule, NO_FAILURE, Node, NodeId, Op, POSITION_BITS, Pointwise, Reducer,
    Type, reached_from,
};

/// There is none for a value that cannot fail.
pub(super) type Failure = Option<NodeId>;

const NONE: i64 = NO_FAILURE.cast_signed();
/// A failure has room for more, so no check's number is that of none.
const MAX_CHECKS: usize = 1 << 16;

impl Builder {
    /// The failure of `check` wherever `fails` holds.
    pub(super) fn failure_where(&mut self, fails: NodeId, check: Check) -> Result<NodeId> {
        let (checks, domain) = (&mut self.declared.checks, check.domain);
        let number = checks.iter().position(|known| *known == check).unwrap_or(checks.len());
        if number == checks.len() {
            checks.push(check);
        }
        let kinds = "requirements, loops and checked indices";
        ensure!(self, checks.len() <= MAX_CHECKS, "a model may have at most {MAX_CHECKS} {kinds}");
        // A loop may run beyond a wall, where the position would spill into the check's number.
        let position = self.position_in(domain, true)?;
        let failure = self.binary(Binary::Add, (number as i64) << POSITION_BITS, position)?;
        self.select(fails, failure, NONE)
    }

    /// Gives the earliest of `failures` to the results of a body or to a load, and returns those `values`.
    pub(super) fn mark<const N: usize>(&mut self, values: &[NodeId], failures: [Failure; N]) -> Result<Vec<NodeId>> {
        let failure = self.earliest(failures)?;
        self.trace.failures.extend(failure.iter().flat_map(|_| values).map(|&value| (value, failure)));
        Ok(values.to_vec())
    }

    /// The first failure of any of `values`, at each point.
    pub(super) fn failure_of(&mut self, values: &[NodeId]) -> Result<Failure> {
        if self.trace.failures.is_empty() {
            return Ok(None);
        }
        let is_unknown = |id: &NodeId| !self.trace.failures.contains_key(id);
        let roots: Vec<NodeId> = values.iter().copied().filter(is_unknown).collect();
        for id in reached_from(&roots, |id| self.sources(id).into_iter().filter(is_unknown).collect()) {
            let failure = self.derive_failure(id)?;
            self.trace.failures.insert(id, failure);
            if let Some(failure) = failure {
                self.trace.failing_values.entry(failure).or_insert(id);
            }
        }
        self.earliest(values.iter().map(|value| self.trace.failures[value]).collect::<Vec<_>>())
    }

    /// The first failure of any of `values` at any point, as a scalar.
    pub(super) fn failure_anywhere(&mut self, values: &[NodeId]) -> Result<Failure> {
        let scalars = values.iter().map(|&value| self.failure_of(&[value]).and_then(|it| self.first_anywhere(it)));
        scalars.collect::<Result<Vec<_>>>().and_then(|scalars| self.earliest(scalars))
    }

    /// The first of `failures` at any point, as a scalar.
    pub(super) fn first_anywhere(&mut self, failures: impl IntoIterator<Item = NodeId>) -> Result<Failure> {
        let scalars = failures.into_iter().map(|failure| self.reduce_all(failure, Reducer::Min).map(Some));
        scalars.collect::<Result<Vec<_>>>().and_then(|scalars| self.earliest(scalars))
    }

    /// Whether there is no `failure`. Every step asks that, so it leaves out the arithmetic that says where one is.
    pub(super) fn passes(&mut self, failure: NodeId) -> Result<NodeId> {
        let parts = |builder: &Self, id: NodeId| match builder.trace.plain(id) {
            Some(Op::Pointwise(Pointwise::Select, operands)) => operands[1..].to_vec(),
            Some(op @ (Op::Pointwise(Pointwise::Binary(Binary::Min), _) | Op::Shift(..))) => op.operands(),
            _ => Vec::new(),
        };
        let mut passes: HashMap<NodeId, NodeId> = HashMap::new();
        for id in reached_from(&[failure], |id| parts(self, id)) {
            let of: Vec<NodeId> = parts(self, id).iter().map(|part| passes[part]).collect();
            let own = match self.trace.plain(id).cloned() {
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

    /// Whether `value` lies outside `least..=most`.
    pub(super) fn is_outside<T: IntoNode>(&mut self, value: NodeId, least: T, most: T) -> Result<NodeId> {
        let (below, above) = (self.binary(Binary::Less, value, least)?, self.binary(Binary::Less, most, value)?);
        self.binary(Binary::Or, below, above)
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
        let of: Vec<Failure> = sources.iter().map(|source| self.trace.failures[source]).collect();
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
                    let arms = if op == Binary::And { [other, None] } else { [None, other] };
                    failures.push(self.failure_of_arm(guard, arms)?);
                }
                self.earliest(failures)
            }
            Op::Shift(_, offset) => self.shift(first, offset, within(domain)).map(Some),
            Op::Edges(_, rules) => self.ruled_failure(first, rules, domain).map(Some),
            Op::Slice(..) if within(domain).axes() == axes => Ok(of[0]),
            Op::Slice(_, index) => self.add(Op::Slice(first, index), Type::Int, within(domain)).map(Some),
            Op::Cycle(_) => {
                let phases: Vec<NodeId> = of.into_iter().map(|phase| self.or_none(phase)).collect();
                self.common_domain(&phases).and_then(|domain| self.add(Op::Cycle(phases), Type::Int, domain)).map(Some)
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

    fn ruled_failure(&mut self, inner: NodeId, mut rules: Vec<EdgeRule<NodeId>>, domain: Domain) -> Result<NodeId> {
        for rule in &mut rules {
            if let EdgeKind::Fill(fill) = &mut rule.kind {
                let outside = self.or_none(self.trace.failures[fill]);
                *fill = self.shift(outside, [0; AXES], domain)?;
            } else if let EdgeKind::Mirror { negate, .. } = &mut rule.kind {
                *negate = false;
            }
        }
        self.shift(inner, [0; AXES], domain).and_then(|inner| self.add(Op::Edges(inner, rules), Type::Int, domain))
    }
}
