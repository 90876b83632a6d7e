//! A compiled library, loaded into this process.

use std::ffi::c_void;
use std::sync::Arc;
use std::{fs, io};

use libloading::Library;

use crate::device::cache::Cache;
use crate::device::{Kernel, ProgressCallback, bug};
use crate::{Error, Result};

type Entry = unsafe extern "C" fn(
    buffers: *const *mut c_void,
    uniforms: *const i64,
    group: i64,
    scratch: *mut c_void,
    callback: Option<&Callback>,
);

/// `progress` in the prelude. A kernel passes `run` the callback itself.
#[repr(C)]
pub(super) struct Callback<'a> {
    run: extern "C" fn(&Callback),
    callback: &'a ProgressCallback,
}

impl<'a> Callback<'a> {
    pub fn new(callback: &'a ProgressCallback) -> Self {
        extern "C" fn run(callback: &Callback) {
            (callback.callback)();
        }
        Self { run, callback }
    }
}

pub(super) struct CpuKernel {
    pub entry: Entry,
    _library: Arc<Library>,
}

/// Loads a private copy of `binary`. Mapping the cache's own file would crash the run if that were later truncated,
/// or replaced from another node of a network file system.
pub(super) fn load(binary: &[u8], kernel_names: &[String], cache: &Cache) -> Result<Vec<Kernel>> {
    let library = cache.in_workspace(|folder| {
        let path = folder.join("kernels.so");
        fs::write(&path, binary)?;
        // SAFETY: the library is our own generated code, which has no initialisers or finalisers.
        unsafe { Library::new(&path) }.map_err(|error| io::Error::other(with_cause(&error)))
    });
    let library = Arc::new(library.map_err(|error| {
        Error::Device(format!("cannot load compiled kernels ({error}): TMPDIR must be writable and allow running code"))
    })?);

    let find = |name: &String| -> Result<Kernel> {
        // SAFETY: every generated kernel has the type `Entry`, and the pointer is kept together with its library.
        let entry = *unsafe { library.get::<Entry>(name.as_str()) }
            .map_err(|_| bug(format_args!("no kernel is called `{name}`")))?;
        Ok(Arc::new(CpuKernel { entry, _library: library.clone() }))
    };
    kernel_names.iter().map(find).collect()
}

/// The loader's own words are in the error's source.
fn with_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
