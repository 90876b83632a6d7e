//! Pictures of fields that no rank holds whole.

use std::ops::Range;
use std::path::Path;

use gridlark::Simulation;

use crate::{Error, Result};

/// The rank that writes the picture fetches about this many points at a time.
const BAND_POINTS: usize = 1 << 18;
/// Viewers balk at more pixels, and one rank would take long to write them.
const LONGEST_SIDE: usize = 8192;

/// Draws a field as a PNG file, by its middle plane if it has three axes. Collective; the first rank writes the file.
///
/// A field with more than 8192 points along an axis is thinned, to every second point or third or so.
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

    let stride = size[0].max(size[1]).div_ceil(LONGEST_SIDE);
    let height = if stride > 1 { 1 } else { BAND_POINTS / size[0] };
    let mut bands = (0..size[1]).step_by(height * stride).rev().map(|low| {
        let columns = 0..if ranks.is_first() { size[0] } else { 0 };
        let band = [columns, low..size[1].min(low + height)].into_iter().chain(plane.clone());
        let values = read_as_reals(simulation, name, &band.take(shape.len()).collect::<Vec<_>>())?;
        Ok(values.into_iter().step_by(stride).collect::<Vec<_>>())
    });
    let pixels = size.map(|points| points.div_ceil(stride));
    let written =
        if ranks.is_first() { gridlark_io::write_png_in_bands(path, pixels, range, &mut bands) } else { Ok(()) };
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

#[test]
fn bands_and_thinning_give_the_picture_of_the_whole() {
    use gridlark::prelude::*;
    let folder = tempfile::tempdir().unwrap();
    let [drawn, expected] = ["drawn", "expected"].map(|name| folder.path().join(name));
    for (size, stride) in [([700, 900], 1), ([16_387, 7], 3)] {
        let model = Model::new(Grid::new(size));
        let [x, y] = model.position();
        let _ = model.state("u", x * y);
        draw(&mut Program::compile(&model, Device::reference()).unwrap().start().unwrap(), "u", &drawn).unwrap();

        let [columns, rows] = size.map(|points| (0..points).step_by(stride).map(|index| index as f64 + 0.5));
        let values: Vec<f64> = rows.clone().flat_map(|y| columns.clone().map(move |x| x * y)).collect();
        gridlark_io::write_png(&expected, [columns.len(), rows.len()], &values).unwrap();
        assert_eq!(std::fs::read(&drawn).unwrap(), std::fs::read(&expected).unwrap(), "{size:?}");
    }
}
