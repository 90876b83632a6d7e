//! Pictures of fields that no rank holds whole.

use std::ops::Range;
use std::path::Path;

use gridlark::{Quantity, Simulation};
use gridlark_io::series::{Png, Snapshot};
use gridlark_io::{Style, finite_range, write_file};

use crate::outputs::{agree, clock, read, variable};
use crate::{Error, Result};

/// The rank that writes the picture fetches about this many points at a time.
pub(crate) const BAND_POINTS: usize = 1 << 18;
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

/// Gives the first rank's `snapshot` what a labelled picture shows of `field`. Collective.
pub(crate) fn add_plane(snapshot: &mut Snapshot, simulation: &mut Simulation, field: &Quantity) -> Result<()> {
    // A curve may have as many points as a map, so that thinning seldom loses a spike.
    let longest = Png::LONGEST_SIDE.pow(if field.dimensions.len() == 1 { 2 } else { 1 });
    let (plane, mut values) = (Plane::new(simulation, &field.name, longest)?, Vec::new());
    for band in plane.bands() {
        values.extend(plane.read(simulation, band)?);
    }
    snapshot.add_plane(&field.name, plane.pixels(), values);
    Ok(())
}

fn field_named(simulation: &Simulation, name: &str) -> Result<Quantity> {
    let quantity = simulation.quantities().into_iter().find(|quantity| quantity.name == name);
    quantity.ok_or_else(|| Error::input(format!("the model has no field named `{name}`")))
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

/// The points of a field that a picture shows, which go to the first rank a band of rows at a time.
struct Plane {
    quantity: Quantity,
    size: [usize; 2],
    strides: [usize; 2],
}

impl Plane {
    /// Each axis is thinned to `longest_side` points at most.
    pub fn new(simulation: &Simulation, name: &str, longest_side: usize) -> Result<Self> {
        let shape = simulation.shape(name)?;
        let quantity = field_named(simulation, name)?;
        let size = [0, 1].map(|axis| shape.get(axis).copied().unwrap_or(1));
        Ok(Self { quantity, size, strides: size.map(|points| points.div_ceil(longest_side)) })
    }

    pub fn pixels(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.strides[axis]))
    }

    /// The rows of each band, the lowest first.
    pub fn bands(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let ([columns, rows], stride) = (self.size, self.strides[1]);
        let height = if stride > 1 { 1 } else { BAND_POINTS.div_ceil(columns) };
        (0..rows).step_by(height * stride).map(move |low| low..rows.min(low + height))
    }

    /// Collective. The other ranks get no values.
    pub fn read(&self, simulation: &mut Simulation, band: Range<usize>) -> Result<Vec<f64>> {
        let columns = 0..if simulation.ranks().is_first() { self.size[0] } else { 0 };
        let ranges = [columns, band].into_iter().chain(self.layer()).take(self.quantity.dimensions.len()).collect();
        let values = read(simulation, &self.quantity, &[ranges])?.into_reals();
        Ok(values.chunks(self.size[0]).flat_map(|row| row.iter().step_by(self.strides[0])).copied().collect())
    }

    fn layer(&self) -> Option<Range<usize>> {
        self.quantity.dimensions.get(2).map(|z| z.length / 2..z.length / 2 + 1)
    }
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

#[test]
fn a_plane_is_thinned_along_its_long_axis_only() {
    use gridlark::prelude::*;
    let model = Model::new(Grid::new([7, 2, 3]));
    let _ = model.state("u", model.index(Axis::X) + 10 * model.index(Axis::Y) + 100 * model.index(Axis::Z));
    let mut simulation = Program::compile(&model, Device::reference()).unwrap().start().unwrap();
    let plane = Plane::new(&simulation, "u", 3).unwrap();
    let values: Vec<f64> = plane.bands().flat_map(|band| plane.read(&mut simulation, band).unwrap()).collect();
    assert_eq!((plane.pixels(), values), ([3, 2], vec![100.0, 103.0, 106.0, 110.0, 113.0, 116.0]));
}
