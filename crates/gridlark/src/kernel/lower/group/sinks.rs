//! Hands the values of a stage to fields and to reductions.
//!
//! A worker folds the terms of each reduction into a partial result, and adds that to an accumulator when it has
//! finished. A thread has accumulators of its own, which it merges into the shared ones at the end. The work-items of a
//! group combine their partial results first, so that the group makes one deposit.

use std::collections::BTreeMap;

use super::activity;
use super::tasks::TaskBox;
use crate::graph::{AXES, Bounds, Type};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::{Context, Point, Reduction, Worker, new_partial};
use crate::plan::{GroupBody, Sink, ValueId, ValueKind};

/// Where a sink's values go.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// The address of a point of a field.
    Field {
        address: Expr,
        is_streaming: bool,
    },
    Terms {
        reduction: Reduction,
        partial: Expr,
        accumulator: Expr,
    },
    /// The box that holds the points which a task marks as dirty.
    Dirty(Expr),
    /// The points of an index, which have a field for each corner.
    Samples,
}

/// The destinations of all the sinks of a group, for one worker.
pub(super) struct Sinks<'a> {
    pub cx: Context<'a>,
    /// By the reduction. A field's is found at each point.
    pub gathered: BTreeMap<ValueId, Destination>,
    /// Whether the tasks sleep, so that most terms are likely to be zero.
    pub is_sparse: bool,
}

pub(super) fn reductions(cx: Context, body: &GroupBody) -> Vec<Reduction> {
    body.sinks.iter().filter_map(|sink| Reduction::of(cx, sink.target)).collect()
}

impl<'a> Sinks<'a> {
    /// A thread's accumulators start at `scratch`.
    pub fn new(b: &mut Builder, cx: Context<'a>, body: &GroupBody, mut scratch: Expr) -> Self {
        let mut gathered = BTreeMap::new();
        for reduction in reductions(cx, body) {
            let (partial, mut accumulator) = (new_partial(b), reduction.shared(cx));
            if cx.is_cpu {
                accumulator = b.define("accumulator", scratch);
                b.fill(accumulator, reduction.words, 0);
                scratch = accumulator + reduction.words;
            }
            gathered.insert(reduction.value, Destination::Terms { reduction, partial, accumulator });
        }
        Self { cx, gathered, is_sparse: false }
    }

    /// Where a sink puts the vector at `point`.
    pub fn destination(&self, sink: &Sink, point: Point, is_streaming: bool) -> Destination {
        if let ValueKind::Sample { .. } = self.cx.values[sink.target].kind {
            return Destination::Samples;
        }
        let field = || Destination::Field { address: self.cx.output_at(sink.target, point), is_streaming };
        self.gathered.get(&sink.target).copied().unwrap_or_else(field)
    }

    /// Hands on the vector at `point`. The worker owns it, and it lies in `area`.
    pub fn feed(&self, b: &mut Builder, sink: &Sink, to: Destination, value: Expr, point: Point, area: Bounds) {
        let (&Self { cx, is_sparse, .. }, bounds) = (self, TaskBox::new("sink", sink.bounds));
        // A reduction takes only the points in its bounds. Along x, a CPU must look at each lane.
        let may_leave =
            |&axis: &usize| area.low[axis] < sink.bounds.low[axis] || area.high[axis] > sink.bounds.high[axis];
        let is_inside = bounds.has(point, (usize::from(cx.is_cpu)..AXES).filter(may_leave));
        let [x, low, high] = [point[0], bounds.low[0], bounds.high[0]];
        match to {
            Destination::Field { address, .. } if !cx.values[sink.target].axes.has(0) => {
                b.store(address, value.lane(0))
            }
            Destination::Field { address, is_streaming: true } => b.stream(address, value),
            Destination::Field { address, is_streaming: false } => b.store(address, value),
            Destination::Samples => unreachable!("the stage hands samples over"),
            Destination::Dirty(dirty) => b.when(is_inside & value.any(), |b| {
                let lanes = if cx.is_cpu { value & Expr::lanes_within(x, low, high) } else { value };
                activity::widen_box(b, cx, dirty, lanes, point);
            }),
            Destination::Terms { reduction, partial, accumulator } => b.when(is_inside, |b| {
                let key = b.define("key", reduction.key(value));
                // The first deposit settles a truth, so that later ones need only look.
                if reduction.ty == Type::Bool && !cx.is_cpu && !is_sparse {
                    return reduction.deposit_word(b, accumulator, key.lane(0).to_word());
                }
                let skips_zeros = is_sparse && cx.is_cpu && reduction.is_total() && reduction.ty.is_float();
                let has_terms = if skips_zeros { (!key.equals(Expr::zero(key.data()))).any() } else { true.into() };
                let key = if cx.is_cpu { Expr::zero_outside(x, low, high, key) } else { key };
                b.when(has_terms, |b| reduction.fold(b, partial, key, accumulator));
            }),
        }
    }

    /// Adds the worker's terms to the shared accumulators.
    pub fn finish(&self, b: &mut Builder, Worker { item, items, .. }: Worker) {
        let mut offered = None;
        for &destination in self.gathered.values() {
            let Destination::Terms { reduction, partial, accumulator } = destination else { continue };
            if self.cx.is_cpu {
                reduction.flush(b, partial, accumulator);
                let shared = reduction.shared(self.cx);
                b.serial("k", 0, reduction.words, |b, k| reduction.deposit_word(b, shared + k, accumulator.at(k)));
            } else if reduction.ty != Type::Bool {
                // In each round half of the work-items hand their results on, until the first has the whole group's.
                let offered = *offered.get_or_insert_with(|| b.array("offered", Space::Shared, Data::Partial, items));
                let halving = b.variable("halving", items.next_power_of_two() / 2);
                b.repeat(|b| {
                    let span = b.define("span", halving);
                    b.break_if(span.le(0));
                    b.when(item.is_in(span, span * 2), |b| b.store(offered + item, partial.load()));
                    b.barrier(Space::Shared);
                    let merge = |b: &mut Builder| reduction.merge(b, partial, (offered + item).at(span), accumulator);
                    b.when(item.lt(span) & (item + span).lt(items), merge);
                    b.assign(halving, span / 2);
                });
                b.when(item.equals(0), |b| reduction.flush(b, partial, accumulator));
                b.barrier(Space::Shared);
            }
        }
    }
}
