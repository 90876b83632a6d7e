//! Pictures of fields that no rank holds whole.

use std::ops::Range;
use std::path::Path;

use gridlark::Simulation;

use crate::{Error, Result};

/// The rank that writes the picture fetches about this many points at a time.
const BAND_POINTS: usize = 1 << 18;

/// Draws a field as a PNG file, by its middle plane if it has three axes. Collective; the first rank writes the file.
pub fn draw(simulation: &mut Simulation, name: &str, path: &Path) -> Result<()> {
    let (shape, ranks) = (simulation.shape(name)?, simulation.ranks().clone());
    let size = [0, 1].map(|axis| shape.get(axis).copied().unwrap_or(1));
    let plane = shape.get(2).map(|points| points / 2..points / 2 + 1);

    let mut own = simulation.part(name)?;
    if let (Some(own), Some(plane)) = (own.get_mut(2), &plane) {
        *own = if own.contains(&plane.start) { plane.clone() } else { 0..0 };
    }
    let extremes = gridlark_io::finite_range(&read_as_reals(simulation, name, &own)?).map(|end| ranks.gather(end));
    let range = gridlark_io::finite_range(&extremes.concat());

    let height = (BAND_POINTS / size[0]).max(1);
    let mut bands = (0..size[1]).step_by(height).rev().map(|low| {
        let columns = 0..if ranks.is_first() { size[0] } else { 0 };
        let band = [columns, low..size[1].min(low + height)].into_iter().chain(plane.clone());
        read_as_reals(simulation, name, &band.take(shape.len()).collect::<Vec<_>>())
    });
    let written =
        if ranks.is_first() { gridlark_io::write_png_in_bands(path, size, range, &mut bands) } else { Ok(()) };
    // All ranks go through all bands, whatever has become of the file.
    bands.try_for_each(|band| band.map(drop))?;
    match ranks.all(written.is_ok()) {
        true => Ok(()),
        false => written.and(Err(Error::failure(format!("rank 0 cannot write {}", path.display())))),
    }
}

fn read_as_reals(simulation: &mut Simulation, name: &str, ranges: &[Range<usize>]) -> Result<Vec<f64>> {
    Ok(if let Ok(values) = simulation.read_box::<i64>(name, ranges) {
        values.into_iter().map(|value| value as f64).collect()
    } else if let Ok(values) = simulation.read_box::<bool>(name, ranges) {
        values.into_iter().map(f64::from).collect()
    } else {
        simulation.read_box(name, ranges)?
    })
}
