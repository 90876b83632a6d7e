//! Reads GeoTIFF files as GDAL does.

use std::io;
use std::path::Path;

use tiff::tags::{SampleFormat, Tag};

use super::geo_keys::{GeoKeys, PIXEL_IS_POINT, RASTER_TYPE};
use super::{CoordinateSystem, Georeference, Raster, flip_rows, numbers, read_side_file};
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::reserve;
use crate::text::excerpt;
use crate::tiff_file::TiffFile;

/// The tag in which GDAL keeps a band's scale and offset, as XML.
const GDAL_METADATA: Tag = Tag::Unknown(42112);
/// A rotation that moves no cell by more than this share of its size is rounding.
const NO_ROTATION: f64 = 1e-3;

/// For x and for y: the step for a column, the step for a row, and the value at the outer corner of the first cell.
type Transform = [[f64; 3]; 2];
/// Adds a row of samples to the values.
type Appender = fn(&[u8], &mut Vec<f64>);

pub fn read(path: &Path, most_cells: usize) -> Result<Raster, ReadError> {
    let mut file = TiffFile::open(path, most_cells).reading(path)?;
    let keys = GeoKeys::read(&mut file).reading(path)?;
    let is_of_centres = keys.as_ref().is_some_and(|keys| keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT));
    let transform = match tagged_transform(&mut file).reading(path)? {
        Some(transform) => Some(if is_of_centres { from_centre(transform) } else { transform }),
        None => read_side_file(path, "tfw", world_transform)?,
    };
    let placed = transform.map_or(Ok(Georeference::nowhere(file.shape)), |it| place(file.shape, it)).reading(path)?;
    let (mut values, nodata) = read_values(file).reading(path)?;
    if transform.is_none_or(|[_, [_, dy, _]]| dy < 0.0) {
        flip_rows(&mut values, placed.shape()[0]);
    }
    let georeference = placed.with_system(keys.and_then(CoordinateSystem::from_keys));
    Ok(Raster { georeference, values, nodata, path: None })
}

fn tagged_transform(file: &mut TiffFile) -> io::Result<Option<Transform>> {
    let (scale, tie) = (file.doubles(Tag::ModelPixelScaleTag)?, file.doubles(Tag::ModelTiepointTag)?);
    match (&scale[..], &tie[..], &file.doubles(Tag::ModelTransformationTag)?[..]) {
        // GDAL takes a negative scale in y for a mistake, and the file to have north at the top all the same.
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
            Ok(Some([[dx, 0.0, x - column * dx], [0.0, -dy.abs(), y + row * dy.abs()]]))
        }
        (_, _, &[dx, x_skew, _, x, y_skew, dy, _, y, ..]) => Ok(Some([[dx, x_skew, x], [y_skew, dy, y]])),
        (_, [], _) => Ok(None),
        _ => {
            Err(invalid_data("it has control points in place of a cell size; put it on a grid first, as gdalwarp does"))
        }
    }
}

fn world_transform(text: &str) -> io::Result<Transform> {
    let number = |word: &str| numbers::parse(&word.replace(',', "."));
    match text.split_whitespace().map(number).collect::<Option<Vec<f64>>>().as_deref() {
        Some(&[dx, y_skew, x_skew, dy, x, y]) => Ok(from_centre([[dx, x_skew, x], [y_skew, dy, y]])),
        _ => Err(invalid_data("a world file must hold six numbers")),
    }
}

fn from_centre(transform: Transform) -> Transform {
    transform.map(|[per_column, per_row, centre]| [per_column, per_row, centre - 0.5 * (per_column + per_row)])
}

fn place(shape: [usize; 2], [[dx, x_skew, x], [y_skew, dy, y]]: Transform) -> io::Result<Georeference> {
    let is_skewed = |skew: f64, cells: usize, side: f64| skew.abs() * cells as f64 > NO_ROTATION * side.abs();
    if is_skewed(x_skew, shape[1], dx) || is_skewed(y_skew, shape[0], dy) {
        return Err(invalid_data("its grid is rotated; turn it north up first, as gdalwarp does"));
    }
    let from_corner = if dy < 0.0 { Georeference::from_north_west } else { Georeference::new };
    from_corner(shape, [x, y], [dx, dy.abs()]).map_err(|error| invalid_data(error.0))
}

/// The values in the file's order, and the marker.
fn read_values(mut file: TiffFile) -> io::Result<(Vec<f64>, Option<f64>)> {
    if file.bands != 1 {
        let advice = "save the one that is meant by itself, as `gdal_translate -b 1` does";
        return Err(invalid_data(format!("it has {} bands; {advice}", file.bands)));
    }
    let (append, nodata, mut values) = (appender(file.format, file.bits)?, marker(&mut file)?, Vec::new());
    let metadata = String::from_utf8_lossy(&file.text(GDAL_METADATA)?).into_owned();
    let item = |role: &str| {
        let (_, rest) = metadata.split_once(&format!("role=\"{role}\""))?.1.split_once('>')?;
        numbers::parse(rest.split_once('<')?.0.trim())
    };
    let (scale, offset) = (item("scale").unwrap_or(1.0), item("offset").unwrap_or(0.0));
    if !(scale.is_normal() && offset.is_finite()) {
        return Err(invalid_data(format!("its scale, {scale:?}, and its offset, {offset:?}, leave no values")));
    }
    reserve(&mut values, file.shape[0] * file.shape[1])?;
    file.read_rows(|row, gaps| {
        let start = values.len();
        append(row, &mut values);
        values[start..].iter_mut().zip(gaps).filter(|(_, gap)| **gap).for_each(|(it, _)| *it = nodata.unwrap_or(0.0));
    })?;
    if (scale, offset) == (1.0, 0.0) {
        return Ok((values, nodata));
    }
    // The marker is scaled too, or a scaled value could come to equal it.
    let scaled = |value: f64| value * scale + offset;
    values.iter_mut().for_each(|value| *value = scaled(*value));
    Ok((values, nodata.map(scaled)))
}

/// It is text, which equals the cells only after rounding to their type.
fn marker(file: &mut TiffFile) -> io::Result<Option<f64>> {
    let text = String::from_utf8_lossy(&file.text(Tag::GdalNodata)?).trim().replace(',', ".");
    let is_single = (file.format, file.bits) == (SampleFormat::IEEEFP, 32);
    match numbers::parse(&text) {
        Some(marker) if is_single && marker.is_finite() => Ok(Some((marker as f32).clamp(f32::MIN, f32::MAX).into())),
        None if !text.is_empty() => Err(invalid_data(format!("its NODATA value, {}, is not a number", excerpt(text)))),
        marker => Ok(marker),
    }
}

fn appender(format: SampleFormat, bits: usize) -> io::Result<Appender> {
    macro_rules! from {
        ($sample:ty) => {
            |row, values| values.extend(row.as_chunks().0.iter().map(|&it| <$sample>::from_ne_bytes(it) as f64))
        };
    }
    Ok(match (format, bits) {
        (SampleFormat::Uint, 1 | 2 | 4 | 8) => from!(u8),
        (SampleFormat::Uint, 16) => from!(u16),
        (SampleFormat::Uint, 32) => from!(u32),
        (SampleFormat::Uint, 64) => from!(u64),
        (SampleFormat::Int, 8) => from!(i8),
        (SampleFormat::Int, 16) => from!(i16),
        (SampleFormat::Int, 32) => from!(i32),
        (SampleFormat::Int, 64) => from!(i64),
        (SampleFormat::IEEEFP, 16) => {
            |row, values| values.extend(row.as_chunks().0.iter().map(|&it| half::f16::from_ne_bytes(it).to_f64()))
        }
        (SampleFormat::IEEEFP, 32) => from!(f32),
        (SampleFormat::IEEEFP, 64) => from!(f64),
        _ => {
            let advice = "save it again as Float32";
            return Err(invalid_data(format!("its samples are complex, or have an odd size ({bits} bits); {advice}")));
        }
    })
}
