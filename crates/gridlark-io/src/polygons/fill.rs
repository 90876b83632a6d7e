//! The cells whose centres lie inside a polygon, by the even-odd rule.

use std::ops::Range;

use crate::Georeference;

/// Its first point follows its last.
pub type Ring = Vec<[f64; 2]>;

/// How often the edges cross the middle of a row. The time and the memory that [`spans`] takes grow with this.
pub fn crossing_count(rings: &[Ring], place: &Georeference) -> u64 {
    let edges = rings.iter().flat_map(|ring| edges(ring, place));
    edges.map(|[[_, y0], [_, y1]]| rows_between(y0, y1, place).len() as u64).fold(0, u64::saturating_add)
}

/// In cells from the north-western corner, each with its northern end first.
fn edges(ring: &Ring, place: &Georeference) -> impl Iterator<Item = [[f64; 2]; 2]> {
    let [dx, dy] = place.cell_size();
    let points = ring.iter().map(move |&[x, y]| [(x - place.west()) / dx, (place.north() - y) / dy]);
    points.clone().zip(points.cycle().skip(1)).map(|(from, to)| if from[1] <= to[1] { [from, to] } else { [to, from] })
}

fn rows_between(y0: f64, y1: f64, place: &Georeference) -> Range<usize> {
    let first_row_from = |y: f64| ((y - 0.5).ceil() as usize).min(place.shape()[1]);
    first_row_from(y0)..first_row_from(y1)
}

/// Runs of indices into a raster's values. As in GDAL, a centre exactly on an edge counts, unless the polygon lies
/// east of it or a hole south of it.
pub fn spans(rings: &[Ring], place: &Georeference) -> Vec<Range<usize>> {
    let [columns, rows] = place.shape();
    let first_column_after = |x: f64| ((x + 0.5).floor() as usize).min(columns);
    // Each is a row from the north and a column. A level stretch of the outline crosses nothing, and is a run itself.
    let (mut crossings, mut level_ends) = (Vec::new(), Vec::new());
    for (number, ring) in rings.iter().enumerate() {
        for [[x0, y0], [x1, y1]] in edges(ring, place) {
            let crossing = |row: usize| (row, first_column_after(x0 + (row as f64 + 0.5 - y0) * (x1 - x0) / (y1 - y0)));
            crossings.extend(rows_between(y0, y1, place).map(crossing));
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
