//! Builds `shim.c` with the site's `mpicc`, by way of the kernel cache.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::device::cache::{Cache, Key};
use crate::{Error, Result};

const SOURCE: &str = include_str!("shim.c");

const INSTALL: &str = "load your site's MPI module, install one (on Debian and Ubuntu, `apt install libopenmpi-dev`), or \
                       name its mpicc in MPICC. For nodes that have no compiler, run `precompile` first";

/// The library, and where it came from, in words. `preferred` is looked for before `mpicc`, but in the same folders.
pub(super) fn shim(preferred: &str, cache: &Cache) -> Result<(Vec<u8>, String)> {
    let cache = cache.keeping();
    let build_with = |wrapper: PathBuf| Ok((build(&wrapper, &cache)?, format!("the MPI of {}", wrapper.display())));
    let built = find_wrapper(preferred).and_then(build_with);
    built.or_else(|error| Ok((cache.get(&precompiled_key()).ok_or(error)?, "the precompiled MPI".to_owned())))
}

/// Keeps the library for machines that cannot build it.
pub(crate) fn precompile_shim() -> Result<()> {
    let cache = Cache::for_user().keeping();
    cache.try_put(&precompiled_key(), &build(&find_wrapper("mpicc")?, &cache)?)
}

fn find_wrapper(preferred: &str) -> Result<PathBuf> {
    let named = env::var("MPICC").ok().filter(|name| !name.is_empty());
    let names = named.as_deref().map_or(vec![preferred, "mpicc"], |name| vec![name]);
    let path = env::var_os("PATH").unwrap_or_default();
    let here = names.iter().filter(|name| name.contains('/')).map(PathBuf::from);
    let on_path = env::split_paths(&path).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let missing = || Error::Unavailable(format!("`{}` was not found: {INSTALL}", names[names.len() - 1]));
    here.chain(on_path).find(|wrapper| wrapper.is_file()).ok_or_else(missing)
}

fn precompiled_key() -> Key {
    Key::new(&[SOURCE, env::consts::ARCH, "precompiled"])
}

fn build(wrapper: &Path, cache: &Cache) -> Result<Vec<u8>> {
    // The file behind the wrapper stands for the installation. Asking the wrapper would cost every rank a process.
    let real = wrapper.canonicalize().unwrap_or_else(|_| wrapper.to_owned());
    let version = real.metadata().map(|file| (file.len(), file.modified().ok())).ok();
    let command = |input: &Path| {
        let mut command = Command::new(wrapper);
        command.args(["-O1", "-fPIC", "-shared"]).arg(input).arg("-ldl");
        command
    };
    let failed =
        |why: &str| Error::Unavailable(format!("{} cannot build a library ({why}): {INSTALL}", wrapper.display()));
    cache.get_or_build(&Key::new(&[SOURCE, env::consts::ARCH, &format!("{real:?} {version:?}")]), || {
        cache.build_c("shim", SOURCE, command).map_err(|error| failed(&error.to_string()))?.map_err(|output| {
            let complaint = String::from_utf8_lossy(&output.stderr);
            failed(complaint.lines().find(|line| line.contains(char::is_alphabetic)).unwrap_or("it gave no reason"))
        })
    })
}
