//! Where NVRTC may be installed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

/// Newest first. Every release of NVRTC 11 from 11.2 on has the same name.
const NAMES: [&str; 4] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"];

/// Under a folder of Python's packages: for CUDA 13, and for earlier releases.
const PIP_FOLDERS: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];

/// The names that the system's loader is to look for, and then the libraries in the usual folders. Python is asked
/// only if the iterator gets that far.
pub(super) fn candidates() -> impl Iterator<Item = PathBuf> {
    static OF_PIP: LazyLock<Vec<PathBuf>> =
        LazyLock::new(|| python_path().iter().flat_map(|root| PIP_FOLDERS.map(|it| root.join(it))).collect());
    let sources: [fn() -> Vec<PathBuf>; 2] = [toolkit_folders, || OF_PIP.clone()];
    // A relative folder would let the working folder supply code.
    let folders = sources.into_iter().flat_map(|source| source()).filter(|folder| folder.is_absolute());
    let files = folders.flat_map(|folder| NAMES.map(|name| folder.join(name))).filter(|file| file.is_file());
    NAMES.into_iter().map(PathBuf::from).chain(files)
}

fn toolkit_folders() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let local = fs::read_dir("/usr/local").into_iter().flatten().flatten();
    let mut usual: Vec<_> =
        local.filter(|it| it.file_name().as_bytes().starts_with(b"cuda")).map(|it| it.path()).collect();
    usual.sort_by(|a, b| b.cmp(a));
    named.chain(usual).chain(["/opt/cuda".into()]).flat_map(|root| ["lib64", "lib"].map(|it| root.join(it))).collect()
}

/// Only Python knows where pip installs: that depends on its version, on the user and on any virtual environment.
fn python_path() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let listing = python.output().map(|output| output.stdout).unwrap_or_default();
    listing.split(|&byte| byte == b'\n').map(|line| Path::new(OsStr::from_bytes(line)).to_owned()).collect()
}
