//! The loops and branches of a column program.
//!
//! A block keeps what it carries in variables, which are arrays with no index. Its arguments are loads of those, it
//! ends by storing to them, and its results are loaded after it.

use std::ops::Range;

use crate::Result;
use crate::build::bodies::Use;
use crate::build::builder::{Builder, Frame};
use crate::build::grid::Place;
use crate::build::limits::MAX_COUNT;
use crate::build::trace::{AtLimit, BodyKind, TracedBody};
use crate::graph::{Access, Binary, Domain, Head, Memory, NodeId, Statement, Type};

impl Builder {
    /// Begins statements that act only if `condition` holds. Its results are `otherwise` if it does not.
    pub fn begin_when(&mut self, condition: NodeId, otherwise: &[NodeId]) -> Result<()> {
        self.admit_to_script(&[condition], Use::AtPoint)?;
        self.require_type(condition, Type::Bool, "the condition of a branch")?;
        let variables = self.arrays(&[], otherwise, true)?;
        self.begin_block(BodyKind::When, None, variables)?;
        self.add_head(Head::If(condition))
    }

    /// Begins a loop over `range`. Its first argument is the counter, and the values that it carries follow.
    pub fn begin_fold(&mut self, range: Range<usize>, is_backwards: bool, initial: &[NodeId]) -> Result<Vec<NodeId>> {
        let variables = self.arrays(&[], initial, true)?;
        self.begin_block(BodyKind::Fold, None, variables.clone())?;
        Ok([vec![self.add_counter(range, is_backwards)?], self.get(&variables, &[])?].concat())
    }

    /// Begins fields that vary along the local axes of `place`, for the column to return. Its arguments are an index
    /// for each of those axes.
    pub fn begin_profile(&mut self, place: Place) -> Result<Vec<NodeId>> {
        let (columns, placed) = (self.script()?.domain, self.placed(Domain::SCALAR, place)?);
        if !matches!(self.innermost()?.kind, BodyKind::Columns(_)) {
            return self.refuse("every column has the whole of a profile, so none is made in a loop or a branch");
        }
        let domain = Domain(std::array::from_fn(|axis| columns.0[axis].or(placed.0[axis])));
        self.begin_block(BodyKind::Profile(domain), None, Vec::new())?;
        let mut counters = Vec::new();
        for (_, length) in self.local_shape(domain, "a profile")?.into_iter().rev() {
            counters.insert(0, self.add_counter(0..length as usize, false)?);
        }
        self.innermost()?.arguments.clone_from(&counters);
        Ok(counters)
    }

    pub(in crate::build) fn end_profile(
        &mut self,
        body: &TracedBody,
        domain: Domain,
        values: &[NodeId],
    ) -> Result<Vec<NodeId>> {
        let results: Result<_> =
            values.iter().map(|&value| self.store_result(value, domain, &body.arguments)).collect();
        self.end_block(&[]).and(results)
    }

    /// Begins a loop with a condition. After the `initial` values, it carries the rounds that are left and its failure.
    pub(in crate::build) fn begin_while(
        &mut self,
        limit: (NodeId, AtLimit),
        initial: &[NodeId],
    ) -> Result<Vec<NodeId>> {
        let (rounds, count) = (limit.0, initial.len());
        let carried = [initial, &[rounds, self.or_none(None)]].concat();
        let variables = self.arrays(&[], &carried, true)?;
        let tests = match limit.1 {
            // The condition is tested once more after the last round, to tell whether the limit has cut the loop off.
            AtLimit::Fail => self.chain(rounds, [(Binary::Max, 0), (Binary::Min, i64::MAX - 1), (Binary::Add, 1)])?,
            AtLimit::Accept => rounds,
        };
        self.begin_block(BodyKind::While, Some(limit), variables.clone())?;
        self.add_head(Head::While(tests))?;
        let (initial, arguments) = (self.with_precisions(&carried), self.get(&variables, &[])?);
        let body = self.innermost()?;
        (body.initial, body.arguments) = (initial, arguments);
        Ok(body.arguments[..count].to_vec())
    }

    pub(in crate::build) fn test_while(&mut self, condition: NodeId) -> Result<()> {
        let (body, variables, domain) =
            (self.innermost()?.clone(), self.block()?.variables.clone(), self.script()?.domain);
        let [.., rounds_left, so_far] = body.arguments[..] else { unreachable!("it carries both") };
        let has_rounds_left = self.binary(Binary::Less, 0, rounds_left)?;
        let goes_on = self.binary(Binary::And, condition, has_rounds_left)?;
        let at_exit = self.failure_to_converge(&body, domain, |_, value| value).map(|failure| self.or_none(failure))?;
        let if_ended = self.binary(Binary::Min, so_far, at_exit)?;
        let failure = self.select(goes_on, so_far, if_ended)?;
        self.set(&variables[variables.len() - 1..], &[], &[failure])?;
        // The rest of the round adds to this failure.
        self.innermost()?.next = vec![failure];
        self.write(Statement::Continue(goes_on))
    }

    pub(in crate::build) fn end_while(&mut self, body: &TracedBody, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let variables = std::mem::take(&mut self.block()?.variables);
        let [ref carried @ .., rounds_left, failure] = variables[..] else { unreachable!("it carries both") };
        let unknown = self.failures_of_carried_tests(body, next)?;
        let in_round = self.earliest(unknown.into_iter().map(Some)).map(|failure| self.or_none(failure))?;
        let so_far = self.binary(Binary::Min, body.next[0], in_round)?;
        let one_less = self.binary(Binary::Subtract, body.arguments[carried.len()], 1)?;
        self.set(&[failure, rounds_left], &[], &[so_far, one_less])?;
        self.set(carried, &[], next)?;
        let has_effects = self.array_number(variables[0]).and_then(|own| self.stores_to_first(own))?;
        self.end_block(&[])?;

        let results = self.get(&[carried, &[failure]].concat(), &[])?;
        let failure = results[carried.len()];
        self.mark(&results, [matches!(body.limit, Some((_, AtLimit::Fail))).then_some(failure)])?;
        if has_effects {
            // What the loop has stored is used whatever becomes of its results, and storing this counts as a use.
            self.arrays(&[], &[failure], true)?;
        }
        Ok(results[..carried.len()].to_vec())
    }

    /// Stores the `next` values of the innermost block, closes it, and loads its results.
    pub(in crate::build) fn end_block(&mut self, next: &[NodeId]) -> Result<Vec<NodeId>> {
        let variables = self.block()?.variables.clone();
        self.set(&variables, &[], next)?;
        let Frame { heads, statements, .. } = self.open.pop().expect("it is the innermost body");
        let wrapped = heads.into_iter().rfold(statements, |inner, head| vec![Statement::Block(head, inner)]);
        self.block()?.statements.extend(wrapped);
        self.get(&variables, &[])
    }

    fn begin_block(&mut self, kind: BodyKind, limit: Option<(NodeId, AtLimit)>, variables: Vec<NodeId>) -> Result<()> {
        self.begin(kind, limit, &[])?;
        self.block().map(|block| block.variables = variables)
    }

    fn add_head(&mut self, head: Head) -> Result<()> {
        let start = NodeId(self.trace.graph.len());
        self.script()?.starts.push(start);
        self.block().map(|block| block.heads.push(head))
    }

    /// Puts the statements of the innermost block in one more loop, and returns its counter.
    fn add_counter(&mut self, range: Range<usize>, is_backwards: bool) -> Result<NodeId> {
        if range.end > MAX_COUNT {
            return self.refuse(format!("a loop in a column may count up to {MAX_COUNT}, but not {range:?}"));
        }
        let (low, high) = (range.start.min(range.end) as i64, range.end as i64);
        let (like, domain) = (self.node(0), self.script()?.domain);
        // The counter is the first node of its loop.
        self.add_head(Head::For { counter: NodeId(self.trace.graph.len()), low, high, is_backwards })?;
        self.block_argument(like, domain)
    }

    /// Whether the innermost block stores to any of the first so many arrays.
    fn stores_to_first(&mut self, arrays: usize) -> Result<bool> {
        let mut stores = false;
        Statement::walk(&self.block()?.statements, &mut |statement| {
            if let Statement::Store(Access { memory: Memory::Array(array), .. }, _) = statement {
                stores |= *array < arrays;
            }
        });
        Ok(stores)
    }
}
