//! Hands the values of a stage to fields and to reductions.
//!
//! A worker folds the terms of each reduction into a partial result, and adds that to an accumulator when it has
//! finished. A thread has accumulators of its own, which it merges into the shared ones at the end. The work-items of a
//! group combine their partial results first, so that the group makes one deposit. Terms of very different sizes make
//! many more for an exact sum, so groups spread those over several accumulators.

use std::collections::BTreeMap;

use super::activity;
use super::tasks::TaskBox;
use crate::graph::{AXES, Bounds, Type};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::{Context, Folded, Point, Reduction, Team, Worker};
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
    /// One bit of a work-item's variable, which is set once a key is not zero.
    Truth {
        reduction: Reduction,
        bits: Expr,
        bit: i64,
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

fn has_own_accumulator(cx: Context, reduction: Reduction) -> bool {
    cx.is_cpu || reduction.is_real_sum()
}

/// What a worker's accumulators take.
pub(super) fn accumulator_words(cx: Context, body: &GroupBody) -> usize {
    reductions(cx, body).into_iter().filter(|&it| has_own_accumulator(cx, it)).map(|it| it.words).sum()
}

impl<'a> Sinks<'a> {
    /// The worker's accumulators start at `scratch`. A GPU's are zero between launches, and other groups may share them.
    pub fn new(b: &mut Builder, cx: Context<'a>, body: &GroupBody, mut scratch: Expr) -> Self {
        let mut gathered = BTreeMap::new();
        let (truths, others): (Vec<_>, _) =
            reductions(cx, body).into_iter().partition(|it| it.ty == Type::Bool && !cx.is_cpu);
        for some in truths.chunks(i32::BITS as usize - 1) {
            let bits = b.variable("truths", 0);
            let truth = |(k, &reduction): (usize, &Reduction)| {
                (reduction.value, Destination::Truth { reduction, bits, bit: 1 << k })
            };
            gathered.extend(some.iter().enumerate().map(truth));
        }
        for reduction in others {
            let (partial, mut accumulator) = (reduction.new_partial(b), reduction.shared(cx));
            if has_own_accumulator(cx, reduction) {
                accumulator = b.define("accumulator", scratch);
                b.when(cx.is_cpu, |b| b.fill(accumulator, reduction.words, 0));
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
        let is_inside = self.is_inside(sink, point, area);
        let [x, low, high] = [point[0], bounds.low[0], bounds.high[0]];
        match to {
            Destination::Field { address, .. } if !cx.values[sink.target].axes.has(0) => {
                b.store(address, value.lane(0))
            }
            Destination::Field { address, is_streaming: true } => b.stream(address, value),
            Destination::Field { address, is_streaming: false } => b.store(address, value),
            Destination::Samples => unreachable!("the stage hands samples over"),
            Destination::Truth { reduction, bits, bit } => {
                b.when(is_inside & reduction.key(value).lane(0).to_word().is_nonzero(), |b| b.assign(bits, bits | bit));
            }
            Destination::Dirty(dirty) => b.when(is_inside & value.any(), |b| {
                let lanes = if cx.is_cpu { value & Expr::lanes_within(x, low, high) } else { value };
                activity::widen_box(b, cx, dirty, lanes, point);
            }),
            Destination::Terms { reduction, partial, accumulator } => b.when(is_inside, |b| {
                let key = b.define("key", reduction.key(value));
                let skips_zeros = is_sparse && cx.is_cpu && reduction.is_total() && reduction.ty.is_float();
                let has_terms = if skips_zeros { (!key.equals(Expr::zero(key.data()))).any() } else { true.into() };
                let key = if cx.is_cpu { Expr::zero_outside(x, low, high, key) } else { key };
                b.when(has_terms, |b| reduction.fold(b, partial, key, accumulator));
            }),
        }
    }

    pub fn can_hold(&self, target: ValueId) -> bool {
        !self.is_sparse
            && matches!(self.gathered.get(&target), Some(Destination::Terms { reduction, .. }) if reduction.is_real_sum())
    }

    /// Adds a term to a GPU's exact sum, or a zero unless the work-item `owns` it. It needs no branch, so the work of
    /// several stages can overlap. The sum takes no other term until it has been settled.
    pub fn hold(&self, b: &mut Builder, owns: Expr, sink: &Sink, value: Expr, (point, area): (Point, Bounds)) {
        let Destination::Terms { reduction, partial, .. } = self.gathered[&sink.target] else { return };
        let is_taken = owns & self.is_inside(sink, point, area);
        b.hold_exact(partial, is_taken.select(reduction.key(value), Expr::zero(Data::Vector(Type::F64))));
    }

    /// Deposits the sums that can hold no more. A warp's sums fill at about the same time, so they all go together.
    pub fn settle(&self, b: &mut Builder) {
        let sums = Vec::from_iter(self.folded().filter(|(reduction, ..)| self.can_hold(reduction.value)));
        let Some(is_full) = sums.iter().map(|it| Expr::is_full(it.1.load()).to_index()).reduce(|a, b| a | b) else {
            return;
        };
        b.when(Expr::any_in_warp(is_full.is_nonzero()), |b| {
            sums.into_iter().for_each(|(_, partial, accumulator)| b.spill_exact(partial, accumulator));
        });
    }

    fn folded(&self) -> impl Iterator<Item = Folded> {
        self.gathered.values().filter_map(|&destination| match destination {
            Destination::Terms { reduction, partial, accumulator } => Some((reduction, partial, accumulator)),
            _ => None,
        })
    }

    /// A reduction takes only the points in its bounds. Along x, a CPU must look at each lane instead.
    fn is_inside(&self, sink: &Sink, point: Point, area: Bounds) -> Expr {
        let may_leave =
            |&axis: &usize| area.low[axis] < sink.bounds.low[axis] || area.high[axis] > sink.bounds.high[axis];
        TaskBox::new("sink", sink.bounds).has(point, (usize::from(self.cx.is_cpu)..AXES).filter(may_leave))
    }

    /// Adds the worker's terms to the shared accumulators.
    pub fn finish(&self, b: &mut Builder, worker: Worker) {
        let (cx, mut all) = (self.cx, Vec::from_iter(self.folded()));
        for &destination in self.gathered.values() {
            // The first deposit settles a truth, so that later ones need only look.
            if let Destination::Truth { reduction, bits, bit } = destination {
                b.when((bits & bit).is_nonzero(), |b| reduction.deposit_word(b, reduction.shared(cx), 1.into()));
            }
        }
        let merges = !cx.is_cpu && !all.is_empty();
        b.when(merges, |b| Team::merge_group(b, cx, worker, &all));
        b.when(worker.item.equals(0), |b| {
            all.iter().for_each(|&(it, partial, accumulator)| it.flush(b, partial, accumulator))
        });
        all.retain(|&(reduction, ..)| has_own_accumulator(cx, reduction));
        b.when(!cx.is_cpu && !all.is_empty(), |b| b.barrier(Space::Global));
        // All of a GPU's loads start before it waits for any.
        b.for_each(LoopKind::WorkItems, "k", 0, all.iter().map(|it| it.0.words).max().unwrap_or(0), |b, k| {
            let take = |&(reduction, _, accumulator): &Folded| {
                let word = if cx.is_cpu { accumulator.at(k) } else { Expr::take_atomically(accumulator + k) };
                b.define("taken", k.lt(reduction.words).select(word, 0))
            };
            for (word, (reduction, ..)) in Vec::from_iter(all.iter().map(take)).into_iter().zip(&all) {
                b.when(k.lt(reduction.words), |b| reduction.deposit_word(b, reduction.shared(cx) + k, word));
            }
        });
        b.when(merges, |b| worker.end_together(b, cx));
    }
}
