//! The kernels of a column program. Its workers take tasks from a counter, so each needs only one set of scratch.
//!
//! The buffer of parts holds that counter. Under a mask it also holds the number of live columns, and then their list.

mod access;
mod program;

use self::program::Program;
use super::{Lowering, Span, Workers};
use crate::host::LaunchRole;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::plan::ColumnPlan;

/// The words of the buffer of parts.
const TAKEN: usize = 0;
const LIVE: usize = 1;
const LIST: usize = 2;
/// So many columns are compacted together, and their live ones stay together in the list.
const RUN: usize = 256;

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, plan: &'a ColumnPlan) {
    let (cx, is_masked) = (lowering.cx, plan.program.is_masked);
    let parts = lowering.parts(LIST as u128 + if is_masked { plan.area.wide_count() } else { 0 });
    let all = Expr::size("columns", plan.area.wide_count());
    lowering.launch(LaunchRole::Reset, Workers::one(), |b, _| (TAKEN..LIST).for_each(|it| b.store(parts + it, 0)));
    if is_masked {
        compact(lowering, plan, parts, all);
    }

    let workers = Workers { scratch_words: plan.placements.scratch_words, ..Workers::new(plan.workers, plan.items) };
    lowering.launch(LaunchRole::Columns, workers, |b, worker| {
        let program = Program::new(cx, plan, worker, cx.load_scalars(b, plan.inputs.iter().copied()));
        let count = b.define("count", if is_masked { parts.at(LIVE).to_index().min(all) } else { all });
        let task = Expr::size("task", plan.task);
        b.repeat(|b| {
            let draw = Expr::add_atomically(parts + TAKEN, task).to_index();
            let first = if cx.is_cpu { b.define("first", draw) } else { worker.broadcast(b, "first", draw) };
            b.when(!cx.is_cpu, |b| b.barrier(Space::Shared));
            b.break_if(first.ge(count));
            let end = b.define("end", (first + task).min(count));
            b.stepped("place", first + worker.item, end, plan.width(), |b, place| {
                // Spare lanes repeat the last column, so they need no mask and meet no don't-care values.
                program.run(b, |lane| {
                    let place = (place + lane).clamped(count);
                    if is_masked { (parts + LIST).at(place).to_index() } else { place }
                });
            });
        });
    });
}

/// Lists the live columns, and zeros the results of the others. The order of the runs in the list changes no result.
fn compact(lowering: &mut Lowering, plan: &ColumnPlan, parts: Expr, all: Expr) {
    let (cx, area) = (lowering.cx, Span::new(plan.area));
    let for_each_live = |b: &mut Builder, first: Expr, end: Expr, visit: &dyn Fn(&mut Builder, Expr)| {
        b.serial("column", first, end, |b, column| {
            let point = area.locate(b, column);
            b.when(cx.read(plan.inputs[0], point).is_nonzero(), |b| visit(b, column));
        });
    };
    let zero_results = |b: &mut Builder, low| {
        for &output in plan.outputs.iter().flatten() {
            let value = &cx.values[output];
            let length = |axis: usize| if plan.program.is_local(axis) { value.extent.length(axis) } else { 1 };
            let levels = Span { low, lengths: [0, 1, 2].map(|axis| length(axis).into()) };
            levels.for_each_row(b, |b, point| cx.write(b, output, point, Expr::zero(Data::Element(value.ty))));
        }
    };
    let workers = Workers::spread(cx.target, usize::try_from(plan.area.wide_count()).unwrap_or(usize::MAX), RUN);
    lowering.launch(LaunchRole::Compact, workers, |b, worker| {
        b.stepped("first", worker.group * RUN, all, worker.groups * RUN, |b, first| {
            let end = b.define("end", (first + RUN).min(all));
            b.when(worker.item.equals(0), |b| {
                let live = b.variable("live", 0);
                for_each_live(b, first, end, &|b, _| b.assign(live, live + 1));
                let place = b.variable("place", Expr::add_atomically(parts + LIVE, live).to_index());
                for_each_live(b, first, end, &|b, column| {
                    b.store(parts + LIST + place.clamped(all), column);
                    b.assign(place, place + 1);
                });
            });
            b.for_each(LoopKind::WorkItems, "column", first, end, |b, column| {
                let low = area.locate(b, column);
                b.when(cx.read(plan.inputs[0], low).equals(0), |b| zero_results(b, low));
            });
        });
    });
}
