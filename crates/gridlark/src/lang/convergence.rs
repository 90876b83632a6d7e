//! Whether a loop has ended because its work was done, and not because of its limit or of a NaN.
//!
//! A comparison with NaN is false, so `residual.gt(tolerance)` would end a solver that has broken down. Here such a
//! comparison counts as unknown, and a loop has converged only if its condition is false whatever the unknown ones are.
//! `max` and `count` hide a NaN from the comparison, so the carried values that the condition reads must stay finite too.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::builder::{Builder, Fault, Written};
use super::failures::Failure;
use crate::graph::{Binary, Check, Domain, Node, NodeId, Op, Pointwise, Reducer, Type, Unary, reached_from};

/// What it means for a loop to reach its limit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limit {
    IsFailure,
    IsAccepted,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoopKind {
    AtPoint,
    OverGrid,
}

/// A loop that is being closed.
pub(super) struct Loop {
    pub kind: LoopKind,
    pub meaning: Limit,
    pub limit: NodeId,
    pub stand_ins: Vec<NodeId>,
    pub initial: Vec<NodeId>,
    pub condition: NodeId,
}

/// Whether a condition holds for certain, and whether it may hold.
type Truth = [NodeId; 2];

impl Builder {
    /// The failure of the last test of a loop that has ended with these `results`, which are on `domain`.
    pub(super) fn failure_at_exit(
        &mut self,
        ended: &Loop,
        results: &[NodeId],
        domain: Domain,
    ) -> Result<Failure, Fault> {
        let at_exit = |builder: &mut Self, value: NodeId| {
            let op = Written::AtExit { value, stand_ins: ended.stand_ins.clone(), results: results.to_vec() };
            builder.add_pinned(op, builder.graph[value].ty, domain, None)
        };
        let inherited = self.failure_of(&[ended.condition])?.map(|failure| at_exit(self, failure));
        let own = self.failure_to_converge(ended, domain, at_exit)?;
        self.earliest([inherited, own])
    }

    /// `at_exit` gives a value of the loop's body as it is at the last test.
    pub(super) fn failure_to_converge(
        &mut self,
        ended: &Loop,
        domain: Domain,
        at_exit: impl Fn(&mut Self, NodeId) -> NodeId,
    ) -> Result<Failure, Fault> {
        if ended.meaning == Limit::IsAccepted {
            return Ok(None);
        }
        let [holds, mut may_hold] = self.truth(ended.condition, &ended.stand_ins)?;
        let read = self.sources_in_loop(ended);
        for (&carried, &initial) in ended.stand_ins.iter().zip(&ended.initial).filter(|(it, _)| read.contains(it)) {
            if self.graph[carried].ty.is_float() {
                let mut has_turned = self.has_turned(carried, initial)?;
                if ended.kind == LoopKind::OverGrid && self.graph[has_turned].domain != Domain::SCALAR {
                    has_turned = self.reduce(has_turned, Reducer::Max, None)?;
                }
                may_hold = self.binary(Binary::Or, may_hold, has_turned)?;
            }
        }
        let [holds, may_hold] = [holds, may_hold].map(|truth| at_exit(self, truth));
        let cut_off = self.failure_where(holds, self.cut_off(ended, domain))?;
        let unknown = (may_hold != holds).then(|| self.failure_where(may_hold, self.unknown(ended.kind, domain)));
        self.earliest([Some(cut_off), unknown.transpose()?])
    }

    /// The nodes of a loop that its condition is computed from.
    fn sources_in_loop(&self, ended: &Loop) -> BTreeSet<NodeId> {
        let is_in_loop = |id: NodeId| Some(&id) > ended.stand_ins.first();
        reached_from(
            &[ended.condition],
            |id| if is_in_loop(id) { self.operands(&self.graph[id].op) } else { Vec::new() },
        )
    }

    /// Whether `value` is NaN or infinite, and did not start so.
    fn has_turned(&mut self, value: NodeId, initial: NodeId) -> Result<NodeId, Fault> {
        let (size, infinity) = (
            self.pointwise(Pointwise::Unary(Unary::Abs), &[value])?,
            self.constant(Type::F64, f64::INFINITY.to_bits()),
        );
        let (is_finite, is_same) =
            (self.binary(Binary::Less, size, infinity)?, self.binary(Binary::Equal, value, initial)?);
        let (is_sound, was_nan) = (self.binary(Binary::Or, is_finite, is_same)?, self.is_nan(initial)?);
        self.binary(Binary::Or, is_sound, was_nan).and_then(|it| self.pointwise(Pointwise::Unary(Unary::Not), &[it]))
    }

    fn is_nan(&mut self, value: NodeId) -> Result<NodeId, Fault> {
        self.binary(Binary::Equal, value, value).and_then(|it| self.pointwise(Pointwise::Unary(Unary::Not), &[it]))
    }

    /// A loop may compare in one round, and carry the answer to its condition. This fails where that answer is unknown.
    pub(super) fn failures_of_carried_tests(&mut self, open: &Loop, next: &[NodeId]) -> Result<Vec<NodeId>, Fault> {
        let tested = if open.meaning == Limit::IsFailure { self.logic_of(open.condition) } else { BTreeSet::new() };
        let mut failures = Vec::new();
        for (_, &next) in open.stand_ins.iter().zip(next).filter(|(stand_in, _)| tested.contains(stand_in)) {
            let [holds, may_hold] = self.truth(next, &open.stand_ins)?;
            if holds != may_hold {
                let is_unknown = self.binary(Binary::Xor, holds, may_hold)?;
                failures.push(self.failure_where(is_unknown, self.unknown(open.kind, self.graph[next].domain))?);
            }
        }
        Ok(failures)
    }

    fn cut_off(&self, ended: &Loop, domain: Domain) -> Check {
        let limit = match self.graph[ended.limit].op {
            Written::Plain(Op::Constant(1)) => "its limit of 1 round".to_owned(),
            Written::Plain(Op::Constant(rounds)) => format!("its limit of {} rounds", rounds.cast_signed()),
            _ => "its limit".to_owned(),
        };
        let help = match ended.kind {
            LoopKind::AtPoint => "raise the limit, or accept it with `repeat_at_most`; `repeat_times` has no condition",
            LoopKind::OverGrid => {
                "raise the limit, or accept it with `iterate_at_most`; `iterate_times` has no condition"
            }
        };
        let message = format!("`{}` reaches {limit} while its condition still holds", ended.kind.name());
        Check { message, domain, line: Some(self.line), help: Some(help) }
    }

    fn unknown(&self, kind: LoopKind, domain: Domain) -> Check {
        let message = format!("`{}` has not converged, since its condition meets a NaN or an infinity", kind.name());
        Check { message, domain, line: Some(self.line), help: None }
    }

    /// The `Bool`s from which logic alone leads to `condition`.
    fn logic_of(&self, condition: NodeId) -> BTreeSet<NodeId> {
        reached_from(&[condition], |id| match &self.graph[id].op {
            Written::Plain(op) => op.operands().into_iter().filter(|it| self.graph[*it].ty == Type::Bool).collect(),
            _ => Vec::new(),
        })
    }

    /// Only a comparison that depends on the `stand_ins` can be unknown. Any other is a mask, which a NaN may well fail.
    fn truth(&mut self, condition: NodeId, stand_ins: &[NodeId]) -> Result<Truth, Fault> {
        let mut varies: HashSet<NodeId> = stand_ins.iter().copied().collect();
        for id in (stand_ins.first().map_or(condition.0, |first| first.0)..=condition.0).map(NodeId) {
            let op = &self.graph[id].op;
            let hides_operands = matches!(
                op,
                Written::Sweep { .. }
                    | Written::Iteration { .. }
                    | Written::Columns { .. }
                    | Written::Plain(Op::InColumn(_))
            );
            if hides_operands || self.operands(op).iter().any(|operand| varies.contains(operand)) {
                varies.insert(id);
            }
        }
        let mut truths: HashMap<NodeId, Truth> = HashMap::new();
        for id in self.logic_of(condition).into_iter().filter(|id| varies.contains(id)) {
            let Node { op: Written::Plain(op), domain, .. } = self.graph[id].clone() else { continue };
            let of = |operand: NodeId| truths.get(&operand).copied().unwrap_or([operand; 2]);
            let truth = match &op {
                Op::Pointwise(Pointwise::Binary(_), operands) if self.graph[operands[0]].ty.is_float() => {
                    self.comparison(id, [operands[0], operands[1]])?
                }
                Op::Pointwise(Pointwise::Unary(Unary::Not), operands) => {
                    let [holds, may_hold] = of(operands[0]);
                    [may_hold, holds].map(|it| self.add(op.map_operands(|_| it), Type::Bool, domain))
                }
                Op::Pointwise(Pointwise::Binary(Binary::And | Binary::Or), _)
                | Op::Shift(..)
                | Op::Reduce(_, Reducer::Min | Reducer::Max) => {
                    [0, 1].map(|which| self.add(op.map_operands(|operand| of(operand)[which]), Type::Bool, domain))
                }
                _ => continue,
            };
            truths.insert(id, truth);
        }
        Ok(truths.get(&condition).copied().unwrap_or([condition; 2]))
    }

    fn comparison(&mut self, comparison: NodeId, operands: [NodeId; 2]) -> Result<Truth, Fault> {
        let constant = |id: NodeId| match self.graph[id].op {
            Written::Plain(Op::Constant(word)) => Some(f64::from_bits(word)),
            _ => None,
        };
        // `is_finite` and `a.ne(a)` ask about NaN, so their answers are known.
        if operands[0] == operands[1] || operands.into_iter().filter_map(constant).any(f64::is_infinite) {
            return Ok([comparison; 2]);
        }
        let (computed, mut may_hold) = (operands.map(|id| Some(id).filter(|&id| constant(id).is_none())), comparison);
        for operand in computed.into_iter().flatten() {
            let is_nan = self.is_nan(operand)?;
            may_hold = self.binary(Binary::Or, may_hold, is_nan)?;
        }
        Ok([comparison, may_hold])
    }
}

impl LoopKind {
    fn name(self) -> &'static str {
        match self {
            Self::AtPoint => "repeat_while",
            Self::OverGrid => "iterate",
        }
    }
}
