//! A run's settings, as plain data.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Instant;

use gridlark::{Choices, Model, Precision, Program};
use gridlark_io::Style;

use crate::outputs::{Format, SaveConfig};
use crate::selection::{DeviceConfig, resolve_choices};
use crate::{Console, Error, Result};

pub(crate) const DEFAULT_FOLDER: &str = "gridlark-out";

/// All that [`Run::start`](crate::Run::start) needs besides the model and its case.
///
/// A program with a command line gets one from [`Options`](crate::Options), and each field has the meaning of its
/// flag. Any other program starts from the default:
///
/// ```
/// use gridlark::prelude::*;
/// use gridlark_app::{Run, RunConfig};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let mut config = RunConfig::default();
/// config.devices.names = "reference".to_owned();
/// config.out = folder.path().join("results");
/// config.steps = Some(10);
///
/// let mut run = Run::start("empty", &Model::new(Grid::new([8])), &config)?;
/// run.advance_to(run.last_step())?;
/// run.finish()?;
/// assert_eq!(run.simulation().step(), 10);
/// # Ok::<(), gridlark_app::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunConfig {
    /// Where to run.
    pub devices: DeviceConfig,
    /// The steps between attempts to move the cuts between blocks.
    pub balance_every: Option<NonZeroU64>,
    /// The precision of real numbers, in place of the model's own.
    pub precision: Option<Precision>,
    /// The step to stop at, in place of the case's.
    pub steps: Option<u64>,
    /// The folder for output files.
    pub out: PathBuf,
    /// Whether the results that this run replaces are deleted, and not kept in a subfolder.
    pub overwrite: bool,
    /// What to save there.
    pub save: SaveConfig,
    /// When to save checkpoints, and which to resume from.
    pub checkpoints: CheckpointConfig,
    /// The choices that the planner must make.
    pub choices: Choices,
    /// Whether to ignore the choices that tuning has remembered.
    pub untuned: bool,
    /// Whether to time each kernel.
    pub profile: bool,
    /// Whether the report is printed as JSON.
    pub json: bool,
    /// Whether notes, the progress bar and the summary are left out.
    pub quiet: bool,
    /// Whether SIGINT, SIGTERM and SIGHUP save a checkpoint and stop the run. That installs handlers for the rest of
    /// the process, so it is off by default. `Options` turns it on.
    pub handle_signals: bool,
    /// The program's own flags, if a command line says all that it will do. Without them a resumed run cannot know that
    /// it repeats the last one, and so keeps a copy of the results that it replaces.
    pub(crate) own_arguments: Option<Vec<OsString>>,
    /// When the command line was read, if there is one.
    pub(crate) launched: Option<Instant>,
}

impl Default for RunConfig {
    fn default() -> Self {
        Self {
            devices: DeviceConfig::default(),
            balance_every: None,
            precision: None,
            steps: None,
            out: DEFAULT_FOLDER.into(),
            overwrite: false,
            save: SaveConfig::default(),
            checkpoints: CheckpointConfig::default(),
            choices: Choices::default(),
            untuned: false,
            profile: false,
            json: false,
            quiet: false,
            handle_signals: false,
            own_arguments: None,
            launched: None,
        }
    }
}

impl RunConfig {
    /// The step that `--steps` says to stop at.
    pub fn steps(&self) -> Option<u64> {
        self.steps
    }

    /// The folder named by `--out`, created if need be. Ask after the run starts, so bad input leaves no trace.
    pub fn create_out_folder(&self) -> Result<&Path> {
        let refusal = |cause| Error::input(format!("cannot create the output folder {}: {cause}", self.out.display()));
        fs::create_dir_all(&self.out).map_err(refusal)?;
        Ok(&self.out)
    }

    /// Compiles `model` as a run would, and does `work` with the program. If that finds a device too small, `auto` goes on
    /// to the next. Collective.
    #[doc(hidden)]
    pub fn compile<T>(&self, model: &Model, work: impl Fn(&Program) -> gridlark::Result<T>) -> Result<(Program, T)> {
        let console = self.console();
        if let Some(precision) = self.precision {
            model.set_precision(precision);
        }
        let (_, (outcome, program)) = self.devices.select("Running on", model.precision(), console, |cluster| {
            let choices = resolve_choices(self.choices.clone(), self.untuned, model, cluster, console)?;
            let program = Program::compile_with(model, cluster, &choices)?;
            Ok((work(&program)?, program))
        })?;
        program.warnings().iter().for_each(|warning| console.warn(warning));
        Ok((program, outcome))
    }

    /// Where notes and warnings go.
    pub fn console(&self) -> Console {
        Console { json: self.json, quiet: self.quiet }
    }

    /// Whether `--format` names this one, such as `netcdf`, for a program that writes its own files.
    pub fn has_format(&self, name: &str) -> bool {
        name.parse::<Format>().is_ok_and(|format| self.save.format.iter().flatten().any(|&given| given == format))
    }

    /// How `--range` and `--colours` ask for a field to be drawn, for a program that draws its own pictures.
    pub fn style(&self, field: &str) -> Style {
        self.save.style(field)
    }
}

/// When a run saves checkpoints, and which it resumes from.
#[derive(Clone, Debug, Default, Hash)]
#[non_exhaustive]
pub struct CheckpointConfig {
    /// The steps between checkpoints. A resumed run inherits this, unless it is given again.
    pub every: Option<NonZeroU64>,
    /// The checkpoint to go on from, if any.
    pub resume: Option<Resume>,
    /// Whether to resume even if the model's equations are not those that made the checkpoint.
    pub allow_changed_equations: bool,
}

/// The checkpoint that a run goes on from.
#[derive(Clone, Debug, Hash)]
#[non_exhaustive]
pub enum Resume {
    /// The newest whole one in the output folder.
    Newest,
    /// The one in this file.
    From(PathBuf),
}
