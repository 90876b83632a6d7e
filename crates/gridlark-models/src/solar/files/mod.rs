//! Columns from files, and their results to files, one after another.

mod plots;
mod profile;
mod results;
mod rfmip;
mod sheets;
#[cfg(test)]
mod tests;
mod units;

use std::path::Path;

use gridlark_io::ReadError;

pub use self::plots::Plots;
pub use self::profile::{Profile, Profiles, quoted, side_by_side};
pub use self::results::{Outcome, Results};
use super::variables::Variable;
use super::{Atmosphere, standard};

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
