//! Branches, loops and sweeps.
//!
//! Each `begin_` call returns the block arguments from which the body computes, and [`Builder::end`] takes the values
//! that it has computed. If those may [fail](super::failures), the body carries the failure as one more value.

use super::{AtLimit, Axis, BodyKind, Builder, TracedBody, Use};
use crate::Result;
use crate::graph::{AXES, Binary, Domain, NodeId, Stagger, Type};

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
        let body = self.begin(BodyKind::Branch)?;
        (body.initial, body.condition) = (otherwise.to_vec(), Some(condition));
        Ok(())
    }

    /// Begins a loop that each point runs by itself. [`Self::test`] must follow, before the next values are built.
    pub fn begin_repeat(&mut self, limit: NodeId, at_limit: AtLimit, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        self.admit_limit(limit, "the limit of a loop")?;
        match self.is_in_column() {
            true => self.begin_while(limit, at_limit, initial)?,
            false => self.begin_carrying(BodyKind::Repeat, initial, None)?,
        }
        self.limited(limit, at_limit, initial.len())
    }

    /// Begins a loop over the whole grid. [`Self::test`] must follow.
    pub fn begin_iterate(&mut self, limit: NodeId, at_limit: AtLimit, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        self.admit_limit(limit, "the limit of `iterate`")?;
        // It also carries the number of rounds that are left.
        self.begin_carrying(BodyKind::Iterate, &[initial, &[limit]].concat(), None)?;
        self.limited(limit, at_limit, initial.len())
    }

    /// Begins a sweep, whose values are `outside` beyond an edge.
    pub fn begin_sweep(&mut self, directions: &[Direction], outside: &[NodeId]) -> Result<Vec<NodeId>> {
        ensure!(self, !directions.is_empty(), "a sweep needs an axis to run along");
        let mut signs = [0; AXES];
        for &direction in directions {
            let (Direction::Forwards(axis) | Direction::Backwards(axis)) = direction;
            let has_start = !self.shape().periodic[self.axis(axis)?];
            ensure!(self, has_start, "a sweep cannot run along {axis}, which is periodic and has no start");
            ensure!(self, signs[axis.index()] == 0, "a sweep takes each axis once, but this one names {axis} twice");
            signs[axis.index()] = if direction == Direction::Forwards(axis) { 1 } else { -1 };
        }
        outside.iter().try_for_each(|&value| self.require_grid(value))?;
        let given = self.common_domain(outside)?;
        let domain = Domain(std::array::from_fn(|axis| given.0[axis].or((signs[axis] != 0).then_some(Stagger::Cells))));
        self.begin_carrying(BodyKind::Sweep(signs), outside, Some(domain))?;
        Ok(self.innermost()?.arguments.clone())
    }

    /// Gives the innermost loop the condition on which it takes another round.
    pub fn test(&mut self, condition: NodeId) -> Result<()> {
        self.admit_as(condition, Type::Bool, Use::AtPoint, "the condition of a loop")?;
        let body = self.innermost()?;
        if body.limit.is_none() || body.condition.is_some() {
            return self.refuse("only a loop with a limit has a condition to test, and it has only one");
        }
        body.condition = Some(condition);
        if body.kind == BodyKind::Block { self.test_while(condition) } else { Ok(()) }
    }

    /// Ends the innermost body, which gives the `next` values, and returns its results.
    pub fn end(&mut self, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let body = self.innermost()?.clone();
        if !matches!(body.kind, BodyKind::Columns(_)) {
            self.admit(next, Use::AtPoint)?;
        }
        ensure!(self, body.limit.is_none() || body.condition.is_some(), "this loop has tested no condition");
        match body.kind {
            BodyKind::Branch => self.end_branch(body, next),
            BodyKind::Repeat => self.end_repeat(body, next),
            BodyKind::Iterate => self.end_iterate(body, next),
            BodyKind::Sweep(_) => self.end_sweep(body, next),
            BodyKind::Columns(_) => self.end_columns(body, next),
            BodyKind::Block if body.limit.is_some() => self.end_while(&body, next),
            BodyKind::Block => self.set(&body.variables, &[], next).and_then(|()| self.end_block(&body.variables)),
            BodyKind::Profile(domain) => self.end_profile(domain, next),
        }
    }

    /// Whether a loop that counts its rounds takes another.
    pub(super) fn goes_on(&mut self, condition: NodeId, rounds_left: NodeId) -> Result<NodeId> {
        self.binary(Binary::Less, 0, rounds_left).and_then(|has_rounds| self.binary(Binary::And, condition, has_rounds))
    }

    fn admit_limit(&mut self, limit: NodeId, what: &str) -> Result<()> {
        self.broadcast(limit, Domain::SCALAR, what)?;
        self.admit_as(limit, Type::Int, Use::Whole, what)
    }

    /// Gives the innermost body its limit, and returns the `count` arguments that the model sees.
    fn limited(&mut self, limit: NodeId, at_limit: AtLimit, count: usize) -> Result<Vec<NodeId>> {
        let body = self.innermost()?;
        (body.limit, body.must_converge) = (Some(limit), at_limit == AtLimit::Fail);
        Ok(body.arguments[..count].to_vec())
    }

    /// Begins a body with an argument for each initial value. It is on `domain`, or else where that value is.
    fn begin_carrying(&mut self, kind: BodyKind, initial: &[NodeId], domain: Option<Domain>) -> Result<()> {
        self.admit(initial, Use::AtPoint)?;
        let (initial, id) = (self.with_precisions(initial), self.begin(kind)?.id);
        let arguments = initial.iter().map(|&it| self.argument(id, it, domain.unwrap_or(self.domain(it)))).collect();
        self.innermost().map(|body| (body.initial, body.arguments) = (initial, arguments))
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
        let results = self.close(&body)?;
        self.mark(&results[..taken.len()], [of_condition, results.get(taken.len()).copied()])
    }

    /// A loop at a point has a failure at each point.
    fn end_repeat(&mut self, mut body: TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        body.next = self.successors(&body.arguments, next, "the next value in a loop")?;
        let before = self.failure_of(&[&body.initial, body.limit.as_slice()].concat())?;
        let inherited = self.failure_of(&[&body.next, body.condition.as_slice()].concat())?;
        self.carry_failure(&mut body, inherited)?;

        let results = self.close(&body)?;
        let Some(&first) = results.first() else { return Ok(results) };
        let at_exit = self.failure_at_exit(&body, self.domain(first))?;
        self.mark(&results[..next.len()], [before, results.get(next.len()).copied(), at_exit])
    }

    /// `iterate` has one failure for all points.
    fn end_iterate(&mut self, mut body: TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        const NEXT: &str = "the next value in `iterate`";
        let (arguments, condition) = (body.arguments.clone(), body.condition.expect("it was tested"));
        let (&rounds_left, carried) = arguments.split_last().expect("it counts its rounds");
        self.broadcast(condition, Domain::SCALAR, "the condition of `iterate`")?;
        let goes_on = self.goes_on(condition, rounds_left)?;
        let one_less = self.binary(Binary::Subtract, rounds_left, 1)?;
        for (new, &old) in self.successors(carried, next, NEXT)?.into_iter().zip(carried) {
            body.next.push(self.broadcast(new, self.domain(old), NEXT)?);
        }
        body.next.push(one_less);

        let before = self.failure_anywhere(&body.initial)?;
        let inherited = self.failure_anywhere(&[&body.next[..], &[condition]].concat())?;
        self.carry_failure(&mut body, inherited)?;
        let results = self.close(&TracedBody { condition: Some(goes_on), ..body.clone() })?;
        let at_exit = self.failure_at_exit(&body, Domain::SCALAR)?;
        self.mark(&results[..next.len()], [before, results.get(arguments.len()).copied(), at_exit])
    }

    /// Has a loop carry the earliest failure of its rounds, if a round can have one.
    fn carry_failure(&mut self, body: &mut TracedBody, inherited: Option<NodeId>) -> Result<()> {
        if let Some(in_round) = self.failure_of_round(body, &body.next, inherited)? {
            let so_far = self.add_failure_argument(body, Domain::SCALAR);
            body.next.push(self.binary(Binary::Min, so_far, in_round)?);
        }
        Ok(())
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
        let results = self.close(&body)?;
        let of_points = self.first_anywhere(results.get(next.len()).copied())?;
        self.mark(&results[..next.len()], [of_outside, of_points])
    }

    /// Adds an argument that starts as no failure.
    fn add_failure_argument(&mut self, body: &mut TracedBody, domain: Domain) -> NodeId {
        let none = self.or_none(None);
        let argument = self.argument(body.id, none, domain);
        body.initial.push(none);
        body.arguments.push(argument);
        argument
    }
}
