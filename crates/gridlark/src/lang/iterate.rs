//! Loops over the whole grid, inside a step.

use super::builder::{Builder, Fault, Written};
use super::convergence::{Limit, Loop, LoopKind};
use super::value::Term;
use super::{Bool, Bundle, Int, Model, Operand};
use crate::graph::{Binary, Domain, IterationDraft, NodeId, Op};

impl Model {
    /// A `while` loop over the whole grid, as for a solver inside a step: for as long as the scalar `condition` holds,
    /// the carried fields and scalars become `next` of themselves. The run fails if the condition still holds after
    /// `limit` rounds, or if it compares a NaN.
    ///
    /// The closures run once, now. They may hold offsets, edges, reductions, sweeps and other loops. Like a state, a
    /// carried value has the domain and the precision of its initial value.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([8]).periodic());
    /// let [x] = model.position();
    /// let is_uneven = |u: Real| (u.maximum() - u.minimum()).gt(1e-6);
    /// let level = model.iterate(1000, x, is_uneven, |u| 0.25 * (u.at([-1]) + 2.0 * u + u.at([1])));
    /// model.output("level", level);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert!(simulation.read::<f64>("level")?.iter().all(|u| (u - 4.0).abs() < 1e-6));
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn iterate<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.iterate_within(Limit::IsFailure, limit.term(), initial, condition, next)
    }

    /// Like [`Self::iterate`], for a loop that may end at its limit, such as a solver that the next step goes on with.
    #[track_caller]
    pub fn iterate_at_most<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.iterate_within(Limit::IsAccepted, limit.term(), initial, condition, next)
    }

    /// Like [`Self::iterate`], for a fixed number of rounds.
    #[track_caller]
    pub fn iterate_times<B: Bundle>(
        &self,
        rounds: impl Operand<Value = Int>,
        initial: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let always = self.constant(true);
        self.iterate_at_most(rounds, initial, |_| always, next)
    }

    #[track_caller]
    fn iterate_within<B: Bundle>(
        &self,
        meaning: Limit,
        limit: Term,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let limit: Int = self.build(|builder, _| {
            let limit = builder.node(limit)?;
            builder.broadcast(limit, Domain::SCALAR, "the limit of `iterate`")
        });
        let form = (initial, limit);
        let (mut first, mut stand_ins) = (Vec::new(), Vec::new());
        let anchor = limit.0.derive(|builder, anchor| {
            first = builder.with_precisions(form)?;
            stand_ins = first.iter().map(|&it| builder.stand_in(Op::Carried, it, builder.graph[it].domain)).collect();
            Ok(anchor)
        });

        let (carried, rounds_left) = anchor.in_place_of(form, &stand_ins);
        let (condition, mut results) = (anchor.nest(|| condition(carried)), Vec::new());
        let goes_on = condition & rounds_left.gt(0);
        let next = (anchor.nest(|| next(carried)), rounds_left - 1);
        let anchor = anchor.derive(|builder, limit| {
            const NEXT: &str = "the next value in `iterate`";
            let (condition, goes_on) =
                (builder.node(Term::Handle(condition.0))?, builder.node(Term::Handle(goes_on.0))?);
            let goes_on = builder.broadcast(goes_on, Domain::SCALAR, "the condition of `iterate`")?;
            let next = builder.successors(&stand_ins, next, NEXT)?;
            let spread = |(new, &old): (NodeId, &NodeId)| builder.broadcast(new, builder.graph[old].domain, NEXT);
            let next: Vec<NodeId> = next.into_iter().zip(&stand_ins).map(spread).collect::<Result<_, _>>()?;
            let whole = Loop {
                kind: LoopKind::OverGrid,
                meaning,
                limit,
                stand_ins: stand_ins.clone(),
                initial: first.clone(),
                condition,
            };
            let draft = IterationDraft { stand_ins: stand_ins.clone(), initial: first, condition: goes_on, next };
            results = builder.close_iteration(&whole, draft)?;
            Ok(limit)
        });
        anchor.in_place_of(form, &results).0
    }
}

impl Builder {
    fn close_iteration(&mut self, whole: &Loop, mut draft: IterationDraft) -> Result<Vec<NodeId>, Fault> {
        let before = self.failure_anywhere(&draft.initial)?;
        let mut in_round = vec![self.failure_anywhere(&[&draft.next[..], &[whole.condition]].concat())?];
        for failure in self.failures_of_carried_tests(whole, &draft.next)? {
            in_round.push(Some(self.least(failure)?));
        }
        if let Some(in_round) = self.earliest(in_round)? {
            let none = self.or_none(None);
            let so_far = self.stand_in(Op::Carried, none, Domain::SCALAR);
            draft.stand_ins.push(so_far);
            draft.initial.push(none);
            draft.next.push(self.binary(Binary::Min, so_far, in_round)?);
        }

        let number = self.iterations.len();
        let result = |(result, &like): (usize, &NodeId)| {
            let (ty, domain) = (self.graph[like].ty, self.graph[like].domain);
            self.add_pinned(Written::Iteration { draft: number, result }, ty, domain, self.pin(like))
        };
        let mut results: Vec<NodeId> = draft.stand_ins.iter().enumerate().map(result).collect();
        self.iterations.push(draft);
        let in_rounds = results.drain(whole.stand_ins.len()..).next();
        let at_exit = self.failure_at_exit(whole, &results, Domain::SCALAR)?;
        let failure = self.earliest([before, in_rounds, at_exit])?;
        self.mark(&results, failure);
        Ok(results)
    }
}
