//! What a test may lack, and be skipped for. `GRIDLARK_REQUIRE_BACKENDS` turns a skip into a failure, so that CI cannot
//! pass by testing nothing.

#![allow(dead_code, reason = "each test program uses a different part")]

use std::env;
use std::path::PathBuf;

/// Whether the caller must skip what needs `what`.
#[track_caller]
pub fn lacks(what: &str, is_present: bool) -> bool {
    if !is_present {
        assert!(env::var_os("GRIDLARK_REQUIRE_BACKENDS").is_none(), "this test needs {what}");
        eprintln!("skipped, for want of {what}");
    }
    !is_present
}

/// The folder in which `scripts/test` installs Python's file readers.
#[track_caller]
pub fn python_packages() -> Option<PathBuf> {
    let folder = env::var_os("GRIDLARK_PYTHON_PACKAGES").map(PathBuf::from);
    (!lacks("GRIDLARK_PYTHON_PACKAGES", folder.is_some())).then_some(folder?)
}

/// The folder of other people's data. It is never required, since no package provides it. If it is given, a file that
/// it lacks is a failure.
pub fn reference_folder() -> Option<PathBuf> {
    let folder = env::var_os("GRIDLARK_REFERENCE_DATA").map(PathBuf::from);
    if folder.is_none() {
        eprintln!("skipped, for want of GRIDLARK_REFERENCE_DATA");
    }
    folder
}
