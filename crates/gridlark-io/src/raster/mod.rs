//! Geographic rasters. Files have the northern row first and memory has the southern, so only this module flips rows.
//!
//! `read` lists the steps of reading. The formats are `geotiff`, `text` and `xyz`, and `foreign` names the others. A
//! coordinate `system` leads to a `projection`, by which cells are measured on the `ground`, and to `units`.

pub(crate) mod advice;
pub(crate) mod foreign;
mod geo_keys;
mod georeference;
mod geotiff;
mod ground;
mod lattice;
mod mask;
mod metadata;
mod metres;
mod nodata;
mod projection;
mod read;
mod side_files;
mod stored;
mod system;
mod text;
mod transform;
mod units;
mod vertical;
mod wkt;
mod words;
mod write;
mod xyz;

use std::path::{Path, PathBuf};

pub use georeference::Georeference;
pub use system::CoordinateSystem;
pub use write::Written;

use crate::Mismatch;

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
    /// The band's own.
    unit: Option<String>,
    /// What has been applied to the numbers in the file: a scale, and then an offset.
    scaling: [f64; 2],
    /// Whether GDAL finds the coordinate system in the file too, for the commands that messages suggest.
    shows_system: bool,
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
        Ok(Self { georeference, values, nodata, unit: None, scaling: [1.0, 0.0], shows_system: true, path: None })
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

    /// The values. A cell with no data holds the marker or NaN.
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

    /// For the commands that messages suggest.
    fn file(&self) -> &Path {
        self.path.as_deref().unwrap_or("FILE".as_ref())
    }

    /// The row with this number in a file.
    fn row_from_north(&self, row: usize) -> &[f64] {
        let [columns, rows] = self.georeference.shape();
        &self.values[(rows - 1 - row) * columns..][..columns]
    }
}
