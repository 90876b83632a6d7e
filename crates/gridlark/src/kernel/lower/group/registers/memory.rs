//! A work-item's loads and stores. A row of its box travels in chunks if it can, so that a warp fills whole lines.

use std::array::from_fn;
use std::collections::{BTreeMap, HashMap};

use super::units::Units;
use crate::graph::{Bounds, Offset, Type};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::kernel::lower::group::packed::in_each_byte;
use crate::kernel::lower::group::stage::TaskStage;
use crate::kernel::lower::group::tasks::TaskBox;
use crate::kernel::lower::{Context, Point, coordinate, shifted, with_axis};
use crate::plan::{Bytes, CHUNK_BYTES, MemberId, Sink, ValueId, ValueKind};

/// Loads `member`, which is a field or its periodic copies: the work-item's own units, and those that it fetches.
pub(super) fn load(b: &mut Builder, cx: Context, units: &mut Units, member: MemberId, field: ValueId) {
    let (tiles, value, sharing) = (units.tiles, &cx.values[field], &units.tiles.sharing);
    let wraps = |axis: usize| {
        let has_copies = units.body.wrapped_source(member).is_some() && !tiles.is_ring[axis];
        (has_copies || axis == 0 && units.body.wraps_rows) && cx.values.shape.repeats(value.axes, axis)
    };
    let fetched = sharing.fetched.get(&member).into_iter().flatten();
    let beyond = fetched.map(|&[x, ..]| sharing.item_size[0] + (x * sharing.width(member)).abs()).max().unwrap_or(0);
    let within = tiles.framed().grown(Bounds::POINT.with_axis(0, -beyond, beyond + 1));
    let mut indices = HashMap::new();
    let mut address = |b: &mut Builder, place: Offset| {
        let index = |axis: usize| match (wraps(axis), units.first[axis] + place[axis]) {
            (true, index) => *indices
                .entry((axis, place[axis]))
                .or_insert_with(|| b.define("wrapped", wrapped(index, axis, cx.values.shape.cells[axis], within))),
            (false, index) => index,
        };
        cx.input_at(field, from_fn(index))
    };

    let fits = |chunk: &Chunk| value.axes.has(0) && (!wraps(0) || cx.values.shape.cells[0] % chunk.points == 0);
    let (chunk, width) = (Chunk::of(units, member, value.ty).filter(fits), sharing.width(member));
    let (mut chunks, mut loaded) = (HashMap::new(), BTreeMap::new());
    for unit @ [x, y, z] in
        sharing.units(member).points().chain(sharing.fetched.get(&member).into_iter().flatten().copied())
    {
        let vector = if let Some(chunk) = chunk {
            let start = [x.div_euclid(chunk.units) * chunk.points, y, z];
            let array = *chunks.entry(start).or_insert_with(|| {
                let (array, from) = (chunk.array(b), address(b, start));
                b.load_chunk(value.ty, array, from);
                array
            });
            let vector = (array + x.rem_euclid(chunk.units)).load_vector();
            // Padding may hold any byte, which must not carry into a neighbour.
            if value.ty == Type::Bool { vector & in_each_byte(1) } else { vector }
        } else {
            units.to_units(member, (0..width).map(|k| address(b, [x * width + k, y, z]).load_vector()).collect())[0]
        };
        loaded.insert(unit, b.define(format!("v{}", member.0), vector));
    }
    units.keep(b, member, sharing.units(member).points().map(|unit| loaded[&unit]).collect());
    units.fetched.insert(member, loaded);
}

/// Asks for the same box of a later tile, if that lies in the `area`.
pub(super) fn prefetch(b: &mut Builder, cx: Context, units: &Units, area: TaskBox) {
    let (Some(distance), last) = (units.tiles.prefetch_distance, cx.rank - 1) else { return };
    let later = with_axis(units.first, last, units.first[last] + distance * units.tiles.size[last]);
    let streamed = units.body.loads().filter(|&(_, field)| cx.values[field].axes == units.body.axes);
    b.when(later[last].lt(area.high[last]), |b| {
        for (_, field) in streamed {
            let rows = units.places().filter(|place| place[0] == 0);
            rows.for_each(|row| b.prefetch_far(cx.input_at(field, shifted(later, row))));
        }
    });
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
        let (sharing, bytes) = (&units.tiles.sharing, ty.bytes() as i64);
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
