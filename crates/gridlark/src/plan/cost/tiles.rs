//! What the tiles on a group's boundary cost.

use super::cpu::ROW_CYCLES;
use super::estimator::{Estimator, FETCH_CYCLES, overlapped, point_cycles};
use super::gpu::NOMINAL_ITEMS;
use crate::graph::AXES;
use crate::plan::group::Tiles;

/// A GPU's tile keeps its stages in global memory, so each point that a work-item takes waits about so many cycles.
const TILE_POINT_CYCLES: f64 = 800.0;
/// The work-items that a tile's narrow stages keep busy.
const BUSY_ITEMS: f64 = 128.0;

impl Estimator<'_> {
    pub fn tile_seconds(&self, tiles: &Tiles) -> f64 {
        let (mut cycles, mut rows, mut owned, mut all_turns, mut most_turns) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for class in &tiles.classes {
            let count = (0..AXES).map(|axis| class.counts[axis] as f64).product::<f64>();
            let stages = self.efforts.iter().zip(&class.boxes);
            cycles += count
                * stages
                    .map(|(it, area)| area.wide_count() as f64 * point_cycles(self.planner.target, it, FETCH_CYCLES))
                    .sum::<f64>();
            let boxes = class.boxes.iter().filter(|area| !area.is_empty());
            rows += count * boxes.map(|area| area.with_axis(0, 0, 1).wide_count() as f64).sum::<f64>();
            owned += count * class.first.wide_count() as f64;
            let turns: f64 = class.boxes.iter().map(|area| (area.wide_count() as f64 / BUSY_ITEMS).ceil()).sum();
            (all_turns, most_turns) = (all_turns + count * turns, turns.max(most_turns));
        }
        let sinks = self.body.sinks.iter().filter(|sink| !self.planner.values[sink.target].axes.is_points());
        let fields = (self.body.loads().count() + sinks.count()) as f64;
        let (rates, workers) = (self.planner.target.rates, self.planner.target.workers as f64);
        let busy = overlapped(cycles / rates.cycles_per_second / workers, self.memory_seconds(8.0 * fields * owned));
        let turns = most_turns.max(all_turns * BUSY_ITEMS / NOMINAL_ITEMS / workers);
        match self.planner.target.has_vectors() {
            true => rates.tile_penalty * busy + rows * ROW_CYCLES / workers / rates.cycles_per_second,
            false => (rates.tile_penalty * busy).max(turns * TILE_POINT_CYCLES / rates.cycles_per_second),
        }
    }
}
