//! Pictures of fields that no rank holds whole.

use std::path::Path;

use gridlark::Simulation;
use gridlark_io::series::{Png, Snapshot};
use gridlark_io::{Style, finite_range, write_file};

use crate::gather::{Plane, add_plane, field_named, read};
use crate::outputs::{agree, clock, variable};
use crate::{Error, Result};

/// Viewers balk at more pixels, and one rank would take long to write them.
const LONGEST_SIDE: usize = 8192;

/// Draws a field as a PNG file with its name, the step and time, axes and a colour bar, as `--format png` does.
/// Collective; the first rank writes the file.
pub fn plot(simulation: &mut Simulation, name: &str, style: Style, path: impl AsRef<Path>) -> Result<()> {
    let (path, field) = (path.as_ref(), field_named(simulation, name)?);
    let mut snapshot = Snapshot::new(simulation.step(), simulation.time());
    add_plane(&mut snapshot, simulation, &field)?;
    let write = || {
        let bytes = Png::new(&variable(&field), &clock(simulation), style).encode(&snapshot).map_err(Error::failure)?;
        Ok(write_file(path, &bytes)?)
    };
    agree(simulation.ranks(), if simulation.ranks().is_first() { write() } else { Ok(()) })
}

/// Draws a field as a bare PNG file with no labels, by its middle plane if it has three axes. Collective; the first
/// rank writes the file.
///
/// A field with more than 8192 points along an axis is thinned, to every second point or third or so.
pub fn draw(simulation: &mut Simulation, name: &str, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let (mut plane, ranks) = (Plane::new(simulation, name, LONGEST_SIDE)?, simulation.ranks().clone());
    // With no axes to say otherwise, a pixel must be square.
    plane.strides = [plane.strides[0].max(plane.strides[1]); 2];
    let mut own = simulation.part(name)?;
    if let (Some(own), Some(layer)) = (own.get_mut(2), plane.layer()) {
        *own = if own.contains(&layer.start) { layer } else { 0..0 };
    }
    let own = finite_range(&read(simulation, &plane.quantity, &[own])?.into_reals());
    let range = finite_range(&own.map(|end| ranks.gather(end)).concat());

    let mut bands = plane.bands().rev().map(|band| plane.read(simulation, band));
    let written = if ranks.is_first() {
        gridlark_io::write_png_in_bands(path, plane.pixels(), range, &mut bands)
    } else {
        Ok(())
    };
    // All ranks go through all bands, whatever has become of the file.
    bands.try_for_each(|band| band.map(drop))?;
    agree(&ranks, written)
}

#[test]
fn bands_and_thinning_give_the_picture_of_the_whole() {
    use gridlark::prelude::*;
    let folder = tempfile::tempdir().unwrap();
    let [drawn, expected] = ["drawn", "expected"].map(|name| folder.path().join(name));
    // Each band is compressed by itself, so the bytes of the files differ.
    let decoded = |path: &Path| {
        let mut reader = png::Decoder::new(std::io::Cursor::new(std::fs::read(path).unwrap())).read_info().unwrap();
        let mut shades = vec![0; reader.output_buffer_size().unwrap()];
        (reader.next_frame(&mut shades).unwrap().width, reader.info().palette.as_deref().map(Vec::from), shades)
    };
    for (size, stride) in [([700, 900], 1), ([16_387, 7], 3)] {
        let model = Model::new(Grid::new(size));
        let [x, y] = model.position();
        let _ = model.state("u", x * y);
        draw(&mut Program::compile(&model, Device::reference()).unwrap().start().unwrap(), "u", &drawn).unwrap();

        let [columns, rows] = size.map(|points| (0..points).step_by(stride).map(|index| index as f64 + 0.5));
        let values: Vec<f64> = rows.clone().flat_map(|y| columns.clone().map(move |x| x * y)).collect();
        gridlark_io::write_png(&expected, [columns.len(), rows.len()], &values).unwrap();
        assert!(decoded(&drawn) == decoded(&expected), "{size:?}");
    }
}
