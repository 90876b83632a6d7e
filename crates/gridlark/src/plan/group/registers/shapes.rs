//! Chooses the box that a work-item holds and the work-items of a tile, by what each pair should cost.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::iter::successors;

use itertools::iproduct;

use super::{CHUNK_BYTES, RegisterTiles, Rounds, Sharing};
use crate::graph::{AXES, Axes, Bounds, Offset};
use crate::plan::cost::{Estimator, ITEMS_PER_CYCLE, MAX_REGISTERS_PER_ITEM, TERM_COST, operation_registers};
use crate::plan::group::footprint::{needed, reach};
use crate::plan::group::{Bytes, GroupBody, MemberId, MemberKind, Pipeline};
use crate::plan::layout::LINE_BYTES;
use crate::plan::rounding::{pieces, round_down, round_up};
use crate::plan::values::{Expr, Values};
use crate::plan::{Planner, Target};

const ITEM_SIZES: [Offset; 8] =
    [[1, 1, 1], [1, 2, 1], [1, 4, 1], [2, 2, 1], [2, 4, 1], [4, 2, 1], [4, 4, 1], [4, 8, 1]];
/// Their rows are one access to memory.
const PACKED_ITEM_SIZES: [Offset; 4] = [[16, 1, 1], [16, 2, 1], [16, 4, 1], [16, 8, 1]];
/// A further read would leave little of any frame.
const MAX_REACH: i64 = 128;
/// The compiler takes about a second for each 2000.
const MAX_INSTRUCTIONS: f64 = 6000.0;
const MAX_FETCHED: usize = 256;

/// The registers for addresses and for the operations under way.
const WORKING_REGISTERS: f64 = 28.0;
/// In instructions: what a work-item does to find its place, and for each access to memory.
const START_COST: f64 = 80.0;
const ACCESS_COST: f64 = 6.0;
/// Integers have half the units that singles do.
const INTEGER_COST: f64 = 1.5;
/// The bytes of shared memory that take as long as an instruction.
const SHARED_BYTES: f64 = 1.0;
/// With so many points, a work-item has arithmetic to do while its reads of shared memory are served.
const OVERLAPPING_POINTS: f64 = 16.0;
const LINE_CYCLES: f64 = 2.0;
/// In cycles, for a work-group that runs alone: each instruction, each barrier, and the trips to memory at both ends.
const INSTRUCTION_CYCLES: f64 = 1.5;
const BARRIER_CYCLES: f64 = 80.0;
const MEMORY_CYCLES: f64 = 2000.0;

/// One way to cut an axis.
#[derive(Clone, Copy)]
struct AxisCut {
    items: i64,
    size: i64,
    margin: i64,
    is_ring: bool,
}

/// What a work-item does.
struct Work {
    instructions: f64,
    /// What they take from a multiprocessor that is kept busy.
    issued: f64,
    /// Those in the text, where a round stands for all.
    written: f64,
    /// Its instructions that load or store.
    accesses: f64,
    registers: f64,
}

/// Also returns the time that they should take. The `estimator` knows the group's memory.
pub(super) fn cut_register_tiles(estimator: &Estimator, pipeline: &Pipeline) -> Option<(RegisterTiles, f64)> {
    let planner = estimator.planner;
    let (Planner { values, target, choices, .. }, body) = (*planner, &pipeline.body);
    if body.ids().any(|id| body[id].is_long()) || body.sinks.iter().any(|sink| sink.bounds.is_empty()) {
        return None;
    }
    let (margins, all_needed) =
        (margins(values, body)?, hull(body, &needed(body, |sink| sink.bounds, &useful(values, body))));
    let has_bytes = body.loads().any(|(_, field)| values[field].ty.bytes() == 1);
    let usual = ITEM_SIZES.into_iter().chain(PACKED_ITEM_SIZES.into_iter().filter(|_| has_bytes));
    let sizes = choices.item_size.map_or(usual.collect(), |size| vec![size.map(|points| points.min(16).into())]);

    let reduces = body.sinks.iter().any(|sink| values.reducer(sink.target).is_some());

    let mut best: Option<(RegisterTiles, f64)> = None;
    for size in sizes {
        let size: Offset = from_fn(|axis| if axis < values.shape.rank { size[axis] } else { 1 });
        let bytes = if has_bytes && size[0] % Bytes::WIDTH == 0 { Bytes::find(values, body) } else { Bytes::default() };
        let sharing = Sharing::new(values, pipeline, size, bytes);
        let rounds = Rounds::find(values, pipeline, &sharing);
        let work = work_of(values, pipeline, &sharing, rounds.as_ref());
        let fetched: usize = sharing.fetched.values().map(BTreeSet::len).sum();
        let is_long = work.written > MAX_INSTRUCTIONS && choices.item_size.is_none();
        if is_long || fetched > MAX_FETCHED || work.registers > MAX_REGISTERS_PER_ITEM {
            continue;
        }
        let area = Bounds {
            low: from_fn(|axis| round_down(body.cover.low[axis], size[axis] as usize)),
            high: from_fn(|axis| round_up(body.cover.high[axis], size[axis] as usize)),
        };
        let cuts = |axis: usize| cuts_along(planner, axis, size[axis], [area, margins, all_needed.hull(area)]);
        // Reductions take up to four words for each work-item.
        let most = (target.local_bytes / (sharing.bytes_per_item() + if reduces { 32 } else { 0 }).max(1))
            .min(target.max_group_size) as f64;
        let most = most.min(target.rates.registers / work.registers) as i64;
        let mut tiles = RegisterTiles {
            area,
            size,
            margin: [0; AXES],
            items: [1; AXES],
            is_ring: [false; AXES],
            sharing,
            rounds,
            prefetch_distance: None,
        };
        for cut in iproduct!(cuts(0), cuts(1), cuts(2)).map(<[AxisCut; AXES]>::from) {
            (tiles.items, tiles.size) = (cut.map(|it| it.items), cut.map(|it| it.size));
            (tiles.margin, tiles.is_ring) = (cut.map(|it| it.margin), cut.map(|it| it.is_ring));
            let seconds = (tiles.item_count() <= most).then(|| seconds(estimator, body, &tiles, &work));
            if let Some(seconds) = seconds.filter(|&it| best.as_ref().is_none_or(|best| it < best.1)) {
                // While a lone work-group computes, nothing else keeps memory busy.
                let prefetches =
                    choices.prefetch == Some(true) || estimator.prefetches() && room(target, &tiles, &work) < 2.0;
                let wave = pieces(target.workers as i64 * tiles.counts()[values.shape.rank - 1], tiles.count());
                best = Some((
                    RegisterTiles { prefetch_distance: prefetches.then_some(wave + 2), ..tiles.clone() },
                    seconds,
                ));
            }
        }
    }
    best
}

fn useful(values: &Values, body: &GroupBody) -> impl Fn(MemberId) -> Bounds {
    |member| values[body[member].value].useful
}

/// Holds the boxes of the members that must lie in the frame. A field need not, unless its images are read.
fn hull(body: &GroupBody, boxes: &[Bounds]) -> Bounds {
    let ruled =
        body.ids().filter(|&id| matches!(body[id].kind, MemberKind::Edges { .. }) && body.wrapped_source(id).is_none());
    let sources = ruled.flat_map(|id| &body[id].reads).map(|&(read, _)| read);
    let computed = body.ids().filter(|&id| !matches!(body[id].kind, MemberKind::Load(_)));
    computed.chain(sources).fold(Bounds::EMPTY, |all, id| all.hull(boxes[id.0]))
}

/// What any point depends on lies within this margin of it. Near a wall, an image may lie where no offset points.
fn margins(values: &Values, body: &GroupBody) -> Option<Bounds> {
    let plain = hull(body, &reach(body)).hull(Bounds::POINT);
    let mut margins = plain;
    for axis in 0..values.shape.rank {
        let has_images = |id: MemberId| match &body[id].kind {
            MemberKind::Edges { rules, extent, .. } => {
                let mut rules = rules.iter().filter(|rule| rule.axis == axis);
                rules.any(|rule| rule.kind.has_image()).then_some(extent.high[axis])
            }
            _ => None,
        };
        let Some(wall) = body.ids().filter_map(has_images).min() else { continue };
        let (low, high) = (body.cover.low[axis], body.cover.high[axis]);
        let near_walls = Vec::from_iter(
            (low..high.min(-plain.low[axis]))
                .chain(low.max(wall - plain.high[axis])..high)
                .take(1 + 2 * MAX_REACH as usize),
        );
        if near_walls.len() > 2 * MAX_REACH as usize {
            return None;
        }
        for index in near_walls {
            let wanted =
                hull(body, &needed(body, |_| body.cover.with_axis(axis, index, index + 1), &|_| Bounds::EVERYWHERE));
            margins = margins.hull(Bounds::POINT.with_axis(axis, wanted.low[axis] - index, wanted.high[axis] - index));
        }
    }
    (0..AXES).all(|axis| margins.length(axis) <= 2 * MAX_REACH).then_some(margins)
}

/// For boxes of so many `points`. A lone tile needs only a frame that holds `all_needed`.
fn cuts_along(planner: &Planner, axis: usize, points: i64, [area, margins, all_needed]: [Bounds; 3]) -> Vec<AxisCut> {
    let (shape, length, boxes) = (planner.values.shape, area.length(axis), |length: i64| pieces(length, points));
    let is_ring = shape.periodic[axis] && area.low[axis] == 0 && length == shape.cells[axis];
    let margin = if is_ring { 0 } else { points * boxes(area.low[axis] - all_needed.low[axis]) };
    let end = if is_ring { length } else { all_needed.high[axis] - area.low[axis] };
    let whole = AxisCut { items: boxes(margin + end), size: length, margin, is_ring };

    let [before, after] = [-margins.low[axis], margins.high[axis] - 1].map(boxes);
    let tiled = |items: i64| {
        let size = (items - before - after) * points;
        (size > 0 && items < whole.items).then_some(AxisCut { items, size, margin: before * points, is_ring: false })
    };
    match planner.choices.tile_items.and_then(|items| tiled(items[axis].into())) {
        Some(wanted) => vec![wanted],
        // Work-items along an axis that nothing reads along would share nothing.
        None if axis > 1 && margins.length(axis) == 1 && area.count() as i64 >= 1024 * length => {
            Vec::from_iter(tiled(1).or(Some(whole)))
        }
        None => {
            let counts = successors(Some(1), |&items: &i64| {
                Some(if items.count_ones() == 1 { items + pieces(items, 2) } else { items / 3 * 4 })
            });
            // A small grid ends soonest with a tile for each multiprocessor.
            let abreast = (planner.target.workers as f64).powf(1.0 / shape.rank as f64) as i64;
            let filling = before + boxes(pieces(length, abreast)) + after;
            counts.take_while(|&items| items <= 1024).chain([filling]).filter_map(tiled).chain([whole]).collect()
        }
    }
}

fn work_of(
    values: &Values,
    Pipeline { body, stages, efforts, .. }: &Pipeline,
    sharing: &Sharing,
    rounds: Option<&Rounds>,
) -> Work {
    let points = sharing.item_size.iter().product::<i64>() as f64;
    let words = |id: MemberId| (sharing.units(id).count() * body[id].ty.bytes().div_ceil(4)) as f64;
    let mut instructions = START_COST;
    for (stage, effort) in stages.list.iter().zip(efforts) {
        let parts = values.exprs.parts_of_all(stage.members.iter().filter_map(|&id| body[id].kind.formula()));
        let operations = Vec::from_iter(parts.into_iter().filter(|&it| matches!(values.exprs[it], Expr::Apply(..))));
        let packed = operations.iter().filter(|&&it| sharing.bytes.computes(&values.exprs, it)).count() as f64;
        let saved = (1.0 - 1.0 / Bytes::WIDTH as f64) * packed / operations.len().max(1) as f64;
        let weight = if body[stage.members[0]].ty.is_float() { 1.0 } else { INTEGER_COST };
        instructions += points * 2.0 * weight * effort.arithmetic * (1.0 - saved);
    }
    let is_reduced = |target| values.reducer(target).is_some();
    let sinks = body.sinks.iter().filter(|sink| !values[sink.target].axes.is_points());
    let stored = sinks.clone().filter(|it| !is_reduced(it.target)).map(|it| it.member);
    instructions += sinks
        .map(|it| if is_reduced(it.target) { TERM_COST * points } else { ACCESS_COST * words(it.member) })
        .sum::<f64>();
    instructions += body.loads().map(|(id, _)| ACCESS_COST * words(id)).sum::<f64>();

    let shared = sharing.traffic as f64 / SHARED_BYTES;
    let issued = if points >= OVERLAPPING_POINTS { instructions.max(shared) } else { instructions + shared };
    instructions += shared;

    let fields = body.loads().map(|(id, _)| id).chain(stored);
    let chunks = |id: MemberId| {
        let units = sharing.units(id).count() + sharing.fetched.get(&id).map_or(0, BTreeSet::len);
        let row_bytes = sharing.item_size[0] * body[id].ty.bytes() as i64;
        units as f64 / sharing.units(id).length(0) as f64 * pieces(row_bytes, CHUNK_BYTES) as f64
    };
    let accesses = fields.map(chunks).sum();

    // A member lives from its stage to its last reader's. Results take the places of operands as those die.
    let mut last_reader = vec![0; body.len()];
    for (number, stage) in stages.list.iter().enumerate() {
        stage.reads(body).for_each(|(read, _)| last_reader[read.0] = number);
    }
    let varies = |id: &MemberId| {
        values[body[*id].value].axes != Axes::NONE && values.shape.is_filled_by(values[body[*id].value].axes)
    };
    let live = |number: usize| {
        let is_live = |id: &MemberId| stages.of[id.0].is_none_or(|born| born < number) && last_reader[id.0] >= number;
        body.ids().filter(varies).filter(is_live).map(words).sum::<f64>()
    };
    let held = (0..stages.list.len()).map(live).fold(0.0, f64::max);
    let longest = efforts.iter().map(|effort| effort.arithmetic).fold(0.0, f64::max);
    let left_out = rounds.map_or(0, |it| it.left_out().len()) as f64 / stages.list.len() as f64;
    Work {
        instructions,
        issued,
        written: instructions * (1.0 - left_out),
        accesses,
        registers: WORKING_REGISTERS + held + (0.75 * operation_registers(longest, 0.0)).max(0.5 * held),
    }
}

/// The work-groups that a multiprocessor has room for.
fn room(target: &Target, tiles: &RegisterTiles, work: &Work) -> f64 {
    let items = round_up(tiles.item_count(), 32) as f64;
    target.room(items, work.registers, tiles.sharing.bytes_per_item() as f64 * items)
}

fn seconds(estimator: &Estimator, body: &GroupBody, tiles: &RegisterTiles, work: &Work) -> f64 {
    let Planner { values, target, .. } = *estimator.planner;
    let (rates, items) = (target.rates, round_up(tiles.item_count(), 32) as f64);
    let per_worker = (tiles.count() as f64 / target.workers as f64).ceil();
    let resident = room(target, tiles, work).floor().clamp(1.0, per_worker.min(32.0));

    let barriers = tiles.sharing.waits.iter().filter(|&&waits| waits).count() as f64;
    let alone = INSTRUCTION_CYCLES * work.instructions + BARRIER_CYCLES * barriers + MEMORY_CYCLES;
    // The cache serves a warp one line at a time, so a frame that is narrower than a line makes every access dear.
    let lines = work.accesses * (1.0 / tiles.items[0] as f64 - CHUNK_BYTES as f64 / LINE_BYTES as f64).max(0.0);
    let together = resident * items * (work.issued / ITEMS_PER_CYCLE + LINE_CYCLES * lines);
    let arithmetic = (per_worker / resident).ceil() * alone.hypot(together) / rates.cycles_per_second;

    // Half of what neighbours share is still in the cache.
    let overlap = (tiles.count() * tiles.frame().iter().product::<i64>()) as f64 / body.cover.wide_count() as f64;
    let loaded: f64 = body.loads().map(|(_, field)| values.bytes(field)).sum();
    let stored: f64 = body.sinks.iter().map(|sink| values.bytes(sink.target)).sum();
    rates.launch_seconds + arithmetic.hypot(estimator.memory_seconds(loaded * (1.0 + overlap) / 2.0 + stored))
}
