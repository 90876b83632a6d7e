//! Where the material lies at the end, and how much there is. Rows are reported from the north, as in the files.

use gridlark_app::Report;

use super::Terrain;

const THRESHOLDS: [f64; 7] = [0.0, 0.002, 0.01, 0.1, 1.0, 5.0, 10.0];
/// The summary leaves these out, or has them in a sentence.
const DETAILS: [&str; 11] = [
    "initial_volume_m3",
    "volume_m3",
    "lost_volume_m3",
    "sum_h",
    "sum_h_squared",
    "max_row",
    "max_col",
    "centre_row",
    "centre_col",
    "wet_rows",
    "wet_cols",
];

/// Keeps the error of each addition, so that the result is rounded once for any practical number of terms.
pub fn careful_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, error) = terms.into_iter().fold((0.0, 0.0), |(sum, error): (f64, f64), term| {
        let next = sum + term;
        let taken = next - sum;
        (next, error + ((sum - (next - taken)) + (term - taken)))
    });
    sum + error
}

/// `lost` is the sum of the thicknesses that have left the map.
pub fn add_results(report: &mut Report, terrain: &Terrain, thickness: &[f64], lost: f64) {
    let (area, columns) = (terrain.cell_size_in_metres().iter().product::<f64>(), terrain.shape()[0]);
    let wet = || {
        let rows = thickness.chunks(columns).rev().enumerate();
        rows.flat_map(|(row, cells)| {
            let cells = cells.iter().enumerate().filter(|&(_, &h)| h > 0.0);
            cells.map(move |(column, &h)| ([row as i64, column as i64], h))
        })
    };
    let sum = careful_sum(wet().map(|(_, h)| h));
    let [initial, remaining, lost] = [careful_sum(terrain.source().iter().copied()), sum, lost].map(|it| it * area);
    report.real("initial_volume_m3", initial).real("volume_m3", remaining).real("lost_volume_m3", lost);
    report.line(format!("Volume: {initial:.1} m³ at first = {remaining:.1} m³ remaining + {lost:.1} m³ lost"));
    report.real("sum_h", sum).real("sum_h_squared", careful_sum(wet().map(|(_, h)| h * h)));
    report.json_only(&DETAILS).label("max_h", "greatest thickness", Some("m"));

    if let Some((deepest, depth)) = wet().reduce(|deepest, cell| if cell.1 > deepest.1 { cell } else { deepest }) {
        report.real("max_h", depth);
        for (axis, name) in ["row", "col"].into_iter().enumerate() {
            let moment = careful_sum(wet().map(|(cell, h)| h * cell[axis] as f64));
            let widen =
                |[first, last]: [i64; 2], (cell, _): ([i64; 2], f64)| [cell[axis].min(first), cell[axis].max(last)];
            report.integer(&format!("max_{name}"), deepest[axis]).real(&format!("centre_{name}"), moment / sum);
            report.integers(&format!("wet_{name}s"), &wet().fold([deepest[axis]; 2], widen));
        }
    }
    for threshold in THRESHOLDS {
        let key = format!("cells_above_{threshold}").replace('.', "_");
        report.integer(&key, thickness.iter().filter(|&&h| h > threshold).count() as i64).json_only(&[&key]);
    }
}

#[test]
fn small_terms_are_not_lost() {
    assert_eq!(careful_sum([1.0, 1e100, 1.0, -1e100]), 2.0);
    assert_eq!(careful_sum([0.1; 10]), 1.0);
}
