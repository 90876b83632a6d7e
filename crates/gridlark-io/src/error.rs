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

/// Names the file in an error.
pub(crate) trait Context<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error { path: path.to_owned(), cause })
    }
}

pub(crate) fn another_series() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is damaged, or not of this series; move it away to begin anew")
}

/// A file that ends too soon is damaged.
pub(crate) fn cut_short(cause: io::Error) -> io::Error {
    if cause.kind() == io::ErrorKind::UnexpectedEof { another_series() } else { cause }
}

pub(crate) fn invalid_input(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
