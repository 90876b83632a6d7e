//! What strips and spanning tiles cost on a CPU, which depends on what its private caches hold.

use super::estimator::{Estimator, FETCH_CYCLES, Stream, overlapped, point_cycles};
use crate::graph::Bounds;
use crate::plan::group::{Effort, Strips, Tiles};

/// Calling a stage for a row, and leaving its loop.
pub(super) const ROW_CYCLES: f64 = 80.0;
/// Writing the edge values at both ends of a row in a tile, or starting a short row with no call.
const ROW_END_CYCLES: f64 = 8.0;
/// What starting a new row in memory costs, as so many more bytes in it.
const ROW_START_BYTES: f64 = 512.0;
/// Below so many, no thread falls so far behind that another should take over its rows.
const BALANCED_LAUNCHES: f64 = 12.0;
/// At the end of a row, lanes that refill stand idle for about as long as so many vectors take.
const DRAINING_VECTORS: f64 = 10.0;

impl Estimator<'_> {
    pub(super) fn on_cores(&self, strips: &Strips, streams: &[Stream]) -> f64 {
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

        let (mut cycles, rows) = (0.0, strips.unroll as f64);
        for (effort, margin, refills) in self.running(strips) {
            let points = along(margin) + if refills { DRAINING_VECTORS * target.lanes as f64 } else { 0.0 };
            let effort = &Effort { moves: effort.moves - effort.shared_moves * (1.0 - 1.0 / rows), ..*effort };
            let per_row = ROW_CYCLES / rows + points * point_cycles(self.planner.target, effort, row_cycles);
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
        let each = overlapped(overlapped(cycles / target.rates.cycles_per_second, refetching), memory);
        // Threads run at unequal speeds, and only whole strips can move between them. That takes time too.
        let waves = (count / workers).ceil();
        let may_move = target.workers > 1 && waves * each > BALANCED_LAUNCHES * target.rates.launch_seconds;
        (waves + if may_move { 0.6 } else { 0.0 }) * each
    }

    /// For a whole group of tiles that span the grid. Each first copies its `bytes`, so no arithmetic hides those.
    pub fn spanning_seconds(&self, tiles: &Tiles, bytes: f64) -> f64 {
        let mut cycles = 0.0;
        for class in &tiles.classes {
            let count = class.counts.iter().map(|&count| count as f64).product::<f64>();
            for ((stage, effort), area) in self.stages.list.iter().zip(self.efforts).zip(&class.boxes) {
                let points = area.length(0) as f64 * point_cycles(self.planner.target, effort, FETCH_CYCLES);
                let per_row = match self.body[stage.members[0]].kind.formula() {
                    Some(_) if self.body.has_short_rows() => ROW_END_CYCLES + points,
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
}
