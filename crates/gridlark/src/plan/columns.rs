//! Plans a column program: a lane or a work-item takes a column.
//!
//! It finds the values that are the same in every lane, the indices that need no clamp, and a place for each array.
//! None of that touches the arithmetic, or the order of a column's statements.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::expr::cost_of;
use super::values::{Kind, ValueId, Values, element_bytes};
use super::{Choices, Planner};

use crate::graph::{Axes, Binary, Bounds, Columns, Head, Memory, Pointwise, Slot, Statement, Type};

/// A counted value is computed in 32 bits.
const MAX_COUNTED: i64 = 1 << 30;
/// GPU: a longer array would take too many registers.
const MAX_IN_REGISTERS: i64 = 32;
/// GPU: the most rounds of a loop that is unrolled to keep an array in registers, and the most statements in all of them.
const MAX_UNROLLED_ROUNDS: u8 = 8;
const MAX_UNROLLED_STATEMENTS: usize = 8192;
/// GPU: a group waits for its slowest column, so groups are small.
const ITEMS: u32 = 32;
/// GPU: the most work-items that a multiprocessor holds, and the most scratch that is set aside for them.
const RESIDENT_ITEMS: usize = 2048;
const RESIDENT_BYTES: usize = 16 << 20;
/// A worker takes about this much work at a time, in the units of [`cost_of`] for each lane.
const TASK_COST: f64 = 4e6;
/// Each worker should get at least this many tasks, so that all finish together.
const TASKS_PER_WORKER: usize = 16;

#[derive(Debug)]
pub(crate) struct ColumnWork {
    pub program: Arc<Columns>,
    /// One for each operand. Some may be scalars.
    pub inputs: Vec<ValueId>,
    /// One for each result, if anything needs it.
    pub outputs: Vec<Option<ValueId>>,
    /// The columns. A block also computes those of its halo.
    pub area: Bounds,
    /// One for each slot.
    pub forms: Vec<Form>,
    /// For each array, the word of a worker's scratch at which it starts, unless it is in registers.
    pub places: Vec<Option<usize>>,
    pub scratch_words: usize,
    /// The counters of the loops that are unrolled.
    pub unrolled: BTreeSet<Slot>,
    pub workers: usize,
    /// The work-items of each. A CPU has one.
    pub items: usize,
    /// The columns that a worker takes at a time.
    pub task: usize,
    /// Whether each load and store asks for the line of the next vector.
    pub prefetches: bool,
}

/// How a value differs between lanes.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// It follows from constants and these counters alone, and lies in `least..=most`.
    Counted {
        least: i64,
        most: i64,
        counters: BTreeSet<Slot>,
    },
    Uniform,
    Varying,
}

impl ColumnWork {
    /// `results` are all of one program's that are needed.
    pub(super) fn new(planner: &Planner, results: &[ValueId]) -> Self {
        let Planner { values, target, choices, lanes, .. } = *planner;
        let parts = |id: ValueId| match &values[id].kind {
            Kind::Columns { program, result, inputs } => (program, *result, inputs),
            _ => unreachable!("it is a result of a column program"),
        };
        let (program, _, inputs) = parts(results[0]);
        let output = |result: usize| results.iter().copied().find(|&id| parts(id).1 == result);
        let area = results.iter().fold(Bounds::EMPTY, |hull, &id| hull.hull(values[id].held));
        let area = area.projected(program.domain.axes());
        let forms = forms(program, |operand| is_same_in_all_columns(program, values[inputs[operand]].axes));

        let is_gpu = !target.has_vectors();
        let items = choices.column_items.unwrap_or(ITEMS) as usize;
        let items = if is_gpu { items.clamp(1, target.max_group_size) } else { 1 };
        let most_rounds = if is_gpu { choices.column_unroll.unwrap_or(MAX_UNROLLED_ROUNDS) } else { 0 };
        let (in_registers, unrolled) = choose_registers(program, &forms, most_rounds.into());
        let mut places = vec![None; program.arrays.len()];
        let words_of = |array: usize| {
            let (ty, length) = program.arrays[array];
            (!in_registers[array]).then(|| (length as usize * items * lanes * element_bytes(ty)).div_ceil(8))
        };
        let scratch_words = stack_arrays(&program.body, 0, &words_of, &mut places);

        let (width, resident) = (items * lanes, (RESIDENT_ITEMS / items).min(RESIDENT_BYTES / (8 * scratch_words + 1)));
        let rounds = usize::try_from(area.wide_count().div_ceil(width as u128)).unwrap_or(usize::MAX);
        let workers = rounds.min(target.workers * if is_gpu { resident.max(1) } else { 1 });
        let wanted = (TASK_COST / effort(program, &program.body)[1].max(1.0)) as usize;
        Self {
            program: program.clone(),
            inputs: inputs.clone(),
            outputs: (0..program.results.len()).map(output).collect(),
            task: width * wanted.min(rounds / (TASKS_PER_WORKER * workers)).max(1),
            prefetches: !is_gpu && choices.prefetch != Some(false),
            area,
            forms,
            places,
            scratch_words,
            unrolled,
            workers,
            items,
        }
    }

    pub fn fields(&self, values: &Values) -> impl Iterator<Item = ValueId> {
        let outputs = self.outputs.iter().flatten();
        self.inputs.iter().chain(outputs).copied().filter(|&id| values[id].axes != Axes::NONE)
    }

    /// The box of a field that it reads or writes.
    pub(super) fn touched(&self, values: &Values, field: ValueId) -> Bounds {
        let (axes, area) = (values[field].axes, self.area);
        let across = axes.iter().filter(|&axis| !axes.is_points() && !self.program.is_local(axis));
        across.fold(values[field].extent, |bounds, axis| bounds.with_axis(axis, area.low[axis], area.high[axis]))
    }

    /// Without the scratch, which may or may not stay in a cache.
    pub fn bytes(&self, values: &Values) -> f64 {
        self.fields(values).map(|id| values.bytes_in(id, self.touched(values, id))).sum()
    }

    pub fn operations(&self) -> f64 {
        effort(&self.program, &self.program.body)[0] * self.area.wide_count() as f64
    }

    pub(super) fn choices_made(&self) -> Choices {
        Choices { column_items: (self.items > 1).then_some(self.items as u32), ..Choices::default() }
    }
}

/// The results of each program.
pub(super) fn programs(values: &Values) -> Vec<Vec<ValueId>> {
    let (mut programs, mut numbers) = (Vec::<Vec<ValueId>>::new(), HashMap::new());
    for id in values.ids() {
        let Kind::Columns { program, inputs, .. } = &values[id].kind else { continue };
        let number = *numbers.entry((program, inputs)).or_insert(programs.len());
        programs.resize(numbers.len(), Vec::new());
        programs[number].push(id);
    }
    programs
}

fn is_same_in_all_columns(program: &Columns, axes: Axes) -> bool {
    axes.is_points() || axes.iter().all(|axis| program.is_local(axis))
}

fn forms(program: &Columns, is_shared: impl Fn(usize) -> bool) -> Vec<Form> {
    let mut forms = vec![Form::Varying; program.types.len()];
    Statement::walk(&program.body, &mut |statement| {
        let is_uniform = |slot: &Slot| !matches!(forms[slot.0], Form::Varying);
        let (slot, form) = match statement {
            Statement::Constant(slot, word) => {
                let ends = (program.types[slot.0] == Type::Int).then_some([word.cast_signed(); 2]);
                (slot, Form::uniform(ends, BTreeSet::new()))
            }
            Statement::Block(Head::For { counter, low, high, .. }, _) => {
                (counter, Form::uniform(Some([*low, (high - 1).max(*low)]), [*counter].into()))
            }
            Statement::Apply(slot, op, operands) if operands.iter().all(is_uniform) => {
                (slot, Form::applied(*op, &forms[operands[0].0], &forms[operands[operands.len() - 1].0]))
            }
            Statement::Load(slot, access) => match access.memory {
                Memory::Operand(operand) | Memory::Table(operand)
                    if is_shared(operand) && access.indices.iter().all(|index| is_uniform(&index.slot)) =>
                {
                    (slot, Form::Uniform)
                }
                _ => return,
            },
            _ => return,
        };
        forms[slot.0] = form;
    });
    forms
}

impl Form {
    fn uniform(ends: Option<[i64; 2]>, counters: BTreeSet<Slot>) -> Self {
        match ends.filter(|ends| ends.iter().all(|end| (-MAX_COUNTED..MAX_COUNTED).contains(end))) {
            Some([least, most]) => Self::Counted { least, most, counters },
            None => Self::Uniform,
        }
    }

    /// Each operation that keeps count has its extremes where its operands have theirs.
    fn applied(op: Pointwise, left: &Self, right: &Self) -> Self {
        use Binary::{Add, Divide, Max, Min, Multiply, Subtract};
        let (Self::Counted { least: a, most: b, counters }, Self::Counted { least: c, most: d, counters: others }) =
            (left, right)
        else {
            return Self::Uniform;
        };
        let keeps_count = matches!(op, Pointwise::Binary(Add | Subtract | Multiply | Min | Max))
            || op == Pointwise::Binary(Divide) && *c > 0;
        let ends = keeps_count.then(|| {
            let corners = [[a, c], [a, d], [b, c], [b, d]].map(|pair| pair.map(|end| end.cast_unsigned()));
            let results = corners.map(|[left, right]| op.apply(Type::Int, [left, right, 0]).cast_signed());
            [Ord::min, Ord::max].map(|extreme| results.into_iter().fold(results[0], extreme))
        });
        Self::uniform(ends, counters | others)
    }
}

/// Whether each array is in registers, and the loops that must be unrolled to make all indices of those constant.
fn choose_registers(program: &Columns, forms: &[Form], most_rounds: i64) -> (Vec<bool>, BTreeSet<Slot>) {
    let mut short = BTreeSet::new();
    unrolled_length(&program.body, most_rounds, &mut short);
    let longest = if most_rounds > 1 { MAX_IN_REGISTERS } else { 1 };
    let mut needs: Vec<Option<BTreeSet<Slot>>> =
        program.arrays.iter().map(|&(_, length)| (length <= longest).then(BTreeSet::new)).collect();
    Statement::walk(&program.body, &mut |statement| {
        let Some(access) = statement.access() else { return };
        let Memory::Array(array) = access.memory else { return };
        for index in &access.indices {
            needs[array] = needs[array].take().and_then(|needed| match &forms[index.slot.0] {
                Form::Counted { counters, .. } if counters.is_subset(&short) => Some(&needed | counters),
                _ => None,
            });
        }
    });
    (needs.iter().map(Option::is_some).collect(), needs.into_iter().flatten().flatten().collect())
}

/// The statements of `body`, if every loop that is `short` enough is unrolled.
fn unrolled_length(body: &[Statement], most_rounds: i64, short: &mut BTreeSet<Slot>) -> usize {
    let length = |statement: &Statement| {
        let Statement::Block(head, inner) = statement else { return 1 };
        let round = unrolled_length(inner, most_rounds, short);
        match *head {
            Head::For { counter, low, high, .. }
                if high - low <= most_rounds && round * (high - low) as usize <= MAX_UNROLLED_STATEMENTS =>
            {
                short.insert(counter);
                round * (high - low) as usize
            }
            _ => round,
        }
    };
    body.iter().map(length).sum()
}

/// Places the arrays of a block from `top` on, and returns the end of all. Blocks that follow each other share memory.
fn stack_arrays(
    body: &[Statement],
    mut top: usize,
    words_of: &dyn Fn(usize) -> Option<usize>,
    places: &mut [Option<usize>],
) -> usize {
    let mut end = top;
    for statement in body {
        match statement {
            Statement::Declare(array, _) => {
                places[*array] = words_of(*array).map(|words| {
                    top += words;
                    top - words
                });
            }
            Statement::Block(_, inner) => end = end.max(stack_arrays(inner, top, words_of, places)),
            _ => {}
        }
    }
    end.max(top)
}

/// The operations in one column, and their cost. It guesses that a branch is taken half of the time, and that a `while`
/// loop goes round a few times.
fn effort(program: &Columns, body: &[Statement]) -> [f64; 2] {
    let of = |statement: &Statement| match statement {
        Statement::Apply(slot, op, _) => [1.0, cost_of(*op, program.types[slot.0]).into()],
        Statement::Load(..) | Statement::Store(..) => [0.0, 1.0],
        Statement::Block(head, inner) => {
            let rounds = match head {
                Head::If(_) => 0.5,
                Head::For { low, high, .. } => (high - low) as f64,
                Head::While(_) => 4.0,
            };
            effort(program, inner).map(|amount| rounds * amount)
        }
        Statement::Constant(..) | Statement::Declare(..) | Statement::Continue(_) => [0.0; 2],
    };
    body.iter().map(of).fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
}
