//! Whether a loop has ended because its work was done, and not because of its limit or of a NaN.
//!
//! A comparison with NaN is false, so `residual.gt(tolerance)` would end a solver that has broken down. Here such a
//! comparison counts as unknown, and a loop has converged only if its condition is false whatever the unknown ones are.
//! `max` and `count` hide a NaN from the comparison, so the carried values that the condition reads must stay finite
//! too.

use std::collections::{BTreeSet, HashMap};

use super::builder::Builder;
use super::failures::Failure;
use super::trace::{AtLimit, BodyId, BodyKind, Traced, TracedBody};
use crate::Result;
use crate::graph::{Binary, Check, Domain, NodeId, Op, Pointwise, Reducer, Type, Unary, reached_from};

/// Whether a condition holds for certain, and whether it may hold.
type Truth = [NodeId; 2];

impl Builder {
    /// The failure of the last test of a loop that has been closed, and whose results are on `domain`.
    pub(super) fn failure_at_exit(&mut self, body: &TracedBody, domain: Domain) -> Result<Failure> {
        let at_exit = |builder: &mut Self, value: NodeId| {
            builder.add_traced(Traced::AtExit(body.id, value), builder.type_of(value), domain, None)
        };
        let inherited = self.failure_of(body.condition.as_slice())?.map(|failure| at_exit(self, failure));
        let own = self.failure_to_converge(body, domain, at_exit)?;
        self.earliest([inherited, own])
    }

    /// `at_exit` gives a value of the loop's body as it is at the last test.
    pub(super) fn failure_to_converge(
        &mut self,
        body: &TracedBody,
        domain: Domain,
        at_exit: impl Fn(&mut Self, NodeId) -> NodeId,
    ) -> Result<Failure> {
        let (Some((limit, AtLimit::Fail)), Some(condition)) = (body.limit, body.condition) else { return Ok(None) };
        let [holds, mut may_hold] = self.truth(condition, body.id)?;
        let in_loop =
            |id: NodeId| if self.trace.depends_on(id, body.id) { self.trace.operands(id) } else { Vec::new() };
        let read = reached_from(&[condition], in_loop);
        for (&carried, &initial) in body.arguments.iter().zip(&body.initial).filter(|(it, _)| read.contains(it)) {
            if self.type_of(carried).is_float() {
                let mut has_turned = self.has_turned(carried, initial)?;
                if body.kind == BodyKind::Iterate {
                    has_turned = self.reduce_all(has_turned, Reducer::Max)?;
                }
                may_hold = self.binary(Binary::Or, may_hold, has_turned)?;
            }
        }
        let [holds, may_hold] = [holds, may_hold].map(|truth| at_exit(self, truth));
        let cut_off = self.failure_where(holds, self.cut_off(body.kind, limit, domain))?;
        let unknown = (may_hold != holds).then(|| self.failure_where(may_hold, self.unknown(body.kind, domain)));
        self.earliest([Some(cut_off), unknown.transpose()?])
    }

    /// A loop may compare in one round, and carry the answer to its condition. This fails where that answer is unknown.
    pub(super) fn failures_of_carried_tests(&mut self, body: &TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let (Some((_, AtLimit::Fail)), Some(condition)) = (body.limit, body.condition) else { return Ok(Vec::new()) };
        let (tested, mut failures) = (self.logic_of(condition), Vec::new());
        for (_, &next) in body.arguments.iter().zip(next).filter(|(argument, _)| tested.contains(argument)) {
            let [holds, may_hold] = self.truth(next, body.id)?;
            if holds != may_hold {
                let is_unknown = self.binary(Binary::Xor, holds, may_hold)?;
                failures.push(self.failure_where(is_unknown, self.unknown(body.kind, self.domain(next)))?);
            }
        }
        Ok(failures)
    }

    /// Whether `value` is NaN or infinite, and did not start so.
    fn has_turned(&mut self, value: NodeId, initial: NodeId) -> Result<NodeId> {
        let (is_finite, is_same) = (self.is_finite(value)?, self.binary(Binary::Equal, value, initial)?);
        let (is_sound, was_nan) = (self.binary(Binary::Or, is_finite, is_same)?, self.differs(initial, initial)?);
        self.binary(Binary::Or, is_sound, was_nan).and_then(|it| self.unary(Unary::Not, it))
    }

    fn cut_off(&self, kind: BodyKind, limit: NodeId, domain: Domain) -> Check {
        let limit = match self.plain(limit) {
            Some(Op::Constant(1)) => "its limit of 1 round".to_owned(),
            Some(Op::Constant(rounds)) => format!("its limit of {} rounds", rounds.cast_signed()),
            _ => "its limit".to_owned(),
        };
        let help = match kind {
            BodyKind::Iterate => {
                "raise the limit, or accept it with `iterate_at_most`; `iterate_times` has no condition"
            }
            _ => "raise the limit, or accept it with `repeat_at_most`; `repeat_times` has no condition",
        };
        let message = format!("`{}` reaches {limit} while its condition still holds", name(kind));
        Check { message, domain, line: Some(self.line), help: Some(help) }
    }

    fn unknown(&self, kind: BodyKind, domain: Domain) -> Check {
        let message = format!("`{}` has not converged, since its condition meets a NaN or an infinity", name(kind));
        Check { message, domain, line: Some(self.line), help: None }
    }

    /// The `Bool`s from which logic alone leads to `condition`.
    fn logic_of(&self, condition: NodeId) -> BTreeSet<NodeId> {
        let operands = |id: NodeId| self.plain(id).into_iter().flat_map(Op::operands);
        reached_from(&[condition], |id| operands(id).filter(|&it| self.type_of(it) == Type::Bool).collect())
    }

    /// Only a comparison that depends on what `body` carries can be unknown. Any other is a mask, which a NaN may well
    /// fail.
    fn truth(&mut self, condition: NodeId, body: BodyId) -> Result<Truth> {
        let mut truths: HashMap<NodeId, Truth> = HashMap::new();
        for id in self.logic_of(condition) {
            let Some(op) = self.plain(id).filter(|_| self.trace.depends_on(id, body)).cloned() else { continue };
            let of = |operand: NodeId| truths.get(&operand).copied().unwrap_or([operand; 2]);
            let sides = match &op {
                Op::Pointwise(Pointwise::Binary(_), operands) if self.type_of(operands[0]).is_float() => {
                    truths.insert(id, [id, self.comparison_may_hold(id, [operands[0], operands[1]])?]);
                    continue;
                }
                // A negation holds for certain where its operand cannot hold.
                Op::Pointwise(Pointwise::Unary(Unary::Not), _) => [1, 0],
                Op::Pointwise(Pointwise::Binary(Binary::And | Binary::Or), _)
                | Op::Shift(..)
                | Op::Reduce(_, Reducer::Min | Reducer::Max) => [0, 1],
                _ => continue,
            };
            let [holds, may_hold] =
                sides.map(|side| self.add(op.map_operands(|it| of(it)[side]), Type::Bool, self.domain(id)));
            truths.insert(id, [holds?, may_hold?]);
        }
        Ok(truths.get(&condition).copied().unwrap_or([condition; 2]))
    }

    /// Whether a comparison holds or has a NaN among its `operands`.
    fn comparison_may_hold(&mut self, comparison: NodeId, operands: [NodeId; 2]) -> Result<NodeId> {
        let constants =
            operands.map(|id| if let Some(Op::Constant(word)) = self.plain(id) { Some(*word) } else { None });
        // `is_finite` and `a.ne(a)` ask about NaN, so their answers are known.
        if operands[0] == operands[1] || constants.into_iter().flatten().any(|word| f64::from_bits(word).is_infinite())
        {
            return Ok(comparison);
        }
        let mut may_hold = comparison;
        for (operand, _) in operands.into_iter().zip(constants).filter(|(_, constant)| constant.is_none()) {
            let is_nan = self.differs(operand, operand)?;
            may_hold = self.binary(Binary::Or, may_hold, is_nan)?;
        }
        Ok(may_hold)
    }
}

fn name(kind: BodyKind) -> &'static str {
    if kind == BodyKind::Iterate { "iterate" } else { "repeat_while" }
}
