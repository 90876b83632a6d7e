//! Grids as plain data, and where on them a value lives.

use std::array::from_fn;
use std::fmt;

use super::Bounds;

pub(crate) const AXES: usize = 3;
pub(crate) const AXIS_NAMES: [&str; AXES] = ["x", "y", "z"];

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
            // The last node of a periodic axis is its first.
            Some(Stagger::Nodes) if !self.periodic[axis] => self.cells[axis] + 1,
            Some(_) => self.cells[axis],
        };
        Bounds { low: [0; AXES], high: from_fn(points) }
    }

    /// A periodic value repeats, so any of its points stands for one inside its extent.
    pub fn wrap(&self, bounds: Bounds, axes: Axes) -> Bounds {
        if bounds.is_empty() {
            return bounds;
        }
        axes.iter()
            .filter(|&axis| self.periodic[axis])
            .fold(bounds, |all, axis| all.with_axis(axis, 0, self.cells[axis]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stagger {
    Cells,
    Nodes,
}

/// A set of axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Axes(u8);

impl Axes {
    pub const NONE: Self = Self(0);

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

/// The staggering along each axis that a value varies on. It broadcasts along the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Domain(pub [Option<Stagger>; AXES]);

impl Domain {
    pub const SCALAR: Self = Self([None; AXES]);

    pub fn axes(self) -> Axes {
        Axes((0..AXES).map(|axis| u8::from(self.0[axis].is_some()) << axis).sum())
    }

    pub fn with_axis(mut self, axis: usize, stagger: Option<Stagger>) -> Self {
        self.0[axis] = stagger;
        self
    }

    /// The domain that both broadcast to, unless they are staggered against each other.
    pub fn join(self, other: Self) -> Option<Self> {
        let clash = (0..AXES).any(|axis| self.0[axis].zip(other.0[axis]).is_some_and(|(a, b)| a != b));
        (!clash).then(|| Self(from_fn(|axis| self.0[axis].or(other.0[axis]))))
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |axis: usize| {
            let points = if self.0[axis] == Some(Stagger::Nodes) { "nodes" } else { "cells" };
            format!("{}: {points}", AXIS_NAMES[axis])
        };
        let axes: Vec<String> = self.axes().iter().map(describe).collect();
        if axes.is_empty() { out.write_str("a scalar") } else { write!(out, "[{}]", axes.join(", ")) }
    }
}
