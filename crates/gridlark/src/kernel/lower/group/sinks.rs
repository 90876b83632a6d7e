//! Hands the values of a stage to fields and to reductions.
//!
//! A worker folds the terms of each reduction into a partial result, and adds that to an accumulator when it has
//! finished. A thread has accumulators of its own, which it merges into the shared ones at the end. The work-items of a
//! group combine their partial results first, so that the group makes one deposit.

use std::collections::BTreeMap;

use super::activity;
use crate::graph::{AXES, Bounds, Reducer, Type};
use crate::kernel::ir::intrinsic::{LANES_WITHIN, ZERO_OUTSIDE};
use crate::kernel::ir::{Builder, Data, Expr, Space, Ty};
use crate::kernel::lower::context::{Context, Point, coordinate, scalar_word};
use crate::kernel::lower::masks::any;
use crate::kernel::lower::reductions::{Reduction, new_partial};
use crate::kernel::lower::workers::Worker;
use crate::plan::{GroupBody, Sink, ValueId};

/// Where a sink's values go.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// The address of a point of a field.
    Field { address: Expr, is_streaming: bool },
    /// `is_sparse` says that the tasks sleep, and so that most terms are likely to be zero.
    Terms { reduction: Reduction, partial: Expr, accumulator: Expr, is_sparse: bool },
    /// The box that holds the points which a task marks as dirty.
    Dirty(Expr),
}

/// The destinations of all the sinks of a group, for one worker.
pub(super) struct Sinks<'a> {
    cx: Context<'a>,
    /// By the reduction. A field's is found at each point.
    destinations: BTreeMap<ValueId, Destination>,
}

impl<'a> Sinks<'a> {
    /// The scratch that a thread's own accumulators take.
    pub fn words_of_thread(cx: Context, body: &GroupBody) -> usize {
        let words = body.sinks.iter().filter_map(|sink| Some(Reduction::of(cx, sink.target)?.words));
        if cx.target.has_vectors() { words.sum() } else { 0 }
    }

    /// A thread's accumulators start at `scratch`.
    pub fn start(b: &mut Builder, cx: Context<'a>, body: &GroupBody, worker: Worker, mut scratch: Expr) -> Self {
        Self::with_accumulators(b, cx, body, false, |b, reduction| {
            if !worker.is_thread {
                return scalar_word(reduction.first_word(cx));
            }
            let own = b.define("accumulator", scratch);
            b.serial("k", 0, reduction.words, |b, k| b.store(own + k, 0));
            scratch = own + reduction.words;
            own
        })
    }

    pub fn with_accumulators(
        b: &mut Builder,
        cx: Context<'a>,
        body: &GroupBody,
        sleeps: bool,
        mut accumulator: impl FnMut(&mut Builder, Reduction) -> Expr,
    ) -> Self {
        let mut start = |reduction: Reduction| match reduction.reducer {
            Reducer::Dirty if sleeps => Destination::Dirty(activity::empty_box(b)),
            _ => {
                let (partial, accumulator) = (new_partial(b), accumulator(b, reduction));
                Destination::Terms { reduction, partial, accumulator, is_sparse: sleeps }
            }
        };
        let reductions = body.sinks.iter().filter_map(|sink| Reduction::of(cx, sink.target));
        Self { cx, destinations: reductions.map(|reduction| (reduction.value, start(reduction))).collect() }
    }

    /// Where a sink puts the vector at `point`.
    pub fn at(&self, &Sink { target, .. }: &Sink, point: Point, is_streaming: bool) -> Destination {
        let field = || Destination::Field { address: self.cx.output(target) + self.cx.at(target, point), is_streaming };
        self.destinations.get(&target).copied().unwrap_or_else(field)
    }

    /// The destinations that are no fields.
    pub fn gathered(&self) -> impl Iterator<Item = Destination> {
        self.destinations.values().copied()
    }

    /// Adds the worker's terms to the shared accumulators.
    pub fn finish(&self, b: &mut Builder, worker: Worker) {
        let mut offered = None;
        for destination in self.gathered() {
            let Destination::Terms { reduction, partial, accumulator, .. } = destination else { continue };
            let flush = |b: &mut Builder| b.evaluate(reduction.combiner.flush.call([partial.load(), accumulator]));
            if worker.is_thread {
                flush(b);
                let shared = scalar_word(reduction.first_word(self.cx));
                b.serial("k", 0, reduction.words, |b, k| {
                    reduction.deposit_word(b, shared + k, (accumulator + k).load())
                });
            } else if reduction.ty != Type::Bool {
                let offered =
                    *offered.get_or_insert_with(|| b.array("offered", Space::Shared, Data::Partial, worker.items));
                combine_in_tree(b, worker, offered, partial, |b, other| {
                    b.evaluate(reduction.combiner.merge.call([partial, other, accumulator]));
                });
                b.when(worker.item.equals(0), flush);
                b.barrier(Space::Shared);
            }
        }
    }
}

/// Leaves the whole group's result in the first work-item's `partial`.
fn combine_in_tree(b: &mut Builder, worker: Worker, offered: Expr, partial: Expr, merge: impl Fn(&mut Builder, Expr)) {
    let (item, halving) = (worker.item, b.variable("halving", worker.items.next_power_of_two() / 2));
    b.repeat(|b| {
        let span = b.define("span", halving);
        b.break_if(span.le(0));
        b.when(item.is_in(span, span * 2), |b| b.store(offered + item, partial.load()));
        b.barrier(Space::Shared);
        b.when(item.lt(span) & (item + span).lt(worker.items), |b| merge(b, (offered + item + span).load()));
        b.assign(halving, span / 2);
    });
}

impl Destination {
    /// Hands on the vector at `point`. The worker owns it, and it lies in `area`.
    pub fn feed(self, b: &mut Builder, cx: Context, sink: &Sink, value: Expr, point: Point, area: Bounds) {
        let [low, high] = [("sink_low", sink.bounds.low), ("sink_high", sink.bounds.high)]
            .map(|(name, ends)| move |axis: usize| coordinate(axis, name, ends[axis]));
        // A reduction takes only the points in its bounds. Along x, a CPU must look at each lane.
        let has_lanes = |axis: usize| axis == 0 && cx.plan.lanes > 1;
        let may_leave =
            |axis: usize| area.low[axis] < sink.bounds.low[axis] || area.high[axis] > sink.bounds.high[axis];
        let clipped = (0..AXES).filter(|&axis| may_leave(axis) && !has_lanes(axis));
        let is_inside = || Expr::all(clipped.clone().map(|axis| point[axis].is_in(low(axis), high(axis))));
        match self {
            Self::Field { address, .. } if !cx.values[sink.target].axes.has(0) => b.store(address, value.lane(0)),
            Self::Field { address, is_streaming: true } => b.stream(address, value),
            Self::Field { address, is_streaming: false } => b.store(address, value),
            Self::Dirty(dirty) => b.when(is_inside() & any(value), |b| {
                let lanes = if has_lanes(0) { value & LANES_WITHIN.call([point[0], low(0), high(0)]) } else { value };
                activity::widen_box(b, cx, dirty, lanes, point);
            }),
            Self::Terms { reduction, partial, accumulator, is_sparse } => b.when(is_inside(), |b| {
                let key = b.define("key", reduction.key(value));
                // The first deposit settles a truth, so that later ones need only look.
                if reduction.ty == Type::Bool && cx.plan.lanes == 1 && !is_sparse {
                    return reduction.deposit_word(b, accumulator, key.lane(0).to_word());
                }
                let skips_zeros = is_sparse && has_lanes(0) && reduction.is_total() && reduction.ty.is_float();
                let has_terms = if skips_zeros { any(!key.equals(Expr::constant(key.data(), 0))) } else { true.into() };
                let key = if has_lanes(0) { ZERO_OUTSIDE.call([point[0], low(0), high(0), key]) } else { key };
                b.when(has_terms, |b| b.evaluate(reduction.combiner.fold.call([partial, key, accumulator])));
            }),
        }
    }

    /// The pointers that it consists of, which a function takes as parameters.
    pub fn pointers(&mut self) -> Vec<(&'static str, &mut Expr)> {
        match self {
            Self::Field { address, .. } => vec![("to", address)],
            Self::Terms { partial, accumulator, .. } => vec![("so_far", partial), ("accumulator", accumulator)],
            Self::Dirty(dirty) => vec![("dirty", dirty)],
        }
    }

    /// A destination of the same kind, made of new parameters.
    pub fn as_parameters(mut self) -> Self {
        let is_field = matches!(self, Self::Field { .. });
        for (name, pointer) in self.pointers() {
            let Ty::Pointer(ty) = pointer.ty() else { unreachable!("a destination is made of pointers") };
            *pointer = Expr::parameter(name, if is_field { ty.restricted() } else { ty });
        }
        self
    }
}
