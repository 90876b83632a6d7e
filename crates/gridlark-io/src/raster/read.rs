//! The steps of reading a raster: tell its format, read it, and then apply its mask, its marker and its scale.

use std::io::{self, Read};
use std::path::Path;

use super::metadata::{Auxiliary, Band};
use super::{Georeference, Raster, foreign, geotiff, mask, text};
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::first_bytes;
use crate::tiff_file::is_tiff;

/// Enough for a header and a few lines.
const START_BYTES: u64 = 1 << 14;

/// A raster as its format's reader gives it.
pub struct Stored {
    pub georeference: Georeference,
    /// The numbers in the file, in the order of its rows.
    pub values: Vec<f64>,
    pub is_north_first: bool,
    pub band: Band,
    /// Whether GDAL finds the coordinate system that `georeference` has.
    pub shows_system: bool,
}

pub fn read(path: &Path, most_cells: usize) -> Result<Raster, ReadError> {
    if path.is_dir() {
        foreign::check_folder(path).reading(path)?;
    }
    let is_tiff = is_tiff(&first_bytes(path).reading(path)?);
    let stored = if is_tiff {
        geotiff::read(path, Auxiliary::read(path)?, most_cells)?
    } else {
        let start = start_of(path).reading(path)?;
        foreign::check_raster(path, &start).reading(path)?;
        text::read(path, &start, Auxiliary::read(path)?, most_cells)?
    };
    let Stored { georeference, mut values, is_north_first, band, shows_system } = stored;
    foreign::check_side_files(path, georeference.has_position()).reading(path)?;
    mask::apply(path, is_tiff, georeference.shape(), &mut values)?;
    if is_north_first {
        flip_rows(&mut values, georeference.shape()[0]);
    }
    let (nodata, unit, scaling) = (band.nodata, band.unit, band.scaling.unwrap_or([1.0, 0.0]));
    let mut raster = Raster { georeference, values, nodata, unit, scaling, path: Some(path.to_owned()), shows_system };
    raster.snap_to_marker();
    if scaling != [1.0, 0.0] {
        let [scale, offset] = scaling;
        if !(scale.is_normal() && offset.is_finite()) {
            let fault = format!("its scale, {scale:?}, and its offset, {offset:?}, leave no values");
            return Err(invalid_data(fault)).reading(path);
        }
        let scaled = |value: f64| value * scale + offset;
        raster.convert(scaled, nodata.map(scaled));
    }
    Ok(raster)
}

/// The first bytes, unpacked if the file is gzipped.
fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    text::open(path)?.take(START_BYTES).read_to_end(&mut start).map_err(text::explained)?;
    Ok(start)
}

fn flip_rows(values: &mut [f64], columns: usize) {
    let mut rows = values.chunks_exact_mut(columns);
    while let (Some(first), Some(last)) = (rows.next(), rows.next_back()) {
        first.swap_with_slice(last);
    }
}
