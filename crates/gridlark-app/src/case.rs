//! What a program says about a run, beyond its model.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::outputs::Every;

/// The problem that a [`Run`](crate::Run) solves, and what it saves unless flags say otherwise.
///
/// A model's name alone converts into one.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) name: String,
    pub(crate) settings: Map<String, Value>,
    pub(crate) input_files: Vec<(String, Vec<u8>)>,
    pub(crate) fields: Vec<String>,
    pub(crate) diagnostics: Vec<String>,
    pub(crate) every: Every,
    pub(crate) own_files: Vec<String>,
    pub(crate) read_files: Vec<PathBuf>,
    pub(crate) is_streamed: bool,
    pub(crate) styles_own_pictures: bool,
    pub(crate) last_step: u64,
    pub(crate) end_time: Option<f64>,
}

impl Case {
    /// A case of the model with this name.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            settings: Map::new(),
            input_files: Vec::new(),
            fields: Vec::new(),
            diagnostics: Vec::new(),
            every: Every::End,
            own_files: Vec::new(),
            read_files: Vec::new(),
            is_streamed: false,
            styles_own_pictures: false,
            last_step: u64::MAX,
            end_time: None,
        }
    }

    /// Gives the step to stop at where `--steps` does not say. Without one, [`App::run`](crate::App::run) goes on until the
    /// model stops itself. A resumed run is refused if it would drop results from beyond this step.
    #[must_use]
    pub fn steps(self, last_step: u64) -> Self {
        Self { last_step, ..self }
    }

    /// Gives the time at which the model stops itself, for the progress bar, and so that the report can say if that
    /// ended the run.
    #[must_use]
    pub fn expected_end(self, time: f64) -> Self {
        Self { end_time: Some(time), ..self }
    }

    /// Records a setting that defines the problem. A checkpoint made with another value is refused, so leave out those
    /// that say when to stop or what to save.
    #[must_use]
    pub fn setting(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.insert(key.to_owned(), value.to_string().into());
        self
    }

    /// Keeps a copy of a small input file beside the results.
    #[must_use]
    pub fn input_file(mut self, name: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.input_files.push((name.to_owned(), contents.into()));
        self
    }

    /// Names an input that is too large to copy. If it is an earlier run's result, `--overwrite` does not delete it.
    #[must_use]
    pub fn reads(mut self, path: impl Into<PathBuf>) -> Self {
        self.read_files.push(path.into());
        self
    }

    /// Names the fields to save where `--save` does not. Any scalars among them join the diagnostics.
    #[must_use]
    pub fn fields(mut self, names: &[&str]) -> Self {
        self.fields = names.iter().map(|&name| name.to_owned()).collect();
        self
    }

    /// Names the scalars that make up the table of diagnostics.
    #[must_use]
    pub fn diagnostics(mut self, names: &[&str]) -> Self {
        self.diagnostics = names.iter().map(|&name| name.to_owned()).collect();
        self
    }

    /// Saves every so many steps where `--every` does not say. Otherwise only the final state is saved.
    #[must_use]
    pub fn every_steps(self, steps: u64) -> Self {
        Self { every: Every::Steps(steps), ..self }
    }

    /// Like [`Self::every_steps`], for the first step that reaches each multiple of `time`.
    #[must_use]
    pub fn every_time(self, time: f64) -> Self {
        Self { every: Every::Time(time), ..self }
    }

    /// Says that the program streams its input through the model, and writes the results itself. A signal then ends the
    /// run with no checkpoint, and of the flags for saving only `--format` is left, with `csv` or `netcdf`.
    #[must_use]
    pub fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }

    /// Says that the program draws pictures with [`style`](crate::RunConfig::style), so that `--range` and `--colours`
    /// have a use even if no field is saved.
    #[must_use]
    pub fn styles_own_pictures(self) -> Self {
        Self { styles_own_pictures: true, ..self }
    }

    /// Names the files that the program itself writes in the output folder, so that a later run moves them aside with
    /// the rest. In a name, `*` stands for any text and `#` for a number.
    #[must_use]
    pub fn own_files(mut self, names: &[&str]) -> Self {
        self.own_files = names.iter().map(|&name| name.to_owned()).collect();
        self
    }
}

impl From<&str> for Case {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}
