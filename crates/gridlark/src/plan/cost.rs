//! The cost model: about how long a group takes. It ranks plans, so only its ratios matter.
//!
//! The device's [rates](super::Rates) come from its target. The tuner makes up for what the model gets wrong.

use std::collections::BTreeMap;

use super::Planner;
use super::group::{Effort, Ghosts, GroupBody, Pipeline, Read, Sink, Stages, Strips, Tiles};
use super::layout::element_bytes;
use super::values::ValueId;
use crate::graph::{AXES, Axes, Bounds, Offset, Reducer, Type};

/// Fetching one vector of a row from the private cache.
const FETCH_CYCLES: f64 = 1.5;
/// Calling a stage for a row, and leaving its loop.
const ROW_CYCLES: f64 = 80.0;
/// Writing the edge values at both ends of a row in a tile.
const ROW_END_CYCLES: f64 = 8.0;
/// What starting a new row in memory costs, as so many more bytes in it.
const ROW_START_BYTES: f64 = 512.0;
/// The ghosts at one end of a row take a line that is read, and one that is read and written.
const ROW_END_BYTES: f64 = 192.0;

/// At the end of a row, lanes that refill stand idle for about as long as so many vectors take.
const DRAINING_VECTORS: f64 = 10.0;
/// By how many standard deviations the slowest of a warp's columns is late, if loops vary as much as they last.
const SLOWEST_COLUMN: f64 = 2.0;

/// A work-item's registers for its indices, and for the address that it is working on.
const ADDRESS_REGISTERS: f64 = 14.0;
/// Those that an exact sum keeps, with its share of those that adding a term takes.
const SUM_REGISTERS: f64 = 6.0;
/// Those that a walk keeps to find sources and gauges, and to take an iteration again with its branches.
const POINT_REGISTERS: f64 = 8.0;
const SPECULATION_REGISTERS: f64 = 34.0;
/// The share of a ring's registers that is live at once. Its oldest row dies before the next is computed.
const LIVE_ROWS: f64 = 0.75;
/// The registers that each operation of the longest stage holds, and each operation of any stage. Compilers interleave
/// operations to hide their latency, and most within a stage, but they stop doing so at some limit.
const OPERATION_REGISTERS: [f64; 2] = [0.55, 0.08];
const MAX_OPERATION_REGISTERS: f64 = 96.0;
const MAX_REGISTERS_PER_ITEM: f64 = 255.0;
const MAX_RESIDENT_GROUPS: f64 = 32.0;
/// A multiprocessor takes its nominal time with this many work-items. Fewer hide less latency.
const NOMINAL_ITEMS: f64 = 512.0;
/// The share of that time which is latency.
const LATENCY_SHARE: f64 = 0.7;
/// No number of work-items brings the time for memory below this share.
const MEMORY_SHARE: f64 = 0.8;
/// Each work-item of a group adds this share, by making the others wait.
const CROWDING: f64 = 1e-4;
const CROWDING_AT_BARRIERS: f64 = 4e-4;
const ITEMS_PER_CYCLE: f64 = 128.0;
/// In instructions: what a strip and each of its iterations cost a work-item, and what a guard costs by
/// keeping stages apart.
const STRIP_COST: f64 = 400.0;
const ITERATION_COST: f64 = 16.0;
const GUARD_COST: f64 = 12.0;
/// In instructions: adding a term to an exact sum.
pub(super) const TERM_COST: f64 = 30.0;
/// A GPU's tile keeps its stages in global memory, so each point that a work-item takes waits about so many cycles.
const TILE_POINT_CYCLES: f64 = 800.0;
const TILE_ITEMS: f64 = 128.0;
/// The cost of starting a work-group counts as hidden if it adds no more than this share to the time for memory.
const HIDDEN: f64 = 0.01;
/// Loads may take this many times as much from a GPU's cache as from its memory, and not be slowed by that.
const MAX_RELOADING: f64 = 1.75;
/// In 3-D, what a work-group with barriers loses by loading beside its columns, instead of sharing its windows.
const UNSHARED_LOADS: f64 = 1.3;

/// A group, before its strips have a size.
pub(super) struct Estimator<'a> {
    pub planner: &'a Planner<'a>,
    pub body: &'a GroupBody,
    pub stages: &'a Stages,
    pub efforts: &'a [Effort],
    pub is_out_of_cache: bool,
    pub streams: bool,
    pub window: Option<OverlapWindow>,
}

/// Fields that strips load or store alike. Every size of strip is tried on each, so they are counted and not listed.
pub(super) struct Stream {
    fields: f64,
    /// At each point of each field.
    bytes: f64,
    /// Only its lengths mean anything.
    margin: Bounds,
    /// How many rows lie between the first use of one and the last.
    live_rows: f64,
}

impl<'a> Estimator<'a> {
    pub fn new(planner: &'a Planner<'a>, pipeline: &'a Pipeline, is_out_of_cache: bool, streams: bool) -> Self {
        let Pipeline { body, stages, efforts, .. } = pipeline;
        Self { planner, body, stages, efforts, is_out_of_cache, streams, window: None }
    }

    /// In 3-D a GPU needs its cache for the halos, and a sleeping CPU fetches whole strips.
    pub fn prefetches(&self) -> bool {
        let Planner { values, target, choices, sleeps, .. } = *self.planner;
        let pays = target.has_vectors() || self.is_out_of_cache && values.shape.rank < AXES;
        !sleeps && choices.prefetch.unwrap_or(pays)
    }

    /// All but the tiles.
    pub fn seconds(&self, ghosts: &[Ghosts], strips: Option<&Strips>) -> f64 {
        self.planner.target.rates.launch_seconds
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
            self.planner.target.rates.launch_seconds + self.memory_seconds(ghosts.iter().map(bytes).sum())
        }
    }

    pub fn streams_of(&self, strips: &Strips) -> Vec<Stream> {
        let (values, mut counts) = (self.planner.values, BTreeMap::new());
        let mut count = |field: ValueId, passes: usize, margin: Bounds, live_rows: i64| {
            // Fields with fewer axes stay in the cache.
            if values[field].axes == self.body.axes {
                let lengths: Offset = std::array::from_fn(|axis| margin.length(axis));
                *counts.entry((passes * element_bytes(values[field].ty), lengths, live_rows)).or_insert(0.0) += 1.0;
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

    /// Walking down a strip reuses rows, gathers sums and spreads the cost of starting a work-group. If there is nothing
    /// to reuse or to sum, and one row's memory traffic hides that cost, it only scatters the accesses to memory.
    pub fn gains_nothing_by_walking(&self, strips: &Strips, streams: &[Stream]) -> bool {
        let is_plain = |sink: &Sink| {
            self.planner.values[sink.target].axes != Axes::NONE || self.body[sink.member].ty == Type::Bool
        };
        let rates = self.planner.target.rates;
        let memory = streams.iter().map(|stream| stream.fields * stream.bytes).sum::<f64>() / rates.bytes_per_second;
        let start = (STRIP_COST + ITERATION_COST) / ITEMS_PER_CYCLE / rates.cycles_per_second;
        strips.running(self.stages).count() == 1
            && overlapped(start, memory) <= (1.0 + HIDDEN) * memory
            && streams.iter().all(|stream| stream.margin.count() == 1)
            && self.body.sinks.iter().all(is_plain)
    }

    /// Whether a GPU's lone stage in 3-D may load every plane that it reads, and so do without a walk. That keeps memory
    /// busiest, if memory is what it waits for, and if the cache can hold those planes and hand them out fast enough.
    pub fn can_leave_planes_to_cache(&self, strips: &Strips) -> bool {
        let (values, target, streams) = (self.planner.values, self.planner.target, self.streams_of(strips));
        let bytes: f64 = streams.iter().map(|it| it.fields * it.bytes).sum();
        let planes: f64 = streams.iter().map(|it| it.fields * it.bytes * it.margin.length(strips.walk) as f64).sum();
        let points = strips.area.length(0) as f64 * strips.area.length(strips.across) as f64;
        let cycles: f64 = self.efforts.iter().map(|effort| self.point_cycles(effort, 0.0)).sum();
        self.is_out_of_cache
            && (strips.walk, self.body.axes.iter().count(), strips.running(self.stages).count()) == (2, AXES, 1)
            && self.body.sinks.iter().all(|sink| values[sink.target].axes == self.body.axes)
            && (bytes + 1.0..=MAX_RELOADING * bytes).contains(&planes)
            && planes * points <= 0.5 * target.shared_cache_bytes as f64
            && 2.0 * cycles / target.rates.cycles_per_second <= bytes / target.rates.bytes_per_second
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
    fn running(&self, strips: &Strips) -> impl Iterator<Item = (&Effort, Bounds, bool)> {
        let all = self.efforts.iter().zip(strips.margins.iter().copied()).zip(&self.stages.list);
        all.map(|((effort, margin), stage)| (effort, margin, stage.refills(self.body))).filter(|it| !it.1.is_empty())
    }

    fn on_cores(&self, strips: &Strips, streams: &[Stream]) -> f64 {
        let target = self.planner.target;
        let [along, across] = [0, strips.across].map(|axis| move |margin: Bounds| strips.grown(margin, axis) as f64);
        let held = |it: &Stream| it.fields * it.bytes * it.live_rows * along(it.margin) * across(it.margin);
        let held = streams.iter().map(held).sum::<f64>() + (strips.ring_words() * 8) as f64;
        let overflow = (held / target.private_cache_bytes as f64 - 0.6).clamp(0.0, 1.5);
        // A plane that has left the private cache comes back as one stream, which arithmetic can hide. In 2-D each row
        // comes back by itself.
        let (row_cycles, refetched) = match strips.walk {
            2 => (FETCH_CYCLES, overflow.min(1.0) * held * strips.size[strips.walk] as f64),
            _ => (FETCH_CYCLES * (1.0 + 2.0 * overflow), 0.0),
        };
        let refetching = refetched / (target.rates.cache_speed_up * target.rates.bytes_per_second);

        let mut cycles = 0.0;
        for (effort, margin, refills) in self.running(strips) {
            let points = along(margin) + if refills { DRAINING_VECTORS * target.lanes as f64 } else { 0.0 };
            let per_row = ROW_CYCLES + points * self.point_cycles(effort, row_cycles);
            cycles += per_row * across(margin) * strips.grown(margin, strips.walk) as f64;
        }
        let bytes = |it: &Stream| {
            it.fields
                * (it.bytes * along(it.margin) + ROW_START_BYTES)
                * across(it.margin)
                * strips.grown(it.margin, strips.walk) as f64
        };
        let (count, workers) = (strips.count() as f64, target.workers as f64);
        let memory = self.memory_seconds(workers * streams.iter().map(bytes).sum::<f64>());
        // Threads run at unequal speeds, and only whole strips can move between them.
        let waves = (count / workers).ceil() + if target.workers > 1 { 0.6 } else { 0.0 };
        waves * overlapped(overlapped(cycles / target.rates.cycles_per_second, refetching), memory)
    }

    fn exact_sums(&self) -> f64 {
        let is_sum = |sink: &&Sink| {
            self.planner.values.reducer(sink.target) == Some(Reducer::Sum) && self.body[sink.member].ty.is_float()
        };
        self.body.sinks.iter().filter(is_sum).count() as f64
    }

    /// How many work-groups a multiprocessor has room for, and by how much their registers exceed it.
    fn room(&self, strips: &Strips) -> [f64; 2] {
        let (target, rates) = (self.planner.target, self.planner.target.rates);
        let items = (strips.items() as f64 / 32.0).ceil() * 32.0;
        let arithmetic = self.efforts.iter().map(|effort| effort.arithmetic);
        let (longest, all) = (arithmetic.clone().fold(0.0, f64::max), arithmetic.sum::<f64>());
        let working = operation_registers(longest, all);
        let points = if self.body.meets_points(self.planner.values) { POINT_REGISTERS } else { 0.0 };
        let second_run = if strips.speculates { SPECULATION_REGISTERS } else { 0.0 };
        let sums = SUM_REGISTERS * self.exact_sums();
        let registers =
            ADDRESS_REGISTERS + LIVE_ROWS * strips.register_words() as f64 + working + sums + points + second_run;
        let spills = (registers / MAX_REGISTERS_PER_ITEM.min(rates.registers / items)).max(1.0);
        let room = (rates.registers * spills / (registers * items))
            .min(rates.resident_items / items)
            .min(4.0 * target.local_bytes as f64 / strips.local_bytes().max(1) as f64)
            .clamp(1.0, MAX_RESIDENT_GROUPS)
            .floor();
        [room, spills]
    }

    /// The work-groups of each multiprocessor, if all can run at once. The registers are a guess, so only the short
    /// iterations that get unrolled may count on that, and only with room to spare.
    pub fn resident_at_once(&self, strips: &Strips) -> Option<usize> {
        let per_worker = (strips.count() as f64 / self.planner.target.workers as f64).max(1.0);
        (strips.unroll > 1 && per_worker <= 0.8 * self.room(strips)[0]).then_some(per_worker.ceil() as usize)
    }

    fn on_gpu(&self, strips: &Strips, streams: &[Stream]) -> f64 {
        let (target, rates) = (self.planner.target, self.planner.target.rates);
        let (items, [room, spills]) = ((strips.items() as f64 / 32.0).ceil() * 32.0, self.room(strips));
        let per_worker = (strips.count() as f64 / target.workers as f64).max(1.0);
        let resident = room.min(per_worker);

        let (columns, iterations) = (strips.grown(strips.reach, 0), strips.size[strips.walk] - strips.first_iteration);
        // A lone stage has a guard too, if loads start before it does.
        let gaps = (strips.running(self.stages).count() - 1).max(usize::from(strips.first_iteration < 0));
        let guards = if strips.has_guards { gaps } else { 0 };
        let per_iteration = ITERATION_COST + GUARD_COST * guards as f64 + TERM_COST * self.exact_sums();
        let mut cycles = (STRIP_COST + per_iteration * iterations as f64) * items / ITEMS_PER_CYCLE;
        for (effort, margin, refills) in self.running(strips) {
            let lines = strips.grown(margin, strips.across) * strips.grown(margin, strips.walk);
            let waiting = if refills { SLOWEST_COLUMN / (iterations as f64).sqrt() } else { 0.0 };
            let idle = (1.0 + waiting) * items / strips.items() as f64;
            cycles += idle * (columns * lines) as f64 * self.point_cycles(effort, 0.0);
        }
        // Half of what neighbours share is still in the cache, and memory moves sectors of 32 bytes.
        let points = |size: Offset| size.iter().product::<i64>() as f64;
        let bytes = |it: &Stream| {
            let grown: Offset = std::array::from_fn(|axis| strips.grown(it.margin, axis));
            it.fields * (it.bytes + 32.0 / grown[0] as f64) * (points(grown) + points(strips.size)) / 2.0
        };
        let memory = self.memory_seconds(target.workers as f64 * streams.iter().map(bytes).sum::<f64>());
        let crowding = if strips.local_bytes() > 0 { CROWDING_AT_BARRIERS } else { CROWDING };
        // Unrolled iterations overlap, much as more work-items would.
        let in_flight = (resident * items * strips.unroll as f64).min(rates.resident_items);
        let waiting = 1.0 + LATENCY_SHARE * (NOMINAL_ITEMS / in_flight - 1.0) + crowding * items;
        let arithmetic = waiting * cycles / rates.cycles_per_second;
        // The last groups run with fewer neighbours, unless all run at once.
        let waves = self.resident_at_once(strips).map_or(per_worker + 0.3 * resident, |all| 1.1 * all as f64);
        // A work-group that has a multiprocessor to itself cannot speed up when the others have finished.
        let waves = if room == 1.0 && strips.shares_windows() { per_worker.ceil() } else { waves };
        let loads_beside = |it: &Stream| it.margin.length(strips.across) > strips.reach.length(strips.across);
        let stalls = strips.local_bytes() > 0 && streams.iter().any(loads_beside);
        let stalling = if stalls { UNSHARED_LOADS } else { 1.0 };
        waves * stalling * spills.powi(2) * overlapped(arithmetic, waiting.max(MEMORY_SHARE) * memory)
    }

    pub fn tile_seconds(&self, tiles: &Tiles) -> f64 {
        let (mut cycles, mut owned, mut all_turns, mut most_turns) = (0.0, 0.0, 0.0, 0.0);
        for class in &tiles.classes {
            let count = (0..AXES).map(|axis| class.counts[axis] as f64).product::<f64>();
            let stages = self.efforts.iter().zip(&class.boxes);
            cycles += count
                * stages.map(|(it, area)| area.wide_count() as f64 * self.point_cycles(it, FETCH_CYCLES)).sum::<f64>();
            owned += count * class.first.wide_count() as f64;
            let turns: f64 = class.boxes.iter().map(|area| (area.wide_count() as f64 / TILE_ITEMS).ceil()).sum();
            (all_turns, most_turns) = (all_turns + count * turns, turns.max(most_turns));
        }
        let sinks = self.body.sinks.iter().filter(|sink| !self.planner.values[sink.target].axes.is_points());
        let fields = (self.body.loads().count() + sinks.count()) as f64;
        let (rates, workers) = (self.planner.target.rates, self.planner.target.workers as f64);
        let busy = overlapped(cycles / rates.cycles_per_second / workers, self.memory_seconds(8.0 * fields * owned));
        let turns = most_turns.max(all_turns * TILE_ITEMS / NOMINAL_ITEMS / workers);
        let waiting = if self.planner.target.has_vectors() { 0.0 } else { turns * TILE_POINT_CYCLES };
        (rates.tile_penalty * busy).max(waiting / rates.cycles_per_second)
    }

    /// For a whole group of tiles that span the grid. Each first copies its `bytes`, so no arithmetic hides those.
    pub fn spanning_seconds(&self, tiles: &Tiles, bytes: f64) -> f64 {
        let mut cycles = 0.0;
        for class in &tiles.classes {
            let count = class.counts.iter().map(|&count| count as f64).product::<f64>();
            for ((stage, effort), area) in self.stages.list.iter().zip(self.efforts).zip(&class.boxes) {
                let points = area.length(0) as f64 * self.point_cycles(effort, FETCH_CYCLES);
                let per_row = match self.body[stage.members[0]].kind.formula() {
                    Some(_) => ROW_CYCLES + points,
                    None if tiles.is_in_place(self.body, stage.members[0]) => ROW_END_CYCLES,
                    None => ROW_END_CYCLES + points,
                };
                cycles += count * per_row * area.length(1) as f64 * area.length(2) as f64;
            }
        }
        let (rates, busy) = (self.planner.target.rates, self.planner.target.workers.min(tiles.count()).max(1));
        rates.launch_seconds + cycles / rates.cycles_per_second / busy as f64 + self.memory_seconds(bytes)
    }

    /// `row_cycles` is what a CPU pays to fetch one vector of a row.
    fn point_cycles(&self, effort: &Effort, row_cycles: f64) -> f64 {
        let target = self.planner.target;
        match target.has_vectors() {
            true => (0.5 * (effort.arithmetic + effort.moves) + row_cycles * effort.rows) / target.lanes as f64,
            false => (2.0 * effort.arithmetic + 3.0 * effort.moves + 2.0) / ITEMS_PER_CYCLE,
        }
    }

    /// With all workers sharing the load.
    pub fn memory_seconds(&self, bytes: f64) -> f64 {
        let speed_up = if self.is_out_of_cache { 1.0 } else { self.planner.target.rates.cache_speed_up };
        bytes / (speed_up * self.planner.target.bytes_per_second())
    }
}

/// A group's chance to hide an exchange.
#[derive(Clone, Copy)]
pub(super) struct OverlapWindow {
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

pub(super) fn exchange_seconds(planner: &Planner, bytes: f64) -> f64 {
    let rates = planner.target.rates;
    rates.exchange_seconds + bytes / (rates.halo_bytes_per_second * planner.target.workers as f64)
}

/// Those that operations under way hold, given the arithmetic of the `longest` stage and of `all` that may overlap.
pub(super) fn operation_registers(longest: f64, all: f64) -> f64 {
    (OPERATION_REGISTERS[0] * longest + OPERATION_REGISTERS[1] * all).min(MAX_OPERATION_REGISTERS)
}

/// Arithmetic and memory traffic hide each other, but not wholly.
fn overlapped(arithmetic: f64, memory: f64) -> f64 {
    (arithmetic * arithmetic + memory * memory).sqrt()
}
