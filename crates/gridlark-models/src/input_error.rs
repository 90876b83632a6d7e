//! A place in an input file, and what is the matter there.

/// What is wrong in an input file. As a warning, it is what can be run but was probably not meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
#[non_exhaustive]
pub struct InputError {
    /// The name that was given for the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// What is the matter.
    pub message: String,
}
