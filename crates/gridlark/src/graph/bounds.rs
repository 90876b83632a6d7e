//! The axes of a grid, and points and boxes of indices along them.

use std::array::from_fn;

pub(crate) const AXES: usize = 3;
pub(crate) const AXIS_NAMES: [&str; AXES] = ["x", "y", "z"];

/// A set of axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Axes(pub(super) u8);

impl Axes {
    pub const NONE: Self = Self(0);
    /// It has x, but is not the set of that axis.
    pub const POINTS: Self = Self(1 << AXES | 1);

    /// The first `count` axes of the grid.
    pub fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    pub fn is_points(self) -> bool {
        self == Self::POINTS
    }

    pub fn has(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> {
        (0..AXES).filter(move |&axis| self.has(axis))
    }
}

/// A point, or the distance between two.
pub(crate) type Offset = [i64; AXES];

/// Combines two points axis by axis.
pub(super) fn per_axis(a: Offset, b: Offset, combine: impl Fn(i64, i64) -> i64) -> Offset {
    from_fn(|axis| combine(a[axis], b[axis]))
}

pub(super) fn moved(point: Offset, offset: Offset) -> Offset {
    per_axis(point, offset, |index, distance| index + distance)
}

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

    #[inline]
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
            _ => Self { low: per_axis(self.low, other.low, i64::min), high: per_axis(self.high, other.high, i64::max) },
        }
    }

    /// The points that lie in both.
    pub fn overlap(self, other: Self) -> Self {
        Self { low: per_axis(self.low, other.low, i64::max), high: per_axis(self.high, other.high, i64::min) }
    }

    pub fn holds(self, other: Self) -> bool {
        self.hull(other) == self
    }

    /// Grown by as much as `margin` exceeds [`Self::POINT`].
    pub fn grown(self, margin: Self) -> Self {
        Self { low: moved(self.low, margin.low), high: moved(self.high, margin.high.map(|end| end - 1)) }
    }

    /// The points that stay inside when they are [grown](Self::grown) by `margin`.
    pub fn shrunk(self, margin: Self) -> Self {
        Self {
            low: moved(self.low, margin.low.map(|end| -end)),
            high: moved(self.high, margin.high.map(|end| 1 - end)),
        }
    }

    pub fn shifted(self, offset: Offset) -> Self {
        Self { low: moved(self.low, offset), high: moved(self.high, offset) }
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
    #[inline]
    pub fn position(&self, [x, y, z]: Offset) -> usize {
        let row = (z - self.low[2]) * self.length(1) + y - self.low[1];
        (row * self.length(0) + x - self.low[0]) as usize
    }
}
