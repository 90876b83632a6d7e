//! Where in a buffer each point and each scalar lies.

use std::collections::BTreeMap;

use super::footprint::round_up;
use super::values::Format;
use crate::graph::{AXES, Bounds, Offset};

/// In each row, the point at x = 0 starts a line.
const LINE_BYTES: usize = 128;
/// Rows or planes that lie a multiple of this apart would compete for the same cache sets.
const PAGE_BYTES: usize = 4096;

/// The layout of every field of one format, counted in its elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Zero along the axes that the field lacks.
    pub strides: Offset,
    /// Where the point `[0, 0, 0]` lies.
    pub origin: i64,
    pub elements: u128,
}

impl Layout {
    fn holding(bounds: Bounds, format: Format, padding_lines: u8) -> Self {
        let (line, page) = (LINE_BYTES / format.element_bytes(), PAGE_BYTES / format.element_bytes());
        let (mut strides, mut elements) = ([0; AXES], 1_u128);
        for axis in format.axes.iter() {
            elements += if elements.is_multiple_of(page as u128) { line as u128 } else { 0 };
            // A layout too large for this is refused, for its size, before anything uses it.
            strides[axis] = elements as i64;
            elements *= match axis {
                0 => round_up(bounds.length(0), line) as u128 + u128::from(padding_lines) * line as u128,
                _ => bounds.length(axis) as u128,
            };
        }
        let lead = bounds.low[0].rem_euclid(line as i64);
        let origin = (0..AXES).fold(lead, |sum, axis| sum.wrapping_sub(bounds.low[axis].wrapping_mul(strides[axis])));
        Self { strides, origin, elements: elements + lead as u128 }
    }

    pub fn position(&self, point: Offset) -> i64 {
        (0..AXES).fold(self.origin, |position, axis| position + point[axis] * self.strides[axis])
    }

    pub fn words(&self, format: Format) -> u128 {
        (self.elements * (format.width * format.element_bytes()) as u128).div_ceil(8)
    }
}

/// The distance to put between many arrays of `points`, so that equal indices fall into many sets of a cache.
pub(super) fn spaced_out(points: i64) -> i64 {
    if points % 32 == 0 { points + 8 } else { points }
}

/// Layouts that hold all the given boxes. They serve all of a program's routines.
pub(crate) fn lay_out(touched: impl IntoIterator<Item = (Format, Bounds)>, padding: u8) -> BTreeMap<Format, Layout> {
    let mut hulls = BTreeMap::new();
    for (format, bounds) in touched {
        let hull = hulls.entry(format).or_insert(Bounds::EMPTY);
        *hull = hull.hull(bounds.projected(format.axes));
    }
    hulls.into_iter().map(|(format, hull)| (format, Layout::holding(hull, format, padding))).collect()
}

/// The one buffer of scalars: progress, the block's origin, a word for each state, the parameters, each routine's own words, and then a
/// row of records for each step of a batch.
#[derive(Clone, Debug)]
pub(crate) struct ScalarLayout {
    states: usize,
    /// The words in a row of records.
    pub recorded: usize,
    records_start: usize,
}

impl ScalarLayout {
    /// While this word is not zero, every kernel returns at once.
    pub const HALT: usize = 0;
    pub const STOPPED: u64 = 1;
    pub const FAILED: u64 = 2;
    /// The steps completed in this batch.
    pub const DONE: usize = 1;
    /// The length of the list of tasks that are awake.
    pub const AWAKE: usize = 2;
    /// For so many more steps, every task is awake.
    pub const ALERT: usize = 3;
    /// A word for each axis.
    pub const ORIGIN: usize = 4;

    pub fn new(states: usize, parameters: usize, recorded: usize) -> Self {
        Self { states, recorded, records_start: Self::ORIGIN + AXES + states + parameters }
    }

    pub fn state(&self, state: usize) -> usize {
        Self::ORIGIN + AXES + state
    }

    pub fn parameter(&self, parameter: usize) -> usize {
        self.state(self.states) + parameter
    }

    /// It holds only once every routine has been planned.
    pub fn record_row(&self, step_in_batch: usize) -> usize {
        self.records_start + step_in_batch * self.recorded
    }

    /// The most steps that are queued at once: enough to hide the wait, but with at most some megabytes of records.
    pub fn batch(&self) -> usize {
        ((1 << 20) / self.recorded.max(1)).clamp(super::MAX_STEPS_PER_PASS, 256)
    }

    pub fn words(&self) -> usize {
        self.record_row(self.batch())
    }

    pub(super) fn reserve(&mut self, words: usize) -> usize {
        self.records_start += words;
        self.records_start - words
    }
}
