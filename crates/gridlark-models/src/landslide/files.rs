//! A terrain from a user's files, and all that can be wrong with them.

use std::path::Path;

use clap::ValueEnum;
use gridlark_app::{Error, Result};
use gridlark_io::{Polygons, Raster};

use super::{NodataRule, Rules, Terrain};

/// No altitude or thickness is this many metres, so such a value is a marker that its file does not declare.
const FAR: f64 = 1e7;
/// A cell size that is worked out from coordinates has their rounding.
const SAME_SIDE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Unit {
    /// Metres
    M,
    /// International feet
    Ft,
    /// US survey feet
    UsFt,
    /// Centimetres
    Cm,
    /// Millimetres
    Mm,
}

pub struct Files<'a> {
    pub dem: &'a Path,
    pub source: &'a Path,
    pub thickness: Option<f64>,
    pub negate_source: bool,
    pub cell_size: Option<f64>,
    pub dem_unit: Option<Unit>,
    pub source_unit: Option<Unit>,
}

/// What to tell the user about files that have been read.
#[derive(Default)]
pub struct Remarks {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl<'a> Files<'a> {
    /// With no flags.
    pub fn new(dem: &'a Path, source: &'a Path) -> Self {
        Self { dem, source, thickness: None, negate_source: false, cell_size: None, dem_unit: None, source_unit: None }
    }

    pub fn read(&self, rules: Rules) -> Result<(Terrain, Remarks)> {
        let mut remarks = Remarks::default();
        let dem = self.read_dem(rules, &mut remarks)?;
        let source = match extension(self.source).as_str() {
            "geojson" | "json" => self.read_polygons(&dem, &mut remarks.warnings)?,
            _ => self.read_source_raster(&dem, &mut remarks)?,
        };
        self.terrain(dem, source, rules, &mut remarks.warnings).map(|terrain| (terrain, remarks))
    }

    /// Both rasters are in metres, and on one grid.
    pub fn terrain(&self, dem: Raster, source: Raster, rules: Rules, warnings: &mut Vec<String>) -> Result<Terrain> {
        let source = self.thicknesses(source, &dem, rules)?;
        if source.iter().all(|&thickness| thickness <= rules.epsilon) {
            let name = self.source.display();
            warnings.push(format!("nothing in {name} is thicker than `--epsilon`, so nothing moves"));
        }
        Ok(Terrain::new(dem, source))
    }

    fn read_dem(&self, rules: Rules, remarks: &mut Remarks) -> Result<Raster> {
        let dem = self.with_square_cells(read_raster(self.dem, self.dem_unit)?, &mut remarks.warnings)?;
        let (place, name) = (dem.georeference(), self.dem.display());
        let [width, height] = place.cell_size_in_metres();
        if [width, height] != place.cell_size() {
            remarks.notes.push(format!("The cells of {name} are {width:.3} × {height:.3} m on the ground"));
        }
        // Charts that name such a system hold either depths or altitudes.
        if self.dem_unit.is_none() && place.system().is_some_and(|system| system.is_of_depths()) {
            return Err(Error::input(format!(
                "{name} has a vertical system of depths, which grow downward\nhelp: make them grow upward if they do \
                 not, as `gdal_translate -ot Float32 -scale 0 1 0 -1` does, and then give their unit with `--dem-unit`"
            )));
        }
        if rules.nodata != NodataRule::Value {
            dem.check_markers().map_err(Error::input)?;
        }
        self.checked_altitudes(in_metres(dem, self.dem, "--dem-unit", remarks)?, rules)
    }

    pub fn checked_altitudes(&self, dem: Raster, rules: Rules) -> Result<Raster> {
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

    /// The model passes material between cells as if all were squares of one size.
    fn with_square_cells(&self, dem: Raster, warnings: &mut Vec<String>) -> Result<Raster> {
        let (place, name) = (dem.georeference(), self.dem.display());
        let ([dx, dy], is_bare) = (place.cell_size(), place.system().is_none());
        match (self.cell_size, place.has_position()) {
            // That is what GDAL takes too, and no thickness depends on it.
            (None, false) => {
                warnings.push(format!(
                    "{name} gives no cell size, so volumes and areas are for cells of 1 m; set it with `--cell-size`"
                ));
                Ok(dem)
            }
            (Some(side), false) => match dem.placed_at([0.0; 2], [side; 2]).map_err(Error::input)? {
                dem if dem.georeference().cell_size_in_metres() == [side; 2] => Ok(dem),
                _ => Err(Error::input(format!(
                    "{name} has a coordinate system that is not in metres, but no position\nhelp: give it a world file"
                ))),
            },
            (Some(side), true) if [dx, dy].iter().any(|it| (it / side - 1.0).abs() > SAME_SIDE) => {
                Err(Error::input(format!("`--cell-size` is {side}, but {name} has cells of {dx} × {dy}")))
            }
            (Some(_), true) if is_bare => Ok(dem),
            (_, true) => {
                let Err(error) = dem.check_square_cells() else { return Ok(dem) };
                let mut message = format!("{error}\nhelp: do the same to a source raster, but with `-r average`");
                if is_bare && place.has_square_cells() {
                    message += &format!("\nhelp: or if the cells really are in metres, say so with `--cell-size {dy}`");
                }
                Err(Error::input(message))
            }
        }
    }

    fn read_polygons(&self, dem: &Raster, warnings: &mut Vec<String>) -> Result<Raster> {
        if self.source_unit.is_some() {
            return Err(Error::input("`--source-unit` is for rasters; the thickness of polygons is in metres"));
        }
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

    fn read_source_raster(&self, dem: &Raster, remarks: &mut Remarks) -> Result<Raster> {
        let (source, name) = (read_raster(self.source, self.source_unit)?, self.source.display());
        if self.thickness.is_some() {
            return Err(Error::input(format!("`--thickness` is for polygons, and {name} is not named .geojson")));
        }
        dem.check_same_grid(&source).map_err(Error::input)?;
        let codes = [dem, &source].map(|raster| raster.georeference().system()?.epsg());
        if let [Some(of_dem), Some(own)] = codes
            && of_dem != own
        {
            remarks.warnings.push(format!("{name} is in EPSG:{own}, and {} in EPSG:{of_dem}", self.dem.display()));
        }
        source.check_markers().map_err(Error::input)?;
        in_metres(source, self.source, "--source-unit", remarks)
    }

    fn thicknesses(&self, source: Raster, dem: &Raster, rules: Rules) -> Result<Vec<f64>> {
        let (marker, mut values) = (source.nodata(), source.into_values());
        for (index, value) in values.iter_mut().enumerate() {
            let given = std::mem::take(value);
            if given == 0.0 || given.is_nan() || Some(given) == marker {
                continue;
            }
            *value = if self.negate_source { -given } else { given };
            let problem = if given.abs() > FAR {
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

fn read_raster(path: &Path, unit: Option<Unit>) -> Result<Raster> {
    let raster = Raster::read(path).map_err(Error::input)?;
    Ok(match unit.and_then(|unit| unit.to_possible_value()) {
        Some(unit) => raster.with_unit(unit.get_name()),
        None => raster,
    })
}

fn in_metres(raster: Raster, path: &Path, flag: &str, remarks: &mut Remarks) -> Result<Raster> {
    let unit = raster.unit().filter(|unit| !["m", "metre"].contains(unit));
    remarks.notes.extend(
        unit.map(|unit| format!("The values of {} have the unit `{unit}`, and are used in metres", path.display())),
    );
    let help = format!("help: give their unit, such as `{flag} m` or `{flag} us-ft`");
    raster.into_metres().map_err(|error| Error::input(format!("{error}\n{help}")))
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn fault(path: &Path, map: &Raster, index: usize, problem: &str) -> Error {
    Error::input(format!("{}, {}: {problem}", path.display(), map.georeference().describe_cell(index)))
}
