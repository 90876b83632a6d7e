//! Columns from files, and their results to files, one after another.

mod plots;
mod results;
mod rfmip;
mod sheets;
#[cfg(test)]
mod tests;
mod units;

use std::path::Path;

use gridlark_io::ReadError;

pub use self::plots::Plots;
pub use self::results::{Outcome, Results};
use super::limits::{self, Limits};
use super::variables::Variable;
use super::{Atmosphere, BadValue, Concern, Warning, standard};

/// One column as a file gives it, from the top down.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    /// In W/m², on a plane that faces the sun.
    pub irradiance: f64,
    pub air: Atmosphere<'static>,
    pub warnings: Vec<Warning>,
}

pub type Profiles = Box<dyn Iterator<Item = Result<Profile, ReadError>>>;

/// The columns at `path`, or else the built-in ones, and the headings that mean nothing to the scheme.
pub fn open(path: Option<&Path>, experiment: usize) -> Result<(Profiles, Vec<String>), ReadError> {
    let Some(path) = path else { return Ok((Box::new(built_in().map(Ok).into_iter()), Vec::new())) };
    match folder_of_sheets(path) {
        Some(folder) => sheets::open(folder),
        None => Ok((rfmip::open(path, experiment)?, Vec::new())),
    }
}

/// `path` may be that folder, or one of its two files.
pub fn folder_of_sheets(path: &Path) -> Option<&Path> {
    let is_sheet = path.file_name().is_some_and(|name| name == "columns.csv" || name == "layers.csv");
    if path.is_dir() { Some(path) } else { path.parent().filter(|_| is_sheet) }
}

/// Short and printable, for a message.
pub fn quoted(name: &str) -> String {
    format!("`{:.60}`", name.escape_debug().to_string())
}

/// A value that is none of the scheme's variables, with its round-off clipped, or else the complaint.
fn admit_value(name: &'static str, value: f64, limits: Limits, warnings: &mut Vec<Warning>) -> Result<f64, String> {
    let clipped = limits.clip(value).inspect(|_| Warning::new(Concern::RoundOff(name), 0, value).add_to(warnings));
    if limits.allow(value) { Ok(clipped.unwrap_or(value)) } else { Err(limits.complaint(value)) }
}

/// The standard atmosphere, clear and under a deck of stratus from 810 to 903 hPa.
fn built_in() -> [Profile; 2] {
    use Variable::*;
    let air = standard::air(standard::SURFACE_TEMPERATURE);
    let albedos = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse].map(|it| (it, vec![0.2]));
    let arrays = [Pressure, Temperature, Humidity, Ozone].into_iter().zip(air).chain(albedos);
    let clear = arrays.fold(Atmosphere::new(1, standard::LAYERS), |all, (variable, values)| all.with(variable, values));
    let clear = clear.with(Mu0, vec![0.5]).with(Co2, vec![400e-6]);
    let droplets: Vec<f64> = (0..standard::LAYERS).map(|k| if (61..66).contains(&k) { 7e-5 } else { 0.0 }).collect();
    [("clear", clear.clone()), ("stratus", clear.with(QLiquid, droplets))].map(|(name, air)| Profile {
        name: name.to_owned(),
        irradiance: 1361.0,
        air,
        warnings: Vec::new(),
    })
}

impl Profile {
    pub fn layers(&self) -> usize {
        self.air.layers
    }

    /// The flux that enters the atmosphere, in W/m².
    pub fn incoming(&self) -> f64 {
        self.irradiance * self.air.value(Variable::Mu0, 0, 0).max(0.0)
    }

    pub fn is_sunlit(&self) -> bool {
        self.air.is_sunlit(0)
    }

    /// At night only the levels count. Files often have no albedo there, for one.
    fn admit_air(&mut self) -> Result<(), BadValue> {
        self.air.check_limits(Variable::Mu0)?;
        if self.is_sunlit() { self.air.admit(&mut self.warnings) } else { self.air.admit_levels(&mut self.warnings) }
    }

    /// `name` is what the file calls it.
    fn admit_irradiance(&mut self, name: &'static str) -> Result<(), String> {
        let given = if self.is_sunlit() { self.irradiance } else { 0.0 };
        self.irradiance = admit_value(name, given, limits::IRRADIANCE, &mut self.warnings)?;
        match self.irradiance == 0.0 || self.irradiance >= limits::LEAST_IRRADIANCE {
            true => Ok(()),
            false => Err(limits::IRRADIANCE.complaint(given)),
        }
    }
}

/// Sets columns side by side. The shorter ones repeat their last layer, which the scheme does not look at.
pub fn side_by_side(profiles: &[Profile], layers: usize) -> Atmosphere<'static> {
    let is_wanted =
        |&variable: &Variable| variable.default().is_none() || profiles.iter().any(|it| it.air.has_own(variable));
    Variable::ALL.into_iter().filter(is_wanted).fold(Atmosphere::new(profiles.len(), layers), |all, variable| {
        let value = |row: usize, profile: &Profile| {
            let (layer, band) = variable.extent().layer_and_band(row, layers);
            profile.air.value(variable, 0, variable.extent().nearest_row(layer.unwrap_or(0), band, profile.layers()))
        };
        let rows = 0..variable.extent().count(layers);
        all.with(variable, rows.flat_map(|row| profiles.iter().map(move |it| value(row, it))).collect::<Vec<_>>())
    })
}
