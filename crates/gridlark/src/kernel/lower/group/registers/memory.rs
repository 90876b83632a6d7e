//! A work-item's loads and stores. A row of its box travels in chunks if it can, so that a warp fills whole lines.

use std::array::from_fn;

use super::packed::in_each_byte;
use super::units::Units;
use crate::graph::{Bounds, Offset, Type};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::group::stage::TaskStage;
use crate::kernel::lower::{Context, Point, coordinate, shifted};
use crate::plan::{Bytes, CHUNK_BYTES, MemberId, Sink, ValueId, ValueKind, element_bytes};

/// Returns the units of `member`, which is a field or its periodic copies.
pub(super) fn load(b: &mut Builder, cx: Context, units: &Units, member: MemberId, field: ValueId) -> Vec<Expr> {
    let (tiles, value, shape) = (units.tiles, &cx.values[field], cx.values.shape);
    let wraps = |axis: usize| shape.repeats(value.axes, axis) && !tiles.is_ring[axis];
    let along = |axis: usize| {
        let index = |place: i64| match wraps(axis) {
            true => b.define("wrapped", wrapped(units.first[axis] + place, axis, shape.cells[axis], tiles.framed())),
            false => units.first[axis] + place,
        };
        Vec::from_iter((0..tiles.sharing.item_size[axis]).map(index))
    };
    let indices: [Vec<Expr>; 3] = from_fn(along);
    let point = |place: Offset| -> Point { from_fn(|axis| indices[axis][place[axis] as usize]) };

    let chunk = Chunk::of(units, member, value.ty)
        .filter(|it| value.axes.has(0) && (!wraps(0) || shape.cells[0] % it.points == 0));
    let Some(chunk) = chunk else {
        return units
            .to_units(member, units.places().map(|place| cx.input_at(field, point(place)).load_vector()).collect());
    };
    let mut loaded = Vec::new();
    for place in chunk.starts(units) {
        let array = chunk.array(b);
        b.load_chunk(value.ty, array, cx.input_at(field, point(place)));
        loaded.extend((0..chunk.units).map(|k| (array + k).load_vector()));
    }
    // Padding may hold any byte, which must not carry into a neighbour.
    loaded.into_iter().map(|unit| if value.ty == Type::Bool { unit & in_each_byte(1) } else { unit }).collect()
}

/// Gives a sink the whole of a box that the tile owns.
pub(super) fn hand_over(b: &mut Builder, stage: TaskStage, units: &Units, sink: &Sink) {
    let (cx, target) = (stage.task.cx, &stage.task.cx.values[sink.target]);
    let give = |b: &mut Builder, point: Point, value: Expr| {
        stage.hand_over(b, (sink, stage.task.sinks.destination(sink, point, false)), value, point, units.tiles.area);
        value
    };
    if let ValueKind::Sample { index, corner, .. } = target.kind {
        let values = Vec::from_iter(units.places().map(|place| units.point(sink.member, place)));
        return b.when(corner == 0, |b| drop(units.loop_when(b, stage.task.near[index], &values, give)));
    }
    let Some(chunk) = Chunk::of(units, sink.member, target.ty).filter(|_| target.axes == stage.body.axes) else {
        return units
            .places()
            .for_each(|place| _ = give(b, shifted(units.first, place), units.point(sink.member, place)));
    };
    for place @ [x, y, z] in chunk.starts(units) {
        let (array, first) = (chunk.array(b), x / units.tiles.sharing.width(sink.member));
        (0..chunk.units).for_each(|k| b.store(array + k, units.unit(sink.member, [first + k, y, z])));
        b.store_chunk(target.ty, cx.output_at(sink.target, shifted(units.first, place)), array);
    }
}

/// Boxes start at multiples of their width, so a chunk that divides it is aligned.
#[derive(Clone, Copy)]
struct Chunk {
    points: i64,
    units: i64,
    unit: Type,
}

impl Chunk {
    /// There is none unless a member's units lie in registers as its points do in memory.
    fn of(units: &Units, member: MemberId, ty: Type) -> Option<Self> {
        let (sharing, bytes) = (&units.tiles.sharing, element_bytes(ty) as i64);
        let (points, width) = (CHUNK_BYTES / bytes, sharing.width(member));
        let is_dense = if width > 1 { bytes == 1 } else { bytes >= Bytes::WIDTH };
        let unit = if width > 1 { Type::I32 } else { ty };
        (is_dense && sharing.item_size[0] % points == 0).then_some(Self { points, units: points / width, unit })
    }

    fn starts(self, units: &Units) -> impl Iterator<Item = Offset> {
        units.places().filter(move |place| place[0] % self.points == 0)
    }

    fn array(self, b: &mut Builder) -> Expr {
        b.array("chunk", Space::Private, Data::Element(self.unit), self.units as usize)
    }
}

/// The index in the first period that stands for one `within` some box.
fn wrapped(index: Expr, axis: usize, period: i64, within: Bounds) -> Expr {
    let end = coordinate(axis, "extent", period);
    match -period <= within.low[axis] && within.high[axis] <= 2 * period {
        true => index.lt(0).select(index + end, index.lt(end).select(index, index - end)),
        false => (index % end + end) % end,
    }
}
