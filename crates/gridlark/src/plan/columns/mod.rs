//! Plans a column program: a lane or a work-item takes a column.
//!
//! It finds the `forms` of the values and the `placements` of the arrays. Neither touches the arithmetic, or the order of a
//! column's statements.

mod forms;
mod placement;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use self::forms::Form;
use self::forms::forms;
pub(crate) use self::placement::Placement;
use self::placement::{ArrayBudget, Placements, likely_rounds};
use super::values::{ValueId, ValueKind, Values};
use super::{Choices, Planner};
use crate::graph::{Axes, Bounds, Columns, Op, Statement};
use crate::passes::effort::cost_of;

/// GPU: a longer loop overflows the cache of instructions, and halves the speed.
const UNROLLED_STATEMENTS: u32 = 512;
/// GPU: for each column. With 256 in a multiprocessor, half of its fast memory is left for the cache.
const SHARED_BYTES: u32 = 512;
/// GPU: a group waits for its slowest column, so groups are small.
const ITEMS: u32 = 64;
/// GPU: the most work-items that a multiprocessor holds, and the most scratch that is set aside for them.
const RESIDENT_ITEMS: usize = 2048;
const RESIDENT_BYTES: usize = 16 << 20;
/// A worker takes about this much work at a time, in the units of [`cost_of`] for each lane.
const TASK_COST: f64 = 4e6;
/// Each worker should get at least this many tasks, so that all finish together.
const TASKS_PER_WORKER: usize = 16;

#[derive(Debug)]
pub(crate) struct ColumnPlan {
    pub program: Arc<Columns>,
    /// One for each operand. Some may be scalars.
    pub inputs: Vec<ValueId>,
    /// One for each result, if anything needs it.
    pub outputs: Vec<Option<ValueId>>,
    /// The columns. A block also computes those of its halo.
    pub area: Bounds,
    /// One for each slot.
    pub forms: Vec<Form>,
    pub placements: Placements,
    pub workers: usize,
    /// The work-items of each. A CPU has one.
    pub items: usize,
    pub lanes: usize,
    /// The columns that a worker takes at a time.
    pub task: usize,
    /// Whether a CPU asks early for the next vector of each row, and a GPU for what the next iteration of a loop loads.
    pub prefetches: bool,
}

impl ColumnPlan {
    /// `results` are all of one program's that are needed.
    pub(super) fn new(planner: &Planner, results: &[ValueId]) -> Self {
        let Planner { values, target, choices, lanes, .. } = *planner;
        let parts = |id: ValueId| match &values[id].kind {
            ValueKind::Columns { program, result, inputs } => (program, *result, inputs),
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
        let for_gpu = ArrayBudget {
            unrolled: choices.column_unroll.unwrap_or(UNROLLED_STATEMENTS) as usize,
            // The kernel has a few words there of its own.
            shared_bytes: (choices.column_shared.unwrap_or(SHARED_BYTES) as usize)
                .min(target.local_bytes.saturating_sub(256) / items),
        };
        let width = items * lanes;
        let placements = Placements::new(program, &forms, width, if is_gpu { for_gpu } else { ArrayBudget::default() });

        let resident = (RESIDENT_ITEMS / items).min(RESIDENT_BYTES / (8 * placements.scratch_words + 1));
        let batches = usize::try_from(area.wide_count().div_ceil(width as u128)).unwrap_or(usize::MAX);
        let workers = batches.min(target.workers * if is_gpu { resident.max(1) } else { 1 });
        let wanted = (TASK_COST / effort(program, &program.statements)[1].max(1.0)) as usize;
        Self {
            program: program.clone(),
            inputs: inputs.clone(),
            outputs: (0..program.results.len()).map(output).collect(),
            task: width * wanted.min(batches / (TASKS_PER_WORKER * workers)).max(1),
            prefetches: choices.prefetch != Some(false),
            area,
            forms,
            placements,
            workers,
            items,
            lanes,
        }
    }

    /// The columns that a worker has in flight. In its scratch, one element of all of them lies together.
    pub fn width(&self) -> usize {
        self.items * self.lanes
    }

    pub fn fields(&self, values: &Values) -> impl Iterator<Item = ValueId> {
        let outputs = self.outputs.iter().flatten();
        self.inputs.iter().chain(outputs).copied().filter(|&id| values[id].axes != Axes::NONE)
    }

    /// The box of a field that it reads or writes.
    fn touched(&self, values: &Values, field: ValueId) -> Bounds {
        let (axes, area) = (values[field].axes, self.area);
        let across = axes.iter().filter(|&axis| !axes.is_points() && !self.program.is_local(axis));
        across.fold(values[field].extent, |bounds, axis| bounds.with_axis(axis, area.low[axis], area.high[axis]))
    }

    /// Without the scratch, which may or may not stay in a cache.
    pub fn bytes(&self, values: &Values) -> f64 {
        self.fields(values).map(|id| values.bytes_in(id, self.touched(values, id))).sum()
    }

    pub fn operations(&self) -> f64 {
        effort(&self.program, &self.program.statements)[0] * self.area.wide_count() as f64
    }

    pub(super) fn choices_made(&self) -> Choices {
        Choices { column_items: (self.items > 1).then_some(self.items as u32), ..Choices::default() }
    }
}

/// The results of each program.
pub(super) fn programs(values: &Values) -> Vec<Vec<ValueId>> {
    let (mut programs, mut numbers) = (Vec::<Vec<ValueId>>::new(), HashMap::new());
    for id in values.ids() {
        let ValueKind::Columns { program, inputs, .. } = &values[id].kind else { continue };
        let number = *numbers.entry((program, inputs)).or_insert(programs.len());
        programs.resize(numbers.len(), Vec::new());
        programs[number].push(id);
    }
    programs
}

fn is_same_in_all_columns(program: &Columns, axes: Axes) -> bool {
    axes.is_points() || axes.iter().all(|axis| program.is_local(axis))
}

/// The operations in one column, and their cost.
fn effort(program: &Columns, body: &[Statement]) -> [f64; 2] {
    let of = |statement: &Statement| match statement {
        Statement::Compute(slot) => match program.body[*slot].op {
            Op::Pointwise(op, _) => [1.0, cost_of(op, program.body[*slot].ty).into()],
            _ => [0.0; 2],
        },
        Statement::Load(..) | Statement::Store(..) => [0.0, 1.0],
        Statement::Block(head, inner) => effort(program, inner).map(|amount| likely_rounds(head) * amount),
        Statement::Declare(..) | Statement::Continue(_) => [0.0; 2],
    };
    body.iter().map(of).fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
}
