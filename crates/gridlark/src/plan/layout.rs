//! Where in a buffer each point and each scalar lies.

use std::collections::BTreeMap;

use super::footprint::{round_down, round_up};
use crate::graph::{AXES, Axes, Bounds, Offset};

/// Rows start on 128-byte lines.
const LINE_WORDS: usize = 16;
/// Rows or planes that lie a multiple of this apart would compete for the same cache sets.
const PAGE_WORDS: i64 = 512;

/// The layout of every field that has one set of axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Zero along the axes that the field lacks.
    pub strides: Offset,
    /// Where the point `[0, 0, 0]` lies.
    pub origin: i64,
    pub words: u128,
}

impl Layout {
    fn holding(mut bounds: Bounds, axes: Axes) -> Self {
        if axes.has(0) {
            bounds = bounds.with_axis(0, round_down(bounds.low[0], LINE_WORDS), round_up(bounds.high[0], LINE_WORDS));
        }
        let (mut strides, mut words) = ([0; AXES], 1_u128);
        for axis in axes.iter() {
            words += if words.is_multiple_of(PAGE_WORDS as u128) { LINE_WORDS as u128 } else { 0 };
            // A layout too large for this is refused, for its size, before anything uses it.
            strides[axis] = words as i64;
            words *= bounds.length(axis) as u128;
        }
        let origin = (0..AXES).fold(0_i64, |sum, axis| sum.wrapping_sub(bounds.low[axis].wrapping_mul(strides[axis])));
        Self { strides, origin, words }
    }

    pub fn position(&self, point: Offset) -> i64 {
        (0..AXES).fold(self.origin, |position, axis| position + point[axis] * self.strides[axis])
    }
}

/// Layouts that hold all the given boxes. They serve all of a program's routines.
pub(crate) fn lay_out(touched: impl IntoIterator<Item = (Axes, Bounds)>) -> BTreeMap<Axes, Layout> {
    let mut hulls = BTreeMap::new();
    for (axes, bounds) in touched {
        let hull = hulls.entry(axes).or_insert(Bounds::POINT);
        *hull = hull.hull(bounds.projected(axes));
    }
    hulls.into_iter().map(|(axes, hull)| (axes, Layout::holding(hull, axes))).collect()
}

/// The one buffer of scalars: progress, a word for each state, the parameters, the records of a batch of steps, and
/// then each routine's own words.
#[derive(Clone, Debug)]
pub(crate) struct ScalarLayout {
    states: usize,
    parameters: usize,
    records: usize,
    pub words: usize,
}

impl ScalarLayout {
    /// While this word is not zero, every kernel returns at once.
    pub const HALT: usize = 0;
    pub const STOPPED: u64 = 1;
    pub const FAILED: u64 = 2;
    /// The steps completed in this batch.
    pub const DONE: usize = 1;
    pub const MAX_BATCH: usize = 256;

    pub fn new(states: usize, parameters: usize, records: usize) -> Self {
        let mut layout = Self { states, parameters, records, words: 0 };
        layout.words = layout.record_row(Self::MAX_BATCH);
        layout
    }

    pub fn state(&self, state: usize) -> usize {
        Self::DONE + 1 + state
    }

    pub fn parameter(&self, parameter: usize) -> usize {
        self.state(self.states) + parameter
    }

    pub fn record_row(&self, step_in_batch: usize) -> usize {
        self.parameter(self.parameters) + step_in_batch * self.records
    }

    pub(super) fn reserve(&mut self, words: usize) -> usize {
        self.words += words;
        self.words - words
    }
}
