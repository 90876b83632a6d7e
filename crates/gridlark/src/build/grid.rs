//! Grids, their axes, and the places on them where values live.

use std::ops::{Range, RangeInclusive};

use crate::graph::{AXES, AXIS_NAMES, Domain, Shape, Stagger};

/// One of a grid's directions. It is shown as `x`, `y` or `z`. In memory and in arrays, x runs fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
#[display("{}", AXIS_NAMES[self.index()])]
pub enum Axis {
    /// The first axis.
    X,
    /// The second axis, pointing north or up.
    Y,
    /// The third axis.
    Z,
}

impl Axis {
    /// In order. A grid of two axes has the first two.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// Its place in an offset, a position or a shape: 0, 1 or 2.
    pub fn index(self) -> usize {
        self as usize
    }
}

/// A uniform grid of cells with one, two or three axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    cells: Vec<usize>,
    periodic: [bool; AXES],
    spans: Option<Vec<Range<f64>>>,
}

impl Grid {
    /// Far beyond any memory, and small enough that sizes in bytes fit 128 bits.
    pub const MAX_CELLS_ALONG_AN_AXIS: usize = 1 << 38;

    /// A grid with this many cells along each axis. Cells have size 1 until [`Grid::spanning`] says otherwise.
    pub fn new(cells: impl AsRef<[usize]>) -> Self {
        Self { cells: cells.as_ref().to_vec(), periodic: [false; AXES], spans: None }
    }

    /// Joins the two ends of every axis.
    #[must_use]
    pub fn periodic(mut self) -> Self {
        self.periodic.iter_mut().take(self.cells.len()).for_each(|periodic| *periodic = true);
        self
    }

    /// Joins the two ends of one axis.
    #[must_use]
    pub fn periodic_along(mut self, axis: Axis) -> Self {
        self.periodic[axis as usize] = true;
        self
    }

    /// Sets the coordinates of the walls along each axis.
    #[must_use]
    pub fn spanning(mut self, spans: impl IntoIterator<Item = Range<f64>>) -> Self {
        self.spans = Some(spans.into_iter().collect());
        self
    }

    /// The number of cells along each axis.
    pub fn cells(&self) -> &[usize] {
        &self.cells
    }

    /// The size of a cell along `axis`.
    pub fn spacing(&self, axis: Axis) -> f64 {
        self.origin_and_spacing(axis.index()).1
    }

    pub(super) fn shape(&self) -> Result<Shape, String> {
        let (cells, rank, most) = (&self.cells, self.cells.len(), Self::MAX_CELLS_ALONG_AN_AXIS);
        if !(1..=AXES).contains(&rank) {
            return Err(format!("a grid has one, two or three axes, but {cells:?} has {rank}"));
        }
        if cells.iter().any(|count| !(1..=most).contains(count)) {
            return Err(format!("each axis needs from 1 to {most} cells, but the grid is {cells:?}"));
        }
        if let Some(axis) = (rank..AXES).find(|&axis| self.periodic[axis]) {
            return Err(format!("the grid {cells:?} has no {} axis to make periodic", AXIS_NAMES[axis]));
        }
        let is_proper = |span: &Range<f64>| span.start < span.end && (span.end - span.start).is_finite();
        if let Some(spans) = self.spans.as_ref().filter(|spans| spans.len() != rank || !spans.iter().all(is_proper)) {
            return Err(format!("the grid {cells:?} needs one finite, rising span for each axis, but has {spans:?}"));
        }
        let cells = std::array::from_fn(|axis| cells.get(axis).map_or(1, |&count| count as i64));
        Ok(Shape { rank, cells, periodic: self.periodic })
    }

    pub(super) fn walls(&self, axis: usize) -> RangeInclusive<f64> {
        self.spans.as_ref().map_or(0.0..=self.cells[axis] as f64, |spans| spans[axis].start..=spans[axis].end)
    }

    /// The coordinate of the low wall, and the size of a cell.
    pub(super) fn origin_and_spacing(&self, axis: usize) -> (f64, f64) {
        let span = self.spans.as_ref().and_then(|spans| spans.get(axis)).zip(self.cells.get(axis));
        span.map_or((0.0, 1.0), |(span, &cells)| (span.start, (span.end - span.start) / cells as f64))
    }
}

/// Where on a grid a value lives. Along each axis, node `i` is the low side of cell `i`.
///
/// An axis of `n` cells has `n + 1` nodes, or `n` if it is periodic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub(super) staggers: Domain,
    /// The axis that the user named, which must therefore exist.
    pub(super) named: Option<Axis>,
}

impl Place {
    /// Cell centres.
    pub const CELLS: Self = Self { staggers: Domain([Some(Stagger::Cells); AXES]), named: None };
    /// Cell corners.
    pub const NODES: Self = Self { staggers: Domain([Some(Stagger::Nodes); AXES]), named: None };

    /// The faces that `axis` passes through: nodes along it, and cells along the others.
    pub fn faces(axis: Axis) -> Self {
        Self::along(Self::CELLS.staggers, axis, Stagger::Nodes)
    }

    /// The cells' edges that run along `axis`: cells along it, and nodes along the others.
    pub fn edges(axis: Axis) -> Self {
        Self::along(Self::NODES.staggers, axis, Stagger::Cells)
    }

    /// Cells along `axis`. A value keeps its other axes as they are.
    pub fn cells_along(axis: Axis) -> Self {
        Self::along(Domain::SCALAR, axis, Stagger::Cells)
    }

    /// Nodes along `axis`. A value keeps its other axes as they are.
    pub fn nodes_along(axis: Axis) -> Self {
        Self::along(Domain::SCALAR, axis, Stagger::Nodes)
    }

    fn along(others: Domain, axis: Axis, stagger: Stagger) -> Self {
        Self { staggers: others.with_axis(axis as usize, Some(stagger)), named: Some(axis) }
    }
}
