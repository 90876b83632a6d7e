//! Help for tests that need something a machine may lack.

use std::fs;
use std::path::Path;

use crate::{Error, Result};

/// Imitates files of the system, each of which holds a line.
pub(super) fn write_files<const COUNT: usize>(folder: &Path, files: [&str; COUNT], texts: [&str; COUNT]) {
    for (file, text) in files.map(|file| folder.join(file)).into_iter().zip(texts) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("{text}\n")).unwrap();
    }
}

/// What was found, or `None` if it is not installed and the test should be skipped.
///
/// `GRIDLARK_REQUIRE_BACKENDS` turns the skip into a failure, so that CI cannot pass by testing nothing.
#[track_caller]
pub(crate) fn optional<T>(what: &str, found: Result<T>) -> Option<T> {
    match found {
        Ok(found) => Some(found),
        Err(Error::Unavailable(reason)) if std::env::var_os("GRIDLARK_REQUIRE_BACKENDS").is_none() => {
            eprintln!("skipped, for want of {what}: {reason}");
            None
        }
        Err(error) => panic!("this test needs {what}: {error}"),
    }
}
