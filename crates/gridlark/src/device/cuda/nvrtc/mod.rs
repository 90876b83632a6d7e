//! CUDA text to a cubin. Going straight to machine code spares the driver a second compilation on loading.
//!
//! A machine may have several releases of NVRTC. `search` lists the places, and the first that suits is taken.

mod library;
mod search;

use std::collections::BTreeSet;
use std::ffi::c_int;

use itertools::Itertools;

use self::library::{Library, Outcome, Release};
use crate::device::cache::{Cache, Key};
use crate::device::toolchain::{not_precompiled, on_deep_stack};
use crate::{Error, Result};

/// Arithmetic as written, correctly rounded, with subnormals. The dialect is the default from NVRTC 12 on, but that of
/// NVRTC 11 is too old for sweeps.
const OPTIONS: [&str; 5] = ["--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"];

const PRECOMPILER: &str = "the NVRTC that precompiled, in JSON";

/// What a compiler must suit.
#[derive(Clone, Copy)]
pub(super) struct Need<'a> {
    /// Such as `sm_90`.
    pub architecture: &'a str,
    /// The newest major version of CUDA that the driver supports, if there is a driver.
    pub driver_major: Option<c_int>,
}

#[derive(derive_more::Display)]
#[display("NVRTC {}.{}", version[0], version[1])]
pub(super) struct Nvrtc {
    version: [c_int; 2],
    architectures: Vec<String>,
    /// Why this machine has none that suits, if this one is known only from what it left in the cache.
    library: Result<Library>,
}

impl Nvrtc {
    pub fn find(need: Need, cache: &Cache) -> Result<Self> {
        let installed = search::candidates().filter_map(|path| Library::open(&path));
        Self::choose(installed.map(|(library, release)| Self::new(release, Ok(library))), need)
            .or_else(|absence| Self::recall(&absence, cache).filter(|it| it.objection(need).is_none()).ok_or(absence))
    }

    fn new((version, architectures): Release, library: Result<Library>) -> Self {
        Self { version, architectures, library }
    }

    fn choose(installed: impl Iterator<Item = Self>, need: Need) -> Result<Self> {
        let mut objections = BTreeSet::new();
        for nvrtc in installed {
            match nvrtc.objection(need) {
                Some(objection) => objections.insert(objection),
                None => return Ok(nvrtc),
            };
        }
        if objections.is_empty() {
            objections.insert("NVRTC, the CUDA compiler library, was not found in version 11.2 or later".to_owned());
        }
        Err(Error::Unavailable(format!("{}: {}", objections.iter().join("; "), need.cure())))
    }

    fn objection(&self, need: Need) -> Option<String> {
        if let Some(major) = need.driver_major.filter(|&major| major < self.version[0]) {
            return Some(format!("{self} is too new for a driver of CUDA {major}"));
        }
        let knows_gpu = self.architectures.iter().any(|known| known == need.architecture);
        (!knows_gpu).then(|| format!("{self} does not compile for {}", need.architecture))
    }

    /// Lets a machine without NVRTC find what this one has compiled.
    pub fn remember(&self, cache: &Cache) -> Result<()> {
        cache.remember(&Key::new(&[PRECOMPILER]), &(self.version, &self.architectures))
    }

    fn recall(absence: &Error, cache: &Cache) -> Option<Self> {
        Some(Self::new(cache.recall(&Key::new(&[PRECOMPILER]))?, Err(absence.clone())))
    }

    pub fn compile(&self, source: &str, architecture: &str, cache: &Cache) -> Result<Vec<u8>> {
        let target = format!("--gpu-architecture={architecture}");
        let options = [&OPTIONS[..], &[&target]].concat();
        cache.get_or_build(&Key::new(&[&self.to_string(), &options.join(" "), source]), || {
            let library = self.library.as_ref().map_err(not_precompiled)?;
            match on_deep_stack(source, || library.compile(source, &options))? {
                Outcome::Cubin(cubin) => Ok(cubin),
                Outcome::LacksBuiltins => Err(Error::Unavailable(format!(
                    "{self} cannot find its libnvrtc-builtins: install it again, or put the folder of that library on \
                     LD_LIBRARY_PATH"
                ))),
                Outcome::Rejected { log } => Err(cache.rejection(self, "kernels.cu", source, &log)),
            }
        })
    }
}

impl Need<'_> {
    /// Names the newest release that would do.
    fn cure(self) -> String {
        let newest_for_gpu = match self.architecture.trim_start_matches("sm_").parse() {
            Ok(..50_u32) => 11,
            Ok(50..75) => 12,
            _ => 13,
        };
        let major = self.driver_major.map_or(newest_for_gpu, |major| major.min(newest_for_gpu));
        let package = if major < 13 { format!("nvidia-cuda-nvrtc-cu{major}") } else { "nvidia-cuda-nvrtc".to_owned() };
        format!("run `pip install --upgrade {package}`, or install a toolkit of CUDA {major} and name it in CUDA_HOME")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::conformance::{assert_rejection, source};
    use crate::device::testing::optional;
    use crate::plan::Dialect;

    #[test]
    fn kernels_compile_without_a_gpu() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, source) = (Cache::at(folder.path()), source(Dialect::Cuda));
        let find = |architecture| Nvrtc::find(Need { architecture, driver_major: None }, &cache);
        let Some(nvrtc) = optional("NVRTC", find("sm_80")) else { return };

        let cubin = nvrtc.compile(&source, "sm_80", &cache).unwrap();
        assert!(cubin.starts_with(b"\x7fELF"));
        assert_eq!(nvrtc.compile(&source, "sm_80", &cache).unwrap(), cubin);
        assert_ne!(nvrtc.compile(&source, "sm_75", &cache).unwrap(), cubin);
        assert!(matches!(find("sm_1"), Err(Error::Unavailable(_))));
        assert_rejection(|source| nvrtc.compile(source, "sm_80", &cache).err());

        nvrtc.remember(&cache).unwrap();
        let absent = Nvrtc::recall(&Error::Unavailable("none here".to_owned()), &cache).unwrap();
        assert_eq!(absent.compile(&source, "sm_80", &cache).unwrap(), cubin);
        assert!(absent.compile(&source, "sm_90", &cache).unwrap_err().to_string().contains("not precompiled"));
    }

    #[test]
    fn the_first_release_that_suits_the_driver_and_the_gpu_is_taken() {
        let releases = [([13, 0], "sm_80 sm_120"), ([12, 9], "sm_70 sm_80 sm_120"), ([11, 8], "sm_35 sm_70 sm_80")];
        let chosen = |count: usize, architecture, major| {
            let installed = releases[..count].iter().map(|&(version, known)| {
                Nvrtc::new((version, known.split(' ').map_into().collect()), Err(Error::Unavailable(String::new())))
            });
            let chosen = Nvrtc::choose(installed, Need { architecture, driver_major: Some(major) });
            chosen.map_or_else(|error| error.to_string(), |nvrtc| nvrtc.to_string())
        };
        assert_eq!([13, 12, 11].map(|major| chosen(3, "sm_80", major)), ["NVRTC 13.0", "NVRTC 12.9", "NVRTC 11.8"]);
        assert_eq!(["sm_70", "sm_35"].map(|gpu| chosen(3, gpu, 13)), ["NVRTC 12.9", "NVRTC 11.8"]);
        for (refusal, cause, package) in [
            (chosen(1, "sm_80", 12), "NVRTC 13.0 is too new", "nvrtc-cu12`"),
            (chosen(1, "sm_70", 13), "does not compile for sm_70", "nvrtc-cu12`"),
            (chosen(0, "sm_80", 11), "not found", "nvrtc-cu11`"),
            (chosen(0, "sm_80", 13), "not found", "nvrtc`"),
        ] {
            assert!(refusal.contains(cause) && refusal.contains(package), "{refusal}");
        }
    }
}
