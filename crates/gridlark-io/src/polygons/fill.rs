//! The cells whose centres lie inside a polygon, by the even-odd rule.

use std::ops::Range;

use super::Ring;
use crate::Georeference;

/// Runs of indices into a raster's values. As in GDAL, a centre exactly on an edge counts, unless the polygon lies
/// east of it or a hole south of it.
pub fn spans(rings: &[Ring], place: &Georeference) -> Vec<Range<usize>> {
    let ([columns, rows], [dx, dy]) = (place.shape(), place.cell_size());
    let in_cells = |&[x, y]: &[f64; 2]| [(x - place.west()) / dx, (place.north() - y) / dy];
    let first_row_from = |y: f64| ((y - 0.5).ceil() as usize).min(rows);
    let first_column_after = |x: f64| ((x + 0.5).floor() as usize).min(columns);
    // Each is a row from the north and a column. A level stretch of the outline crosses nothing, and is a run itself.
    let (mut crossings, mut level_ends) = (Vec::new(), Vec::new());
    for (number, ring) in rings.iter().enumerate() {
        for (from, to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            let [from, to] = [from, to].map(in_cells);
            let [[x0, y0], [x1, y1]] = if from[1] <= to[1] { [from, to] } else { [to, from] };
            let crossing = |row: usize| (row, first_column_after(x0 + (row as f64 + 0.5 - y0) * (x1 - x0) / (y1 - y0)));
            crossings.extend((first_row_from(y0)..first_row_from(y1)).map(crossing));
            if number == 0 && y0 == y1 && y0.fract() == 0.5 && y0 < rows as f64 {
                level_ends.extend([x0.min(x1), x0.max(x1)].map(|x| (y0 as usize, first_column_after(x))));
            }
        }
    }
    crossings.sort_unstable();
    let span = |&[(row, start), (_, end)]: &[(usize, usize); 2]| {
        let first = (rows - 1 - row) * columns;
        first + start..first + end
    };
    crossings.as_chunks().0.iter().chain(level_ends.as_chunks().0).map(span).filter(|span| !span.is_empty()).collect()
}
