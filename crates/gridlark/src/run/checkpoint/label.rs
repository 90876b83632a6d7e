//! What a program says about the simulation that it saves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Says which problem a [`Checkpoint`](super::Checkpoint) belongs to, beyond what its states and their grids show.
#[derive(Clone, Debug)]
pub struct Label {
    pub(super) words: Words,
    pub(super) allows_changed_equations: bool,
}

/// Apart from [`Label`], so that serde is no part of the public interface.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Words {
    pub model: String,
    pub settings: BTreeMap<String, String>,
    pub notes: BTreeMap<String, String>,
}

impl Label {
    /// For the model with this name. A checkpoint that was saved under another is refused.
    pub fn new(model: &str) -> Self {
        Self { words: Words { model: model.to_owned(), ..Words::default() }, allows_changed_equations: false }
    }

    /// Adds a setting that defines the problem. A checkpoint whose settings differ is refused.
    #[must_use]
    pub fn setting(mut self, key: &str, value: impl ToString) -> Self {
        self.words.settings.insert(key.to_owned(), value.to_string());
        self
    }

    /// Adds something of the program's own, which is never compared, and which
    /// [`Checkpoint::note`](super::Checkpoint::note) gives back.
    #[must_use]
    pub fn note(mut self, key: &str, value: impl ToString) -> Self {
        self.words.notes.insert(key.to_owned(), value.to_string());
        self
    }

    /// Accepts a checkpoint whose states were [updated by other equations](super::Checkpoint::changed_equations). This is
    /// not saved.
    #[must_use]
    pub fn allow_changed_equations(self) -> Self {
        Self { allows_changed_equations: true, ..self }
    }
}
