//! Cuts what the strips leave into tiles. A tile runs stage by stage in scratch memory, and applies the edge rules.
//!
//! Each axis falls into a low boundary, a run of equal pieces, a remainder and a high boundary. Tiles in the same
//! segments differ only by a translation, so a grid of any size has at most 64 classes of them.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::body::{GroupBody, MemberId, MemberKind};
use super::footprint::Footprint;
use super::stages::Stages;
use crate::graph::{Bounds, Offset};
use crate::plan::Planner;
use crate::plan::layout::spaced_out;
use crate::plan::rounding::{round_down, round_up};
use crate::plan::slots::SlotAllocator;

#[derive(Debug)]
pub(crate) struct Tiles {
    pub classes: Vec<TileClass>,
    /// Which frame of the scratch holds each kept member.
    pub slots: Vec<Option<usize>>,
}

/// Boxes are those of the first tile.
#[derive(Debug)]
pub(crate) struct TileClass {
    pub first: Bounds,
    pub counts: Offset,
    /// Where each stage runs.
    pub boxes: Vec<Bounds>,
    /// Where each stage's long loops run.
    pub loops: Vec<Bounds>,
    /// The points that each slot holds.
    pub frame: Bounds,
}

#[derive(Clone, Copy)]
struct Segment {
    start: i64,
    size: i64,
    count: i64,
    is_interior: bool,
}

impl TileClass {
    pub fn slot_words(&self) -> usize {
        spaced_out(self.frame.count() as i64) as usize
    }
}

impl Tiles {
    pub fn count(&self) -> usize {
        self.classes.iter().map(|class| class.counts.iter().product::<i64>() as usize).sum()
    }

    /// Whether `member` is a ruled value that is written around its source.
    pub fn is_in_place(&self, body: &GroupBody, member: MemberId) -> bool {
        matches!(body[member].kind, MemberKind::Edges { source, .. } if self.slots[source.0] == self.slots[member.0])
    }

    /// The scratch that one tile needs.
    pub fn scratch_words(&self) -> usize {
        let slots = self.slots.iter().flatten().max().map_or(0, |last| last + 1);
        self.classes.iter().map(|class| class.slot_words().saturating_mul(slots)).max().unwrap_or(0)
    }
}

pub(super) fn cut_tiles(
    planner: &Planner,
    body: &GroupBody,
    stages: &Stages,
    interior: Bounds,
    has_strips: bool,
) -> Tiles {
    let default = match (planner.target.has_vectors(), body.axes.iter().count()) {
        (true, 1) => [2048; 3],
        (true, 2) => [128, 64, 64],
        (true, _) => [64, 16, 16],
        (false, 1) => [256; 3],
        // Small tiles end sooner, but repeat more. A few for each multiprocessor are enough.
        (false, 2) => {
            [((body.cover.length(0) + body.cover.length(1)) / (2 * planner.target.workers as i64)).clamp(16, 32) as u16;
                3]
        }
        (false, _) => [16, 8, 8],
    };
    let mut size = planner.choices.tile_size.unwrap_or(default).map(|points| i64::from(points.max(1)));
    size[0] = round_up(size[0], planner.lanes);
    let [along_x, along_y, along_z] = from_fn(|axis| segments(body.cover, interior, axis, size[axis]));

    let mut tiles = Tiles { classes: Vec::new(), slots: slots(body, stages, &BTreeMap::new()) };
    for &z in &along_z {
        for &y in &along_y {
            for &x in along_x.iter().filter(|x| !(has_strips && x.is_interior && y.is_interior && z.is_interior)) {
                tiles.add_class(planner, body, stages, [x, y, z]);
            }
        }
    }
    tiles
}

impl Tiles {
    fn add_class(&mut self, planner: &Planner, body: &GroupBody, stages: &Stages, segments: [Segment; 3]) {
        let first = Bounds { low: segments.map(|s| s.start), high: segments.map(|s| s.start + s.size) };
        let (lanes, to_last) = (planner.lanes, segments.map(|segment| segment.size * (segment.count - 1)));
        // The first tile's boxes serve all of them.
        let useful = |member: MemberId| {
            let useful = planner.values[body[member].value].useful;
            useful.hull(useful.shifted(to_last.map(|points| -points)))
        };
        let Footprint { boxes, loops, touched } = Footprint::of(body, stages, first, &useful, lanes);
        let mut frame = first;
        for id in body.ids() {
            if !matches!(body[id].kind, MemberKind::Load(_)) {
                frame = frame.hull(touched[id.0]);
            }
        }
        let frame = frame.with_axis(0, round_down(frame.low[0], lanes), round_up(frame.high[0], lanes));
        self.classes.push(TileClass { first, counts: segments.map(|segment| segment.count), boxes, loops, frame });
    }
}

fn segments(cover: Bounds, interior: Bounds, axis: usize, size: i64) -> Vec<Segment> {
    let (whole, rest) = (interior.length(axis) / size, interior.length(axis) % size);
    let all = [
        Segment { start: cover.low[axis], size: interior.low[axis] - cover.low[axis], count: 1, is_interior: false },
        Segment { start: interior.low[axis], size, count: whole, is_interior: true },
        Segment { start: interior.high[axis] - rest, size: rest, count: 1, is_interior: true },
        Segment {
            start: interior.high[axis],
            size: cover.high[axis] - interior.high[axis],
            count: 1,
            is_interior: false,
        },
    ];
    all.into_iter().filter(|segment| segment.size > 0 && segment.count > 0).collect()
}

/// A slot is reused only on a level after its last reader's, since a GPU runs the stages of one level together.
/// Some ruled values share that of their `holders`.
pub(super) fn slots(body: &GroupBody, stages: &Stages, holders: &BTreeMap<MemberId, MemberId>) -> Vec<Option<usize>> {
    let mut last_level = vec![0; body.len()];
    for stage in &stages.list {
        for &member in &stage.members {
            last_level[member.0] = stage.level;
            body[member].reads.iter().for_each(|(read, _)| last_level[read.0] = stage.level);
        }
    }
    for (ruled, holder) in holders {
        last_level[holder.0] = last_level[holder.0].max(last_level[ruled.0]);
    }
    let (mut slots, mut frames) = (vec![None; body.len()], SlotAllocator::default());
    for stage in &stages.list {
        for member in stages.kept_by(stage) {
            let shared = holders.get(&member).and_then(|holder| slots[holder.0]);
            slots[member.0] = shared.or_else(|| Some(frames.claim(stage.level, last_level[member.0])));
        }
    }
    slots
}
