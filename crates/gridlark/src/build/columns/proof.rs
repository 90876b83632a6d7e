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
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use crate::build::trace::{Script, Trace, Traced};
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
    /// The accesses whose indices may be out of range, numbered in the order that they are written.
    pub accesses: HashSet<usize>,
    /// The arrays that may be read where they are not set.
    pub arrays: HashSet<usize>,
}

/// A statement that bears on something in question.
enum Question<'a> {
    Declare(usize),
    Access { number: usize, access: &'a Access, is_load: bool },
    Block(Head, Vec<Question<'a>>),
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
    accesses_seen: usize,
    work: Cell<usize>,
    doubts: Doubts,
}

pub(super) fn doubts(trace: &Trace, script: &Script, statements: &[Statement]) -> Doubts {
    let (counters, guards, loads, doubts) = Default::default();
    let set_under = vec![Vec::new(); script.arrays.len()];
    let mut prover =
        Prover { trace, script, counters, guards, set_under, loads, accesses_seen: 0, work: Cell::new(0), doubts };
    let questions = prover.questions(statements);
    let at_most = std::mem::take(&mut prover.doubts);
    prover.run(&questions);
    if prover.is_exhausted() { at_most } else { prover.doubts }
}

impl<'a> Prover<'a> {
    /// Also doubts all that bounds on the counters do not prove.
    fn questions(&mut self, body: &'a [Statement]) -> Vec<Question<'a>> {
        let mut questions = Vec::new();
        for statement in body {
            if let Statement::Load(loaded, access) = statement {
                self.loads.insert(*loaded, (access, self.counters.len()));
            }
            match statement {
                Statement::Declare(array, None) => {
                    self.doubts.arrays.insert(*array);
                    questions.push(Question::Declare(*array));
                }
                Statement::Load(_, access) | Statement::Store(access, _) => {
                    let (number, is_load) = (self.accesses_seen, matches!(statement, Statement::Load(..)));
                    self.accesses_seen += 1;
                    let is_unset = matches!(access.memory, Memory::Array(array) if self.doubts.arrays.contains(&array));
                    self.locate(number, access);
                    if is_unset || self.doubts.accesses.contains(&number) {
                        questions.push(Question::Access { number, access, is_load });
                    }
                }
                Statement::Block(head, inner) => {
                    let depth = self.counters.len();
                    if let Head::For { counter, low, high, .. } = *head {
                        self.counters.push((counter, Interval { least: low, most: (high - 1).max(low) }));
                    }
                    let inner = self.questions(inner);
                    self.counters.truncate(depth);
                    questions.extend((!inner.is_empty()).then_some(Question::Block(*head, inner)));
                }
                _ => {}
            }
        }
        questions
    }

    fn run(&mut self, questions: &[Question]) {
        for question in questions {
            self.charge(1);
            match *question {
                _ if self.is_exhausted() => return,
                Question::Declare(array) => {
                    let length = self.script.arrays[array].1.iter().product::<i64>() as usize;
                    self.charge(length / 16);
                    self.set_under[array] = vec![None; if self.is_exhausted() { 0 } else { length }];
                }
                Question::Access { number, access, is_load } => self.access(number, access, is_load),
                Question::Block(Head::For { counter, low, high, is_backwards }, ref inner) => {
                    self.run_loop(counter, low..high, is_backwards, inner);
                }
                Question::Block(Head::If(condition), ref inner) => match self.interval(condition).single() {
                    Some(0) => {}
                    Some(_) => self.run(inner),
                    None => self.run_under(self.hash_of(condition, MAX_DEPTH), inner),
                },
                // No later guard has this number, so what the loop sets counts only inside it.
                Question::Block(Head::While(_), ref inner) => self.run_under(self.work.get() as u64, inner),
            }
        }
    }

    fn run_loop(&mut self, counter: NodeId, mut values: Range<i64>, is_backwards: bool, inner: &[Question]) {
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
    fn proves_together(&mut self, counter: NodeId, values: &Range<i64>, inner: &[Question]) -> bool {
        if self.sets_outer_array(inner, &mut Vec::new()) {
            return false;
        }
        let before = self.doubts.clone();
        self.run_with(counter, Interval { least: values.start, most: values.end - 1 }, inner);
        std::mem::replace(&mut self.doubts, before) == self.doubts
    }

    /// Whether `questions` store to an array that is still in question, other than their `own`, which they declare.
    fn sets_outer_array(&self, questions: &[Question], own: &mut Vec<usize>) -> bool {
        questions.iter().any(|question| match question {
            Question::Declare(array) => {
                own.push(*array);
                false
            }
            Question::Access { access: Access { memory: Memory::Array(array), .. }, is_load: false, .. } => {
                self.is_in_question(*array) && !own.contains(array)
            }
            Question::Access { .. } => false,
            Question::Block(_, inner) => self.sets_outer_array(inner, own),
        })
    }

    /// Whether an array starts unset, and no read of an unset element has been found.
    fn is_in_question(&self, array: usize) -> bool {
        !self.set_under[array].is_empty() && !self.doubts.arrays.contains(&array)
    }

    fn run_with(&mut self, counter: NodeId, value: Interval, questions: &[Question]) {
        self.counters.push((counter, value));
        self.run(questions);
        self.counters.pop();
    }

    fn run_under(&mut self, guard: u64, questions: &[Question]) {
        let outer = self.guards.clone();
        Rc::make_mut(&mut self.guards).push(guard);
        self.run(questions);
        self.guards = outer;
    }

    fn access(&mut self, number: usize, access: &Access, is_load: bool) {
        let (shape, reached) = self.locate(number, access);
        let Memory::Array(array) = access.memory else { return };
        self.charge(reached.count() / 8);
        if !self.is_in_question(array) {
            return;
        }
        let (set_under, guards) = (&mut self.set_under[array], &self.guards);
        let is_set = |element| {
            set_under[shape.position(element)]
                .as_ref()
                .is_some_and(|own| own.iter().all(|guard| guards.contains(guard)))
        };
        match is_load {
            true if !reached.points().all(is_set) => _ = self.doubts.arrays.insert(array),
            false if reached.count() == 1 && !is_set(reached.low) => {
                set_under[shape.position(reached.low)] = Some(guards.clone())
            }
            _ => {}
        }
    }

    /// Values with the same hash are equal in a column. Those with different ones may be too.
    fn hash_of(&self, id: NodeId, depth: usize) -> u64 {
        self.charge(1);
        let (mut hasher, node) = (DefaultHasher::new(), &self.trace[id]);
        let of = |parts: Vec<NodeId>| parts.into_iter().map(|part| self.hash_of(part, depth - 1)).collect::<Vec<_>>();
        let counter = self.counters.iter().find(|(counter, _)| *counter == id);
        match (&node.op, self.loads.get(&id), counter) {
            // Two counters are equal only if their values are known.
            (.., Some((_, value))) => (0, value.single().ok_or(id)).hash(&mut hasher),
            _ if id < self.script.starts[0] || node.domain == Domain::SCALAR => (1, id).hash(&mut hasher),
            (Traced::Plain(Op::Pointwise(op, operands)), ..) if depth > 0 => {
                (2, op, of(operands.clone())).hash(&mut hasher)
            }
            (Traced::Cast(operand, precision), ..) if depth > 0 => (3, precision, of(vec![*operand])).hash(&mut hasher),
            // Fields and tables do not change, so a load from one follows from its indices.
            (_, Some((access, _)), _) if depth > 0 && !matches!(access.memory, Memory::Array(_)) => {
                (4, access.memory, of(access.indices.iter().map(|index| index.slot).collect())).hash(&mut hasher);
            }
            // Anything else has one value in each round of the loops around it.
            (_, load, _) => {
                let around =
                    load.map_or(&self.counters[..], |&(_, loops)| &self.counters[..loops.min(self.counters.len())]);
                (5, id, around).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// All elements, and those that the access may reach once its indices are clamped. Doubts it if they need to be.
    fn locate(&mut self, number: usize, access: &Access) -> (Bounds, Bounds) {
        let (mut shape, mut reached) = (Bounds::POINT, Bounds::POINT);
        for (axis, index) in access.indices.iter().enumerate().filter(|_| !matches!(access.memory, Memory::Table(_))) {
            let (interval, last) = (self.interval(index.slot), index.length - 1);
            if !interval.lies_in(0, last) {
                self.doubts.accesses.insert(number);
            }
            shape = shape.with_axis(axis, 0, index.length);
            reached = reached.with_axis(axis, interval.least.clamp(0, last), interval.most.clamp(0, last) + 1);
        }
        (shape, reached)
    }

    fn interval(&self, id: NodeId) -> Interval {
        self.trace.interval(id, &|id| {
            self.charge(1);
            self.counters.iter().find(|(counter, _)| *counter == id).map(|it| it.1)
        })
    }

    fn charge(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    fn is_exhausted(&self) -> bool {
        self.work.get() > MAX_WORK
    }
}
