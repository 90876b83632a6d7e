//! Which columns to solve, and the model that takes them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use gridlark::{Model, Ranks};
use gridlark_app::{Benchmark, Case, Console, Error, Result};

use super::benchmark::{SOLAR, Solar};
use super::files::{self, Profile, Profiles};
use super::heights::{self, Height};
use super::{Concern, Tables, Warning, model};

/// The least batch. With so few sizes, most inputs find their kernels in the cache.
const SMALL_BATCH: usize = 256;
/// The most layers in a batch, over all its columns, unless `--batch` says otherwise. They take about 0.5 GB.
/// Any models for other heights share as many again.
pub const BATCH_LAYERS: usize = 300_000;

/// Solar radiation in columns of the atmosphere
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    #[command(flatten)]
    source: Source,

    /// In place of COLUMNS, so many columns of the benchmark
    #[arg(long, value_name = "N", conflicts_with_all = ["columns", "tables", "batch", "no_air_above"])]
    workload: Option<NonZeroUsize>,
}

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Source {
    /// A folder with columns.csv and layers.csv, or a NetCDF file in the RFMIP layout; if left out, a standard
    /// atmosphere with and without a cloud
    columns: Option<PathBuf>,

    /// A folder with NASA's four look-up tables, in place of the built-in fit to them
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,

    /// Which experiment of an RFMIP file to take, counted from 1
    #[arg(long, value_name = "N", default_value = "1", requires = "columns")]
    experiment: NonZeroUsize,

    /// The columns that are read and solved at a time, at least one for each device [default: up to 4096 of 72 layers]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,

    /// Add no standard air and ozone above a column whose top is below the 5 hPa level, as NASA's code adds none; its
    /// first layer then heats far too much
    #[arg(long)]
    no_air_above: bool,
}

/// What a first reading finds. It has checked every value.
#[derive(Default)]
pub struct Survey {
    pub columns: usize,
    pub sunlit: usize,
    /// The most of any column.
    pub layers: usize,
    /// Those of the models, from the lowest up.
    pub heights: Vec<Height>,
    /// The columns for each number of layers.
    counts: BTreeMap<usize, usize>,
    pub name_bytes: usize,
    /// The columns that get a layer on top.
    pub with_air_above: usize,
    warnings: Vec<Warning>,
    /// The name of the column that each of those points to.
    names: Vec<String>,
}

impl Survey {
    fn add(&mut self, profile: &Profile, adds_air_above: bool) {
        self.columns += 1;
        self.sunlit += usize::from(profile.is_sunlit());
        self.layers = self.layers.max(profile.layers());
        *self.counts.entry(profile.layers()).or_default() += 1;
        self.name_bytes = self.name_bytes.max(profile.name.len());
        self.with_air_above += usize::from(adds_air_above && profile.air.lacks_air_above(0));
        profile.warnings.iter().for_each(|warning| warning.add_to(&mut self.warnings));
        self.names.resize_with(self.warnings.len(), || files::quoted(&profile.name));
    }

    /// That with the most work, whose model is the run's own.
    pub fn main_height(&self) -> Height {
        *self.heights.iter().max_by_key(|it| it.layers * it.columns).expect("there is a column")
    }

    /// Those of the run's model, which has room for the air above if any column needs it.
    pub fn model_layers(&self) -> usize {
        self.main_height().layers + usize::from(self.with_air_above > 0)
    }

    pub fn clipped_values(&self) -> usize {
        self.warnings.iter().filter(|it| matches!(it.concern, Concern::RoundOff(_))).map(|it| it.count).sum()
    }
}

impl Input {
    /// Reads the columns and builds their model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        match self.workload {
            Some(columns) => Solar { columns: columns.get(), ..SOLAR }.prepared_model(console),
            None => self.source.load(console).map(|(model, ..)| model),
        }
    }

    /// The same, and then those that solvers compile for the columns of other heights, with and without the air above.
    pub fn all_models(&self, console: Console) -> Result<Vec<Model>> {
        if self.workload.is_some() {
            return self.model(console).map(|model| vec![model]);
        }
        let (main, survey, tables) = self.source.load(console)?;
        let others = survey.heights.iter().filter(|&&height| height != survey.main_height());
        let sizes = others.flat_map(|&height| {
            let batch = self.source.batch(&survey, height);
            (0..=usize::from(survey.with_air_above > 0)).map(move |above| (batch, height.layers + above))
        });
        Ok([main].into_iter().chain(sizes.map(|(batch, layers)| model(batch, layers, &tables))).collect())
    }
}

impl Source {
    pub fn load(&self, console: Console) -> Result<(Model, Survey, Tables)> {
        if let Some(batch) = self.batch
            && let ranks = Ranks::world()?.count()
            && batch.get() < ranks
        {
            return Err(Error::input(format!("`--batch` is {batch}, but each of the {ranks} ranks needs a column")));
        }
        let tables = self.tables.as_deref().map_or_else(|| Ok(Tables::fitted()), Tables::read).map_err(Error::input)?;
        self.columns.iter().for_each(|path| console.note(format_args!("Reading {}", path.display())));
        let (profiles, ignored) = self.open()?;
        if !ignored.is_empty() {
            console.warn(format_args!(
                "these columns mean nothing to the scheme, and are ignored: {}",
                ignored.join(", ")
            ));
        }
        let mut survey = Survey::default();
        for profile in profiles {
            survey.add(&profile.map_err(Error::input)?, self.adds_air_above());
        }
        if let (0, Some(path)) = (survey.columns, &self.columns) {
            return Err(Error::input(format!("{} has no columns", path.display())));
        }
        survey.warnings.iter().zip(&survey.names).for_each(|(warning, name)| console.warn(warning.describe(name)));
        survey.heights = heights::choose(&survey.counts);
        let batch = self.batch(&survey, survey.main_height());
        Ok((model(batch, survey.model_layers(), &tables), survey, tables))
    }

    /// The columns of the model for one of the survey's heights.
    pub fn batch(&self, survey: &Survey, Height { layers, columns }: Height) -> usize {
        let share = if layers == survey.main_height().layers { 1 } else { survey.heights.len() };
        self.batch.map_or(usual_batch(columns, share * layers), NonZeroUsize::get)
    }

    pub fn adds_air_above(&self) -> bool {
        !self.no_air_above
    }

    /// Which look-up tables are used, in words.
    pub fn tables(&self) -> String {
        self.tables.as_ref().map_or("built-in fit".to_owned(), |folder| format!("read from {}", folder.display()))
    }

    /// Also the headings that are ignored.
    pub fn open(&self) -> Result<(Profiles, Vec<String>)> {
        if let Some(path) = &self.columns {
            let are_sheets = files::folder_of_sheets(path).is_some();
            if are_sheets && self.experiment.get() > 1 {
                return Err(Error::input("`--experiment` is for a NetCDF file, and these columns are in CSV"));
            } else if !are_sheets && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv")) {
                return Err(Error::input(format!(
                    "cannot use {}: name a folder that has columns.csv and layers.csv",
                    path.display()
                )));
            }
        }
        files::open(self.columns.as_deref(), self.experiment.get()).map_err(Error::input)
    }

    pub fn case(&self) -> Case {
        let tables = self.tables.as_ref().map_or("fitted".into(), |folder| folder.to_string_lossy());
        let case = Case::new("solar").setting("tables", tables).setting("experiment", self.experiment);
        let case = case.setting("air_above", self.adds_air_above());
        self.columns.iter().fold(case, |case, path| case.setting("columns", path.display()).reads(path))
    }
}

/// The batch for so many sunlit columns. A few still get a small batch, if memory allows.
pub fn usual_batch(columns: usize, layers: usize) -> usize {
    columns.next_power_of_two().max(SMALL_BATCH).min(1 << (BATCH_LAYERS / layers.max(1)).max(1).ilog2())
}
