//! Proves that a column's indices are in range, and that its arrays are set before they are read.
//!
//! Most indices follow from the counters of loops, whose ranges are constants. Bounds on the counters prove most of
//! those at once. For the rest, the loops are run here, with only the integers that follow from their counters. Where
//! the rounds of a loop set nothing for each other, bounds usually prove all the later ones in one run.
//!
//! A branch that depends on anything else is a *guard*. An element that is stored under some guards may be loaded under
//! the same ones, in a later loop too: `when(is_wet(k), ..)` is one guard wherever `k` has the same value.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::rc::Rc;

use super::arrays::outer_arrays_set;
use crate::build::{Script, Trace, Traced};
use crate::graph::{Access, Bounds, Domain, Head, Interval, Memory, NodeId, Op, Statement};

/// After about this many statements and operations, whatever is still in question counts as unproven.
const MAX_WORK: usize = 1 << 22;

/// Conditions are compared through this many operations.
const MAX_DEPTH: usize = 10;

/// The hashes of some conditions.
type Guards = Rc<Vec<u64>>;

/// What could not be proven.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Doubts {
    /// The loads and stores whose indices may be out of range.
    pub accesses: HashSet<Statement>,
    /// The arrays that may be read where they are not set.
    pub arrays: HashSet<usize>,
}

struct Prover<'a> {
    trace: &'a Trace,
    script: &'a Script,
    counters: Vec<(NodeId, Interval)>,
    guards: Guards,
    /// For each array that starts unset, the guards under which each element has been set.
    set_under: Vec<Vec<Option<Guards>>>,
    /// What each load reads, and how many loops are around it.
    loads: HashMap<NodeId, (&'a Access, usize)>,
    work: Cell<usize>,
    doubts: Doubts,
}

/// Those about the `statements` of the latest script.
pub(super) fn doubts(trace: &Trace, statements: &[Statement]) -> Doubts {
    let script = trace.scripts.last().expect("a column has begun");
    let (set_under, (counters, guards, loads, work, doubts)) =
        (vec![Vec::new(); script.arrays.len()], Default::default());
    let mut prover = Prover { trace, script, counters, guards, set_under, loads, work, doubts };
    let questions = prover.questions(statements);
    let at_most = std::mem::take(&mut prover.doubts);
    prover.run(&questions);
    if prover.is_exhausted() { at_most } else { prover.doubts }
}

impl<'a> Prover<'a> {
    /// Doubts all that bounds on the counters do not prove, and returns the statements that bear on that.
    fn questions(&mut self, body: &'a [Statement]) -> Vec<Statement> {
        let mut questions = Vec::new();
        for statement in body {
            if let Statement::Load(loaded, access) = statement {
                self.loads.insert(*loaded, (access, self.counters.len()));
            }
            match statement {
                Statement::Declare(array, None) => {
                    self.doubts.arrays.insert(*array);
                    questions.push(statement.clone());
                }
                Statement::Load(_, access) | Statement::Store(access, _) => {
                    let is_unset = matches!(access.memory, Memory::Array(array) if self.doubts.arrays.contains(&array));
                    self.locate(statement, access);
                    if is_unset || self.doubts.accesses.contains(statement) {
                        questions.push(statement.clone());
                    }
                }
                Statement::Block(head, inner) => {
                    let depth = self.counters.len();
                    if let Head::For { counter, low, high, .. } = *head {
                        self.counters.push((counter, Interval { least: low, most: (high - 1).max(low) }));
                    }
                    let inner = self.questions(inner);
                    self.counters.truncate(depth);
                    questions.extend((!inner.is_empty()).then_some(Statement::Block(*head, inner)));
                }
                _ => {}
            }
        }
        questions
    }

    fn run(&mut self, questions: &[Statement]) {
        for question in questions {
            self.charge(1);
            match *question {
                _ if self.is_exhausted() => return,
                Statement::Declare(array, _) => {
                    let length = self.script.arrays[array].1.iter().product::<i64>() as usize;
                    self.charge(length / 16);
                    self.set_under[array] = vec![None; if self.is_exhausted() { 0 } else { length }];
                }
                Statement::Load(_, ref access) | Statement::Store(ref access, _) => self.access(question, access),
                Statement::Block(Head::For { counter, low, high, is_backwards }, ref inner) => {
                    self.run_loop(counter, low..high, is_backwards, inner);
                }
                Statement::Block(Head::If(condition), ref inner) => match self.interval(condition).single() {
                    Some(0) => {}
                    Some(_) => self.run(inner),
                    None => self.run_under(self.hash_of(condition, MAX_DEPTH), inner),
                },
                // No later guard has this number, so what the loop sets counts only inside it.
                Statement::Block(Head::While(_), ref inner) => self.run_under(self.work.get() as u64, inner),
                _ => {}
            }
        }
    }

    fn run_loop(&mut self, counter: NodeId, mut values: Range<i64>, is_backwards: bool, inner: &[Statement]) {
        let mut is_first = true;
        while let Some(value) = if is_backwards { values.next_back() } else { values.next() } {
            self.run_with(counter, Interval::exactly(value), inner);
            // The first round has usually raised whatever doubts the loop will.
            let may_be_alike = std::mem::take(&mut is_first) && values.end - values.start > 1;
            if self.is_exhausted() || may_be_alike && self.proves_together(counter, &values, inner) {
                return;
            }
        }
    }

    /// Whether one run, with the counter anywhere in `values`, shows that those rounds change nothing that is known.
    fn proves_together(&mut self, counter: NodeId, values: &Range<i64>, inner: &[Statement]) -> bool {
        if outer_arrays_set(inner).into_iter().any(|array| self.is_in_question(array)) {
            return false;
        }
        let before = self.doubts.clone();
        self.run_with(counter, Interval { least: values.start, most: values.end - 1 }, inner);
        std::mem::replace(&mut self.doubts, before) == self.doubts
    }

    /// Whether an array starts unset, and no read of an unset element has been found.
    fn is_in_question(&self, array: usize) -> bool {
        !self.set_under[array].is_empty() && !self.doubts.arrays.contains(&array)
    }

    fn run_with(&mut self, counter: NodeId, value: Interval, questions: &[Statement]) {
        self.counters.push((counter, value));
        self.run(questions);
        self.counters.pop();
    }

    fn run_under(&mut self, guard: u64, questions: &[Statement]) {
        let outer = self.guards.clone();
        Rc::make_mut(&mut self.guards).push(guard);
        self.run(questions);
        self.guards = outer;
    }

    fn access(&mut self, statement: &Statement, access: &Access) {
        let is_load = matches!(statement, Statement::Load(..));
        let (shape, reached) = self.locate(statement, access);
        let Memory::Array(array) = access.memory else { return };
        self.charge(reached.count() / 8);
        if !self.is_in_question(array) {
            return;
        }
        let (set_under, guards) = (&mut self.set_under[array], &self.guards);
        let hold = |own: &Guards| own.iter().all(|guard| guards.contains(guard));
        let is_set = |element| set_under[shape.position(element)].as_ref().is_some_and(hold);
        if is_load && !reached.points().all(is_set) {
            self.doubts.arrays.insert(array);
        } else if !is_load && reached.count() == 1 && !is_set(reached.low) {
            set_under[shape.position(reached.low)] = Some(guards.clone());
        }
    }

    /// Values with the same hash are equal in a column. Those with different ones may be too.
    fn hash_of(&self, id: NodeId, depth: usize) -> u64 {
        let (hasher, node) = (BuildHasherDefault::<DefaultHasher>::new(), &self.trace[id]);
        let of = |parts: &[NodeId]| Vec::from_iter(parts.iter().map(|&part| self.hash_of(part, depth - 1)));
        match (&node.op, self.loads.get(&id), self.counter(id)) {
            // Two counters are equal only if their values are known.
            (.., Some(value)) => hasher.hash_one((0, value.single().ok_or(id))),
            _ if id.0 < self.script.starts[0] || node.domain == Domain::SCALAR => hasher.hash_one((1, id)),
            (Traced::Plain(Op::Pointwise(op, operands)), ..) if depth > 0 => hasher.hash_one((2, op, of(operands))),
            (Traced::Cast(operand, precision), ..) if depth > 0 => hasher.hash_one((3, precision, of(&[*operand]))),
            // Fields and tables do not change, so a load from one follows from its indices.
            (_, Some((Access { memory, indices, .. }, _)), _) if depth > 0 && !matches!(memory, Memory::Array(_)) => {
                hasher.hash_one((4, memory, of(&Vec::from_iter(indices.iter().map(|index| index.slot)))))
            }
            // Anything else has one value in each round of the loops around it.
            (_, load, _) => {
                let loops = load.map_or(usize::MAX, |&(_, loops)| loops).min(self.counters.len());
                hasher.hash_one((5, id, &self.counters[..loops]))
            }
        }
    }

    /// All elements, and those that the access may reach once its indices are clamped. Doubts it if they need to be.
    fn locate(&mut self, statement: &Statement, access: &Access) -> (Bounds, Bounds) {
        let (mut shape, mut reached) = (Bounds::POINT, Bounds::POINT);
        for (axis, index) in access.indices.iter().enumerate().filter(|_| !matches!(access.memory, Memory::Table(_))) {
            let (interval, last) = (self.interval(index.slot), index.length - 1);
            if !interval.lies_in(0, last) {
                self.doubts.accesses.insert(statement.clone());
            }
            shape = shape.with_axis(axis, 0, index.length);
            reached = reached.with_axis(axis, interval.least.clamp(0, last), interval.most.clamp(0, last) + 1);
        }
        (shape, reached)
    }

    fn interval(&self, id: NodeId) -> Interval {
        self.trace.interval(id, &|id| self.counter(id))
    }

    /// The values that a node may have here, if it is a counter.
    fn counter(&self, id: NodeId) -> Option<Interval> {
        self.charge(1);
        self.counters.iter().find(|(counter, _)| *counter == id).map(|it| it.1)
    }

    fn charge(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    fn is_exhausted(&self) -> bool {
        self.work.get() > MAX_WORK
    }
}
