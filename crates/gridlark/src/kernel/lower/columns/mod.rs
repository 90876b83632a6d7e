//! The kernels of a column program. Its workers take tasks from a counter, so each needs only one set of scratch.
//!
//! The buffer of parts holds that counter. Under a mask it also holds the number of live columns, and then their list.

mod access;
mod statements;

use self::access::Memories;
use self::statements::Program;
use super::Lowering;
use super::context::{Span, words};
use super::workers::{Worker, Workers};
use crate::host::{BufferName, LaunchRole};
use crate::kernel::ir::intrinsic::ATOMIC_ADD;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::plan::ColumnPlan;

/// The words of the buffer of parts.
const TAKEN: usize = 0;
const LIVE: usize = 1;
const LIST: usize = 2;
/// So many columns are compacted together, and their live ones stay together in the list.
const RUN: usize = 256;

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, plan: &'a ColumnPlan) {
    let (cx, parts, is_masked) = (lowering.cx, words("parts", BufferName::Parts), plan.program.is_masked);
    let all = Expr::size("columns", plan.area.wide_count());
    lowering.need_parts(LIST as u128 + if is_masked { plan.area.wide_count() } else { 0 });
    lowering.launch(LaunchRole::Reset, Workers::one(), |b, _| {
        [TAKEN, LIVE].into_iter().for_each(|it| b.store(parts + it, 0))
    });
    if is_masked {
        compact(lowering, plan, all);
    }

    let workers = Workers { scratch_words: plan.placements.scratch_words, ..Workers::new(plan.workers, plan.items) };
    lowering.launch(LaunchRole::Columns, workers, |b, worker| {
        let scalars = cx.load_scalars(b, plan.inputs.iter().copied());
        let count = b.define("count", if is_masked { (parts + LIVE).load().cast(Data::Index).min(all) } else { all });
        let task = Expr::size("task", plan.task);
        b.repeat(|b| {
            let first = take_task(b, worker, ATOMIC_ADD.call([parts + TAKEN, task]));
            b.break_if(first.ge(count));
            let end = b.define("end", (first + task).min(count));
            b.for_each(LoopKind::Serial(plan.width().into()), "place", first + worker.item, end, |b, place| {
                // Spare lanes repeat the last column, so they need no mask and meet no don't-care values.
                let column_of = |lane: Expr| {
                    let place = (place + lane).clamped(count);
                    if is_masked { (parts + LIST + place).load().cast(Data::Index) } else { place }
                };
                let memories = Memories::new(b, cx, plan, worker, scalars, &column_of);
                Program::lower(b, plan, memories);
            });
        });
    });
}

/// The first work-item evaluates `draw` for the whole group.
fn take_task(b: &mut Builder, worker: Worker, draw: Expr) -> Expr {
    if worker.is_thread {
        return b.define("first", draw.cast(Data::Index));
    }
    let drawn = b.array("drawn", Space::Shared, Data::Index, 1);
    b.when(worker.item.equals(0), |b| b.store(drawn, draw));
    b.barrier(Space::Shared);
    let first = b.define("first", drawn.load());
    b.barrier(Space::Shared);
    first
}

/// Lists the live columns, and zeros the results of the others. The order of the runs in the list changes no result.
fn compact(lowering: &mut Lowering, plan: &ColumnPlan, all: Expr) {
    let (cx, parts, area) = (lowering.cx, words("parts", BufferName::Parts), Span::new(plan.area));
    let workers = Workers::spread(cx.target, usize::try_from(plan.area.wide_count()).unwrap_or(usize::MAX), RUN);
    lowering.launch(LaunchRole::Compact, workers, |b, worker| {
        b.for_each(LoopKind::Serial(worker.groups * RUN), "first", worker.group * RUN, all, |b, first| {
            let end = b.define("end", (first + RUN).min(all));
            let for_each_live = |b: &mut Builder, visit: &dyn Fn(&mut Builder, Expr)| {
                b.serial("column", first, end, |b, column| {
                    let point = area.locate(b, column);
                    b.when(cx.read(plan.inputs[0], point).is_nonzero(), |b| visit(b, column));
                });
            };
            b.when(worker.item.equals(0), |b| {
                let live = b.variable("live", 0);
                for_each_live(b, &|b, _| b.assign(live, live + 1));
                let place = b.variable("place", ATOMIC_ADD.call([parts + LIVE, live]).cast(Data::Index));
                for_each_live(b, &|b, column| {
                    b.store(parts + LIST + place.clamped(all), column);
                    b.assign(place, place + 1);
                });
            });

            b.for_each(LoopKind::WorkItems, "column", first, end, |b, column| {
                let low = area.locate(b, column);
                b.when(cx.read(plan.inputs[0], low).equals(0), |b| {
                    for &output in plan.outputs.iter().flatten() {
                        let value = &cx.values[output];
                        let length =
                            |axis: usize| if plan.program.is_local(axis) { value.extent.length(axis) } else { 1 };
                        let levels = Span { low, lengths: [0, 1, 2].map(|axis| length(axis).into()) };
                        levels.for_each_row(b, |b, point| {
                            cx.write(b, output, point, Expr::constant(Data::Element(value.ty), 0))
                        });
                    }
                });
            });
        });
    });
}
