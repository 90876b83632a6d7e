//! Cuts a kernel's interior into strips. A worker walks down a strip, and keeps of each value only the rows that later
//! stages will still read. In 3-D the rows are planes.

use std::array::from_fn;

use super::body::{Body, MemberId, Role};
use super::footprint::{Footprint, pieces, round_down, round_up};
use super::prefetch::{Prefetch, spread_prefetches};
use super::stages::{Stage, Stages};
use super::values::Values;
use super::windows::{Window, open_windows};
use super::{Choices, Dialect, Target};
use crate::graph::{AXES, Bounds, Offset};

/// What a CPU thread's rings should fit in: half of a typical private cache.
const RING_BYTES: i64 = 512 << 10;
/// Beyond these, a few far offsets would make rings dearer than tiles.
const MAX_CPU_RING_WORDS: i64 = 1 << 24;
const MAX_REGISTER_ROWS: usize = 256;
const WINDOW_ROWS: u8 = 3;

/// A *margin* is a box around [`Bounds::POINT`]. It grows a strip by as much as it exceeds that point.
#[derive(Debug)]
pub(crate) struct Strips {
    pub area: Bounds,
    /// The last strip along an axis may be smaller.
    pub size: Offset,
    /// The axis that workers walk along.
    pub walk: usize,
    /// The axis that is neither that nor x. Below 3-D it has one point.
    pub across: usize,
    /// The margin on which each stage runs. It is empty if the stage serves only edges.
    pub margins: Vec<Bounds>,
    /// The margin that holds all of those. A GPU has a work-item for each column of it.
    pub reach: Bounds,
    /// The margin that each row of a ring must have.
    pub frame: Bounds,
    pub rings: Vec<Ring>,
    /// Only a GPU has any.
    pub windows: Vec<Window>,
    /// Only a CPU has any.
    pub prefetches: Vec<Prefetch>,
    pub(super) touched: Vec<Bounds>,
}

/// How many of a member's latest rows are still to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ring {
    /// By its own column.
    pub straight: usize,
    /// By other columns.
    pub sideways: usize,
}

impl Ring {
    pub fn rows(self) -> usize {
        self.straight.max(self.sideways).max(1)
    }
}

/// `None` if they do not fit the device.
pub(super) fn cut_strips(
    values: &Values,
    body: &Body,
    stages: &Stages,
    area: Bounds,
    walk: usize,
    target: &Target,
    choices: &Choices,
) -> Option<Strips> {
    let Footprint { boxes, mut touched } = Footprint::of(body, stages, area, target.lanes);
    for id in body.ids() {
        let source = body.without_rules(id);
        touched[source.0] = touched[source.0].hull(touched[id.0]);
    }
    let margin = |bounds: Bounds| Bounds {
        low: from_fn(|axis| bounds.low[axis] - area.low[axis]),
        high: from_fn(|axis| bounds.high[axis] - area.high[axis] + 1),
    };
    let is_formula = |id: MemberId| matches!(body[id].role, Role::Formula(_));
    let runs = |stage: usize| is_formula(stages.list[stage].members[0]) && !boxes[stage].is_empty();
    let margins: Vec<Bounds> =
        (0..boxes.len()).map(|k| if runs(k) { margin(boxes[k]) } else { Bounds::EMPTY }).collect();
    let reach = margins.iter().fold(Bounds::POINT, |hull, &margin| hull.hull(margin));
    let frame = margin(body.ids().filter(|&id| is_formula(id)).fold(area, |hull, id| hull.hull(touched[id.0])));
    let frame =
        frame.with_axis(0, round_down(frame.low[0], target.lanes), round_up(frame.high[0] - 1, target.lanes) + 1);

    let across = if walk == 1 { 2 } else { 1 };
    let rings = vec![Ring::default(); body.len()];
    let mut strips = Strips {
        area,
        size: [1; AXES],
        walk,
        across,
        margins,
        reach,
        frame,
        rings,
        windows: Vec::new(),
        prefetches: Vec::new(),
        touched,
    };
    strips.size_rings(body, stages);
    let wanted = choices.strip_size.map(|size| size.map(|points| i64::from(points.max(1))));
    let fits = match target.dialect {
        Dialect::C => {
            if choices.prefetch != Some(false) {
                strips.prefetches = spread_prefetches(values, body, stages, &strips);
            }
            strips.fit_threads(stages, target, wanted)
        }
        Dialect::Cuda | Dialect::OpenCl => {
            strips.windows = open_windows(body, stages, &strips, choices.window_rows.unwrap_or(WINDOW_ROWS).into());
            strips.fit_work_groups(target, wanted)
        }
    };
    fits.then_some(strips)
}

impl Strips {
    pub fn counts(&self) -> Offset {
        from_fn(|axis| pieces(self.area.length(axis), self.size[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product::<i64>() as usize
    }

    /// The points along `axis` of a whole strip that has grown by `margin`.
    pub fn grown(&self, margin: Bounds, axis: usize) -> i64 {
        self.size[axis] + margin.length(axis) - 1
    }

    /// The words in one row of a ring.
    pub fn row_words(&self) -> i64 {
        self.grown(self.frame, 0) * self.grown(self.frame, self.across)
    }

    /// The stages that strips run, with their margins.
    pub fn running<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = (&'a Stage, Bounds)> {
        stages.list.iter().zip(self.margins.iter().copied()).filter(|(_, margin)| !margin.is_empty())
    }

    /// Each read that strips make of `source`: its offset, the lead of the row read, and the margin on which it is read.
    pub(super) fn reads_of<'a>(
        &'a self,
        source: MemberId,
        body: &'a Body,
        stages: &'a Stages,
    ) -> impl Iterator<Item = (Offset, i64, Bounds)> {
        self.running(stages).flat_map(move |(stage, margin)| {
            let reads = stage.reads(body).filter(move |&(read, _)| body.without_rules(read) == source);
            reads.map(move |(_, offset)| (offset, stage.lead + offset[self.walk], margin.shifted(offset)))
        })
    }

    /// The first turn of a walk, relative to the strip's first row. In each turn a stage does the row that is `lead`
    /// further on, if that lies in its margin.
    pub fn first_turn(&self, stages: &Stages) -> i64 {
        let stages = self.running(stages).map(|(stage, margin)| margin.low[self.walk] - stage.lead);
        let windows = self.windows.iter().map(|window| window.margin.low[self.walk] - window.lead - 1);
        stages.chain(windows).fold(0, i64::min)
    }

    /// Whether a read leaves its own column.
    pub fn is_sideways(&self, offset: Offset) -> bool {
        offset[0] != 0 || offset[self.across] != 0
    }

    /// How many turns ago the row was computed that `reader` takes from the formula `read`.
    pub fn age(&self, stages: &Stages, read: MemberId, reader: &Stage, offset: Offset) -> usize {
        let writer = &stages.list[stages.of[read.0].expect("a formula has a stage")];
        usize::try_from(writer.lead - reader.lead - offset[self.walk]).expect("a writer leads its readers")
    }

    fn size_rings(&mut self, body: &Body, stages: &Stages) {
        for (index, stage) in stages.list.iter().enumerate() {
            for (read, offset) in stage.reads(body) {
                let read = body.without_rules(read);
                if self.margins[index].is_empty() || stages.of[read.0].is_none_or(|writer| writer == index) {
                    continue;
                }
                let (needed, is_sideways) = (self.age(stages, read, stage, offset) + 1, self.is_sideways(offset));
                let ring = &mut self.rings[read.0];
                let rows = if is_sideways { &mut ring.sideways } else { &mut ring.straight };
                *rows = needed.max(*rows);
            }
        }
    }

    fn fit_threads(&mut self, stages: &Stages, target: &Target, wanted: Option<Offset>) -> bool {
        let kept = self.rings.iter().zip(&stages.is_kept).filter(|(_, is_kept)| **is_kept);
        let rows: i64 = kept.map(|(ring, _)| ring.rows() as i64).sum();
        let columns = RING_BYTES / 8 / rows;
        let most = wanted.unwrap_or(match self.walk {
            1 => [columns.clamp(128, 4096), 128, 1],
            _ => [128, (columns / 128).clamp(8, 64), 64],
        });
        let mut counts: Offset = from_fn(|axis| pieces(self.area.length(axis), most[axis]));
        // Equal shares matter more than the best height, and a few more strips than threads would be worst.
        let (side_by_side, workers) = (counts[0] * counts[self.across], target.workers as i64);
        while wanted.is_none()
            && side_by_side * counts[self.walk] % workers != 0
            && side_by_side * counts[self.walk] < 8 * workers
            && self.area.length(self.walk) / counts[self.walk] > 16
        {
            counts[self.walk] += 1;
        }
        self.size = from_fn(|axis| pieces(self.area.length(axis), counts[axis]));
        self.size[0] = round_up(self.size[0], target.lanes);
        rows.saturating_mul(self.row_words()) <= MAX_CPU_RING_WORDS
    }

    fn fit_work_groups(&mut self, target: &Target, wanted: Option<Offset>) -> bool {
        let shared_rows: i64 = self.rings.iter().map(|ring| ring.sideways as i64).sum();
        let register_rows: usize = self.rings.iter().map(|ring| ring.straight).sum();
        let defaults = if self.walk == 1 { [[128, 32, 1], [64, 32, 1]] } else { [[32, 8, 32], [16, 8, 32]] };
        let Some(sides) = wanted.into_iter().chain(defaults).find(|sides| {
            self.size = from_fn(|axis| sides[axis] - if axis == self.walk { 0 } else { self.reach.length(axis) - 1 });
            self.size[self.across] = self.size[self.across].min(self.area.length(self.across));
            self.size.iter().all(|&points| points > 0)
                && self.grown(self.reach, 0) * self.grown(self.reach, self.across) <= target.max_group_size as i64
                // Reductions take two words for each work-item.
                && (shared_rows + 2).saturating_mul(self.row_words()) <= target.local_bytes as i64 / 8
        }) else {
            return false;
        };
        // A small grid needs short strips to fill the device.
        while wanted != Some(sides) && self.size[self.walk] > 8 && self.count() < 4 * target.workers {
            self.size[self.walk] -= 4;
        }
        register_rows <= MAX_REGISTER_ROWS
    }
}
