//! Which landslide to run.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Console, Result};

use super::files::{Files, Unit};
use super::rules::parse_positive_length;
use super::sample::Sample;
use super::{Rules, Terrain, benchmark, model};

/// A landslide on real terrain, by the cellular automaton SciddicaT
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// The ground before the slide, as GeoTIFF, ESRI ASCII, XYZ or bare text; if left out, a built-in case
    #[arg(long, value_name = "FILE", requires = "source_file")]
    dem: Option<PathBuf>,

    /// The thickness of the mass that will move: a raster on the DEM's grid, or GeoJSON polygons
    #[arg(long = "source", value_name = "FILE", requires = "dem")]
    source_file: Option<PathBuf>,

    /// The thickness of polygons that have no `thickness` property
    #[arg(long, value_name = "METRES", value_parser = parse_positive_length, allow_hyphen_values = true)]
    #[arg(requires = "source_file")]
    thickness: Option<f64>,

    /// The source gives depths as negative numbers
    #[arg(long, requires = "source_file")]
    negate_source: bool,

    /// The side of a cell, for a DEM that does not give it
    #[arg(long, value_name = "METRES", value_parser = parse_positive_length, allow_hyphen_values = true)]
    #[arg(alias = "cellsize", requires = "dem")]
    cell_size: Option<f64>,

    /// The unit of the DEM's altitudes, in place of any that its file gives
    #[arg(long, value_name = "UNIT", requires = "dem")]
    dem_unit: Option<Unit>,

    /// The unit of a source raster's thicknesses, in place of any that its file gives
    #[arg(long, value_name = "UNIT", requires = "source_file")]
    source_unit: Option<Unit>,

    #[command(flatten)]
    pub(super) rules: Rules,
}

impl Input {
    /// Reads the terrain and builds its model, to be explained, tuned or precompiled. With none, it is the benchmark's.
    pub fn model(&self, console: Console) -> Result<Model> {
        let slide = match self.paths() {
            Some(_) => self.terrain(console)?.slide(self.rules),
            None => {
                console.note("There is no --dem; using the terrain of the `landslide` benchmark");
                benchmark::LARGE.slide(Sample::get()?, self.rules)
            }
        };
        Ok(model(&slide))
    }

    /// The DEM's and the source's.
    pub(super) fn paths(&self) -> Option<[&Path; 2]> {
        Some([self.dem.as_deref()?, self.source_file.as_deref()?])
    }

    pub(super) fn terrain(&self, console: Console) -> Result<Terrain> {
        let Some([dem, source]) = self.paths() else {
            console.note("There is no --dem; using the built-in valley");
            return Ok(Terrain::valley());
        };
        console.note(format_args!("Reading {} and {}", dem.display(), source.display()));
        let Self { thickness, negate_source, cell_size, dem_unit, source_unit, .. } = *self;
        let files = Files { dem, source, thickness, negate_source, cell_size, dem_unit, source_unit };
        let (terrain, remarks) = files.read(self.rules)?;
        remarks.notes.iter().for_each(|note| console.note(note));
        remarks.warnings.iter().for_each(|warning| console.warn(warning));
        Ok(terrain)
    }
}
