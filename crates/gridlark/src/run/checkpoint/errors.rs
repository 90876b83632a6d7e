//! What can be wrong with a checkpoint's file.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::Error;

pub(super) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File { message: format!("cannot {verb} the checkpoint {}: {cause}", path.display()) }
}

pub(super) fn damaged(path: &Path, reason: impl Display) -> Error {
    Error::DamagedCheckpoint(format!("{} is damaged: {reason}", path.display()))
}

pub(super) fn cut_short(path: &Path, reason: impl Display) -> Error {
    Error::DamagedCheckpoint(format!("{} is cut short: {reason}", path.display()))
}
