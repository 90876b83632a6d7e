//! Loops and branches that each point takes by itself.

use super::builder::{Builder, Fault, Written};
use super::convergence::{Limit, Loop, LoopKind};
use super::handle::Handle;
use super::precision::Pin;
use super::value::Term;
use super::{Bool, Column, Int, Model, Operand, Real};
use crate::graph::{Binary, Domain, Draft, NodeId, Op};

mod sealed {
    use super::Handle;

    pub trait Bundle: Copy {
        /// Visits the handles in order.
        fn map_handles(self, map: &mut dyn FnMut(Handle) -> Handle) -> Self;
    }
}

/// What a loop or a sweep carries, or a branch gives: a [`Value`](crate::Value), or arrays and tuples of them.
pub trait Bundle: sealed::Bundle {}

macro_rules! single_values {
    ($($value:ident)+) => {$(
        impl Bundle for $value {}

        impl sealed::Bundle for $value {
            fn map_handles(self, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
                Self(map(self.0))
            }
        }
    )+};
}
single_values!(Real Int Bool);

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Bundle),+> Bundle for ($($part,)+) {}

        impl<$($part: Bundle),+> sealed::Bundle for ($($part,)+) {
            fn map_handles(self, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
                ($(self.$index.map_handles(map),)+)
            }
        }
    )+};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

impl<B: Bundle, const COUNT: usize> Bundle for [B; COUNT] {}

impl<B: Bundle, const COUNT: usize> sealed::Bundle for [B; COUNT] {
    fn map_handles(self, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
        self.map(|part| part.map_handles(map))
    }
}

impl Model {
    /// A `while` loop at each point: for as long as `condition` holds there, the carried values become `next` of
    /// themselves. The run fails if a result is used from a point where the condition still holds after `limit` rounds,
    /// or where it compares a NaN. The limit must be a scalar.
    ///
    /// The closures run once, now. They may use any other value, at any offset, but carried values only at their own
    /// point. Like a state, a carried value has the precision of its initial value, or else the default.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([100]));
    /// let [x] = model.position();
    /// let root = model.repeat_while(50, x, |root| (root * root - x).abs().gt(1e-9), |root| 0.5 * (root + x / root));
    /// ```
    #[track_caller]
    pub fn repeat_while<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.repeat(Limit::IsFailure, limit.term(), initial, condition, next)
    }

    /// Like [`Self::repeat_while`], for a loop that may end at its limit, as the orbit of a point in a Julia set does.
    #[track_caller]
    pub fn repeat_at_most<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        self.repeat(Limit::IsAccepted, limit.term(), initial, condition, next)
    }

    /// Like [`Self::repeat_while`], for a fixed number of rounds.
    #[track_caller]
    pub fn repeat_times<B: Bundle>(
        &self,
        rounds: impl Operand<Value = Int>,
        initial: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let always = self.constant(true);
        self.repeat_at_most(rounds, initial, |_| always, next)
    }

    #[track_caller]
    fn repeat<B: Bundle>(
        &self,
        meaning: Limit,
        limit: Term,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let limit: Int = self.build(|builder, _| {
            let limit = builder.node(limit)?;
            builder.broadcast(limit, Domain::SCALAR, "the limit of a loop")
        });
        if let Some(column) = Column::around(limit.0) {
            return column.repeat(meaning, limit, initial, condition, next);
        }
        let (mut head, mut stand_ins) = (None, Vec::new());
        let anchor = limit.0.derive(|builder, limit| {
            let (initial, no_failure) = (builder.with_precisions(initial)?, builder.or_none(None));
            let start = NodeId(builder.graph.len());
            // The last carries the failures of the rounds, if it turns out that they have any.
            let firsts = initial.iter().chain([&no_failure]);
            stand_ins = firsts.map(|&it| builder.stand_in(Op::Argument, it, builder.graph[it].domain)).collect();
            head = Some(Draft { start, limit: Some(limit), initial, condition: limit, next: Vec::new() });
            Ok(limit)
        });
        let carried = anchor.in_place_of(initial, &stand_ins);
        let ((condition, next), mut results) = (anchor.nest(|| (condition(carried), next(carried))), Vec::new());
        let anchor = anchor.derive(|builder, limit| {
            let condition = builder.node(Term::Handle(condition.0))?;
            let next = builder.successors(&stand_ins, next, "the next value in a loop")?;
            let draft = Draft { condition, next, ..head.expect("the anchor has a node") };
            results = builder.close_loop(meaning, draft, limit, &stand_ins)?;
            Ok(limit)
        });
        anchor.in_place_of(initial, &results)
    }
}

impl Bool {
    /// What [`Self::select`] gives, for several values at once. But the arithmetic that is written inside `taken` is
    /// skipped wherever a whole vector of points does not need it. Its reads must exist everywhere.
    #[track_caller]
    pub fn branch<B: Bundle>(self, taken: impl FnOnce() -> B, otherwise: B) -> B {
        if let Some(column) = Column::around(self.0) {
            return column.branch(self, taken, otherwise);
        }
        let mut start = NodeId(0);
        let anchor = self.0.derive(|builder, condition| {
            start = NodeId(builder.graph.len());
            Ok(condition)
        });
        let (taken, mut results) = (anchor.nest(taken), Vec::new());
        let anchor = anchor.derive(|builder, condition| {
            let (initial, next) = (builder.nodes(otherwise)?, builder.nodes(taken)?);
            results = builder.close_branch(Draft { start, limit: None, initial, condition, next })?;
            Ok(condition)
        });
        anchor.in_place_of(otherwise, &results)
    }
}

impl Handle {
    /// A bundle of the same form, which holds `nodes` of this handle's model. If they are missing, it is broken.
    pub(super) fn in_place_of<B: Bundle>(self, form: B, nodes: &[NodeId]) -> B {
        let mut nodes = nodes.iter().copied();
        form.map_handles(&mut |_| self.with_node(nodes.next()))
    }
}

impl Builder {
    pub(super) fn nodes(&mut self, bundle: impl Bundle) -> Result<Vec<NodeId>, Fault> {
        let mut handles = Vec::new();
        bundle.map_handles(&mut |handle| {
            handles.push(handle);
            handle
        });
        handles.into_iter().map(|handle| self.node(Term::Handle(handle))).collect()
    }

    /// Those that have no precision of their own get the default.
    pub(super) fn with_precisions(&mut self, bundle: impl Bundle) -> Result<Vec<NodeId>, Fault> {
        Ok(self.nodes(bundle)?.into_iter().map(|id| self.cast(id, self.pin(id).or(Some(Pin::Default)))).collect())
    }

    /// A node that equals no other, with the type and the precision of the one that it is `like`.
    pub(super) fn stand_in(&mut self, op: impl FnOnce(usize) -> Op, like: NodeId, domain: Domain) -> NodeId {
        self.add_pinned(Written::Plain(op(self.graph.len())), self.graph[like].ty, domain, self.pin(like))
    }

    /// Each of `new` in the precision of the one whose place it takes.
    pub(super) fn successors(&mut self, old: &[NodeId], new: impl Bundle, what: &str) -> Result<Vec<NodeId>, Fault> {
        old.iter().zip(self.nodes(new)?).map(|(&old, new)| self.succeed(old, new, what)).collect()
    }

    /// The last of the `stand_ins` is spare.
    fn close_loop(
        &mut self,
        meaning: Limit,
        mut draft: Draft,
        limit: NodeId,
        stand_ins: &[NodeId],
    ) -> Result<Vec<NodeId>, Fault> {
        let (count, condition) = (draft.next.len(), draft.condition);
        let whole = Loop {
            kind: LoopKind::AtPoint,
            meaning,
            limit,
            stand_ins: stand_ins[..count].to_vec(),
            initial: draft.initial.clone(),
            condition,
        };
        let before = self.failure_of(&[&draft.initial[..], &[limit]].concat())?;
        let mut in_round = vec![self.failure_of(&[&draft.next[..], &[condition]].concat())?];
        in_round.extend(self.failures_of_carried_tests(&whole, &draft.next)?.into_iter().map(Some));
        if let Some(in_round) = self.earliest(in_round)? {
            draft.initial.push(self.or_none(None));
            draft.next.push(self.binary(Binary::Min, stand_ins[count], in_round)?);
        }
        let mut results = self.region(draft)?;
        let Some(domain) = results.first().map(|&result| self.graph[result].domain) else { return Ok(results) };
        let in_rounds = results.drain(count..).next();
        let at_exit = self.failure_at_exit(&whole, &results, domain)?;
        let failure = self.earliest([before, in_rounds, at_exit])?;
        self.mark(&results, failure);
        Ok(results)
    }

    fn close_branch(&mut self, mut draft: Draft) -> Result<Vec<NodeId>, Fault> {
        let (count, of_condition) = (draft.next.len(), self.failure_of(&[draft.condition])?);
        let arms = [self.failure_of(&draft.initial)?, self.failure_of(&draft.next)?];
        if arms != [None; 2] {
            draft.initial.push(self.or_none(arms[0]));
            draft.next.push(self.or_none(arms[1]));
        }
        let mut results = self.region(draft)?;
        let of_arm = results.drain(count..).next();
        let failure = self.earliest([of_condition, of_arm])?;
        self.mark(&results, failure);
        Ok(results)
    }

    /// Its results, which all have the axes of everything in it.
    fn region(&mut self, draft: Draft) -> Result<Vec<NodeId>, Fault> {
        let domain = self.common_domain(&[&draft.initial[..], &draft.next, &[draft.condition]].concat())?;
        let number = self.drafts.len();
        self.drafts.push(draft.clone());
        let result = |(result, (&initial, &next)): (usize, (&NodeId, &NodeId))| {
            let pin = self.common_pin(&[initial, next]);
            self.add_pinned(Written::Region { draft: number, result }, self.graph[initial].ty, domain, pin)
        };
        Ok(draft.initial.iter().zip(&draft.next).enumerate().map(result).collect())
    }
}
