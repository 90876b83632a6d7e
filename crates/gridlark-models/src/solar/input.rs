//! Which columns to solve, and the model that takes them.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gridlark::{Model, Ranks};
use gridlark_app::{Benchmark, Case, Console, Error, Result};

use super::benchmark::{SOLAR, Solar};
use super::files::{self, Profiles};
use super::{Tables, Variable, model};

/// The least batch. With so few sizes, most inputs find their kernels in the cache.
const SMALL_BATCH: usize = 256;
/// The most layers in a batch, over all its columns, unless `--batch` says otherwise. They take about 0.5 GB.
const BATCH_LAYERS: usize = 300_000;
/// In hPa. If no column reaches it, the unit is likely to be wrong.
const HIGHEST_GROUND: f64 = 150.0;

/// Solar radiation in columns of the atmosphere
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    #[command(flatten)]
    source: Source,

    /// In place of COLUMNS, so many columns of the benchmark
    #[arg(long, value_name = "N", conflicts_with_all = ["columns", "tables", "batch"])]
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
}

/// What a first reading finds. It has checked every value.
#[derive(Default)]
pub struct Survey {
    pub columns: usize,
    pub sunlit: usize,
    /// The most of any column.
    pub layers: usize,
    pub name_bytes: usize,
}

impl Input {
    /// Reads the columns and builds their model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        match self.workload {
            Some(columns) => Solar { columns: columns.get(), ..SOLAR }.prepared_model(console),
            None => self.source.load(console).map(|(model, _)| model),
        }
    }
}

impl Source {
    pub fn load(&self, console: Console) -> Result<(Model, Survey)> {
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
        let (mut survey, mut deepest) = (Survey::default(), 0.0_f64);
        for profile in profiles {
            let profile = profile.map_err(Error::input)?;
            deepest = deepest.max(profile.air.value(Variable::Pressure, 0, profile.layers()));
            survey.columns += 1;
            survey.sunlit += usize::from(profile.is_sunlit());
            (survey.layers, survey.name_bytes) =
                (survey.layers.max(profile.layers()), survey.name_bytes.max(profile.name.len()));
        }
        if let (0, Some(path)) = (survey.columns, &self.columns) {
            return Err(Error::input(format!("{} has no columns", path.display())));
        }
        if deepest < HIGHEST_GROUND {
            console.warn(format_args!("no pressure is above {deepest} hPa; check their unit"));
        }
        let largest = 1 << (BATCH_LAYERS / survey.layers).ilog2();
        let usual = survey.columns.next_power_of_two().max(SMALL_BATCH).min(largest);
        Ok((model(self.batch.map_or(usual, NonZeroUsize::get), survey.layers, &tables), survey))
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
        self.columns.iter().fold(case, |case, path| case.setting("columns", path.display()).reads(path))
    }
}
