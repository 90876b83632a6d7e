//! Grids as plain data, and where on them a value lives.

use std::array::from_fn;
use std::fmt;

use super::{AXES, AXIS_NAMES, Axes, Bounds, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub rank: usize,
    /// 1 along the axes beyond the rank.
    pub cells: [i64; AXES],
    pub periodic: [bool; AXES],
}

impl Shape {
    pub fn extent(&self, domain: Domain) -> Bounds {
        let points = |axis: usize| match domain.0[axis] {
            None => 1,
            Some(Stagger::Points { count, .. }) => count.into(),
            // The last node of a periodic axis is its first.
            Some(Stagger::Nodes) if !self.periodic[axis] => self.cells[axis] + 1,
            Some(_) => self.cells[axis],
        };
        Bounds { low: [0; AXES], high: from_fn(points) }
    }

    /// Whether a value that has `axes` varies along all of the grid's.
    pub fn is_filled_by(&self, axes: Axes) -> bool {
        !axes.is_points() && (0..self.rank).all(|axis| axes.has(axis))
    }

    /// The axis that workers walk along, and that sweeps are cut into slabs along.
    pub fn walk(&self) -> usize {
        if self.rank == 3 { 2 } else { 1 }
    }

    /// Whether a value that has `axes` repeats along `axis`.
    pub fn repeats(&self, axes: Axes, axis: usize) -> bool {
        self.periodic[axis] && axes.has(axis) && !axes.is_points()
    }

    /// The points of a value with these `axes` that stand for those in `bounds`. It broadcasts along the other axes, and
    /// along a periodic one any point stands for one inside its extent.
    pub fn fitted(&self, bounds: Bounds, axes: Axes) -> Bounds {
        let bounds = bounds.projected(axes);
        let repeating = axes.iter().filter(|&axis| self.repeats(axes, axis) && !bounds.is_empty());
        repeating.fold(bounds, |all, axis| all.with_axis(axis, 0, self.cells[axis]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stagger {
    Cells,
    Nodes,
    /// A set of points, which are numbered along x. Such a value has no other axis.
    Points {
        set: u32,
        count: u32,
    },
}

/// The staggering along each axis that a value varies on. It broadcasts along the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Domain(pub [Option<Stagger>; AXES]);

impl Domain {
    pub const SCALAR: Self = Self([None; AXES]);

    pub fn axes(self) -> Axes {
        if let Some(Stagger::Points { .. }) = self.0[0] {
            return Axes::POINTS;
        }
        Axes((0..AXES).map(|axis| u8::from(self.0[axis].is_some()) << axis).sum())
    }

    pub fn with_axis(mut self, axis: usize, stagger: Option<Stagger>) -> Self {
        self.0[axis] = stagger;
        self
    }

    /// A point's indices along the axes that it has.
    pub fn indices(self, point: Offset) -> Vec<usize> {
        self.axes().iter().map(|axis| point[axis] as usize).collect()
    }

    /// The domain that both broadcast to, unless they are staggered against each other.
    pub fn join(self, other: Self) -> Option<Self> {
        let clash = (0..AXES).any(|axis| self.0[axis].zip(other.0[axis]).is_some_and(|(a, b)| a != b));
        let leaves_points = |a: Self, b: Self| a.axes().is_points() && b != a && b != Self::SCALAR;
        let clash = clash || leaves_points(self, other) || leaves_points(other, self);
        (!clash).then(|| Self(from_fn(|axis| self.0[axis].or(other.0[axis]))))
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Stagger::Points { count, .. }) = self.0[0] {
            return write!(out, "a set of {count} point{}", if count == 1 { "" } else { "s" });
        }
        let describe = |axis: usize| {
            let points = if self.0[axis] == Some(Stagger::Nodes) { "nodes" } else { "cells" };
            format!("{}: {points}", AXIS_NAMES[axis])
        };
        let axes: Vec<String> = self.axes().iter().map(describe).collect();
        if axes.is_empty() { out.write_str("a scalar") } else { write!(out, "[{}]", axes.join(", ")) }
    }
}
