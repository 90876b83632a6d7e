//! The axes of a grid, and sets of them.

pub(crate) const AXES: usize = 3;
pub(crate) const AXIS_NAMES: [&str; AXES] = ["x", "y", "z"];

/// A set of axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Axes(pub(super) u8);

impl Axes {
    pub const NONE: Self = Self(0);
    /// It has x, but is not the set of that axis.
    pub(super) const POINTS: Self = Self(1 << AXES | 1);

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
