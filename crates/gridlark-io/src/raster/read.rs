//! The steps of reading a raster: tell its format, read it, and then apply its mask, its marker and its scale.

use std::io::{self, Read};
use std::path::Path;

use super::metadata::Auxiliary;
use super::stored::Stored;
use super::{Raster, foreign, geotiff, mask, text};
use crate::ReadError;
use crate::error::{Context, explained, invalid_data};
use crate::input::{MOST_CELLS, first_bytes, open_unpacked};
use crate::tiff_file::is_tiff;

/// Enough for a header and a few lines.
const START_BYTES: u64 = 1 << 14;

impl Raster {
    /// Reads a GeoTIFF of one band, an ESRI ASCII grid, a list of x, y and z, or bare text with a row on each line. The
    /// contents decide which, and text may be gzipped. More than 2³⁰ cells are refused.
    ///
    /// Masks, and the `.aux.xml` file beside it, apply as in GDAL. The values have their scale and offset applied, and
    /// are in the file's [unit](Self::unit).
    ///
    /// # GeoTIFF
    ///
    /// Samples may be integers of 1 to 64 bits or reals of 16 to 64, in strips, tiles or a sparse file, with any predictor
    /// and either byte order. BigTIFF, COG, PixelIsPoint and south-up grids are read. Several bands, rotated grids, control
    /// points, complex samples, odd sizes such as 12 bits, and LERC, LZMA and WebP compression are refused.
    ///
    /// # Text
    ///
    /// An ESRI ASCII grid may have its keys in any case and order, `xllcorner` or `xllcenter`, and `cellsize` or `dx` and
    /// `dy`. Fortran's exponents and decimal commas are read, unless the commas could mark thousands.
    ///
    /// Text is a list of points if it is named `.xyz`, has a header, or has three columns with commas or semicolons between
    /// them. Other text is one if its first two columns fill most of a grid, or if it has three columns and more than 32
    /// lines. Each point may lie a twentieth of a cell from its centre, and missing points have no data. The columns are x,
    /// y and z, unless a header gives another order with names such as `easting`, `lat` or `Height (ft)`. Lines that begin
    /// with `#` or `/` are comments.
    ///
    /// # Files beside `dem.tif`
    ///
    /// - `dem.tif.aux.xml` gives the marker, scale, offset, unit, coordinate system and position. It overrules a GeoTIFF,
    ///   but not an ASCII grid's header or `.prj` file.
    /// - `dem.tif.msk` is a mask, unless the TIFF has its own.
    /// - `dem.prj` gives the coordinate system of a raster that has a position and no system.
    /// - `dem.tfw`, `dem.tifw` or `dem.wld` places a TIFF that has no position.
    ///
    /// A raster is refused if it has an Erdas `.aux` file, or if only a MapInfo `.tab` file places it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        Self::read_at_most(path, MOST_CELLS)
    }

    /// Like [`Self::read`], with another limit on the number of cells.
    pub fn read_at_most(path: impl AsRef<Path>, cells: usize) -> Result<Self, ReadError> {
        read(path.as_ref(), cells)
    }
}

fn read(path: &Path, most_cells: usize) -> Result<Raster, ReadError> {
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
    open_unpacked(path)?.take(START_BYTES).read_to_end(&mut start).map_err(explained)?;
    Ok(start)
}

fn flip_rows(values: &mut [f64], columns: usize) {
    let mut rows = values.chunks_exact_mut(columns);
    while let (Some(first), Some(last)) = (rows.next(), rows.next_back()) {
        first.swap_with_slice(last);
    }
}
