//! Writes GeoTIFF files and ESRI ASCII grids.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use tiff::tags::{SampleFormat, Tag};

use super::geotiff::GDAL_METADATA;
use super::mask::MSK;
use super::metadata::{self, AUX_XML};
use super::side_files::{adding_extension, replacing_extension};
use super::units::METRE_NAME;
use super::{CoordinateSystem, Raster};
use crate::deflate::{PIECE_BYTES, write_gzip};
use crate::error::{Context, invalid_input};
use crate::file::{Output, PendingFile};
use crate::input::extension;
use crate::parallel::map_in_order;
use crate::tiff_file::{Field, Layout, write_tiff};
use crate::{WriteError, numbers, write_file};

/// What became of a raster's coordinate system.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// What to tell the user, if the format could not keep all of it.
    pub warnings: Vec<String>,
}

impl Raster {
    /// Saves it by the extension: `.tif` or `.tiff` as a deflated GeoTIFF of doubles, and `.asc` or `.asc.gz` as an
    /// ESRI ASCII grid with a `.prj` file. Every value reads back exactly, except that NaN becomes the marker.
    ///
    /// As GDAL does, it removes any `.aux.xml`, `.msk` and `.ovr` file of that name, which would be taken for its own.
    ///
    /// The coordinate system is kept whole in the format that it came from. An EPSG code becomes well-known text, without
    /// its vertical datum, and well-known text becomes a GeoTIFF's citation. A GeoTIFF's own projection is lost in an ASCII
    /// grid, and Arc/Info's older `.prj` form is lost in a GeoTIFF. The result has a warning for each loss.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Written, WriteError> {
        let path = path.as_ref();
        self.write_as(path, SampleFormat::IEEEFP)
    }

    /// Like [`Self::write`], with samples of 32-bit integers in a GeoTIFF. Fails if a value or the marker is not one.
    pub fn write_integers(&self, path: impl AsRef<Path>) -> Result<Written, WriteError> {
        let path = path.as_ref();
        let misfit = |value: f64| f64::from(value as i32) != value;
        let cell = self.values.iter().position(|&value| misfit(self.marked(value)));
        let fault = match (self.nodata.filter(|&marker| misfit(marker)), cell) {
            (Some(marker), _) => format!("the NODATA value, {marker},"),
            (_, Some(index)) => format!("{} at {}", self.values[index], self.georeference.describe_cell(index)),
            _ => return self.write_as(path, SampleFormat::Int),
        };
        Err(invalid_input(format!("{fault} is not a 32-bit integer"))).at(path)
    }

    fn write_as(&self, path: &Path, format: SampleFormat) -> Result<Written, WriteError> {
        let [columns, rows] = self.georeference.shape();
        let height = (PIECE_BYTES / size_of::<f64>()).div_ceil(columns);
        let (bands, print) = ((0..rows).step_by(height), |top: usize| self.print(top..rows.min(top + height)));
        let lost = match extension(path).as_str() {
            "tif" | "tiff" => self.write_geotiff(path, format)?,
            "asc" => self.write_ascii(path, |out| map_in_order(bands, print, |text| out.write_all(&text)))?,
            "gz" if extension(&path.with_extension("")) == "asc" => {
                self.write_ascii(path, |out| write_gzip(out, bands, print))?
            }
            _ => return Err(invalid_input("its name must end in .tif, .tiff, .asc or .asc.gz".to_owned())).at(path),
        };
        Ok(Written { warnings: lost.iter().map(|what| format!("{} does not record {what}", path.display())).collect() })
    }

    /// Other programs do not take NaN for NODATA when there is a marker.
    fn marked(&self, value: f64) -> f64 {
        if value.is_nan() { self.nodata.unwrap_or(value) } else { value }
    }

    fn declared_marker(&self) -> Option<String> {
        let mut text = Vec::new();
        print_exactly(self.nodata.or_else(|| self.values.iter().copied().find(|value| value.is_nan()))?, &mut text);
        String::from_utf8(text).ok()
    }

    /// Gives what was lost, as does the next.
    fn write_geotiff(&self, path: &Path, format: SampleFormat) -> Result<Option<String>, WriteError> {
        let (place, marker) = (&self.georeference, self.declared_marker().unwrap_or_default());
        let (keys, [dx, dy]) = (place.system().map(CoordinateSystem::to_keys), place.cell_size());
        let lost = place.system().filter(|_| keys == Some(None));
        let mut tags = vec![(Tag::GdalNodata, Field::Text(marker.into_bytes()))];
        tags.extend(
            self.unit.as_deref().map(|unit| (GDAL_METADATA, Field::Text(metadata::tag_with_unit(unit).into()))),
        );
        if place.has_position() {
            tags.push((Tag::ModelPixelScaleTag, Field::Doubles(vec![dx, dy, 0.0])));
            tags.push((Tag::ModelTiepointTag, Field::Doubles(vec![0.0, 0.0, 0.0, place.west(), place.north(), 0.0])));
        }
        tags.extend(keys.flatten().into_iter().flat_map(|keys| keys.into_tags()));
        let is_whole = format == SampleFormat::Int;
        let layout = Layout { shape: place.shape(), format, sample_bytes: if is_whole { 4 } else { 8 }, tags };
        let add_row = |row: usize, strip: &mut Vec<u8>| {
            for value in self.row_from_north(row).iter().map(|&value| self.marked(value)) {
                if is_whole { strip.extend((value as i32).to_ne_bytes()) } else { strip.extend(value.to_ne_bytes()) }
            }
        };
        let mut file = PendingFile::create(path)?;
        file.append(|out| write_tiff(out, &layout, add_row))?;
        remove_side_files(path)?;
        file.commit()?;
        Ok(lost.map(|system| format!("the coordinate system, {system}; an ASCII grid would")))
    }

    fn write_ascii(
        &self,
        path: &Path,
        print: impl FnOnce(&mut Output) -> io::Result<()>,
    ) -> Result<Option<String>, WriteError> {
        let (mut file, system, side) =
            (PendingFile::create(path)?, self.georeference.system(), replacing_extension(path, "prj"));
        file.append(print)?;
        let prj = system.and_then(CoordinateSystem::to_prj);
        match &prj {
            Some(text) => write_file(&side, text.as_bytes())?,
            // That of the grid which this one replaces would be taken for its own.
            None if path.exists() && side.exists() => fs::remove_file(&side).at(&side)?,
            None => {}
        }
        remove_side_files(path)?;
        // The format has no place for a unit, and metres go without saying unless the system suggests another.
        let is_implied = self.metres_per_value() == Some(1.0)
            && self.metres_per_coordinate() == 1.0
            && system.and_then(CoordinateSystem::vertical).is_none_or(|it| it.unit == METRE_NAME);
        if let Some(unit) = self.unit().filter(|_| !is_implied) {
            write_file(adding_extension(path, AUX_XML), metadata::auxiliary_with_unit(unit).as_bytes())?;
        }
        file.commit()?;
        Ok(system.and_then(|system| match prj {
            None => Some(format!("the coordinate system, {system}; a GeoTIFF would")),
            Some(_) => system.has_vertical_keys().then(|| "the vertical datum; a GeoTIFF would".to_owned()),
        }))
    }

    /// The lines of some `rows`, counted from the north. The header comes with the first.
    fn print(&self, rows: Range<usize>) -> Vec<u8> {
        let mut text = if rows.start == 0 { self.header().into_bytes() } else { Vec::new() };
        for row in rows {
            for &value in self.row_from_north(row) {
                print_exactly(self.marked(value), &mut text);
                text.push(b' ');
            }
            text.pop();
            text.push(b'\n');
        }
        text
    }

    fn header(&self) -> String {
        let place = &self.georeference;
        let ([columns, rows], [dx, dy], west, south) = (place.shape(), place.cell_size(), place.west(), place.south());
        // Many programs know only `cellsize`, so it also serves for sides that differ by rounding.
        let sides = if (dx / dy - 1.0).abs() < 1e-12 { format!("cellsize {dx}") } else { format!("dx {dx}\ndy {dy}") };
        let marker = self.declared_marker().map(|marker| format!("NODATA_value {marker}\n")).unwrap_or_default();
        format!("ncols {columns}\nnrows {rows}\nxllcorner {west}\nyllcorner {south}\n{sides}\n{marker}")
    }
}

fn remove_side_files(path: &Path) -> Result<(), WriteError> {
    let mut found =
        [AUX_XML, MSK, "ovr"].map(|side| adding_extension(path, side)).into_iter().filter(|it| it.is_file());
    found.try_for_each(|side| fs::remove_file(&side).at(&side))
}

/// Appends the fewest digits that read back as the same double.
fn print_exactly(value: f64, text: &mut Vec<u8>) {
    match value {
        value if value.is_nan() => text.extend(b"nan"),
        // GDAL reads a grid with no points or exponents as 32-bit integers, so only those go without.
        value if f64::from(value as i32).to_bits() == value.to_bits() => {
            text.extend(itoa::Buffer::new().format(value as i32).as_bytes());
        }
        value => numbers::print(value, text),
    }
}
