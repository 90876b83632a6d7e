//! Areas drawn on a map, and the cells that they cover.

mod fill;
mod geojson;

use std::path::{Path, PathBuf};

use self::geojson::Feature;
use crate::error::Context;
use crate::raster::{advice, foreign};
use crate::{CoordinateSystem, Georeference, Mismatch, Raster, ReadError, decode_text, read_file_up_to};

const MOST_MEBIBYTES: u32 = 64;
/// Enough to tell another format by.
const START_BYTES: usize = 256;
/// Of rows by edges. Real outlines cross about one row for each of their points.
const MOST_CROSSINGS: u64 = 1 << 25;

/// The polygons of a GeoJSON file, each with a number if it has one.
#[derive(Clone, Debug)]
pub struct Polygons {
    path: PathBuf,
    property: Option<String>,
    features: Vec<Feature>,
    system: Option<String>,
}

/// Polygons on the cells of a map.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rasterised {
    /// The polygons' values, and NaN, which is NODATA, in the cells that none covers.
    pub raster: Raster,
    /// What to tell the user about features that are partly or wholly missing from it.
    pub warnings: Vec<String>,
}

impl Polygons {
    /// Reads a feature collection, a feature or a geometry. A feature's value is its `property`, in any case of
    /// letters, which must be a number if it is there. Points and lines are refused, as is a file beyond 64 MiB.
    pub fn read(path: impl AsRef<Path>, property: Option<&str>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let bytes = read_file_up_to(path, MOST_MEBIBYTES).reading(path)?;
        foreign::check_polygons(path, &bytes[..bytes.len().min(START_BYTES)]).reading(path)?;
        let text = decode_text(&bytes);
        let (features, system) = geojson::parse(&text, property).reading(path)?;
        Ok(Self { path: path.to_owned(), property: property.map(str::to_owned), features, system })
    }

    /// The value of each feature that has a polygon, in the file's order.
    pub fn values(&self) -> impl Iterator<Item = Option<f64>> {
        self.features.iter().map(|feature| feature.value)
    }

    /// The name in the file's `crs` member, such as `urn:ogc:def:crs:EPSG::32632`.
    fn system_name(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// Gives each cell of `map`'s grid the value of the last feature that holds its centre. `default` serves for
    /// features with no value.
    ///
    /// Coordinates are taken to be the map's. It fails if no cell is covered, and says why that may be.
    pub fn rasterise(&self, map: &Raster, default: Option<f64>) -> Result<Rasterised, Mismatch> {
        let (place, path) = (map.georeference(), self.path.display());
        let polygons = self.features.iter().flat_map(|feature| &feature.polygons);
        let crossings = polygons.map(|rings| fill::crossing_count(rings, place)).fold(0, u64::saturating_add);
        if crossings > MOST_CROSSINGS {
            let how = format!("{crossings} times, more than the limit of {MOST_CROSSINGS}");
            return Err(Mismatch(format!("the edges in {path} cross the rows of {} {how}", map.name())));
        }
        let (mut values, mut warnings, mut misses) = (vec![f64::NAN; map.values().len()], Vec::new(), Vec::new());
        for feature in &self.features {
            let name = format!("feature {} of {path}", feature.number);
            let lack = self.property.as_ref().map_or("value".to_owned(), |property| format!("property `{property}`"));
            let value = feature.value.or(default).ok_or_else(|| Mismatch(format!("{name} has no {lack}")))?;
            let spans: Vec<_> = feature.polygons.iter().flat_map(|rings| fill::spans(rings, place)).collect();
            spans.iter().for_each(|span| values[span.clone()].fill(value));
            let bounds = Bounds::of([feature]);
            if spans.is_empty() {
                misses.push(format!("{name} {}", bounds.why_missed(map)));
            } else if bounds.overhangs(place) {
                warnings.push(format!("{name} reaches beyond {}, and that part is left out", map.name()));
            }
        }
        let conflict = self.conflict_of_systems(map);
        if misses.len() == self.features.len() {
            let code = place.system().and_then(CoordinateSystem::epsg);
            let command = code.map(|code| advice::to_geojson(&format!("-t_srs EPSG:{code}"), &self.path));
            let help = command.map_or(String::new(), |command| format!("\nhelp: do so with: {command}"));
            let cause = conflict.or_else(|| self.suspicion_of_degrees(map));
            let advice = cause.map(|it| format!(". {it}; save the polygons in the map's coordinate system{help}"));
            return Err(Mismatch(misses.swap_remove(0) + &advice.unwrap_or_default()));
        }
        warnings.extend(misses.into_iter().chain(conflict));
        let mut raster = Raster::new(place.clone(), values, None)?;
        raster.path = Some(self.path.clone());
        Ok(Rasterised { raster, warnings })
    }

    fn conflict_of_systems(&self, map: &Raster) -> Option<String> {
        let (name, system) = (self.system_name()?, map.georeference().system()?);
        let code = if name.ends_with("CRS84") { 4326 } else { name.rsplit([':', '/']).next()?.parse().ok()? };
        (code != system.epsg()?)
            .then(|| format!("{} is in EPSG:{code}, and {} in {system}", self.path.display(), map.name()))
    }

    fn suspicion_of_degrees(&self, map: &Raster) -> Option<String> {
        let place = map.georeference();
        let system = place.system().map(CoordinateSystem::to_string);
        let is_map_in_degrees = place.is_in_degrees() || (system.is_none() && Bounds::of_map(place).could_be_degrees());
        match (Bounds::of(&self.features).could_be_degrees(), is_map_in_degrees) {
            (true, false) => Some(format!(
                "Its coordinates look like longitude and latitude, and the map's are {}",
                system.map_or("not".to_owned(), |system| format!("in {system}"))
            )),
            (false, true) if system.is_some() => {
                Some("Its coordinates look projected, and the map's are degrees".into())
            }
            _ => None,
        }
    }
}

/// The least and the greatest x, and the same of y.
struct Bounds([[f64; 2]; 2]);

impl Bounds {
    fn of<'a>(features: impl IntoIterator<Item = &'a Feature>) -> Self {
        let points = features.into_iter().flat_map(|feature| feature.polygons.iter().flatten().flatten());
        Self(points.fold([[f64::INFINITY, f64::NEG_INFINITY]; 2], |ranges, point| {
            [0, 1].map(|axis| [ranges[axis][0].min(point[axis]), ranges[axis][1].max(point[axis])])
        }))
    }

    fn of_map(place: &Georeference) -> Self {
        Self([[place.west(), place.east()], [place.south(), place.north()]])
    }

    fn could_be_degrees(&self) -> bool {
        self.0.iter().zip([360.0, 90.0]).all(|(range, most)| range.iter().all(|end| end.abs() <= most))
    }

    /// By enough to hold the centre of a cell, were there one.
    fn overhangs(&self, place: &Georeference) -> bool {
        let mut axes = self.0.into_iter().zip(Self::of_map(place).0).zip(place.cell_size());
        axes.any(|(([low, high], [start, end]), side)| (start - low).max(high - end) > 0.5 * side)
    }

    fn why_missed(&self, map: &Raster) -> String {
        let (place, [[left, right], [bottom, top]]) = (map.georeference(), self.0);
        let ([west, east], [south, north]) = Self::of_map(place).0.map(|range| place.rounded(range)).into();
        let span = format!("it spans x = {left} to {right}, y = {bottom} to {top}");
        if right <= west || left >= east || top <= south || bottom >= north {
            format!("lies outside {}: {span}, and the map x = {west} to {east}, y = {south} to {north}", map.name())
        } else {
            let [dx, dy] = place.cell_size();
            format!("holds the centre of no cell of {}: {span}, and cells are {dx} × {dy}", map.name())
        }
    }
}
