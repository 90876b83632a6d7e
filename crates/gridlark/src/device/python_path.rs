//! The folders of Python's packages, where pip may have put a compiler.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

static FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Gives the `sys.path` of the Python that has loaded this library, before any device is opened.
pub fn set_python_path(folders: Vec<PathBuf>) {
    FOLDERS.get_or_init(|| folders);
}

/// A relative folder would let the working folder supply code, so those are left out.
pub(super) fn python_path() -> impl Iterator<Item = &'static PathBuf> {
    FOLDERS.get_or_init(ask_python).iter().filter(|folder| folder.is_absolute())
}

/// Only Python knows where pip installs: that depends on its version, on the user and on any virtual environment.
fn ask_python() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let listing = python.output().map(|output| output.stdout).unwrap_or_default();
    listing.split(|&byte| byte == b'\n').map(|line| Path::new(OsStr::from_bytes(line)).to_owned()).collect()
}
