//! The loops and branches of a column program.
//!
//! A block keeps what it carries in variables, which are arrays with no index. Its arguments are loads of those, it
//! ends by storing to them, and its results are loaded after it.

use std::mem::take;
use std::ops::Range;

use super::arrays::{MAX_COUNT, outer_arrays_set};
use crate::Result;
use crate::build::{AtLimit, BodyKind, Builder, Place, TracedBody, Use};
use crate::graph::{Binary, Domain, Head, NodeId, Statement, Type};

impl Builder {
    /// Begins statements that act only if `condition` holds. Its results are `otherwise` if it does not.
    pub fn begin_when(&mut self, condition: NodeId, otherwise: &[NodeId]) -> Result<()> {
        self.admit_to_script(&[condition], Use::AtPoint)?;
        self.require_type(condition, Type::Bool, "the condition of a branch")?;
        let variables = self.arrays(&[], otherwise, true)?;
        self.begin(BodyKind::Block)?.variables = variables;
        self.add_head(Head::If(condition))
    }

    /// Begins a loop over `range`. Its first argument is the counter, and the values that it carries follow.
    pub fn begin_fold(&mut self, range: Range<usize>, is_backwards: bool, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        let variables = self.arrays(&[], initial, true)?;
        self.begin(BodyKind::Block)?.variables = variables.clone();
        Ok([vec![self.add_counter(range, is_backwards)?], self.get(&variables, &[])?].concat())
    }

    /// Begins fields that vary along the local axes of `place`, for the column to return. Its arguments are an index
    /// for each of those axes.
    pub fn begin_profile(&mut self, place: Place) -> Result<Vec<NodeId>> {
        let (columns, placed) = (self.script()?.domain, self.placed(Domain::SCALAR, place)?);
        let is_outermost = matches!(self.innermost()?.kind, BodyKind::Columns(_));
        ensure!(self, is_outermost, "every column has the whole of a profile, so none is made in a loop or a branch");
        let domain = Domain(std::array::from_fn(|axis| columns.0[axis].or(placed.0[axis])));
        self.begin(BodyKind::Profile(domain))?;
        for (_, length) in self.local_shape(domain, "a profile")?.into_iter().rev() {
            let counter = self.add_counter(0..length as usize, false)?;
            self.block()?.arguments.insert(0, counter);
        }
        Ok(self.block()?.arguments.clone())
    }

    /// Returns the nodes that name the new results.
    pub(in crate::build) fn end_profile(&mut self, domain: Domain, values: &[NodeId]) -> Result<Vec<NodeId>> {
        let (counters, first) = (self.block()?.arguments.clone(), self.script()?.results.len());
        values.iter().try_for_each(|&value| self.store_result(value, domain, &counters).map(drop))?;
        self.end_block(&[])?;
        Ok(self.script()?.results[first..].to_vec())
    }

    /// Begins a loop with a condition. After the `initial` values, it carries the rounds that are left and its failure.
    pub(in crate::build) fn begin_while(&mut self, limit: NodeId, at_limit: AtLimit, initial: &[NodeId]) -> Result<()> {
        let carried = [initial, &[limit, self.or_none(None)]].concat();
        let variables = self.arrays(&[], &carried, true)?;
        let tests = match at_limit {
            // The condition is tested once more after the last round, to tell whether the limit has cut the loop off.
            AtLimit::Fail => self.clamped(limit, i64::MAX).and_then(|rounds| self.binary(Binary::Add, rounds, 1))?,
            AtLimit::Accept => limit,
        };
        self.begin(BodyKind::Block)?;
        self.add_head(Head::While(tests))?;
        let (initial, arguments) = (self.with_precisions(&carried), self.get(&variables, &[])?);
        self.block().map(|body| (body.initial, body.arguments, body.variables) = (initial, arguments, variables))
    }

    pub(in crate::build) fn test_while(&mut self, condition: NodeId) -> Result<()> {
        let (body, domain) = (self.block()?.clone(), self.script()?.domain);
        let [.., rounds_left, so_far] = body.arguments[..] else { unreachable!("it carries both") };
        let goes_on = self.goes_on(condition, rounds_left)?;
        let at_exit = self.failure_to_converge(&body, domain).map(|failure| self.or_none(failure))?;
        let if_ended = self.binary(Binary::Min, so_far, at_exit)?;
        let failure = self.select(goes_on, so_far, if_ended)?;
        self.set(&body.variables[body.variables.len() - 1..], &[], &[failure])?;
        // The rest of the round adds to this failure.
        self.block()?.next = vec![failure];
        self.write(Statement::Continue(goes_on))
    }

    pub(in crate::build) fn end_while(&mut self, body: &TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let [ref carried @ .., rounds_left, failure] = body.variables[..] else { unreachable!("it carries both") };
        self.require_alike(carried, next, "the next value in a loop")?;
        let in_round = self.failure_of_round(body, next, None).map(|failure| self.or_none(failure))?;
        let so_far = self.binary(Binary::Min, body.next[0], in_round)?;
        let one_less = self.binary(Binary::Subtract, body.arguments[carried.len()], 1)?;
        self.set(&[failure, rounds_left], &[], &[so_far, one_less])?;
        self.set(carried, &[], next)?;

        let results = self.end_block(&[carried, &[failure]].concat())?;
        let (failure, own) = (results[carried.len()], self.array_number(body.variables[0])?);
        self.mark(&results, [body.must_converge.then_some(failure)])?;
        if outer_arrays_set(&body.statements).into_iter().any(|array| array < own) {
            // What the loop has stored is used whatever becomes of its results, and storing this counts as a use.
            self.arrays(&[], &[failure], true)?;
        }
        Ok(results[..carried.len()].to_vec())
    }

    /// Closes the innermost block, and loads its results from `variables`.
    pub(in crate::build) fn end_block(&mut self, variables: &[NodeId]) -> Result<Vec<NodeId>> {
        let TracedBody { heads, statements, .. } = self.block()?;
        let wrapped = heads.iter().rfold(take(statements), |inner, &head| vec![Statement::Block(head, inner)]);
        self.open.pop();
        self.block()?.statements.extend(wrapped);
        self.get(variables, &[])
    }

    fn add_head(&mut self, head: Head) -> Result<()> {
        let start = self.trace.graph.len();
        self.script()?.starts.push(start);
        self.block().map(|block| block.heads.push(head))
    }

    /// Puts the statements of the innermost block in one more loop, and returns its counter.
    fn add_counter(&mut self, range: Range<usize>, is_backwards: bool) -> Result<NodeId> {
        ensure!(self, range.end <= MAX_COUNT, "a loop in a column may count up to {MAX_COUNT}, but not {range:?}");
        let (low, high) = (range.start.min(range.end) as i64, range.end as i64);
        let (like, domain) = (self.node(0), self.script()?.domain);
        // The counter is the first node of its loop.
        self.add_head(Head::For { counter: NodeId(self.trace.graph.len()), low, high, is_backwards })?;
        self.block_argument(like, domain)
    }
}
