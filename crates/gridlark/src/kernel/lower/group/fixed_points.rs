//! The sources and the gauges that a task serves as it goes. It finds them in a [`PointIndex`].

use std::array::from_fn;

use super::tasks::TaskBox;
use crate::graph::{AXES, Offset, Type};
use crate::host::BufferName;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Operation, Pointer};
use crate::kernel::lower::{Context, Point, named};
use crate::plan::{Injection, PointIndex, Sink, ValueId, ValueKind};

/// For each index, false if no point can be where a worker is. It is empty if that has not been tested.
pub(super) type Nearness<'a> = &'a [Expr];

/// Tests the `axes` of a point, along which the worker will not move.
pub(super) fn nearness(b: &mut Builder, cx: Context, point: Point, axes: &[usize]) -> Vec<Expr> {
    let test = |index: &PointIndex| {
        let axes = axes.iter().filter(|&&axis| axis < cx.rank);
        b.define("is_near", Expr::all(axes.map(|&axis| in_map(cx, index, axis, point[axis]).load().is_nonzero())))
    };
    cx.values.point_indices.iter().map(test).collect()
}

/// Tests all the axes of a small box. Most boxes are in rows without points, which takes one load to find.
pub(super) fn nearness_of_box(b: &mut Builder, cx: Context, first: Point, size: Offset) -> Vec<Expr> {
    let last = (cx.rank - 1).max(1);
    let test = |(index, row): (&PointIndex, Expr)| {
        let is_taken = |axis: usize| {
            let parts = (0..size[axis]).map(|k| in_map(cx, index, axis, first[axis] + k).load());
            parts.fold(Expr::zero(Data::Word), |all, part| all | part).is_nonzero()
        };
        let is_near = b.variable("is_near", row.lt(first[last] + size[last]));
        b.when(is_near, |b| b.assign(is_near, Expr::all((0..last).map(is_taken))));
        is_near
    };
    cx.values.point_indices.iter().zip(next_rows(cx, first, last)).map(test).collect()
}

/// The vector at `point`, with the amounts that go there.
pub(super) fn inject(
    b: &mut Builder,
    cx: Context,
    (Injection { index, amounts }, near): (&Injection, Nearness),
    point: Point,
    value: Expr,
) -> Expr {
    let injected = b.variable("injected", value);
    when_near(b, cx, *index, is_near(near, *index), point, |b| {
        // A vector whose lanes are indexed lives in memory, so the usual path has one of its own.
        let sums = b.variable("sums", injected);
        for_each_share(b, cx, *index, point, |b, lane, corner, number| {
            let amount = corner.pick(amounts.iter().map(|&it| cx.input_at(it, number))).load();
            b.assign(sums.lane(lane), sums.lane(lane) + amount);
        });
        b.assign(injected, sums);
    });
    b.define("injected", injected)
}

/// What a sample would take: the vector at a point, if the worker owns that.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub sink: Sink,
    pub point: Point,
    pub value: Expr,
    pub is_owned: Expr,
}

/// Takes the samples that are on offer. Those of one index share a loop, so many fused steps take little text.
pub(super) fn sample(b: &mut Builder, cx: Context, near: Nearness, offers: &[Offer]) {
    let parts = |id: ValueId| match cx.values[id].kind {
        ValueKind::Sample { source, index, corner } => Some((index, source, corner)),
        _ => None,
    };
    for index in 0..cx.values.point_indices.len() {
        // The sink of the first corner serves all the others.
        let is_first = |offer: &&Offer| matches!(parts(offer.sink.target), Some((its, _, 0)) if its == index);
        let offers = Vec::from_iter(offers.iter().filter(is_first));
        let Some(bounds) = offers.first().map(|first| TaskBox::new("sink", first.sink.bounds)) else { continue };
        let corners_of = |offer: &&Offer| {
            let source = parts(offer.sink.target).map(|it| it.1);
            cx.values.ids().filter(move |&id| parts(id).is_some_and(|it| it.0 == index && Some(it.1) == source))
        };
        let fields = Vec::from_iter(offers.iter().flat_map(corners_of));
        let take = |b: &mut Builder, k: Expr| {
            let point = b.define_point("point", |axis| k.pick(offers.iter().map(|it| it.point[axis])));
            let is_owned = k.pick(offers.iter().map(|it| it.is_owned)) & bounds.has(point, 1..cx.rank);
            when_near(b, cx, index, is_owned, point, |b| {
                let value = b.variable("sampled", k.pick(offers.iter().map(|it| it.value)));
                for_each_share(b, cx, index, point, |b, lane, corner, number| {
                    let field = b.define("field", k * (fields.len() / offers.len()) + corner);
                    let address = field.pick(fields.iter().map(|&id| cx.output_at(id, number)));
                    b.when((point[0] + lane).is_in(bounds.low[0], bounds.high[0]), |b| {
                        b.store(address, value.lane(lane))
                    });
                });
            });
        };
        b.when(is_near(near, index), |b| match offers.len() {
            1 => take(b, 0.into()),
            count => {
                // The whole launch waits for this work-item, so it tests all the rows at once.
                let axes = Vec::from_iter(1..cx.rank);
                let hits = Vec::from_iter(offers.iter().map(|it| nearness(b, cx, it.point, &axes)[index]).enumerate());
                let first = hits.iter().rev().fold(Expr::from(count), |later, &(k, hit)| hit.select(k, later));
                let end = hits.iter().fold(Expr::from(0), |earlier, &(k, hit)| hit.select(k + 1, earlier));
                let [first, end] = [first, end].map(|it| b.define("hit", it));
                b.for_each(LoopKind::Unrolled(Some(1)), "k", first, end, take);
            }
        });
    }
}

/// For each index, the first row from that of `point` on at which a column may meet a point.
pub(super) fn next_rows(cx: Context, point: Point, walk: usize) -> impl Iterator<Item = Expr> {
    cx.values.point_indices.iter().map(move |index| match walk < cx.rank {
        true => point[walk] + in_table(cx, index, AXES + walk - 1, walk, point[walk]).load().to_index(),
        false => point[walk],
    })
}

fn is_near(near: Nearness, index: usize) -> Expr {
    near.get(index).copied().unwrap_or(true.into())
}

fn when_near(b: &mut Builder, cx: Context, index: usize, is_near: Expr, point: Point, then: impl FnOnce(&mut Builder)) {
    b.when(is_near, |b| {
        let along_x = in_map(cx, &cx.values.point_indices[index], 0, point[0]).pointing_to(Data::I64).load_vector();
        b.when((!along_x.equals(Expr::zero(Data::Vector(Type::Int)))).any(), then);
    });
}

/// Visits each lane's shares in order. It gives the lane, the corner, and the point in its set.
fn for_each_share(
    b: &mut Builder,
    cx: Context,
    index: usize,
    point: Point,
    visit: impl FnOnce(&mut Builder, Expr, Expr, Point),
) {
    let index = &cx.values.point_indices[index];
    let [starts, keys, shares] = from_fn(|k| part(index, 2 * AXES - 1 + k));
    b.serial("lane", 0, cx.lanes, |b, lane| {
        let in_lane = |axis: usize| if axis == 0 { lane } else { 0.into() };
        let parts =
            Vec::from_iter((0..cx.rank).map(|it| b.define("part", in_map(cx, index, it, point[it]).at(in_lane(it)))));
        b.when(Expr::all(parts.iter().map(|part| part.is_nonzero())), |b| {
            let key = b.define("key", parts.iter().fold(Expr::zero(Data::Word), |sum, &part| sum + part));
            let spread = key / Expr::constant(Data::Word, PointIndex::BUCKET_DIVISOR);
            let bucket = b.define("bucket", (spread & Expr::size("last_bucket", index.buckets() - 1)).to_index());
            let count = Expr::size("shares", index.shares());
            let [first, end] = [0, 1].map(|k| b.define("bound", starts.at(bucket + k).to_index().bounded(count + 1)));
            b.for_each(LoopKind::Unrolled(Some(1)), "entry", first, end, |b, entry| {
                b.when(keys.at(entry).equals(key), |b| {
                    let share = b.define("share", shares.at(entry).to_index().bounded(count));
                    let [number, corner] = share.div_rem(index.shares() / index.points);
                    let corner = b.define("corner", corner);
                    visit(b, lane, corner, [number, 0.into(), 0.into()]);
                });
            });
        });
    });
}

fn in_map(cx: Context, index: &PointIndex, axis: usize, at: Expr) -> Expr {
    in_table(cx, index, axis, axis, at)
}

/// The address of a word in a part that has one for each index along `axis`. A point beyond those holds a don't-care
/// value, so any word will do.
fn in_table(cx: Context, index: &PointIndex, number: usize, axis: usize, at: Expr) -> Expr {
    let (first, length) = (Expr::size(named("mapped", axis), index.mapped.low[axis]), index.mapped.length(axis));
    part(index, number) + (at - first).clamped(Expr::size(named("map_length", axis), length - cx.lanes as i64))
}

/// No kernel writes this part of the workspace.
fn part(index: &PointIndex, number: usize) -> Expr {
    let pointer = Pointer::global(Data::Word).read_only().restricted();
    let indices = Expr::input("indices", Operation::Buffer(BufferName::Workspace, None), pointer);
    indices + Expr::size(format!("part{number}"), index.parts()[number])
}
