//! Geographic rasters. Files have the northern row first and memory has the southern, so only this module flips rows.

mod geo_keys;
mod georeference;
mod geotiff;
pub(crate) mod numbers;
mod system;
mod text;
mod wkt;
mod words;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub use georeference::Georeference;
pub use system::CoordinateSystem;
pub use write::Written;

use crate::error::Context;
use crate::input::{MOST_CELLS, extension, first_bytes, read_text};
use crate::tiff_file::is_tiff;
use crate::{Mismatch, ReadError};

/// Markers beyond this are the ends of a number type, which programs round to various numbers of digits.
const HUGE_MARKER: f64 = 1e30;
const HUGE_MARKER_TOLERANCE: f64 = 1e-5;
const SIDE_FILE_MEBIBYTES: u32 = 1;

/// A value for each cell of a map, with x running fastest and the southern row first.
///
/// ```
/// use gridlark_io::{Georeference, Raster};
///
/// let place = Georeference::new([2, 2], [600_000.0, 5_100_000.0], [10.0, 10.0])?;
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("depth.tif");
/// Raster::new(place, vec![0.0, 1.5, -9999.0, 2.0], Some(-9999.0))?.write(&path)?;
///
/// let depth = Raster::read(&path)?;
/// assert!(depth.is_nodata(depth.values()[2]));
/// let along_the_north = [600_005.0, 600_015.0, 600_025.0].map(|x| depth.value_at([x, 5_100_015.0]));
/// assert_eq!(along_the_north, [None, Some(2.0), None]);
/// assert_eq!(depth.georeference().describe_cell(2), "row 0, column 0 (x = 600005, y = 5100015)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Raster {
    georeference: Georeference,
    values: Vec<f64>,
    nodata: Option<f64>,
    /// The file that it came from, for messages.
    pub(crate) path: Option<PathBuf>,
}

impl Raster {
    /// Fails unless there is one value for each cell. Those that equal `nodata`, and NaN, mark cells with no data.
    pub fn new(georeference: Georeference, values: Vec<f64>, nodata: Option<f64>) -> Result<Self, Mismatch> {
        let [columns, rows] = georeference.shape();
        if values.len() != columns * rows {
            return Err(Mismatch(format!("{} values do not fill {rows} rows of {columns} columns", values.len())));
        }
        Ok(Self { georeference, values, nodata, path: None })
    }

    /// Reads a GeoTIFF of one band, an ESRI ASCII grid, or bare text with a row on each line. The contents decide
    /// which, and text may be gzipped. More than 2³⁰ cells are refused.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        Self::read_at_most(path, MOST_CELLS)
    }

    /// Like [`Self::read`], with another limit on the number of cells.
    pub fn read_at_most(path: impl AsRef<Path>, cells: usize) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let start = first_bytes(path).reading(path)?;
        let mut raster = if is_tiff(&start) { geotiff::read(path, cells) } else { text::read(path, &start, cells) }?;
        if let Some(marker) = raster.nodata.filter(|marker| marker.is_finite() && marker.abs() > HUGE_MARKER) {
            let is_marker = |value: &&mut f64| (**value / marker - 1.0).abs() < HUGE_MARKER_TOLERANCE;
            raster.values.iter_mut().filter(is_marker).for_each(|value| *value = marker);
        }
        Ok(Self { path: Some(path.to_owned()), ..raster })
    }

    /// Its size, and where it lies.
    pub fn georeference(&self) -> &Georeference {
        &self.georeference
    }

    /// Gives it a position, or another one: the outer corner of its south-western cell, and `[dx, dy]`.
    pub fn placed_at(self, south_west: [f64; 2], cell_size: [f64; 2]) -> Result<Self, Mismatch> {
        let placed = Georeference::new(self.georeference.shape(), south_west, cell_size)?;
        Ok(Self { georeference: placed.with_system(self.georeference.system().cloned()), ..self })
    }

    /// The values. A cell with no data holds what the file has there, the marker or NaN.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value of the cell at these coordinates, unless that has no data or they lie outside the map.
    pub fn value_at(&self, [x, y]: [f64; 2]) -> Option<f64> {
        let (place, [columns, rows]) = (&self.georeference, self.georeference.shape());
        let [column, row] = [(x - place.west()) / place.cell_size()[0], (y - place.south()) / place.cell_size()[1]];
        let is_inside = (0.0..columns as f64).contains(&column) && (0.0..rows as f64).contains(&row);
        is_inside.then(|| self.values[row as usize * columns + column as usize]).filter(|&value| !self.is_nodata(value))
    }

    /// As [`Self::values`], with no copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// The value that marks cells with no data.
    pub fn nodata(&self) -> Option<f64> {
        self.nodata
    }

    /// Whether `value` is the marker or NaN.
    pub fn is_nodata(&self, value: f64) -> bool {
        value.is_nan() || Some(value) == self.nodata
    }

    /// Fails unless the two have one size, and their corners and cells agree to a thousandth of a cell across the map.
    /// If either has no position, only the sizes are compared.
    pub fn check_same_grid(&self, other: &Self) -> Result<(), Mismatch> {
        match self.georeference.differences(&other.georeference).join("; ") {
            same if same.is_empty() => Ok(()),
            how => Err(Mismatch(format!("{} and {} are not on the same grid: {how}", self.name(), other.name()))),
        }
    }

    pub(crate) fn name(&self) -> String {
        self.path.as_ref().map_or("the raster".to_owned(), |path| path.display().to_string())
    }

    /// The row with this number in a file.
    fn row_from_north(&self, row: usize) -> &[f64] {
        let [columns, rows] = self.georeference.shape();
        &self.values[(rows - 1 - row) * columns..][..columns]
    }
}

fn flip_rows(values: &mut [f64], columns: usize) {
    let mut rows = values.chunks_exact_mut(columns);
    while let (Some(first), Some(last)) = (rows.next(), rows.next_back()) {
        first.swap_with_slice(last);
    }
}

/// Such as `x.prj`, for `x.asc` and for `x.asc.gz`.
fn side_path(path: &Path, side: &str) -> PathBuf {
    if extension(path) == "gz" { path.with_extension("") } else { path.to_owned() }.with_extension(side)
}

/// What `parse` makes of the file beside this one, whose extension may be in either case.
fn read_side_file<T>(path: &Path, side: &str, parse: impl Fn(&str) -> io::Result<T>) -> Result<Option<T>, ReadError> {
    let found = [side, &side.to_uppercase()].map(|side| side_path(path, side)).into_iter().find(|it| it.is_file());
    found.map(|path| read_text(&path, SIDE_FILE_MEBIBYTES).and_then(|text| parse(&text)).reading(&path)).transpose()
}
