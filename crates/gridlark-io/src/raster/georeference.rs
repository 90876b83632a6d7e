//! Where the cells of a raster lie.

use super::CoordinateSystem;
use crate::Mismatch;

/// Positions closer than this share of a cell are the same. Headers are often rounded to a few decimals.
const SAME_PLACE: f64 = 1e-3;
const SAME_SIDE: f64 = 1e-6;

/// The size of a raster, its position on the map, and the map's coordinate system.
#[derive(Clone, Debug, PartialEq)]
pub struct Georeference {
    shape: [usize; 2],
    west: f64,
    // Some formats give one and some the other. Keeping both writes either back to the last digit.
    south: f64,
    north: f64,
    cell_size: [f64; 2],
    has_position: bool,
    system: Option<CoordinateSystem>,
}

impl Georeference {
    /// `[columns, rows]` cells of `[dx, dy]`, from the outer corner of the south-western one. Fails unless the sizes
    /// are positive and all is finite.
    pub fn new(shape: [usize; 2], south_west: [f64; 2], cell_size: [f64; 2]) -> Result<Self, Mismatch> {
        let ([columns, rows], [west, south], [dx, dy]) = (shape, south_west, cell_size);
        let [east, north] = [west + columns as f64 * dx, south + rows as f64 * dy];
        if columns.checked_mul(rows).is_none_or(|cells| cells == 0) {
            Err(Mismatch(format!("a raster cannot have {rows} rows of {columns} columns")))
        } else if !cell_size.iter().all(|side| side.is_finite() && *side > 0.0) {
            Err(Mismatch(format!("the cell size must be positive, but is {dx} × {dy}")))
        } else if !cell_size.iter().all(|side| side.is_normal()) {
            Err(Mismatch(format!("cells of {dx:?} × {dy:?} are too small to compute with")))
        } else if !(east.is_finite() && north.is_finite()) {
            Err(Mismatch(format!("the corners must be finite, but are ({west}, {south}) and ({east}, {north})")))
        } else {
            Ok(Self { shape, west, south, north, cell_size, has_position: true, system: None })
        }
    }

    pub(super) fn from_north_west(shape: [usize; 2], corner: [f64; 2], cell_size: [f64; 2]) -> Result<Self, Mismatch> {
        let [west, north] = corner;
        Ok(Self { north, ..Self::new(shape, [west, north - shape[1] as f64 * cell_size[1]], cell_size)? })
    }

    pub(super) fn nowhere(shape: [usize; 2]) -> Self {
        let north = shape[1] as f64;
        Self { shape, west: 0.0, south: 0.0, north, cell_size: [1.0; 2], has_position: false, system: None }
    }

    /// Gives the coordinates a meaning.
    #[must_use]
    pub(crate) fn with_system(self, system: Option<CoordinateSystem>) -> Self {
        Self { system, ..self }
    }

    /// `[columns, rows]`.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// `[dx, dy]`, both positive.
    pub fn cell_size(&self) -> [f64; 2] {
        self.cell_size
    }

    /// The x of the western edge.
    pub fn west(&self) -> f64 {
        self.west
    }

    /// The x of the eastern edge.
    pub fn east(&self) -> f64 {
        self.west + self.shape[0] as f64 * self.cell_size[0]
    }

    /// The y of the southern edge.
    pub fn south(&self) -> f64 {
        self.south
    }

    /// The y of the northern edge.
    pub fn north(&self) -> f64 {
        self.north
    }

    /// Whether the file gave a position. If not, cells have size 1, and the south-western corner is at the origin.
    pub fn has_position(&self) -> bool {
        self.has_position
    }

    /// The coordinate system, if the file gave one.
    pub fn system(&self) -> Option<&CoordinateSystem> {
        self.system.as_ref()
    }

    /// Whether the coordinate system says that x and y are longitude and latitude.
    pub fn is_in_degrees(&self) -> bool {
        self.system().is_some_and(CoordinateSystem::is_in_degrees)
    }

    /// Whether `dx` and `dy` agree to a millionth.
    pub fn has_square_cells(&self) -> bool {
        (self.cell_size[0] / self.cell_size[1] - 1.0).abs() <= SAME_SIDE
    }

    /// Names the cell at `index` of the values as a user finds it: by its row from the north and its column, both from
    /// 0, and by its centre if the raster has a position.
    pub fn describe_cell(&self, index: usize) -> String {
        let ([columns, rows], [dx, dy]) = (self.shape, self.cell_size);
        let (column, from_south) = (index % columns, index / columns);
        let cell = format!("row {}, column {column}", rows.saturating_sub(from_south + 1));
        let [x, y] =
            self.rounded([self.west + (column as f64 + 0.5) * dx, self.south + (from_south as f64 + 0.5) * dy]);
        if self.has_position { format!("{cell} (x = {x}, y = {y})") } else { cell }
    }

    /// With digits enough to tell places apart, and without the noise of arithmetic.
    pub(crate) fn rounded(&self, point: [f64; 2]) -> [f64; 2] {
        let decimals = -(SAME_PLACE * self.cell_size[0].min(self.cell_size[1])).log10().floor() as usize;
        point.map(|value| format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0)
    }

    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        let mut compare = |differs: bool, what: &str, show: fn(&Self) -> String| {
            differences.extend(differs.then(|| format!("their {what} are {} and {}", show(self), show(other))));
        };
        compare(self.shape != other.shape, "sizes", |it| format!("{} rows of {} columns", it.shape[1], it.shape[0]));
        if self.has_position && other.has_position {
            let is_far = |axis: usize, distance: f64| distance.abs() > SAME_PLACE * self.cell_size[axis];
            let drift = |axis: usize| (self.cell_size[axis] - other.cell_size[axis]) * self.shape[axis] as f64;
            let is_moved = is_far(0, self.west - other.west) || is_far(1, self.south - other.south);
            compare(is_moved, "south-western corners", |it| {
                let [west, south] = it.rounded([it.west, it.south]);
                format!("({west}, {south})")
            });
            let is_stretched = is_far(0, drift(0)) || is_far(1, drift(1));
            compare(is_stretched, "cells", |it| format!("{} × {}", it.cell_size[0], it.cell_size[1]));
        }
        differences
    }
}
