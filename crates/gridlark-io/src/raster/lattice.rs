//! Finds the regular grid that points lie on. They are the centres of its cells, and may come in any order.

use std::io;

use super::Georeference;
use super::metadata::Band;
use super::stored::Stored;
use crate::error::invalid_data;
use crate::input::reserve;

/// How far a point may lie from the centre of its cell, as a share of the cell. Coordinates are rounded as text.
const TOLERANCE: f64 = 0.05;
/// Coordinates that differ by less than this share of the map are one, as computed in two ways.
const NOISE: f64 = 1e-8;
/// A grid may have so many cells for each point. Points that are sparser than that are scattered.
const MOST_CELLS_PER_POINT: usize = 1024;

/// x, y and z.
pub type Point = [f64; 3];

/// The cells that have no point are NaN.
pub fn fill(points: &[Point], most_cells: usize) -> io::Result<Stored> {
    if let Some([x, y, _]) = points.iter().find(|[x, y, _]| !(x.is_finite() && y.is_finite())) {
        return Err(invalid_data(format!("it has a point at x = {x}, y = {y}")));
    }
    let [across, up] = [Axis::fit(points, 0)?, Axis::fit(points, 1)?];
    let [columns, rows] = [across.count, up.count];
    let cells = columns.saturating_mul(rows);
    if cells / MOST_CELLS_PER_POINT > points.len() {
        return Err(scattered());
    } else if cells > most_cells {
        return Err(invalid_data(format!(
            "its points span {rows} rows of {columns} columns, more than the limit of {most_cells} values"
        )));
    }
    // GDAL keeps the order of the rows, and a mask beside the file follows that.
    let is_north_first = up.index(points[0][1]) != up.index(points[1][1]) || points[0][1] > points[points.len() - 1][1];
    let (mut values, mut is_given) = (Vec::new(), vec![false; cells]);
    reserve(&mut values, cells)?;
    values.resize(cells, f64::NAN);
    for &[x, y, z] in points {
        let (column, row) = across.index(x).zip(up.index(y)).ok_or_else(scattered)?;
        let index = if is_north_first { rows - 1 - row } else { row } * columns + column;
        if std::mem::replace(&mut is_given[index], true) {
            return Err(invalid_data(format!("it has two points at x = {x:?}, y = {y:?}")));
        }
        values[index] = z;
    }
    // Rounded coordinates always lie on some fine grid, but there few points have a neighbour.
    let has_neighbour =
        |at: usize| (!at.is_multiple_of(columns) && is_given[at - 1]) || (at >= columns && is_given[at - columns]);
    if 2 * (0..cells).filter(|&at| is_given[at] && has_neighbour(at)).count() < points.len() {
        return Err(scattered());
    }
    let corner = [&across, &up].map(|axis| axis.first - 0.5 * axis.step);
    let georeference =
        Georeference::new([columns, rows], corner, [across.step, up.step]).map_err(|it| invalid_data(it.0))?;
    Ok(Stored { georeference, values, is_north_first, band: Band::default(), shows_system: false })
}

fn scattered() -> io::Error {
    invalid_data(
        "it is a list of x, y and z, but its points are not on a regular grid\n\
         help: interpolate them onto one, as gdal_grid does",
    )
}

struct Axis {
    first: f64,
    step: f64,
    count: usize,
}

impl Axis {
    fn fit(points: &[Point], axis: usize) -> io::Result<Self> {
        let mut places = Vec::from_iter(points.iter().map(|point| point[axis]));
        places.sort_unstable_by(f64::total_cmp);
        places.dedup();
        let first = places.first().copied().unwrap_or_default();
        let span = places.last().map_or(0.0, |last| last - first);
        let gaps = || places.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > NOISE * span);
        let Some(least) = gaps().reduce(f64::min) else {
            return Err(invalid_data(format!(
                "all of its points have one {}, so they give no cell size",
                ["x", "y"][axis]
            )));
        };
        // The mean of the single steps averages out their rounding, which a long gap would multiply.
        let singles = || gaps().filter(|&gap| gap < 1.5 * least);
        let single = singles().sum::<f64>() / singles().count() as f64;
        let steps: f64 = gaps().map(|gap| (gap / single).round()).sum();
        Ok(Self { first, step: span / steps, count: steps as usize + 1 })
    }

    fn index(&self, place: f64) -> Option<usize> {
        let steps = (place - self.first) / self.step;
        ((steps - steps.round()).abs() <= TOLERANCE).then_some(steps.round() as usize)
    }
}
