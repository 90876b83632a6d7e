//! The failures to write a file, to read one, and to use two inputs together.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A file could not be written. What was at its path before is still there.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
#[non_exhaustive]
pub struct WriteError {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What went wrong. Its kind is [`io::ErrorKind::InvalidInput`] if the data does not fit the format.
    pub cause: io::Error,
}

/// A file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
#[non_exhaustive]
pub struct ReadError {
    /// The file at fault.
    pub path: PathBuf,
    /// What went wrong, with the line or the cell if there is one.
    pub cause: io::Error,
}

/// Inputs do not fit together, such as two rasters on different grids. The message names their files.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(pub(crate) String);

/// Names the file in an error.
pub(crate) trait Context<T> {
    fn at(self, path: &Path) -> Result<T, WriteError>;
    fn reading(self, path: &Path) -> Result<T, ReadError>;
}

impl<T> Context<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, WriteError> {
        self.map_err(|cause| WriteError { path: path.to_owned(), cause })
    }

    fn reading(self, path: &Path) -> Result<T, ReadError> {
        self.map_err(|cause| ReadError { path: path.to_owned(), cause })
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

pub(crate) fn invalid_data(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// A decoder's own words say little to a user, so they come second.
pub(crate) fn damaged(cause: impl Display) -> io::Error {
    invalid_data(format!("it is damaged or cut short ({:.200})", cause.to_string().trim()))
}

/// A failure to read that is not the system's is the archive's.
pub fn explained(cause: io::Error) -> io::Error {
    if cause.raw_os_error().is_some() { cause } else { damaged(cause) }
}
