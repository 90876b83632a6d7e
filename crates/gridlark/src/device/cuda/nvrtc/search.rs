//! Where NVRTC may be installed.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs};

use crate::device::python_path::python_path;

/// Newest first. Every release of NVRTC 11 from 11.2 on has the same name.
const NAMES: [&str; 4] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"];

/// Under a folder of Python's packages: for CUDA 13, and for earlier releases.
const PIP_FOLDERS: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];

/// The names that the system's loader is to look for, and then the libraries in the usual folders. Python is asked
/// only if the iterator gets that far.
pub(super) fn candidates() -> impl Iterator<Item = PathBuf> {
    let of_pip = || python_path().flat_map(|root| PIP_FOLDERS.map(|it| root.join(it))).collect();
    let sources: [fn() -> Vec<PathBuf>; 2] = [toolkit_folders, of_pip];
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
