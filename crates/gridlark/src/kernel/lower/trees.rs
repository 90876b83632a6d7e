//! Reductions whose terms are combined in a fixed order. A worker runs down the line behind each point of the result.

use super::{Lowering, Point, Reduction, Span, Workers, apply, with_axis};
use crate::graph::{Binary, Pointwise, Reducer, Type};
use crate::host::{AllReduce, LaunchRole};
use crate::kernel::ir::{Builder, Expr};
use crate::plan::{ValueId, ValueKind};

const POINTS_PER_GROUP: usize = 64;

pub(super) fn lower(lowering: &mut Lowering, id: ValueId) {
    let (cx, value) = (lowering.cx, &lowering.cx.values[id]);
    let ValueKind::Reduce { source, over, reducer: Reducer::Tree(op), words } = value.kind else {
        unreachable!("it is a tree")
    };
    let (reduction, axes) = (Reduction::of(cx, id).expect("it is one"), cx.values[source].axes);
    let along = axes.without(value.axes).iter().next().expect("one axis is removed");
    // The accumulator is as long as a line.
    let size = Expr::size("tree_words", words);

    let accumulate = |b: &mut Builder, point: Point, accumulator: Expr| {
        let line = Span::new(over);
        b.serial("along", line.low[along], line.high(along), |b, index| {
            let key = reduction.key(cx.read(source, with_axis(point, along, index)).splat());
            let global = if axes.is_points() { index } else { index + cx.origin(along).to_index() };
            b.store(accumulator + global.bounded(size), key.lane(0).to_word());
        });
    };
    let finish = |b: &mut Builder, point: Point, accumulator: Expr| {
        let result = climb_tree(b, accumulator, size, op, value.ty);
        match cx.plan.storage.scalars.contains_key(&id) {
            true => b.store(cx.scalar(id), result),
            false => cx.write(b, id, point, result.to_element(value.ty)),
        }
    };

    let parts = value.is_shared.then(|| lowering.parts(value.held.wide_count() * words as u128));
    let points = if value.is_shared { value.owned } else { value.held };
    let mut workers = Workers::spread(cx.target, points.count(), points.count().clamp(1, POINTS_PER_GROUP));
    workers.scratch_words = workers.items * words;
    lowering.launch(LaunchRole::Collapse, workers, |b, worker| {
        let accumulator = b.define("accumulator", worker.scratch + worker.item * size);
        b.fill(accumulator, size, 0);
        worker.share_points(b, Span::new(points), |b, point, number| {
            accumulate(b, point, accumulator);
            let Some(parts) = parts else { return finish(b, point, accumulator) };
            b.serial("k", 0, size, |b, k| b.store(parts + number * size + k, Expr::take_word(accumulator + k)));
        });
    });
    if let Some(parts) = parts {
        lowering.all_reduce(AllReduce::Lines(reduction.accumulator(cx)));
        let workers = Workers::spread(cx.target, value.held.count(), POINTS_PER_GROUP);
        lowering.launch(LaunchRole::Finish, workers, |b, worker| {
            worker.share_points(b, Span::new(value.held), |b, point, number| finish(b, point, parts + number * size));
        });
    }
}

/// Combines neighbours, then pairs, and so on. It leaves every term zero.
fn climb_tree(b: &mut Builder, terms: Expr, count: Expr, op: Binary, ty: Type) -> Expr {
    let doubling = b.variable("doubling", 1);
    b.repeat(|b| {
        let span = b.define("span", doubling.max(1));
        b.break_if(span.ge(count));
        b.stepped("k", 0, count - span, span * 2, |b, k| {
            let pair = [terms.at(k), Expr::take_word(terms + k + span)];
            let combined = apply(Pointwise::Binary(op), ty, pair.map(|word| word.to_element(ty).splat()).into());
            b.store(terms + k, combined.lane(0).to_word());
        });
        b.assign(doubling, span * 2);
    });
    Expr::take_word(terms)
}
