//! The rasters, the picture and the animation. Only the first rank holds and writes them, one at a time.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use gridlark::{Element, Simulation};
use gridlark_app::{Console, Error, Options, Result, for_each_row};
use gridlark_io::{Raster, ReliefGif, ReliefMap};

use super::files::extension;
use super::{NEVER, Terrain};

const RASTERS: [&str; 3] = ["thickness", "peak", "arrival"];
const PICTURE_FILE: &str = "landslide.png";
const ANIMATION_FILE: &str = "landslide.gif";
const USUAL_MARKER: f64 = -9999.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RasterFormat {
    /// GeoTIFF
    #[value(aliases = ["tiff", "geotiff"])]
    Tif,
    /// ESRI ASCII
    #[value(alias = "ascii")]
    Asc,
}

impl RasterFormat {
    pub fn like(dem: &Path) -> Self {
        if ["asc", "txt", "gz"].contains(&&*extension(dem)) { Self::Asc } else { Self::Tif }
    }

    fn file(self, stem: &str) -> String {
        format!("{stem}.{}", if self == Self::Tif { "tif" } else { "asc" })
    }
}

/// The files that a run may write, with those that a GIS would take to belong to them.
pub fn file_names(format: RasterFormat, is_animated: bool) -> Vec<String> {
    let systems = RASTERS.iter().filter(|_| format == RasterFormat::Asc).map(|stem| format!("{stem}.prj"));
    let pictures = [PICTURE_FILE].into_iter().chain(is_animated.then_some(ANIMATION_FILE)).map(str::to_owned);
    RASTERS.iter().map(|stem| format.file(stem)).chain(systems).chain(pictures).collect()
}

/// The first rank gets a state's values, as a raster has them, and the others none. Collective.
pub fn fetch<E: Element>(simulation: &mut Simulation, name: &str, to_real: impl Fn(E) -> f64) -> Result<Vec<f64>> {
    let count = if simulation.ranks().is_first() { simulation.shape(name)?.iter().product() } else { 0 };
    let mut values = vec![0.0; count];
    for_each_row(simulation, name, |y, row| {
        values[y * row.len()..].iter_mut().zip(row).for_each(|(value, &found)| *value = to_real(found));
    })?;
    Ok(values)
}

pub struct Maps<'a> {
    terrain: &'a Terrain,
    folder: PathBuf,
    format: RasterFormat,
    relief: ReliefMap,
    console: Console,
}

impl<'a> Maps<'a> {
    pub fn new(terrain: &'a Terrain, format: RasterFormat, options: &Options) -> Result<Self> {
        let relief = ReliefMap::new(terrain.dem(), "thickness", Some("m"), options.style("thickness"));
        let folder = options.create_out_folder()?.to_owned();
        Ok(Self { terrain, folder, format, relief, console: options.console() })
    }

    /// Warns of the files of an earlier leg that a resumed run leaves behind.
    pub fn warn_of_stale_files(&self, is_animated: bool) {
        let others = RasterFormat::value_variants().iter().filter(|&&format| format != self.format);
        let maps = others.map(|format| (format.file(RASTERS[0]), "the `--raster-format` is another"));
        for (name, why) in maps.chain((!is_animated).then(|| (ANIMATION_FILE.to_owned(), "there is no `--animate`"))) {
            if self.folder.join(&name).exists() {
                self.console.warn(format_args!("{name} is not kept up to date, since {why}"));
            }
        }
    }

    /// Its scale is the source's, so a resumed run has the same. It keeps any frames up to the step `kept`.
    pub fn open_animation(&self, kept: Option<u64>) -> Result<ReliefGif> {
        let (path, range) = (self.folder.join(ANIMATION_FILE), self.relief.range_for(self.terrain.source()));
        Ok(match kept {
            Some(step) => self.relief.resume_gif(&path, range, step)?,
            None => self.relief.begin_gif(&path, range)?,
        })
    }

    pub fn draw(&self, thickness: &[f64], step: u64) -> Result<()> {
        Ok(self.relief.write_png(self.folder.join(PICTURE_FILE), thickness, step)?)
    }

    /// Saves one of the states. NODATA is where the DEM has it, unless `--nodata value` has let the flow in.
    pub fn write(&self, name: &str, mut values: Vec<f64>) -> Result<()> {
        let (marker, is_steps) = (marker(self.terrain.dem().nodata()), name == "arrival");
        let dry = if is_steps { NEVER.into() } else { 0.0 };
        let is_blank = |(index, value): &(usize, &mut f64)| **value == dry && self.terrain.is_nodata_at(*index);
        values.iter_mut().enumerate().filter(is_blank).for_each(|(_, value)| *value = marker);

        let raster = Raster::new(self.terrain.place().clone(), values, Some(marker)).map_err(Error::failure)?;
        let raster = if is_steps { raster } else { raster.with_unit("metre") };
        let (path, is_whole) = (self.folder.join(self.format.file(name)), f64::from(marker as i32) == marker);
        let written = if is_steps && is_whole { raster.write_integers(&path) } else { raster.write(&path) }?;
        written.warnings.iter().for_each(|warning| self.console.warn(warning));
        Ok(())
    }

    pub fn describe(&self, is_animated: bool) -> String {
        let mut names = file_names(self.format, is_animated);
        names.retain(|name| self.folder.join(name).exists() && !name.ends_with(".prj"));
        format!("The maps are in {}: {}", self.folder.display(), names.join(", "))
    }
}

/// The DEM's own, unless a thickness or a step could be mistaken for it.
fn marker(of_dem: Option<f64>) -> f64 {
    of_dem.filter(|marker| !(NEVER.into()..=i32::MAX.into()).contains(marker)).unwrap_or(USUAL_MARKER)
}

#[test]
fn no_result_can_equal_the_marker() {
    assert_eq!([None, Some(0.0), Some(-1.0), Some(255.0), Some(65535.0)].map(marker), [USUAL_MARKER; 5]);
    assert_eq!([-32768.0, -3.4e38, 1e38].map(Some).map(marker), [-32768.0, -3.4e38, 1e38]);
    assert!(marker(Some(f64::NAN)).is_nan());
}
