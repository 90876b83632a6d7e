//! Reads a field from all ranks' devices: some boxes of it, or the plane that a picture shows.

use std::ops::Range;

use gridlark::{Kind, Quantity, Simulation};
use gridlark_io::series::{Png, Snapshot, Values};

use crate::{Error, Result};

/// The first rank fetches about this many points at a time.
pub const BAND_POINTS: usize = 1 << 18;

/// The values in each of `boxes`, one after another. Collective.
pub fn read(simulation: &mut Simulation, quantity: &Quantity, boxes: &[Vec<Range<usize>>]) -> Result<Values> {
    read_thinned(simulation, quantity, boxes, &[])
}

/// The same, but only at the multiples of the `strides`.
fn read_thinned(
    simulation: &mut Simulation,
    quantity: &Quantity,
    boxes: &[Vec<Range<usize>>],
    strides: &[usize],
) -> Result<Values> {
    fn joined<E>(
        boxes: &[Vec<Range<usize>>],
        mut read: impl FnMut(&[Range<usize>]) -> gridlark::Result<Vec<E>>,
    ) -> Result<Vec<E>> {
        let mut all = Vec::new();
        for ranges in boxes {
            let part = read(ranges)?;
            if all.is_empty() { all = part } else { all.extend(part) }
        }
        Ok(all)
    }
    let name = &quantity.name;
    match quantity.kind {
        Kind::Int => joined(boxes, |ranges| simulation.read_thinned(name, ranges, strides)).map(Values::Int),
        Kind::Bool => joined(boxes, |ranges| simulation.read_thinned(name, ranges, strides)).map(Values::Bool),
        _ => joined(boxes, |ranges| simulation.read_thinned(name, ranges, strides)).map(Values::Real),
    }
}

/// Gives the first rank's `snapshot` what a labelled picture shows of `field`. Collective.
pub fn add_plane(snapshot: &mut Snapshot, simulation: &mut Simulation, field: &Quantity) -> Result<()> {
    // A curve may have as many points as a map, so that thinning seldom loses a spike.
    let longest = Png::LONGEST_SIDE.pow(if field.dimensions.len() == 1 { 2 } else { 1 });
    let plane = Plane::new(simulation, &field.name, longest)?;
    let values = plane.read(simulation, 0..plane.size[1])?;
    snapshot.add_plane(&field.name, plane.pixels(), values);
    Ok(())
}

pub fn field_named(simulation: &Simulation, name: &str) -> Result<Quantity> {
    let quantity = simulation.quantities().into_iter().find(|quantity| quantity.name == name);
    quantity.ok_or_else(|| Error::input(format!("the model has no field named `{name}`")))
}

/// The points of a field that a picture shows, which go to the first rank a band of rows at a time.
pub struct Plane {
    pub quantity: Quantity,
    size: [usize; 2],
    pub strides: [usize; 2],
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
        let (rows, height) = (self.size[1], BAND_POINTS.div_ceil(self.pixels()[0]) * self.strides[1]);
        (0..rows).step_by(height).map(move |low| low..rows.min(low + height))
    }

    /// Collective. The other ranks get no values.
    pub fn read(&self, simulation: &mut Simulation, band: Range<usize>) -> Result<Vec<f64>> {
        let columns = 0..if simulation.ranks().is_first() { self.size[0] } else { 0 };
        let ranges = [columns, band].into_iter().chain(self.layer()).take(self.quantity.dimensions.len()).collect();
        Ok(read_thinned(simulation, &self.quantity, &[ranges], &self.strides)?.into_reals())
    }

    pub fn layer(&self) -> Option<Range<usize>> {
        self.quantity.dimensions.get(2).map(|z| z.length / 2..z.length / 2 + 1)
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
