//! Where in a buffer each point of a field lies.

use std::collections::BTreeMap;

use super::rounding::round_up;
use crate::graph::{AXES, Axes, Bounds, Offset, Type};

/// A GPU's line of memory, or two of a CPU's. In each row the point at x = 0 starts one, unless several rows fit in it.
pub(crate) const LINE_BYTES: usize = 128;
pub(crate) const CPU_LINE_BYTES: usize = 64;
/// Short rows start at least on a sector. They hold whole vectors, so each of those is aligned too.
pub(super) const SECTOR_BYTES: usize = 32;
/// Rows or planes that lie a multiple of this apart would compete for the same cache sets.
const PAGE_BYTES: usize = 4096;

/// Fields of one format have one layout and size, so their buffers can change places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Format {
    pub axes: Axes,
    /// `F64` stands for `Int` too, and `U8` for `Bool`, since the host copies those alike.
    pub element: Type,
    /// The fields that lie side by side at each point.
    pub width: usize,
}

impl Format {
    pub fn new(axes: Axes, ty: Type) -> Self {
        let element = match ty {
            Type::Int => Type::F64,
            Type::Bool => Type::U8,
            other => other,
        };
        Self { axes, element, width: 1 }
    }

    pub fn element_bytes(self) -> usize {
        self.element.bytes()
    }
}

/// The points of the fields of one format that are written, and those that are read.
///
/// Each that is written needs a place of its own. One that is only read holds a don't-care value, so any place in the
/// buffer will do, such as one in the next row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accessed {
    pub written: Bounds,
    pub read: Bounds,
}

impl Accessed {
    pub fn written(written: Bounds) -> Self {
        Self { written, read: Bounds::EMPTY }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { written: self.written.hull(other.written), read: self.read.hull(other.read) }
    }
}

/// This many neighbours along x fill a line of memory.
pub(crate) const SKEW_PERIOD: i64 = 16;

/// Another order for the points that a block owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arrangement {
    /// The values of several fields at one point lie side by side.
    Structures,
    /// Each line along the axis that workers walk is turned round by its place in a [period](SKEW_PERIOD) along x,
    /// which is counted backwards unless it `rises`. The points of a wavefront are then neighbours.
    Skewed { rises: bool },
}

/// The layout of every field of one format, counted in its elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Zero along the axes that the field lacks.
    pub strides: Offset,
    /// Where the point `[0, 0, 0]` lies.
    pub origin: i64,
    pub elements: u128,
    /// The points that have places of their own.
    pub holds: Bounds,
}

impl Layout {
    fn holding(Accessed { written: bounds, read }: Accessed, format: Format, padding_lines: u8) -> Self {
        let (line, page) = (LINE_BYTES / format.element_bytes(), PAGE_BYTES / format.element_bytes());
        let unit = (bounds.length(0) as usize).min(line).next_power_of_two().max(SECTOR_BYTES / format.element_bytes());
        let (mut strides, mut elements) = ([0; AXES], 1_u128);
        for axis in format.axes.iter() {
            elements += if elements.is_multiple_of(page as u128) { line as u128 } else { 0 };
            // A layout too large for this is refused, for its size, before anything uses it.
            strides[axis] = elements as i64;
            elements *= match axis {
                0 => round_up(bounds.length(0), unit) as u128 + u128::from(padding_lines) * line as u128,
                _ => bounds.length(axis) as u128,
            };
        }
        // The buffer reaches from the first position that is touched to the last, in whole lines.
        let position = |point: Offset| (0..AXES).map(|axis| i128::from(point[axis]) * i128::from(strides[axis])).sum();
        let touched = bounds.hull(read);
        let [first, last]: [i128; 2] = [touched.low, touched.high.map(|end| end - 1)].map(position);
        let origin = -first.div_euclid(line as i128) * line as i128;
        let elements = elements.max((origin + last + 1) as u128).next_multiple_of(line as u128);
        Self { strides, origin: origin as i64, elements, holds: bounds }
    }

    pub fn position(&self, point: Offset) -> i64 {
        (0..AXES).fold(self.origin, |position, axis| position + point[axis] * self.strides[axis])
    }

    /// What an alias that lies so many `rows` from its state adds to their buffer.
    pub fn alias_words(&self, format: Format, rows: i64) -> u128 {
        rows as u128 * self.strides.into_iter().max().unwrap_or(0) as u128 * format.element_bytes() as u128 / 8
    }

    pub fn words(&self, format: Format) -> u128 {
        (self.elements * (format.width * format.element_bytes()) as u128).div_ceil(8)
    }
}

/// The distance to put between many arrays of `points`, so that equal indices fall into many sets of a cache.
pub(super) fn spaced_out(points: i64) -> i64 {
    if points % 32 == 0 { points + 8 } else { points }
}

/// Layouts that have room for all the given accesses. They serve all of a program's routines.
pub(crate) fn lay_out(accesses: impl IntoIterator<Item = (Format, Accessed)>, padding: u8) -> BTreeMap<Format, Layout> {
    let mut hulls = BTreeMap::new();
    for (format, Accessed { written, read }) in accesses {
        let hull = hulls.entry(format).or_insert(Accessed::written(Bounds::EMPTY));
        *hull = hull.hull(Accessed { written: written.projected(format.axes), read: read.projected(format.axes) });
    }
    hulls.into_iter().map(|(format, hull)| (format, Layout::holding(hull, format, padding))).collect()
}
