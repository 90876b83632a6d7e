//! Where a sweep's messages between blocks lie.

use super::LINE_WORDS;
use crate::emit::Emitter;
use crate::emit::source::plus;
use crate::plan::{SweepSchedule, Wavefront};

/// The part of the ledger that holds a message for each line along `axis`. A block finds those from upstream there, and
/// leaves its own in their place. It is alike on every device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FaceLayout {
    pub axis: usize,
    pub direction: i64,
    pub start: usize,
    pub level_words: usize,
    /// The words of one channel in a level.
    pub(super) pitch: i64,
    /// The index of the first line.
    low: i64,
}

impl FaceLayout {
    /// The address of a message, for a line that lies at `index` along the other axis of the tiles.
    pub(super) fn address(&self, level: &str, place: usize, index: &str) -> String {
        let fixed = self.start as i64 + place as i64 * self.pitch - self.low;
        format!("(GLOBAL double *)ledger + (({level}) * {} + {index}{})", self.level_words, plus(fixed))
    }
}

impl Emitter<'_> {
    /// That along the walk has one level.
    pub(super) fn face(&mut self, wavefront: &Wavefront, axis: usize) -> FaceLayout {
        let SweepSchedule { area, directions, walk, across, .. } = wavefront.schedule;
        let other = if axis == 0 { across } else { 0 };
        // Lanes then lie along x, and are stored as whole vectors.
        let multiple = if directions[0] == 0 { LINE_WORDS } else { 1 };
        let pitch = (area.length(other) as usize).next_multiple_of(multiple) as i64;
        let level_words = wavefront.recurrence.count_along(axis) * pitch;
        let start = self.reserve_in_ledger(level_words * if axis == walk { 1 } else { area.length(walk) });
        FaceLayout {
            axis,
            direction: directions[axis],
            start,
            level_words: level_words as usize,
            pitch,
            low: area.low[other],
        }
    }
}
