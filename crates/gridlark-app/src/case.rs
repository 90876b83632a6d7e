//! What a program says about a run, beyond its model.

use serde_json::{Map, Value};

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
}

impl Case {
    /// A case of the model with this name.
    pub fn new(name: &str) -> Self {
        let name = name.to_owned();
        Self { name, settings: Map::new(), input_files: Vec::new(), fields: Vec::new(), diagnostics: Vec::new() }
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

    /// Names the fields to save where `--save` does not.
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
}

impl From<&str> for Case {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}
