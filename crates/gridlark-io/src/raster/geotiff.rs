//! Reads GeoTIFF files as GDAL does.

use std::io;
use std::path::Path;

use tiff::tags::{CompressionMethod as Method, SampleFormat, Tag};

use super::geo_keys::{GeoKeys, PIXEL_IS_POINT, RASTER_TYPE};
use super::metadata::{self, Auxiliary, Band};
use super::stored::Stored;
use super::transform::{Transform, control_points};
use super::{CoordinateSystem, Georeference, advice};
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::reserve;
use crate::tiff_file::TiffFile;

/// The tag in which GDAL keeps a band's scale, offset and unit, as XML.
pub const GDAL_METADATA: Tag = Tag::Unknown(42112);
/// What the tag of extra samples calls an alpha band, whether or not the others have been multiplied by it.
const ALPHA: [[u16; 1]; 2] = [[1], [2]];

/// Adds a row of samples to the values.
type Appender = fn(&[u8], &mut Vec<f64>);

/// What the `.aux.xml` file says comes before what the TIFF file says, and that before a world file.
pub fn read(path: &Path, auxiliary: Auxiliary, most_cells: usize) -> Result<Stored, ReadError> {
    let mut file = TiffFile::open(path, most_cells).reading(path)?;
    let keys = GeoKeys::read(&mut file).reading(path)?;
    let is_of_centres = keys.as_ref().is_some_and(|keys| keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT));
    let transform = match auxiliary.transform {
        Some(transform) => Some(transform),
        None if auxiliary.has_control_points => return Err(control_points(path)).reading(path),
        None => match tagged_transform(&mut file, path).reading(path)? {
            Some(transform) => Some(if is_of_centres { transform.moved_to_corner() } else { transform }),
            None => Transform::from_world_file(path)?,
        },
    };
    let placed = transform.map_or(Ok(Georeference::nowhere(file.shape)), |it| it.place(file.shape, path));
    let own_system = keys.and_then(CoordinateSystem::from_keys);
    let has_heights = own_system.as_ref().is_some_and(|system| system.vertical().is_some());
    let system = auxiliary.system.or(own_system);
    // GDAL does not read a `.prj` file here, but other programs put one beside a TIFF file with a world file.
    let (shows_system, wants_prj) = (system.is_some(), system.is_none() && transform.is_some());
    let georeference =
        placed.reading(path)?.with_system(if wants_prj { CoordinateSystem::beside(path)? } else { system });

    let mut band = auxiliary.band.or(own_band(&mut file, has_heights).reading(path)?);
    // The marker is text, which equals the cells only after rounding to their type.
    if (file.format, file.bits) == (SampleFormat::IEEEFP, 32) {
        let rounded =
            |marker: f64| if marker.is_finite() { (marker as f32).clamp(f32::MIN, f32::MAX).into() } else { marker };
        band.nodata = band.nodata.map(rounded);
    }
    let values = read_values(file, band.nodata, path).reading(path)?;
    let is_north_first = transform.is_none_or(Transform::is_north_first);
    Ok(Stored { georeference, values, is_north_first, band, shows_system })
}

fn tagged_transform(file: &mut TiffFile, path: &Path) -> io::Result<Option<Transform>> {
    let (scale, tie) = (file.doubles(Tag::ModelPixelScaleTag)?, file.doubles(Tag::ModelTiepointTag)?);
    match (&scale[..], &tie[..], &file.doubles(Tag::ModelTransformationTag)?[..]) {
        // GDAL takes a negative scale in y for a mistake, and the file to have north at the top all the same.
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
            Ok(Some(Transform([[dx, 0.0, x - column * dx], [0.0, -dy.abs(), y + row * dy.abs()]])))
        }
        (_, _, &[dx, x_skew, _, x, y_skew, dy, _, y, ..]) => Ok(Some(Transform([[dx, x_skew, x], [y_skew, dy, y]]))),
        (_, [], _) => Ok(None),
        _ => Err(control_points(path)),
    }
}

/// A file that `has_heights`, by its coordinate system, may give their scale and offset along with those of x and y.
fn own_band(file: &mut TiffFile, has_heights: bool) -> io::Result<Band> {
    let marker = String::from_utf8_lossy(&file.text(Tag::GdalNodata)?).into_owned();
    let nodata = metadata::number("NODATA value", Some(marker.trim()).filter(|text| !text.is_empty()))?;
    let (scale, tie) = (file.doubles(Tag::ModelPixelScaleTag)?, file.doubles(Tag::ModelTiepointTag)?);
    let scaling = match (&scale[..], &tie[..]) {
        (&[_, _, scale, ..], &[_, _, sample, _, _, z, ..]) if has_heights && scale != 0.0 => {
            Some([scale, z - sample * scale])
        }
        _ => None,
    };
    let tagged = Band::from_tag(&String::from_utf8_lossy(&file.text(GDAL_METADATA)?))?;
    Ok(Band { nodata, ..Band::default() }.or(tagged).or(Band { scaling, ..Band::default() }))
}

/// The values in the file's order. Those that an alpha band makes wholly transparent are NaN.
fn read_values(mut file: TiffFile, nodata: Option<f64>, path: &Path) -> io::Result<Vec<f64>> {
    let refusal = |fault: String, cure: &str, options: &str| {
        invalid_data(format!("{fault}\nhelp: {cure} with: {}", advice::translate(options, path)))
    };
    let extra_samples = file.shorts(Tag::ExtraSamples)?;
    let has_alpha = file.bands == 2 && ALPHA.iter().any(|alpha| extra_samples == alpha);
    if file.bands != 1 && !has_alpha {
        return Err(refusal(format!("it has {} bands", file.bands), "save the one that is meant by itself", "-b 1"));
    }
    if let Some(method) = unread_compression(file.compression) {
        let fault = format!("it is a TIFF file compressed by {method}, which is not read");
        return Err(refusal(fault, "convert it", "-co COMPRESS=DEFLATE"));
    }
    let Some(append) = appender(file.format, file.bits) else {
        let fault = format!("its samples are complex, or have an odd size ({} bits)", file.bits);
        return Err(refusal(fault, "convert it", "-ot Float32"));
    };
    let (mut values, mut pairs) = (Vec::new(), Vec::new());
    reserve(&mut values, file.shape[0] * file.shape[1])?;
    file.read_rows(|row, gaps| {
        let start = values.len();
        if has_alpha {
            pairs.clear();
            append(row, &mut pairs);
            values
                .extend(pairs.as_chunks().0.iter().map(|&[value, alpha]| if alpha == 0.0 { f64::NAN } else { value }));
        } else {
            append(row, &mut values);
        }
        let absent = values[start..].iter_mut().zip(gaps).filter(|(value, gap)| **gap && !value.is_nan());
        absent.for_each(|(value, _)| *value = nodata.unwrap_or(0.0));
    })?;
    Ok(values)
}

fn unread_compression(method: Method) -> Option<String> {
    Some(match method.to_u16() {
        1 | 5 | 7 | 8 | 32773 | 32946 | 50000 => return None,
        2..=4 => "a fax method".to_owned(),
        6 => "the old kind of JPEG".to_owned(),
        34712 => "JPEG 2000".to_owned(),
        34887 => "LERC".to_owned(),
        34925 => "LZMA".to_owned(),
        50001 => "WebP".to_owned(),
        50002 | 52546 => "JPEG XL".to_owned(),
        other => format!("method {other}"),
    })
}

fn appender(format: SampleFormat, bits: usize) -> Option<Appender> {
    macro_rules! from {
        ($sample:ty) => {
            |row, values| values.extend(row.as_chunks().0.iter().map(|&it| <$sample>::from_ne_bytes(it) as f64))
        };
    }
    Some(match (format, bits) {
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
        _ => return None,
    })
}
