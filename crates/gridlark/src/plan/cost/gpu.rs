//! What strips cost on a GPU, which depends on how many work-groups a multiprocessor has room for.

use super::estimator::{Estimator, ITEMS_PER_CYCLE, Stream, overlapped, point_cycles};
use crate::graph::{AXES, Axes, Offset, Reducer, Type};
use crate::plan::group::{Sink, Strips};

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
pub(in crate::plan) const MAX_REGISTERS_PER_ITEM: f64 = 255.0;
const MAX_RESIDENT_GROUPS: f64 = 32.0;
/// A multiprocessor takes its nominal time with this many work-items. Fewer hide less latency.
pub(super) const NOMINAL_ITEMS: f64 = 512.0;
/// The share of that time which is latency.
const LATENCY_SHARE: f64 = 0.7;
/// No number of work-items brings the time for memory below this share.
const MEMORY_SHARE: f64 = 0.8;
/// Each work-item of a group adds this share, by making the others wait.
const CROWDING: f64 = 1e-4;
const CROWDING_AT_BARRIERS: f64 = 4e-4;
/// In instructions: what a strip and each of its iterations cost a work-item, and what a guard costs by
/// keeping stages apart.
const STRIP_COST: f64 = 400.0;
const ITERATION_COST: f64 = 16.0;
const GUARD_COST: f64 = 12.0;
/// In instructions: adding a term to an exact sum.
pub(in crate::plan) const TERM_COST: f64 = 30.0;
/// The cost of starting a work-group counts as hidden if it adds no more than this share to the time for memory.
const HIDDEN: f64 = 0.01;
/// Loads may take this many times as much from a GPU's cache as from its memory, and not be slowed by that.
const MAX_RELOADING: f64 = 1.75;
/// In 3-D, what a work-group with barriers loses by loading beside its columns, instead of sharing its windows.
const UNSHARED_LOADS: f64 = 1.3;

impl Estimator<'_> {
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
        let cycles: f64 = self.efforts.iter().map(|effort| point_cycles(self.planner.target, effort, 0.0)).sum();
        self.is_out_of_cache
            && (strips.walk, self.body.axes.iter().count(), strips.running(self.stages).count()) == (2, AXES, 1)
            && self.body.sinks.iter().all(|sink| values[sink.target].axes == self.body.axes)
            && (bytes + 1.0..=MAX_RELOADING * bytes).contains(&planes)
            && planes * points <= 0.5 * target.shared_cache_bytes as f64
            && 2.0 * cycles / target.rates.cycles_per_second <= bytes / target.rates.bytes_per_second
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
        let room =
            target.room(items, registers / spills, strips.local_bytes() as f64).clamp(1.0, MAX_RESIDENT_GROUPS).floor();
        [room, spills]
    }

    /// The work-groups of each multiprocessor, if all can run at once. The registers are a guess, so only the short
    /// iterations that get unrolled may count on that, and only with room to spare.
    pub fn resident_at_once(&self, strips: &Strips) -> Option<usize> {
        let per_worker = (strips.count() as f64 / self.planner.target.workers as f64).max(1.0);
        (strips.unroll > 1 && per_worker <= 0.8 * self.room(strips)[0]).then_some(per_worker.ceil() as usize)
    }

    pub(super) fn on_gpu(&self, strips: &Strips, streams: &[Stream]) -> f64 {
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
            cycles += idle * (columns * lines) as f64 * point_cycles(self.planner.target, effort, 0.0);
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
}

/// Those that operations under way hold, given the arithmetic of the `longest` stage and of `all` that may overlap.
pub(in crate::plan) fn operation_registers(longest: f64, all: f64) -> f64 {
    (OPERATION_REGISTERS[0] * longest + OPERATION_REGISTERS[1] * all).min(MAX_OPERATION_REGISTERS)
}
