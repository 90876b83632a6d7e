//! The kernel in which one worker finishes reductions, computes scalars and ends a step.

use super::{Context, Formulas, Lowering, Mask, Point, Reduction, Scalars, Workers, group_size, scalar_word};
use crate::graph::{Axes, Purpose};
use crate::host::{AllReduce, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::plan::{ScalarLayout, ValueId, ValueKind};

/// The most sums that a GPU rounds at once.
const ROUNDING_ITEMS: usize = 32;

pub(super) fn lower(lowering: &mut Lowering, scalars: &[ValueId], ends_routine: bool) {
    let (cx, values) = (lowering.cx, lowering.cx.values);
    if scalars.is_empty() {
        return;
    }
    let shared = scalars.iter().filter(|&&id| values[id].is_shared).filter_map(|&id| Reduction::of(cx, id));
    let accumulators: Vec<_> = shared.map(|it| (it.accumulator(cx), it.first_word(cx))).collect();
    if !accumulators.is_empty() {
        lowering.all_reduce(AllReduce::Scalars(accumulators));
    }

    // A GPU's lone work-item is slow to round a sum, so several share that work first.
    let sums = Vec::from_iter(scalars.iter().filter_map(|&id| Reduction::of(cx, id)).filter(|it| it.is_real_sum()));
    let items = group_size(cx.target, sums.len().clamp(1, ROUNDING_ITEMS));
    lowering.launch(LaunchRole::Scalars, Workers::new(1, items), |b, worker| {
        for some in sums.chunks(items) {
            b.when(worker.item.lt(some.len()), |b| {
                let word =
                    b.define("sum", worker.item.pick(some.iter().map(|it| cx.plan.storage.scalars[&it.value].into())));
                b.store(scalar_word(word), some[0].take(scalar_word(word + 1)));
            });
        }
        b.when(items > 1, |b| b.barrier(Space::Global));
        let rest = scalars.iter().copied().filter(|&id| sums.iter().all(|sum| sum.value != id));
        b.when(worker.item.equals(0), |b| compute(b, cx, rest, ends_routine));
        worker.end_together(b, cx);
    });
}

fn compute(b: &mut Builder, cx: Context, scalars: impl Iterator<Item = ValueId>, ends_routine: bool) {
    let values = cx.values;
    let (mut formulas, mut loaded) = (Formulas::new(values, Point::default()), Scalars::new());
    for id in scalars {
        let word = if let ValueKind::Formula(expr) = values[id].kind {
            let unread = values[id].reads.iter().map(|read| read.0).filter(|read| !loaded.contains_key(read));
            loaded.extend(cx.load_scalars(b, Vec::from_iter(unread)));
            let no_field = &|_, _| unreachable!("a scalar reads no field");
            formulas.lower(b, expr, &loaded, no_field, Mask::all(cx.lanes)).lane(0).to_word()
        } else {
            let reduction = Reduction::of(cx, id).expect("a computed scalar is a formula or a reduction");
            reduction.take(reduction.shared(cx))
        };
        b.store(cx.scalar(id), word);
    }
    match &cx.plan.purpose {
        Purpose::Fill(states) if ends_routine => set_states(b, cx, states, &values.results),
        Purpose::Steps { count, updated } if ends_routine => commit(b, cx, *count, updated),
        _ => {}
    }
}

/// A failed step changes no state, since its new fields are still in temporary buffers.
fn commit(b: &mut Builder, cx: Context, steps: usize, updated: &[usize]) {
    let Context { plan, values, .. } = cx;
    let step = plan.purpose.step_results(&values.results).expect("it is a step");
    let [is_healthy, stops] = [step.healthy, step.stop].map(|flag| cx.scalar(flag).load().is_nonzero());
    let [failed, stopped] = [ScalarLayout::FAILED, ScalarLayout::STOPPED].map(|it| Expr::constant(Data::Word, it));
    b.store(scalar_word(ScalarLayout::HALT), is_healthy.select(stops.select(stopped, 0), failed));
    if plan.sleeps() {
        (0..2).for_each(|list| b.store(scalar_word(ScalarLayout::AWAKE + list), 0));
        let alert = scalar_word(ScalarLayout::ALERT);
        b.when(alert.load().is_nonzero(), |b| b.store(alert, alert.load() - 1));
    }
    b.when(is_healthy, |b| {
        set_states(b, cx, updated, step.updates);
        for (record, column) in values.records(&plan.purpose).filter(|&(id, _)| values[id].axes == Axes::NONE) {
            b.store(record_row(cx) + column, cx.scalar(record).load());
        }
        b.store(scalar_word(ScalarLayout::DONE), scalar_word(ScalarLayout::DONE).load() + steps);
    });
}

fn set_states(b: &mut Builder, cx: Context, states: &[usize], values: &[ValueId]) {
    for (&state, &value) in states.iter().zip(values).filter(|(_, id)| cx.values[**id].axes == Axes::NONE) {
        b.store(scalar_word(cx.setting.scalars.state(state)), cx.scalar(value).load());
    }
}

/// The address of the records of the routine's first step.
pub(super) fn record_row(cx: Context) -> Expr {
    let (layout, done) = (&cx.setting.scalars, scalar_word(ScalarLayout::DONE).load().to_index());
    let steps = if let Purpose::Steps { count, .. } = cx.plan.purpose { count } else { 1 };
    let done = done.clamped(Expr::size("rows", layout.batch() - steps + 1));
    scalar_word(Expr::size("records", layout.record_row(0)) + done * Expr::size("recorded", layout.recorded))
}
