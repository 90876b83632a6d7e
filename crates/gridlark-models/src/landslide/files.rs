//! A terrain from a user's files, and all that can be wrong with them.

use std::path::Path;

use gridlark_app::{Error, Result};
use gridlark_io::{Polygons, Raster};

use super::{NodataRule, Rules, Terrain};

/// No altitude or thickness is this many metres, so such a value is a marker that its file does not declare.
const FAR: f64 = 1e7;
const USUAL_MARKERS: [f64; 4] = [-9999.0, -32767.0, -32768.0, -99999.0];
/// Cells smaller than a centimetre, on a map that would fit the globe, are more likely to be in degrees.
const SMALLEST_LIKELY_CELL: f64 = 0.01;

pub struct Files<'a> {
    pub dem: &'a Path,
    pub source: &'a Path,
    pub thickness: Option<f64>,
    pub negate_source: bool,
    pub cell_size: Option<f64>,
}

impl Files<'_> {
    /// Also gives warnings.
    pub fn read(&self, rules: Rules) -> Result<(Terrain, Vec<String>)> {
        let (dem, mut warnings) = (self.read_dem(rules)?, Vec::new());
        let source = match extension(self.source).as_str() {
            "geojson" | "json" => self.read_polygons(&dem, &mut warnings)?,
            _ => self.read_source_raster(&dem, &mut warnings)?,
        };
        let source = self.thicknesses(source, &dem, rules)?;
        let terrain = Terrain::new(dem, source);
        if terrain.source().iter().all(|&thickness| thickness <= rules.epsilon) {
            warnings
                .push(format!("nothing in {} is thicker than `--epsilon`, so nothing moves", self.source.display()));
        }
        warnings.extend(doubts(&terrain).iter().map(|doubt| format!("{} {doubt}", self.dem.display())));
        Ok((terrain, warnings))
    }

    fn read_dem(&self, rules: Rules) -> Result<Raster> {
        let mut dem = Raster::read(self.dem).map_err(Error::input)?;
        if let Some(side) = self.cell_size {
            let (place, name) = (dem.georeference(), self.dem.display());
            let [dx, dy] = place.cell_size();
            if !place.has_position() {
                dem = dem.placed_at([0.0; 2], [side; 2]).map_err(Error::input)?;
            } else if [dx, dy] != [side; 2] {
                return Err(Error::input(format!("`--cell-size` is {side}, but {name} has cells of {dx} × {dy}")));
            }
        }
        let is_ground = |altitude: f64| rules.nodata == NodataRule::Value || !dem.is_nodata(altitude);
        let is_wild = |&altitude: &f64| is_ground(altitude) && !(-FAR..=FAR).contains(&altitude);
        let Some(index) = dem.values().iter().position(is_wild) else { return Ok(dem) };
        let altitude = dem.values()[index];
        let advice = match dem.is_nodata(altitude) {
            true => "so `--nodata value` cannot take it for one",
            false => "nor the file's NODATA value",
        };
        Err(fault(self.dem, &dem, index, &format!("{altitude:?} is not an altitude, {advice}")))
    }

    fn read_polygons(&self, dem: &Raster, warnings: &mut Vec<String>) -> Result<Raster> {
        let (polygons, name) = (Polygons::read(self.source, Some("thickness")), self.source.display());
        let polygons = polygons.map_err(Error::input)?;
        let lacks_thickness = polygons.values().any(|value| value.is_none());
        if self.thickness.is_some() && !lacks_thickness {
            warnings.push(format!("`--thickness` has no effect, since every polygon in {name} has its own"));
        }
        let default = self.thickness.map(|thickness| if self.negate_source { -thickness } else { thickness });
        let help =
            if default.is_none() && lacks_thickness { "\nhelp: give a thickness with `--thickness`" } else { "" };
        let laid = polygons.rasterise(dem, default).map_err(|error| Error::input(format!("{error}{help}")))?;
        warnings.extend(laid.warnings);
        Ok(laid.raster)
    }

    fn read_source_raster(&self, dem: &Raster, warnings: &mut Vec<String>) -> Result<Raster> {
        let name = self.source.display();
        if self.thickness.is_some() {
            return Err(Error::input(format!("`--thickness` is for polygons, and {name} is not named .geojson")));
        }
        let source = Raster::read(self.source).map_err(Error::input)?;
        dem.check_same_grid(&source).map_err(Error::input)?;
        let codes = [dem, &source].map(|raster| raster.georeference().system()?.epsg());
        if let [Some(of_dem), Some(own)] = codes
            && of_dem != own
        {
            warnings.push(format!("{name} is in EPSG:{own}, and {} in EPSG:{of_dem}", self.dem.display()));
        }
        Ok(source)
    }

    fn thicknesses(&self, source: Raster, dem: &Raster, rules: Rules) -> Result<Vec<f64>> {
        let (marker, mut values) = (source.nodata(), source.into_values());
        for (index, value) in values.iter_mut().enumerate() {
            let given = std::mem::take(value);
            if given == 0.0 || given.is_nan() || Some(given) == marker {
                continue;
            }
            *value = if self.negate_source { -given } else { given };
            let problem = if given.abs() > FAR || USUAL_MARKERS.contains(&given) {
                "is not a thickness, nor the file's NODATA value".to_owned()
            } else if *value < 0.0 && self.negate_source {
                "would be a negative thickness, because of `--negate-source`".to_owned()
            } else if *value < 0.0 {
                "is a negative thickness\nhelp: if the file gives depths as negative, add `--negate-source`".to_owned()
            } else if rules.nodata != NodataRule::Value && dem.is_nodata(dem.values()[index]) {
                format!("m of material lies on NODATA in {}", self.dem.display())
            } else {
                continue;
            };
            return Err(fault(self.source, dem, index, &format!("{given:?} {problem}")));
        }
        if values.iter().all(|&value| value == 0.0) {
            return Err(Error::input(format!("{} has no material: every cell is 0 or NODATA", self.source.display())));
        }
        Ok(values)
    }
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn fault(path: &Path, map: &Raster, index: usize, problem: &str) -> Error {
    Error::input(format!("{}, {}: {problem}", path.display(), map.georeference().describe_cell(index)))
}

/// Each follows the name of the DEM.
fn doubts(terrain: &Terrain) -> Vec<String> {
    let (dem, place, mut doubts) = (terrain.dem(), terrain.place(), Vec::new());
    let ([dx, dy], [width, height]) = (place.cell_size(), terrain.cell_size_in_metres());
    let fits_globe = place.west().abs().max(place.east().abs()) <= 360.0 && place.south().abs() <= 90.0;
    if !place.has_position() {
        doubts.push("gives no cell size, so volumes and areas are for cells of 1 m; set it with `--cell-size`".into());
    } else if place.is_in_degrees() {
        doubts.push(format!(
            "has cells in degrees, about {width:.1} × {height:.1} m, which are taken for squares; project it first"
        ));
    } else if place.system().is_none() && fits_globe && dx < SMALLEST_LIKELY_CELL {
        doubts.push(format!("has cells of {dx}, which look like degrees but are taken for metres; project it first"));
    } else if !place.has_square_cells() {
        doubts.push(format!("has cells of {dx} × {dy}, which are not square as the model takes them to be"));
    }
    if let Some(unit) = place.system().and_then(|system| system.metres_per_unit()).filter(|&unit| unit != 1.0) {
        doubts.push(format!("has coordinates in units of {unit:.4} m; altitudes and thicknesses must be in metres"));
    }
    if let Some(index) = dem.values().iter().position(|&it| USUAL_MARKERS.contains(&it) && !dem.is_nodata(it)) {
        let (marker, cell) = (dem.values()[index], place.describe_cell(index));
        doubts.push(format!("has {marker} at {cell}, which it does not declare as NODATA, so that is a deep pit"));
    }
    doubts
}
