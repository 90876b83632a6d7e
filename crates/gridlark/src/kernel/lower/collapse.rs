//! Reductions along one axis, and slices. A worker runs down the line behind each point of the result.

use super::Lowering;
use super::arithmetic::apply;
use super::context::{Context, Point, Span, with_axis, words};
use super::reductions::{Reduction, new_partial};
use super::workers::Workers;
use crate::graph::{Binary, Bounds, Pointwise, Reducer, Type};
use crate::host::{AllReduce, BufferName, LaunchRole};
use crate::kernel::ir::intrinsic::{TAKE_WORD, ZERO_OUTSIDE};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind};
use crate::plan::{ValueId, ValueKind};

const POINTS_PER_GROUP: usize = 64;

struct Collapse<'a> {
    cx: Context<'a>,
    reduction: Reduction,
    source: ValueId,
    over: Bounds,
    /// The size of an accumulator, which for a tree is as long as a line.
    words: Expr,
}

pub(super) fn lower(lowering: &mut Lowering, id: ValueId) {
    let (cx, value) = (lowering.cx, &lowering.cx.values[id]);
    let (ValueKind::Reduce { source, over, .. }, Some(reduction)) = (&value.kind, Reduction::of(cx, id)) else {
        unreachable!("only reductions collapse")
    };
    let is_tree = matches!(reduction.reducer, Reducer::Tree(_));
    let size = if is_tree { Expr::size("tree_words", reduction.words) } else { reduction.words.into() };
    let collapse = Collapse { cx, reduction, source: *source, over: *over, words: size };
    let part = |number: Expr| words("parts", BufferName::Parts) + number * size;

    let points = if value.is_shared { value.owned } else { value.held };
    let mut workers = Workers::spread(cx.target, points.count(), points.count().clamp(1, POINTS_PER_GROUP));
    workers.scratch_words = workers.items * reduction.words;
    lowering.launch(LaunchRole::Collapse, workers, |b, worker| {
        let accumulator = b.define("accumulator", worker.scratch + worker.item * size);
        b.serial("k", 0, size, |b, k| b.store(accumulator + k, 0));
        worker.share_points(b, Span::new(points), |b, point, number| {
            collapse.accumulate(b, point, accumulator);
            match value.is_shared {
                true => b.serial("k", 0, size, |b, k| b.store(part(number) + k, TAKE_WORD.call([accumulator + k]))),
                false => collapse.finish(b, point, accumulator),
            }
        });
    });
    if value.is_shared {
        lowering.all_reduce(AllReduce::Lines(reduction.accumulator(cx)));
        lowering.need_parts(value.held.wide_count() * reduction.words as u128);
        lowering.launch(
            LaunchRole::Finish,
            Workers::spread(cx.target, value.held.count(), POINTS_PER_GROUP),
            |b, worker| {
                worker
                    .share_points(b, Span::new(value.held), |b, point, number| collapse.finish(b, point, part(number)));
            },
        );
    }
}

impl Collapse<'_> {
    fn accumulate(&self, b: &mut Builder, point: Point, accumulator: Expr) {
        let Self { cx, reduction, source, .. } = *self;
        let axes = cx.values[source].axes;
        let along = axes.without(cx.values[reduction.value].axes).iter().next().expect("one axis is removed");
        let (line, partial) = (Span::new(self.over), new_partial(b));
        b.serial("along", line.low[along], line.high(along), |b, index| {
            let key = reduction.key(cx.read(source, with_axis(point, along, index)).splat());
            if let Reducer::Tree(_) = reduction.reducer {
                let global = if axes.is_points() { index } else { index + cx.origin(along).cast(Data::Index) };
                b.store(accumulator + global.clamped(self.words), key.lane(0).to_word());
            } else {
                let first_lane = ZERO_OUTSIDE.call([0.into(), 0.into(), 1.into(), key]);
                b.evaluate(reduction.combiner.fold.call([partial, first_lane, accumulator]));
            }
        });
        b.evaluate(reduction.combiner.flush.call([partial.load(), accumulator]));
    }

    fn finish(&self, b: &mut Builder, point: Point, accumulator: Expr) {
        let (cx, id) = (self.cx, self.reduction.value);
        let result = match self.reduction.reducer {
            Reducer::Tree(op) => self.climb_tree(b, accumulator, op, cx.values[id].ty),
            _ => self.reduction.take(accumulator),
        };
        match cx.plan.storage.scalars.contains_key(&id) {
            true => b.store(cx.scalar(id), result),
            false => cx.write(b, id, point, result.to_element(cx.values[id].ty)),
        }
    }

    /// Combines neighbours, then pairs, and so on. It leaves every term zero.
    fn climb_tree(&self, b: &mut Builder, terms: Expr, op: Binary, ty: Type) -> Expr {
        let doubling = b.variable("doubling", 1);
        b.repeat(|b| {
            let span = b.define("span", doubling.max(1));
            b.break_if(span.ge(self.words));
            b.for_each(LoopKind::Serial(span * 2), "k", 0, self.words - span, |b, k| {
                let pair = [(terms + k).load(), TAKE_WORD.call([terms + k + span])];
                let combined = apply(Pointwise::Binary(op), ty, pair.map(|word| word.to_element(ty).splat()).into());
                b.store(terms + k, combined.lane(0).to_word());
            });
            b.assign(doubling, span * 2);
        });
        TAKE_WORD.call([terms])
    }
}
