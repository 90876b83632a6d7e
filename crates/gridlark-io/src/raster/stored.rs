//! A raster as its format's reader gives it, before its mask, its marker and its scale are applied.

use super::Georeference;
use super::metadata::Band;

pub struct Stored {
    pub georeference: Georeference,
    /// The numbers in the file, in the order of its rows.
    pub values: Vec<f64>,
    pub is_north_first: bool,
    pub band: Band,
    /// Whether GDAL finds the coordinate system that `georeference` has.
    pub shows_system: bool,
}
