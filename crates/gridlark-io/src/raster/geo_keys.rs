//! The three tags in which a GeoTIFF gives its coordinate system. They are carried whole, and only a few keys are read.

use std::io;
use std::ops::RangeInclusive;

use tiff::tags::Tag;

use crate::tiff_file::{Field, TiffFile};

pub const MODEL_TYPE: u16 = 1024;
pub const RASTER_TYPE: u16 = 1025;
pub const CITATION: u16 = 1026;
pub const GEOGRAPHIC_TYPE: u16 = 2048;
pub const GEOGRAPHIC_CITATION: u16 = 2049;
pub const DATUM: u16 = 2050;
pub const ANGULAR_UNIT: u16 = 2054;
pub const ANGULAR_UNIT_SIZE: u16 = 2055;
pub const SEMI_MAJOR_AXIS: u16 = 2057;
pub const SEMI_MINOR_AXIS: u16 = 2058;
pub const INVERSE_FLATTENING: u16 = 2059;
pub const PRIME_MERIDIAN: u16 = 2061;
pub const PROJECTED_TYPE: u16 = 3072;
pub const PROJECTED_CITATION: u16 = 3073;
pub const PROJECTION: u16 = 3074;
pub const PROJECTION_METHOD: u16 = 3075;
pub const LINEAR_UNIT: u16 = 3076;
pub const LINEAR_UNIT_SIZE: u16 = 3077;
pub const VERTICAL_TYPE: u16 = 4096;
pub const VERTICAL_UNIT: u16 = 4099;
pub const VERTICAL_KEYS: RangeInclusive<u16> = VERTICAL_TYPE..=VERTICAL_UNIT;

pub const PROJECTED_MODEL: u16 = 1;
pub const GEOGRAPHIC_MODEL: u16 = 2;
pub const PIXEL_IS_AREA: u16 = 1;
pub const PIXEL_IS_POINT: u16 = 2;
pub const USER_DEFINED: u16 = 32767;

/// ArcGIS puts well-known text in a citation after these words, and GDAL reads it from there.
const WKT_PREFIX: &str = "ESRI PE String = ";

#[derive(Clone, Debug, PartialEq)]
pub struct GeoKeys {
    version: [u16; 3],
    /// Each is a key, the tag that has its value or else 0, a count, and an offset or else the value.
    entries: Vec<[u16; 4]>,
    /// Values that are kept in the directory itself, after the entries.
    shorts: Vec<u16>,
    doubles: Vec<f64>,
    text: Vec<u8>,
}

impl GeoKeys {
    pub fn read(file: &mut TiffFile) -> io::Result<Option<Self>> {
        let directory = file.shorts(Tag::GeoKeyDirectoryTag)?;
        let Some((&[major, revision, minor, count], rest)) = directory.split_first_chunk() else { return Ok(None) };
        let entries: Vec<[u16; 4]> = rest.as_chunks().0.iter().take(count.into()).copied().collect();
        let (doubles, text) = (file.doubles(Tag::GeoDoubleParamsTag)?, file.text(Tag::GeoAsciiParamsTag)?);
        let shorts = rest[4 * entries.len()..].to_vec();
        Ok(Some(Self { version: [major, revision, minor], entries, shorts, doubles, text }))
    }

    pub fn holding_wkt(wkt: &str) -> Option<Self> {
        let text = format!("{WKT_PREFIX}{wkt}|").into_bytes();
        let citation = [PROJECTED_CITATION, Tag::GeoAsciiParamsTag.to_u16(), text.len().try_into().ok()?, 0];
        let entries = vec![[MODEL_TYPE, 0, 1, USER_DEFINED], [RASTER_TYPE, 0, 1, PIXEL_IS_AREA], citation];
        // GDAL drops the vertical datum of a file whose version is older than 1.1.
        Some(Self { version: [1, 1, 1], entries, shorts: Vec::new(), doubles: Vec::new(), text })
    }

    /// The keys of a system in the EPSG registry, and of the vertical one that goes with it.
    pub fn holding_codes(code: u16, is_geographic: bool, vertical: Option<u16>) -> Self {
        let (model, key) =
            if is_geographic { (GEOGRAPHIC_MODEL, GEOGRAPHIC_TYPE) } else { (PROJECTED_MODEL, PROJECTED_TYPE) };
        let values = [(MODEL_TYPE, model), (RASTER_TYPE, PIXEL_IS_AREA), (key, code)].into_iter();
        let entries = values.chain(vertical.map(|it| (VERTICAL_TYPE, it))).map(|(key, it)| [key, 0, 1, it]).collect();
        Self { version: [1, 1, 1], entries, shorts: Vec::new(), doubles: Vec::new(), text: Vec::new() }
    }

    pub fn without(mut self, keys: RangeInclusive<u16>) -> Self {
        let count = self.entries.len();
        self.entries.retain(|entry| !keys.contains(&entry[0]));
        // The values that follow the entries move up.
        let shift = (4 * (count - self.entries.len())) as u16;
        let in_directory = self.entries.iter_mut().filter(|entry| entry[1] == Tag::GeoKeyDirectoryTag.to_u16());
        in_directory.for_each(|entry| entry[3] = entry[3].saturating_sub(shift));
        self
    }

    /// We always give the position of a corner, so the tags say so whatever the keys came with.
    pub fn into_tags(mut self) -> [(Tag, Field); 3] {
        self.entries.iter_mut().filter(|entry| entry[0] == RASTER_TYPE).for_each(|entry| entry[3] = PIXEL_IS_AREA);
        let directory = [&self.version[..], &[self.entries.len() as u16], self.entries.as_flattened(), &self.shorts];
        [
            (Tag::GeoKeyDirectoryTag, Field::Shorts(directory.concat())),
            (Tag::GeoDoubleParamsTag, Field::Doubles(self.doubles)),
            (Tag::GeoAsciiParamsTag, Field::Text(self.text)),
        ]
    }

    pub fn describes_a_system(&self) -> bool {
        self.entries.iter().any(|entry| entry[0] != RASTER_TYPE)
    }

    /// Some programs leave out the type of model, and give only the system.
    pub fn is_geographic(&self) -> bool {
        let has = |key| self.short(key).is_some();
        let is_implied = has(GEOGRAPHIC_TYPE) && !has(PROJECTED_TYPE) && !has(PROJECTION_METHOD);
        self.short(MODEL_TYPE).map_or(is_implied, |model| model == GEOGRAPHIC_MODEL)
    }

    /// The count, and the offset or value.
    fn find(&self, key: u16, location: u16) -> Option<[usize; 2]> {
        let entry = self.entries.iter().find(|entry| entry[..2] == [key, location])?;
        Some([entry[2].into(), entry[3].into()])
    }

    pub fn short(&self, key: u16) -> Option<u16> {
        self.find(key, 0).map(|[_, value]| value as u16)
    }

    pub fn double(&self, key: u16) -> Option<f64> {
        self.doubles.get(self.find(key, Tag::GeoDoubleParamsTag.to_u16())?[1]).copied()
    }

    /// The size of the unit of angles.
    pub fn degrees_per_unit(&self) -> Option<f64> {
        match self.short(ANGULAR_UNIT) {
            None | Some(9102 | 9122) => Some(1.0),
            Some(9101) => Some(1_f64.to_degrees()),
            Some(9103) => Some(1.0 / 60.0),
            Some(9104) => Some(1.0 / 3600.0),
            Some(9105 | 9106) => Some(0.9),
            Some(_) => self.double(ANGULAR_UNIT_SIZE).map(f64::to_degrees),
        }
    }

    pub fn citation(&self, key: u16) -> Option<&str> {
        let [count, offset] = self.find(key, Tag::GeoAsciiParamsTag.to_u16())?;
        let text = self.text.get(offset..self.text.len().min(offset + count))?;
        Some(str::from_utf8(text).ok()?.trim_end_matches('|'))
    }

    pub fn wkt(&self) -> Option<&str> {
        let cited = |key| Some(self.citation(key)?.split_once(WKT_PREFIX)?.1);
        [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].into_iter().find_map(cited)
    }
}
