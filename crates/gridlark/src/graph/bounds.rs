//! Boxes of indices.

use std::array::from_fn;

use super::{AXES, Axes};

/// A point, or the distance between two.
pub(crate) type Offset = [i64; AXES];

/// The points with `low <= point < high`. An axis that a value lacks spans `0..1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub low: Offset,
    pub high: Offset,
}

impl Bounds {
    pub const EMPTY: Self = Self { low: [0; AXES], high: [0; AXES] };
    pub const POINT: Self = Self { low: [0; AXES], high: [1; AXES] };
    /// Beyond any index, yet safe to shift.
    pub const EVERYWHERE: Self = Self { low: [-1 << 60; AXES], high: [1 << 60; AXES] };

    pub fn is_empty(&self) -> bool {
        (0..AXES).any(|axis| self.high[axis] <= self.low[axis])
    }

    pub fn length(&self, axis: usize) -> i64 {
        (self.high[axis] - self.low[axis]).max(0)
    }

    pub fn count(&self) -> usize {
        (0..AXES).map(|axis| self.length(axis) as usize).product()
    }

    /// The count of a box that may be far too large to hold.
    pub fn wide_count(&self) -> u128 {
        (0..AXES).map(|axis| self.length(axis) as u128).product()
    }

    pub fn contains(&self, point: Offset) -> bool {
        (0..AXES).all(|axis| (self.low[axis]..self.high[axis]).contains(&point[axis]))
    }

    pub fn with_axis(mut self, axis: usize, low: i64, high: i64) -> Self {
        (self.low[axis], self.high[axis]) = (low, high);
        self
    }

    /// The smallest box that holds both.
    pub fn hull(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self {
                low: from_fn(|axis| self.low[axis].min(other.low[axis])),
                high: from_fn(|axis| self.high[axis].max(other.high[axis])),
            },
        }
    }

    /// The points that lie in both.
    pub fn overlap(self, other: Self) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis].max(other.low[axis])),
            high: from_fn(|axis| self.high[axis].min(other.high[axis])),
        }
    }

    pub fn holds(self, other: Self) -> bool {
        self.hull(other) == self
    }

    /// Grown by as much as `margin` exceeds [`Self::POINT`].
    pub fn grown(self, margin: Self) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis] + margin.low[axis]),
            high: from_fn(|axis| self.high[axis] + margin.high[axis] - 1),
        }
    }

    /// The points that stay inside when they are [grown](Self::grown) by `margin`.
    pub fn shrunk(self, margin: Self) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis] - margin.low[axis]),
            high: from_fn(|axis| self.high[axis] - margin.high[axis] + 1),
        }
    }

    pub fn shifted(self, offset: Offset) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis] + offset[axis]),
            high: from_fn(|axis| self.high[axis] + offset[axis]),
        }
    }

    /// The same points, as seen by a value that has only `axes`.
    pub fn projected(self, axes: Axes) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        (0..AXES).filter(|&axis| !axes.has(axis)).fold(self, |bounds, axis| bounds.with_axis(axis, 0, 1))
    }

    /// Its points that lie outside `inner`, as boxes that do not overlap.
    pub fn around(self, inner: Self) -> Vec<Self> {
        let (mut boxes, mut rest, inner) = (Vec::new(), self, self.overlap(inner));
        for axis in 0..AXES {
            let (low, high) = (inner.low[axis], inner.high[axis]);
            boxes.extend([rest.with_axis(axis, rest.low[axis], low), rest.with_axis(axis, high, rest.high[axis])]);
            rest = rest.with_axis(axis, low, high);
        }
        boxes.retain(|it| !it.is_empty());
        boxes
    }

    /// The first point of each row along x.
    pub fn rows(self) -> impl Iterator<Item = Offset> {
        let Self { low, high } = if self.is_empty() { Self::EMPTY } else { self };
        (low[2]..high[2]).flat_map(move |z| (low[1]..high[1]).map(move |y| [low[0], y, z]))
    }

    /// Cuts it across its last long axis, into boxes of about `points`.
    pub fn slabs(self, points: usize) -> impl Iterator<Item = Self> {
        let axis = (0..AXES).rfind(|&axis| self.length(axis) > 1).unwrap_or(0);
        let thickness = (points * self.length(axis) as usize / self.count().max(1)).max(1);
        let starts = (self.low[axis]..self.high[axis]).step_by(thickness);
        starts.map(move |start| self.with_axis(axis, start, self.high[axis].min(start + thickness as i64)))
    }

    /// Every point, x fastest.
    pub fn points(self) -> impl Iterator<Item = Offset> {
        self.rows().flat_map(move |[_, y, z]| (self.low[0]..self.high[0]).map(move |x| [x, y, z]))
    }

    /// The point that comes at `position` among [`Self::points`].
    pub fn point(&self, position: usize) -> Offset {
        let before = |axis: usize| (0..axis).map(|earlier| self.length(earlier)).product::<i64>();
        from_fn(|axis| self.low[axis] + position as i64 / before(axis) % self.length(axis))
    }

    /// Where `point` comes among [`Self::points`].
    pub fn position(&self, point: Offset) -> usize {
        (0..AXES).rev().fold(0, |position, axis| position * self.length(axis) + point[axis] - self.low[axis]) as usize
    }
}
