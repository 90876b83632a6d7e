//! Proves that a column's indices are in range, and that its arrays are set before they are read.
//!
//! Most indices follow from the counters of loops, whose ranges are constants. Bounds on the counters prove most of
//! those at once. For the rest, the loops are run here, with only the integers that follow from their counters. A
//! branch that depends on anything else may or may not be taken, so what it stores counts only to its end.

use std::collections::HashSet;

use crate::graph::{Access, Bounds, ColumnsDraft, Head, Memory, NodeId, Statement};
use crate::lang::builder::Builder;
use crate::lang::intervals::Interval;

/// After about this many loads and stores, whatever is still in question counts as unproven.
const MAX_WORK: usize = 1 << 19;

/// What could not be proven.
#[derive(Default)]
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
    builder: &'a Builder,
    draft: &'a ColumnsDraft,
    counters: Vec<(NodeId, Interval)>,
    /// For each array that starts unset, whether each element is surely set.
    is_set: Vec<Option<Vec<bool>>>,
    /// The elements that have been set, each with its array, so that a branch can take them back.
    stored: Vec<(usize, usize)>,
    accesses_seen: usize,
    work: usize,
    doubts: Doubts,
}

pub(super) fn doubts(builder: &Builder, draft: &ColumnsDraft) -> Doubts {
    let (counters, stored, doubts) = Default::default();
    let is_set = vec![None; draft.arrays.len()];
    let mut prover = Prover { builder, draft, counters, is_set, stored, accesses_seen: 0, work: 0, doubts };
    let questions = prover.questions(&draft.body);
    let at_most = std::mem::take(&mut prover.doubts);
    prover.run(&questions);
    if prover.work > MAX_WORK { at_most } else { prover.doubts }
}

impl Prover<'_> {
    /// Also doubts all that bounds on the counters do not prove.
    fn questions<'a>(&mut self, body: &'a [Statement]) -> Vec<Question<'a>> {
        let mut questions = Vec::new();
        for statement in body {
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
            self.work += 1;
            match *question {
                _ if self.work > MAX_WORK => return,
                Question::Declare(array) => {
                    let length = self.draft.arrays[array].1 as usize;
                    self.is_set[array] = Some(vec![false; length]);
                    self.work += length / 64;
                }
                Question::Access { number, access, is_load } => self.access(number, access, is_load),
                Question::Block(Head::For { counter, low, high, is_backwards }, ref inner) => {
                    for round in 0..(high - low).min(MAX_WORK as i64 + 1) {
                        let value = if is_backwards { high - 1 - round } else { low + round };
                        self.counters.push((counter, Interval::exactly(value)));
                        self.run(inner);
                        self.counters.pop();
                        if self.work > MAX_WORK {
                            return;
                        }
                    }
                }
                Question::Block(Head::If(condition), ref inner) => match self.interval(condition).single() {
                    Some(0) => {}
                    Some(_) => self.run(inner),
                    None => self.run_perhaps(inner),
                },
                Question::Block(Head::While(_), ref inner) => self.run_perhaps(inner),
            }
        }
    }

    fn run_perhaps(&mut self, questions: &[Question]) {
        let before = self.stored.len();
        self.run(questions);
        for (array, element) in self.stored.drain(before..) {
            self.is_set[array].iter_mut().for_each(|is_set| is_set[element] = false);
        }
    }

    fn access(&mut self, number: usize, access: &Access, is_load: bool) {
        let (shape, reached) = self.locate(number, access);
        let Memory::Array(array) = access.memory else { return };
        let Some(is_set) = self.is_set[array].as_mut().filter(|_| !self.doubts.arrays.contains(&array)) else { return };
        if is_load {
            self.work += reached.count() / 8;
            if !reached.points().all(|element| is_set[shape.position(element)]) {
                self.doubts.arrays.insert(array);
            }
        } else if reached.count() == 1 && !std::mem::replace(&mut is_set[shape.position(reached.low)], true) {
            self.stored.push((array, shape.position(reached.low)));
        }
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
        self.builder.interval(id, &|id| self.counters.iter().find(|(counter, _)| *counter == id).map(|it| it.1))
    }
}
