//! Whether a loop has ended because its work was done, and not because of its limit or of a NaN.
//!
//! A comparison with NaN is false, so `residual.gt(tolerance)` would end a solver that has broken down. Here such a
//! comparison counts as unknown, and a loop has converged only if its condition is false whatever the unknown ones are.
//! `max` and `count` hide a NaN from the comparison, so the carried values that the condition reads must stay finite
//! too.

use std::collections::{BTreeSet, HashMap};

use super::{BodyId, BodyKind, Builder, Failure, Traced, TracedBody, ValuePrecision};
use crate::Result;
use crate::graph::{Binary, Check, Domain, NodeId, Op, Pointwise, Reducer, Type, Unary, reached_from};

/// Whether a condition holds for certain, and whether it may hold.
type Truth = [NodeId; 2];

impl Builder {
    /// The failure of the last test of a loop that has been closed, and whose results are on `domain`.
    pub(super) fn failure_at_exit(&mut self, body: &TracedBody, domain: Domain) -> Result<Failure> {
        let inherited = self.failure_of(body.condition.as_slice())?.map(|it| self.at_exit(body, it, domain));
        let own = self.failure_to_converge(body, domain)?;
        self.earliest([inherited, own])
    }

    pub(super) fn failure_to_converge(&mut self, body: &TracedBody, domain: Domain) -> Result<Failure> {
        let Some(condition) = body.condition.filter(|_| body.must_converge) else { return Ok(None) };
        let [holds, mut may_hold] = self.truth(condition, body.id)?;
        let in_loop = |id| if self.trace.depends_on(id, body.id) { self.trace.operands(id) } else { Vec::new() };
        let read = reached_from(&[condition], in_loop);
        for (&carried, &initial) in body.arguments.iter().zip(&body.initial) {
            if read.contains(&carried) && self.type_of(carried).is_float() {
                let has_turned = self.has_turned(carried, initial)?;
                let has_turned = self.for_whole_loop(body, has_turned, Reducer::Max)?;
                may_hold = self.binary(Binary::Or, may_hold, has_turned)?;
            }
        }
        let [holds, may_hold] = [holds, may_hold].map(|truth| self.at_exit(body, truth, domain));
        let cut_off = self.failure_where(holds, self.cut_off(body, domain))?;
        let unknown = (may_hold != holds).then(|| self.failure_where(may_hold, self.unknown(body, domain)));
        self.earliest([Some(cut_off), unknown.transpose()?])
    }

    /// The earliest failure of a round that gives the `next` values, and has `inherited` one from those.
    ///
    /// A loop may compare in one round, and carry the answer to its condition. It fails where that answer is unknown.
    pub(super) fn failure_of_round(
        &mut self,
        body: &TracedBody,
        next: &[NodeId],
        inherited: Failure,
    ) -> Result<Failure> {
        let Some(condition) = body.condition.filter(|_| body.must_converge) else { return Ok(inherited) };
        let (tested, mut failures) = (self.logic_of(condition), vec![inherited]);
        for (_, &next) in body.arguments.iter().zip(next).filter(|(argument, _)| tested.contains(argument)) {
            let [holds, may_hold] = self.truth(next, body.id)?;
            if holds != may_hold {
                let is_unknown = self.binary(Binary::Xor, holds, may_hold)?;
                let failure = self.failure_where(is_unknown, self.unknown(body, self.domain(next)))?;
                failures.push(Some(self.for_whole_loop(body, failure, Reducer::Min)?));
            }
        }
        self.earliest(failures)
    }

    /// A value of a loop's body as it is at the last test. A column checks that test inside its loop.
    fn at_exit(&mut self, body: &TracedBody, value: NodeId, domain: Domain) -> NodeId {
        match body.kind {
            BodyKind::Block => value,
            _ => self.add_traced(Traced::AtExit(body.id, value), self.type_of(value), domain, ValuePrecision::Free),
        }
    }

    /// Combines the points of `value` if they all run one loop together.
    fn for_whole_loop(&mut self, body: &TracedBody, value: NodeId, reducer: Reducer) -> Result<NodeId> {
        if body.kind == BodyKind::Iterate { self.reduce_all(value, reducer) } else { Ok(value) }
    }

    /// Whether `value` is NaN or infinite, and did not start so.
    fn has_turned(&mut self, value: NodeId, initial: NodeId) -> Result<NodeId> {
        let (is_finite, is_same) = (self.is_finite(value)?, self.binary(Binary::Equal, value, initial)?);
        let (is_sound, was_nan) = (self.binary(Binary::Or, is_finite, is_same)?, self.differs(initial, initial)?);
        self.binary(Binary::Or, is_sound, was_nan).and_then(|it| self.unary(Unary::Not, it))
    }

    fn cut_off(&self, body: &TracedBody, domain: Domain) -> Check {
        const ITERATE: &str = "raise the limit, or accept it with `iterate_at_most`; `iterate_times` has no condition";
        const REPEAT: &str = "raise the limit, or accept it with `repeat_at_most`; `repeat_times` has no condition";
        let limit = match body.limit.and_then(|limit| self.trace.plain(limit)) {
            Some(Op::Constant(1)) => "its limit of 1 round".to_owned(),
            Some(Op::Constant(rounds)) => format!("its limit of {} rounds", rounds.cast_signed()),
            _ => "its limit".to_owned(),
        };
        let message = format!("`{}` reaches {limit} while its condition still holds", name(body));
        let help = if body.kind == BodyKind::Iterate { ITERATE } else { REPEAT };
        Check { message, domain, line: Some(self.location), help: Some(help) }
    }

    fn unknown(&self, body: &TracedBody, domain: Domain) -> Check {
        let message = format!("`{}` has not converged, since its condition meets a NaN or an infinity", name(body));
        Check { message, domain, line: Some(self.location), help: None }
    }

    /// The `Bool`s from which logic alone leads to `condition`.
    fn logic_of(&self, condition: NodeId) -> BTreeSet<NodeId> {
        let operands = |id: NodeId| self.trace.plain(id).into_iter().flat_map(Op::operands);
        reached_from(&[condition], |id| operands(id).filter(|&it| self.type_of(it) == Type::Bool).collect())
    }

    /// Only a comparison that depends on what `body` carries can be unknown. Any other is a mask, which a NaN may well
    /// fail.
    fn truth(&mut self, condition: NodeId, body: BodyId) -> Result<Truth> {
        let mut truths: HashMap<NodeId, Truth> = HashMap::new();
        for id in self.logic_of(condition) {
            let Some(op) = self.trace.plain(id).filter(|_| self.trace.depends_on(id, body)).cloned() else { continue };
            let of = |operand: NodeId| truths.get(&operand).copied().unwrap_or([operand; 2]);
            let sides = match &op {
                Op::Pointwise(Pointwise::Binary(_), operands) if self.type_of(operands[0]).is_float() => {
                    truths.insert(id, [id, self.comparison_may_hold(id, [operands[0], operands[1]])?]);
                    continue;
                }
                // A negation holds for certain where its operand cannot hold.
                Op::Pointwise(Pointwise::Unary(Unary::Not), _) => [1, 0],
                Op::Pointwise(Pointwise::Binary(Binary::And | Binary::Or), _) => [0, 1],
                Op::Shift(..) | Op::Reduce(_, Reducer::Min | Reducer::Max) => [0, 1],
                _ => continue,
            };
            let mut of_side = |side: usize| self.add(op.map_operands(|it| of(it)[side]), Type::Bool, self.domain(id));
            truths.insert(id, [of_side(sides[0])?, of_side(sides[1])?]);
        }
        Ok(truths.get(&condition).copied().unwrap_or([condition; 2]))
    }

    /// Whether a comparison holds or has a NaN among its `operands`.
    fn comparison_may_hold(&mut self, comparison: NodeId, operands: [NodeId; 2]) -> Result<NodeId> {
        let constant = |id| self.trace.plain(id).and_then(Op::constant);
        let is_infinite = |id| constant(id).is_some_and(|word| f64::from_bits(word).is_infinite());
        // `is_finite` and `a.ne(a)` ask about NaN, so their answers are known.
        let is_known = operands[0] == operands[1] || operands.into_iter().any(is_infinite);
        let in_doubt = Vec::from_iter(operands.into_iter().filter(|&id| !is_known && constant(id).is_none()));
        in_doubt.into_iter().try_fold(comparison, |may_hold, operand| {
            self.differs(operand, operand).and_then(|is_nan| self.binary(Binary::Or, may_hold, is_nan))
        })
    }
}

fn name(body: &TracedBody) -> &'static str {
    if body.kind == BodyKind::Iterate { "iterate" } else { "repeat_while" }
}
