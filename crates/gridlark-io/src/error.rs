//! The failure to write a file.

use std::io;
use std::path::{Path, PathBuf};

/// A file could not be written. What was at its path before is still there.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What went wrong. Its kind is [`io::ErrorKind::InvalidInput`] if the data does not fit the format.
    pub cause: io::Error,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

pub(crate) fn invalid_input(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
