//! Branches, loops and sweeps.
//!
//! Each `begin_` call returns the block arguments from which the body computes, and [`Builder::end`] takes the values
//! that it has computed. If those may [fail](super::failures), the body carries the failure as one more value.

use super::bodies::Use;
use super::builder::Builder;
use super::grid::Axis;
use super::trace::{AtLimit, BodyKind, TracedBody};
use crate::Result;
use crate::graph::{AXES, Binary, Domain, NodeId, Offset, Reducer, Stagger, Type};

/// How a [sweep](crate::Model::sweep) takes one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From index 0 up. The sweep may read its values at negative offsets.
    Forwards(Axis),
    /// From the last index down. The sweep may read its values at positive offsets.
    Backwards(Axis),
}

impl Builder {
    /// Begins the arm that is taken where `condition` holds. It has no arguments.
    pub fn begin_branch(&mut self, condition: NodeId, otherwise: &[NodeId]) -> Result<()> {
        if self.is_in_column() {
            return self.begin_when(condition, otherwise);
        }
        self.admit_as(condition, Type::Bool, Use::AtPoint, "the condition of a branch")?;
        self.admit(otherwise, Use::AtPoint)?;
        self.begin(BodyKind::Branch, None, otherwise)?.condition = Some(condition);
        Ok(())
    }

    /// Begins a loop that each point runs by itself. [`Self::test`] must follow, before the next values are built.
    pub fn begin_repeat(&mut self, limit: NodeId, at_limit: AtLimit, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        let limit = (self.limit(limit, "the limit of a loop")?, at_limit);
        if self.is_in_column() {
            return self.begin_while(limit, initial);
        }
        self.begin_carrying(BodyKind::Repeat, Some(limit), initial, None)
    }

    /// Begins a loop over the whole grid. [`Self::test`] must follow.
    pub fn begin_iterate(&mut self, limit: NodeId, at_limit: AtLimit, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        let limit = self.limit(limit, "the limit of `iterate`")?;
        // It also carries the number of rounds that are left.
        let carried = [initial, &[limit]].concat();
        let arguments = self.begin_carrying(BodyKind::Iterate, Some((limit, at_limit)), &carried, None)?;
        Ok(arguments[..initial.len()].to_vec())
    }

    /// Begins a sweep, whose values are `outside` beyond an edge.
    pub fn begin_sweep(&mut self, directions: &[Direction], outside: &[NodeId]) -> Result<Vec<NodeId>> {
        let directions = self.directions(directions)?;
        outside.iter().try_for_each(|&value| self.require_grid(value))?;
        let given = self.common_domain(outside)?;
        let swept = (0..AXES).filter(|&axis| directions[axis] != 0 && given.0[axis].is_none());
        let domain = swept.fold(given, |domain, axis| domain.with_axis(axis, Some(Stagger::Cells)));
        self.begin_carrying(BodyKind::Sweep(directions), None, outside, Some(domain))
    }

    /// Gives the innermost loop the condition on which it takes another round.
    pub fn test(&mut self, condition: NodeId) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::AtPoint, "the condition of a loop")?;
        let body = self.innermost()?;
        if body.limit.is_none() || body.condition.is_some() {
            return self.refuse("only a loop with a limit has a condition to test, and it has only one");
        }
        body.condition = Some(condition);
        if body.kind == BodyKind::While { self.test_while(condition) } else { Ok(()) }
    }

    /// Ends the innermost body, which gives the `next` values, and returns its results.
    pub fn end(&mut self, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let body = self.innermost()?.clone();
        if !matches!(body.kind, BodyKind::Columns(_)) {
            self.admit(next, Use::AtPoint)?;
        }
        match body.kind {
            _ if body.limit.is_some() && body.condition.is_none() => self.refuse("this loop has tested no condition"),
            BodyKind::Branch => self.end_branch(body, next),
            BodyKind::Repeat => self.end_repeat(body, next),
            BodyKind::Iterate => self.end_iterate(body, next),
            BodyKind::Sweep(_) => self.end_sweep(body, next),
            BodyKind::Columns(_) => self.end_columns(body, next),
            BodyKind::When | BodyKind::Fold => self.end_block(next),
            BodyKind::While => self.end_while(&body, next),
            BodyKind::Profile(domain) => self.end_profile(&body, domain, next),
        }
    }

    fn limit(&mut self, limit: NodeId, what: &str) -> Result<NodeId> {
        let limit = self.broadcast(limit, Domain::SCALAR, what)?;
        self.admit_as(limit, Type::Int, Use::Whole, what).map(|()| limit)
    }

    fn directions(&self, given: &[Direction]) -> Result<Offset> {
        let mut directions = [0; AXES];
        for &direction in given {
            let (axis, sign) = match direction {
                Direction::Forwards(axis) => (axis, 1),
                Direction::Backwards(axis) => (axis, -1),
            };
            if self.shape().periodic[self.axis(axis)?] {
                return self.refuse(format!("a sweep cannot run along {axis}, which is periodic and has no start"));
            } else if std::mem::replace(&mut directions[axis.index()], sign) != 0 {
                return self.refuse(format!("a sweep takes each axis once, but this one names {axis} twice"));
            }
        }
        if given.is_empty() { self.refuse("a sweep needs an axis to run along") } else { Ok(directions) }
    }

    /// Begins a body with an argument for each initial value. It is on `domain`, or else where that value is.
    fn begin_carrying(
        &mut self,
        kind: BodyKind,
        limit: Option<(NodeId, AtLimit)>,
        initial: &[NodeId],
        domain: Option<Domain>,
    ) -> Result<Vec<NodeId>> {
        self.admit(initial, Use::AtPoint)?;
        let initial = self.with_precisions(initial);
        let id = self.begin(kind, limit, &initial)?.id;
        let argument = |&like: &NodeId| self.argument(id, like, domain.unwrap_or(self.domain(like)));
        let arguments: Vec<NodeId> = initial.iter().map(argument).collect();
        self.innermost()?.arguments.clone_from(&arguments);
        Ok(arguments)
    }

    fn end_branch(&mut self, mut body: TracedBody, taken: &[NodeId]) -> Result<Vec<NodeId>> {
        self.require_alike(&body.initial, taken, "the value of a branch")?;
        body.next = taken.to_vec();
        let of_condition = self.failure_of(body.condition.as_slice())?;
        let arms = [self.failure_of(&body.initial)?, self.failure_of(taken)?];
        if arms != [None; 2] {
            body.initial.push(self.or_none(arms[0]));
            body.next.push(self.or_none(arms[1]));
        }
        let results = self.close_region(body)?;
        let (results, of_arm) = results.split_at(taken.len());
        self.mark(results, [of_condition, of_arm.first().copied()])
    }

    fn end_repeat(&mut self, mut body: TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        body.next = self.successors(&body.arguments, next, "the next value in a loop")?;
        let before = self.failure_of(&[&body.initial, body.limit.map(|(rounds, _)| rounds).as_slice()].concat())?;
        let mut in_round = vec![self.failure_of(&[&body.next, body.condition.as_slice()].concat())?];
        in_round.extend(self.failures_of_carried_tests(&body, &body.next)?.into_iter().map(Some));
        self.carry_failure(&mut body, in_round)?;

        let results = self.close_region(body.clone())?;
        let (results, in_rounds) = results.split_at(next.len());
        let Some(&first) = results.first() else { return Ok(Vec::new()) };
        let at_exit = self.failure_at_exit(&body, self.domain(first))?;
        self.mark(results, [before, in_rounds.first().copied(), at_exit])
    }

    fn end_iterate(&mut self, mut body: TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        const NEXT: &str = "the next value in `iterate`";
        let (arguments, condition) = (body.arguments.clone(), body.condition.expect("it was tested"));
        let (&rounds_left, carried) = arguments.split_last().expect("it counts its rounds");
        self.broadcast(condition, Domain::SCALAR, "the condition of `iterate`")?;
        let has_rounds_left = self.binary(Binary::Less, 0, rounds_left)?;
        let goes_on = self.binary(Binary::And, condition, has_rounds_left)?;
        let one_less = self.binary(Binary::Subtract, rounds_left, 1)?;
        for (new, &old) in self.successors(carried, next, NEXT)?.into_iter().zip(carried) {
            body.next.push(self.broadcast(new, self.domain(old), NEXT)?);
        }
        body.next.push(one_less);

        let before = self.failure_anywhere(&body.initial)?;
        let mut in_round = vec![self.failure_anywhere(&[&body.next[..], &[condition]].concat())?];
        for failure in self.failures_of_carried_tests(&body, &body.next)? {
            in_round.push(Some(self.reduce_all(failure, Reducer::Min)?));
        }
        self.carry_failure(&mut body, in_round)?;
        let results = self.close(TracedBody { condition: Some(goes_on), ..body.clone() }, None, Use::Whole)?;
        let at_exit = self.failure_at_exit(&body, Domain::SCALAR)?;
        self.mark(&results[..next.len()], [before, results.get(arguments.len()).copied(), at_exit])
    }

    /// Every later point may depend on one that has failed, so a failure anywhere is that of all the results.
    fn end_sweep(&mut self, mut body: TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        body.next = self.successors(&body.arguments, next, "the next value in a sweep")?;
        let domain = self.common_domain(&[&body.arguments[..], &body.next].concat())?;
        let of_outside = self.failure_anywhere(&body.initial)?;
        if let Some(failure) = self.failure_of(&body.next)? {
            self.add_failure_argument(&mut body, domain);
            body.next.push(failure);
        }
        let results = self.close(body, Some(domain), Use::Whole)?;
        let of_points = results.get(next.len()).map(|&failure| self.reduce_all(failure, Reducer::Min)).transpose()?;
        self.mark(&results[..next.len()], [of_outside, of_points])
    }

    /// Has a loop carry the earliest failure of its rounds, if a round can have one.
    fn carry_failure(&mut self, body: &mut TracedBody, in_round: Vec<Option<NodeId>>) -> Result<()> {
        if let Some(in_round) = self.earliest(in_round)? {
            let so_far = self.add_failure_argument(body, Domain::SCALAR);
            body.next.push(self.binary(Binary::Min, so_far, in_round)?);
        }
        Ok(())
    }

    /// Adds an argument that starts as no failure.
    fn add_failure_argument(&mut self, body: &mut TracedBody, domain: Domain) -> NodeId {
        let none = self.or_none(None);
        let argument = self.argument(body.id, none, domain);
        body.initial.push(none);
        body.arguments.push(argument);
        argument
    }

    /// The results of a loop or a branch at a point all have the axes of everything in it.
    fn close_region(&mut self, body: TracedBody) -> Result<Vec<NodeId>> {
        let domain = self.common_domain(&[&body.initial, &body.next, body.condition.as_slice()].concat())?;
        self.close(body, Some(domain), Use::AtPoint)
    }
}
