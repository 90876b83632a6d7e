//! The strips of a kernel's interior. A worker walks down a strip, and keeps of each value only the rows that later
//! stages will still read. In 3-D the rows are planes.

use std::array::from_fn;

use super::body::{GroupBody, MemberId};
use super::stages::{Stage, Stages};
use crate::graph::{Bounds, Offset};
use crate::plan::ValueId;
use crate::plan::layout::spaced_out;
use crate::plan::rounding::pieces;

/// A *margin* is a box around [`Bounds::POINT`]. It grows a strip by as much as it exceeds that point.
#[derive(Clone, Debug)]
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
    /// The margin on which each stage's long loops run. On a GPU without guards, so do its other regions if it has none.
    pub loops: Vec<Bounds>,
    /// The margin that holds all of those. A GPU has a work-item for each column of it.
    pub reach: Bounds,
    /// The margin that each row of a ring must have.
    pub frame: Bounds,
    /// Relative to the strip's first row. In each iteration a stage does the row that is `lead` further on, if that
    /// lies in its margin.
    pub first_iteration: i64,
    /// Whether a stage skips the rows before the first that is needed of it.
    pub has_guards: bool,
    pub rings: Vec<Ring>,
    /// Only a GPU has any.
    pub windows: Vec<Window>,
    /// Whether a GPU takes one row in each strip, and leaves it to the cache to keep the others.
    pub(in crate::plan) is_flat: bool,
    /// Whether a GPU first takes each iteration as if no branch were taken.
    pub speculates: bool,
    /// The rows in each round of the walk. A GPU unrolls its loop, and a CPU's stages take them side by side.
    pub unroll: usize,
    /// On a GPU, the stage whose long loop work-items take at their own pace. They then share no rows.
    pub resumed: Option<usize>,
    pub prefetches: Vec<Prefetch>,
    /// How many rows ahead those are made.
    pub prefetch_distance: i64,
    /// The work-groups that each multiprocessor of a GPU must hold, if the size was chosen for all to run at once.
    pub resident: Option<usize>,
    /// The strips that may run while halos travel, by their numbers along each axis.
    pub(in crate::plan) early: Bounds,
    pub(in crate::plan) ring_bytes_per_point: usize,
}

/// How many of a member's latest rows are still to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ring {
    /// By its own column.
    pub straight: usize,
    /// By other columns.
    pub sideways: usize,
    /// Narrower elements get four, so that every ring starts on a word.
    pub element_bytes: usize,
    /// What the rings before this one take in a CPU's scratch, in bytes for each point of a row.
    pub start: usize,
}

impl Ring {
    /// A CPU's stage writes a row even if only tiles read it.
    pub fn rows(self) -> usize {
        self.straight.max(self.sideways).max(1)
    }
}

/// The latest rows of a field, which a GPU's work-item loads early and keeps in registers.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub member: MemberId,
    pub field: ValueId,
    /// That of the newest row which a stage reads.
    pub lead: i64,
    pub rows: usize,
    /// Where the field is read.
    pub margin: Bounds,
    /// The lead of the row that work-items pass to each other through a ring, if they do.
    pub shared: Option<i64>,
}

/// A request for a row that a later iteration will read or write.
#[derive(Clone, Debug)]
pub(crate) struct Prefetch {
    pub stage: usize,
    pub field: ValueId,
    /// From the stage's own point.
    pub offset: Offset,
    /// The stage asks for this one of so many equal parts of the row.
    pub part: u64,
    pub parts: u64,
}

/// A stage's read of a member.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Read {
    pub offset: Offset,
    /// That of the row which is read.
    pub lead: i64,
    pub margin: Bounds,
}

impl Read {
    /// The margin that holds those of all `reads`.
    pub fn hull(reads: &[Self]) -> Bounds {
        reads.iter().fold(Bounds::EMPTY, |hull, read| hull.hull(read.margin))
    }
}

impl Strips {
    pub fn counts(&self) -> Offset {
        from_fn(|axis| pieces(self.area.length(axis), self.size[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product::<i64>() as usize
    }

    /// The strips that lie wholly in `bounds`, by their numbers along each axis.
    pub(in crate::plan) fn within(&self, bounds: Bounds) -> Bounds {
        let (inside, counts) = (bounds.overlap(self.area), self.counts());
        let high = |axis: usize| match inside.high[axis] == self.area.high[axis] {
            true => counts[axis],
            false => (inside.high[axis] - self.area.low[axis]) / self.size[axis],
        };
        let low = |axis: usize| pieces(inside.low[axis] - self.area.low[axis], self.size[axis]);
        if inside.is_empty() { Bounds::EMPTY } else { Bounds { low: from_fn(low), high: from_fn(high) } }
    }

    /// The points along `axis` of a whole strip that has grown by `margin`.
    pub fn grown(&self, margin: Bounds, axis: usize) -> i64 {
        self.size[axis] + margin.length(axis) - 1
    }

    /// The points in one row of a ring.
    pub fn row_points(&self) -> i64 {
        self.grown(self.frame, 0) * self.grown(self.frame, self.across)
    }

    /// From one row of a CPU's rings to the next.
    pub fn ring_pitch(&self) -> i64 {
        spaced_out(self.row_points())
    }

    /// The scratch that a CPU's rings take.
    pub fn ring_words(&self) -> i64 {
        (self.ring_bytes_per_point as i64).saturating_mul(self.ring_pitch()) / 8
    }

    /// The size of a GPU's work-group.
    pub fn items(&self) -> i64 {
        self.grown(self.reach, 0) * self.grown(self.reach, self.across)
    }

    /// The local memory that a GPU's rings take.
    pub fn local_bytes(&self) -> i64 {
        let per_point: usize = self.rings.iter().map(|ring| ring.sideways * ring.element_bytes).sum();
        (per_point as i64).saturating_mul(self.row_points())
    }

    /// The 32-bit registers that a work-item keeps rows in.
    pub fn register_words(&self) -> usize {
        let windows = self.windows.iter().map(|window| (window.rows + 1) * self.rings[window.member.0].element_bytes);
        self.rings.iter().map(|ring| ring.straight * ring.element_bytes).chain(windows).sum::<usize>() / 4
    }

    pub fn shares_windows(&self) -> bool {
        self.windows.iter().any(|window| window.shared.is_some())
    }

    /// The stages that strips run, with their margins.
    pub fn running<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = (&'a Stage, Bounds)> {
        stages.list.iter().zip(self.margins.iter().copied()).filter(|(_, margin)| !margin.is_empty())
    }

    /// For each member, the reads that strips make of it.
    pub(in crate::plan) fn reads(&self, body: &GroupBody, stages: &Stages) -> Vec<Vec<Read>> {
        let mut reads = vec![Vec::new(); body.len()];
        for (stage, margin) in self.running(stages) {
            for (member, offset) in stage.reads(body) {
                let read = Read { offset, lead: stage.lead + offset[self.walk], margin: margin.shifted(offset) };
                reads[body.without_rules(member).0].push(read);
            }
        }
        reads
    }

    /// Whether a read leaves its own column.
    pub fn is_sideways(&self, offset: Offset) -> bool {
        offset[0] != 0 || offset[self.across] != 0
    }

    /// The formulas that a stage reads from other columns in the iteration that computes them. That takes a barrier.
    pub fn fresh_reads<'a>(
        &'a self,
        body: &'a GroupBody,
        stages: &'a Stages,
        reader: &'a Stage,
    ) -> impl Iterator<Item = MemberId> {
        let sideways = reader.reads(body).filter(|&(_, offset)| self.is_sideways(offset));
        let formulas =
            sideways.map(|(read, offset)| (body.without_rules(read), offset)).filter(|it| stages.of[it.0.0].is_some());
        formulas.filter(move |&(read, offset)| self.age(stages, read, reader, offset) == 0).map(|(read, _)| read)
    }

    /// How many iterations ago the row was computed that `reader` takes from the formula `read`.
    pub fn age(&self, stages: &Stages, read: MemberId, reader: &Stage, offset: Offset) -> usize {
        let writer = &stages.list[stages.of[read.0].expect("a formula has a stage")];
        usize::try_from(writer.lead - reader.lead - offset[self.walk]).expect("a writer leads its readers")
    }
}
