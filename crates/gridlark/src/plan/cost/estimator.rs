//! What a group costs on any device: its launches, its ghosts, its traffic in memory and its arithmetic.

use std::collections::BTreeMap;

use crate::graph::{AXES, Bounds, Offset};
use crate::plan::group::{Effort, Ghosts, GroupBody, Pipeline, Read, Stages, Strips};
use crate::plan::layout::CPU_LINE_BYTES;
use crate::plan::values::ValueId;
use crate::plan::{Planner, Target};

/// Fetching one line of a row from the private cache.
pub(super) const FETCH_CYCLES: f64 = 1.5;
pub(in crate::plan) const ITEMS_PER_CYCLE: f64 = 128.0;
/// A kernel is not worth sharing among cores unless one would take as long as so many launches.
const BRIEF_LAUNCHES: f64 = 3.0;
/// In additions for each field that is loaded: the least work beside which a prefetch from the last cache pays.
const PREFETCH_ARITHMETIC: f64 = 32.0;
/// The ghosts at one end of a row take a line that is read, and one that is read and written.
const ROW_END_BYTES: f64 = 192.0;

/// A group, before its strips have a size.
pub(in crate::plan) struct Estimator<'a> {
    pub planner: &'a Planner<'a>,
    pub body: &'a GroupBody,
    pub stages: &'a Stages,
    pub efforts: &'a [Effort],
    pub is_out_of_cache: bool,
    pub streams: bool,
    pub window: Option<OverlapWindow>,
}

/// Fields that strips load or store alike. Every size of strip is tried on each, so they are counted and not listed.
pub(in crate::plan) struct Stream {
    pub(super) fields: f64,
    /// At each point of each field.
    pub(super) bytes: f64,
    /// Only its lengths mean anything.
    pub(super) margin: Bounds,
    /// How many rows lie between the first use of one and the last.
    pub(super) live_rows: f64,
}

impl<'a> Estimator<'a> {
    pub fn new(planner: &'a Planner<'a>, pipeline: &'a Pipeline, is_out_of_cache: bool, streams: bool) -> Self {
        let Pipeline { body, stages, efforts, .. } = pipeline;
        Self { planner, body, stages, efforts, is_out_of_cache, streams, window: None }
    }

    /// Within the last cache a CPU gains only if it has much to compute meanwhile. In 3-D a GPU needs its cache for the
    /// halos, and a sleeping CPU fetches whole strips.
    pub fn prefetches(&self) -> bool {
        let Planner { values, target, choices, sleeps, .. } = *self.planner;
        let arithmetic: f64 = self.efforts.iter().map(|effort| effort.arithmetic).sum();
        let pays = match target.has_vectors() {
            true => self.is_out_of_cache || arithmetic >= PREFETCH_ARITHMETIC * self.body.loads().count() as f64,
            false => self.is_out_of_cache && values.shape.rank < AXES,
        };
        !sleeps && choices.prefetch.unwrap_or(pays)
    }

    fn launch_seconds(&self) -> f64 {
        let target = self.planner.target;
        if is_brief(target, self.efforts, self.body.cover) {
            target.rates.lone_launch_seconds
        } else {
            target.rates.launch_seconds
        }
    }

    /// All but the tiles.
    pub fn seconds(&self, ghosts: &[Ghosts], strips: Option<&Strips>) -> f64 {
        self.launch_seconds()
            + self.ghost_seconds(ghosts)
            + strips.map_or(0.0, |strips| self.strip_seconds(strips, &self.streams_of(strips)))
    }

    pub fn ghost_seconds(&self, ghosts: &[Ghosts]) -> f64 {
        let bytes = |ghosts: &Ghosts| {
            let row_ends = ghosts.slabs().into_iter().filter(|slab| ghosts.is_at_row_ends(*slab));
            let rows: u128 = row_ends.map(|slab| slab.with_axis(0, 0, 1).wide_count()).sum();
            ghosts.fields.len() as f64 * (16.0 * ghosts.count() + ROW_END_BYTES * rows as f64)
        };
        if ghosts.is_empty() {
            0.0
        } else {
            self.launch_seconds() + self.memory_seconds(ghosts.iter().map(bytes).sum())
        }
    }

    pub fn streams_of(&self, strips: &Strips) -> Vec<Stream> {
        let (values, mut counts) = (self.planner.values, BTreeMap::new());
        let mut count = |field: ValueId, passes: usize, margin: Bounds, live_rows: i64| {
            // Fields with fewer axes stay in the cache.
            if values[field].axes == self.body.axes {
                let lengths: Offset = std::array::from_fn(|axis| margin.length(axis));
                *counts.entry((passes * values[field].ty.bytes(), lengths, live_rows)).or_insert(0.0) += 1.0;
            }
        };
        let reads = strips.reads(self.body, self.stages);
        for (member, field) in self.body.loads() {
            let leads = reads[member.0].iter().map(|read| read.lead);
            if let Some((newest, oldest)) = leads.clone().max().zip(leads.min()) {
                count(field, 1, Read::hull(&reads[member.0]), newest - oldest + 2);
            }
        }
        // A CPU reads a line before it writes it, unless it streams.
        let (passes, live_rows) = if self.planner.target.has_vectors() && !self.streams { (2, 1) } else { (1, 0) };
        self.body.sinks.iter().for_each(|sink| count(sink.target, passes, Bounds::POINT, live_rows));
        let stream = |((bytes, high, live_rows), fields)| Stream {
            fields,
            bytes: bytes as f64,
            margin: Bounds { low: [0; AXES], high },
            live_rows: live_rows as f64,
        };
        counts.into_iter().map(stream).collect()
    }

    pub fn strip_seconds(&self, strips: &Strips, streams: &[Stream]) -> f64 {
        if self.planner.target.has_vectors() {
            self.on_cores(strips, streams)
        } else if strips.is_flat {
            let bytes: f64 = streams.iter().map(|it| it.fields * it.bytes).sum();
            self.memory_seconds(bytes * strips.area.wide_count() as f64)
        } else {
            self.on_gpu(strips, streams)
        }
    }

    /// The stages that strips run: the effort, the margin, and whether it refills.
    pub(super) fn running(&self, strips: &Strips) -> impl Iterator<Item = (&Effort, Bounds, bool)> {
        let all = self.efforts.iter().zip(strips.margins.iter().copied()).zip(&self.stages.list);
        all.map(|((effort, margin), stage)| (effort, margin, stage.refills(self.body))).filter(|it| !it.1.is_empty())
    }

    /// With all workers sharing the load.
    pub fn memory_seconds(&self, bytes: f64) -> f64 {
        let speed_up = if self.is_out_of_cache { 1.0 } else { self.planner.target.rates.cache_speed_up };
        bytes / (speed_up * self.planner.target.bytes_per_second())
    }
}

/// `row_cycles` is what a CPU pays to fetch one line of a row.
pub(super) fn point_cycles(target: &Target, effort: &Effort, row_cycles: f64) -> f64 {
    match target.has_vectors() {
        true => {
            0.5 * (effort.arithmetic + effort.moves) / target.lanes as f64
                + row_cycles * effort.rows * 8.0 / CPU_LINE_BYTES as f64
        }
        false => (2.0 * effort.arithmetic + 3.0 * effort.moves + 2.0) / ITEMS_PER_CYCLE,
    }
}

/// A group's chance to hide an exchange.
#[derive(Clone, Copy)]
pub(in crate::plan) struct OverlapWindow {
    /// The points whose results depend on no halo.
    pub halo_free: Bounds,
    /// The time of the exchange.
    pub seconds: f64,
}

impl OverlapWindow {
    /// The time that the exchange adds to `strips`, which take `seconds` by themselves. Of those that read no halo, the
    /// share `ready` runs early.
    pub fn loss(self, planner: &Planner, strips: &Strips, ready: f64, seconds: f64) -> f64 {
        let hidden = ready * seconds * strips.early.count() as f64 / strips.count() as f64;
        // Being launched in two parts costs a group a launch, and half a wave of strips.
        let workers = planner.target.workers as f64;
        let idle = if workers > 1.0 { 0.5 * (workers / strips.count() as f64).min(1.0) } else { 0.0 };
        planner.target.rates.launch_seconds + idle * seconds + (self.seconds - hidden).max(0.0)
    }
}

pub(in crate::plan) fn exchange_seconds(planner: &Planner, bytes: f64) -> f64 {
    let rates = planner.target.rates;
    rates.exchange_seconds + bytes / (rates.halo_bytes_per_second * planner.target.workers as f64)
}

/// Arithmetic and memory traffic hide each other, but not wholly.
pub(super) fn overlapped(arithmetic: f64, memory: f64) -> f64 {
    (arithmetic * arithmetic + memory * memory).sqrt()
}

/// Whether one core gets through the stages on an `area` sooner than several, which must meet and pass their rows around.
pub(in crate::plan) fn is_brief(target: &Target, efforts: &[Effort], area: Bounds) -> bool {
    let cycles: f64 = efforts.iter().map(|effort| point_cycles(target, effort, FETCH_CYCLES)).sum();
    cycles * area.wide_count() as f64 <= BRIEF_LAUNCHES * target.rates.launch_seconds * target.rates.cycles_per_second
}
