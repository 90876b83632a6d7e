//! Gives each array of a column program a place: registers if its indices are constant, and otherwise memory.

use std::collections::BTreeSet;

use super::Form;
use crate::graph::{Access, Columns, Head, Memory, Slot, Statement};

/// A longer array would take too many registers.
const MAX_IN_REGISTERS: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    Registers,
    /// A GPU's shared memory, from which the streams through its first cache cannot evict it.
    Shared,
    /// From this word of a worker's scratch on.
    Scratch(usize),
}

/// What a worker may spend to keep arrays out of its scratch.
#[derive(Clone, Copy, Default)]
pub(super) struct ArrayBudget {
    /// The statements that a loop may be unrolled to.
    pub unrolled: usize,
    /// For each column.
    pub shared_bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Placements {
    pub of_arrays: Vec<Placement>,
    pub scratch_words: usize,
    /// The counters of the loops that are unrolled.
    pub unrolled: BTreeSet<Slot>,
}

impl Placements {
    /// A worker has `width` columns in flight.
    pub(super) fn new(program: &Columns, forms: &[Form], width: usize, mut budget: ArrayBudget) -> Self {
        let mut short = BTreeSet::new();
        unrolled_length(&program.statements, budget.unrolled, &mut short);
        let needs = loops_to_unroll(program, forms, &short, if budget.unrolled > 0 { MAX_IN_REGISTERS } else { 1 });
        let mut of_arrays: Vec<Placement> = needs
            .iter()
            .map(|loops| if loops.is_some() { Placement::Registers } else { Placement::Scratch(0) })
            .collect();

        let bytes: Vec<usize> = program.arrays.iter().map(|&(ty, length)| length as usize * ty.bytes()).collect();
        let mut uses = vec![0.0; bytes.len()];
        count_uses(&program.statements, 1.0, &mut uses);
        let mut others: Vec<usize> = (0..bytes.len()).filter(|&array| needs[array].is_none()).collect();
        others.sort_by(|&a, &b| (uses[b] / bytes[b] as f64).total_cmp(&(uses[a] / bytes[a] as f64)));
        for array in others {
            if let Some(left) = budget.shared_bytes.checked_sub(bytes[array]) {
                (of_arrays[array], budget.shared_bytes) = (Placement::Shared, left);
            }
        }
        let scratch_words = stack(&program.statements, 0, &|array| (bytes[array] * width).div_ceil(8), &mut of_arrays);
        Self { of_arrays, scratch_words, unrolled: needs.into_iter().flatten().flatten().collect() }
    }
}

/// For each array that can be in registers, the `short` loops that its indices depend on.
fn loops_to_unroll(
    program: &Columns,
    forms: &[Form],
    short: &BTreeSet<Slot>,
    longest: i64,
) -> Vec<Option<BTreeSet<Slot>>> {
    let mut needs: Vec<_> = program.arrays.iter().map(|&(_, length)| (length <= longest).then(BTreeSet::new)).collect();
    Statement::walk(&program.statements, &mut |statement| {
        let Some(Access { memory: Memory::Array(array), indices, .. }) = statement.access() else { return };
        for index in indices {
            needs[*array] = needs[*array].take().and_then(|needed| match &forms[index.slot.0] {
                Form::Counted { counters, .. } if counters.is_subset(short) => Some(&needed | counters),
                _ => None,
            });
        }
    });
    needs
}

/// The statements of `body`, if every loop is unrolled that then has at most `limit`. Those join `short`.
fn unrolled_length(body: &[Statement], limit: usize, short: &mut BTreeSet<Slot>) -> usize {
    let length = |statement: &Statement| {
        let Statement::Block(head, inner) = statement else { return 1 };
        let once = unrolled_length(inner, limit, short).max(1);
        match *head {
            Head::For { counter, low, high, .. }
                if high - low <= MAX_IN_REGISTERS && once * (high - low) as usize <= limit =>
            {
                short.insert(counter);
                once * (high - low) as usize
            }
            _ => once,
        }
    };
    body.iter().map(length).sum()
}

/// Adds the loads and stores of each array, if `body` runs so many `times`.
fn count_uses(body: &[Statement], times: f64, uses: &mut [f64]) {
    for statement in body {
        if let Statement::Block(head, inner) = statement {
            count_uses(inner, times * likely_rounds(head), uses);
        } else if let Some(Access { memory: Memory::Array(array), .. }) = statement.access() {
            uses[*array] += times;
        }
    }
}

/// Places the arrays of a block from `top` on, and returns the end of all. Blocks that follow each other share memory.
fn stack(body: &[Statement], mut top: usize, words_of: &dyn Fn(usize) -> usize, placements: &mut [Placement]) -> usize {
    let mut end = top;
    for statement in body {
        match *statement {
            Statement::Declare(array, _) if matches!(placements[array], Placement::Scratch(_)) => {
                placements[array] = Placement::Scratch(top);
                top += words_of(array);
            }
            Statement::Block(_, ref inner) => end = end.max(stack(inner, top, words_of, placements)),
            _ => {}
        }
    }
    end.max(top)
}

/// It guesses that a branch is taken half of the time, and that a `while` loop goes round a few times.
pub(super) fn likely_rounds(head: &Head) -> f64 {
    match head {
        Head::If(_) => 0.5,
        Head::For { low, high, .. } => (high - low) as f64,
        Head::While(_) => 4.0,
    }
}
