//! CUDA text to a cubin. Going straight to machine code spares the driver a second compilation on loading.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;
use std::{fmt, ptr};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::exports_all;
use crate::device::cache::{Cache, Key, not_precompiled};
use crate::device::deep_stack::on_deep_stack;
use crate::{Error, Result};

/// Arithmetic as written, correctly rounded, with subnormals.
const OPTIONS: [&str; 4] = ["--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"];

/// Every NVRTC function that this file calls. NVRTC 11.2 has them all.
const FUNCTIONS: &[&str] = &[
    "nvrtcCompileProgram",
    "nvrtcCreateProgram",
    "nvrtcDestroyProgram",
    "nvrtcGetCUBIN",
    "nvrtcGetCUBINSize",
    "nvrtcGetNumSupportedArchs",
    "nvrtcGetProgramLog",
    "nvrtcGetProgramLogSize",
    "nvrtcGetSupportedArchs",
    "nvrtcVersion",
];

const INSTALL: &str = "install the CUDA toolkit, or the pip package `nvidia-cuda-nvrtc` (CUDA 13) or \
                       `nvidia-cuda-nvrtc-cu12`, and put the folder of libnvrtc on LD_LIBRARY_PATH";

const PRECOMPILER: &str = "the NVRTC that precompiled";

/// Proof that the library is loaded and has our functions, unless it has an `absence`.
pub(super) struct Nvrtc {
    pub major: c_int,
    minor: c_int,
    architectures: Vec<String>,
    /// Why this machine has no NVRTC, if this one is known only from what it left in the cache.
    absence: Option<Error>,
}

impl Nvrtc {
    pub fn load() -> Result<&'static Self> {
        static NVRTC: LazyLock<Result<Nvrtc>> = LazyLock::new(|| {
            Nvrtc::find().or_else(|absence| Nvrtc::recall(&absence, &Cache::for_user()).ok_or(absence))
        });
        NVRTC.as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self> {
        // SAFETY: this loads NVIDIA's library, whose initialisers we have to trust.
        let Some(library) = (unsafe { sys::is_culib_present().then(|| sys::culib()) }) else {
            return Err(Error::Unavailable(format!("NVRTC, the CUDA compiler library, was not found: {INSTALL}")));
        };
        if !exports_all(library, FUNCTIONS) {
            return Err(Error::Unavailable(format!("NVRTC is older than version 11.2: {INSTALL}")));
        }
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each pointer is to as many integers as the function writes.
        let numbers = unsafe {
            check(sys::nvrtcVersion(&mut major, &mut minor))?;
            check(sys::nvrtcGetNumSupportedArchs(&mut count))?;
            let mut numbers = vec![0; count as usize];
            check(sys::nvrtcGetSupportedArchs(numbers.as_mut_ptr()))?;
            numbers
        };
        let architectures = numbers.iter().map(|number| format!("sm_{number}")).collect();
        Ok(Self { major, minor, architectures, absence: None })
    }

    /// Lets a machine without NVRTC find what this one has compiled.
    pub fn remember(&self, cache: &Cache) -> Result<()> {
        let note = format!("{} {} {}", self.major, self.minor, self.architectures.join(" "));
        cache.try_put(&Key::new(&[PRECOMPILER]), note.as_bytes())
    }

    fn recall(absence: &Error, cache: &Cache) -> Option<Self> {
        let note = cache.text(&Key::new(&[PRECOMPILER]))?;
        let mut words = note.split(' ');
        let (major, minor) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { major, minor, architectures: words.map(str::to_owned).collect(), absence: Some(absence.clone()) })
    }

    pub fn require(&self, architecture: &str) -> Result<()> {
        if self.architectures.iter().any(|known| known == architecture) {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "{self} compiles for {} but not for {architecture}: install a version of NVRTC that does",
            self.architectures.join(", ")
        )))
    }

    pub fn compile(&self, source: &str, architecture: &str, cache: &Cache) -> Result<Vec<u8>> {
        self.require(architecture)?;
        let target = format!("--gpu-architecture={architecture}");
        let options = [&OPTIONS[..], &[&target]].concat();
        cache.get_or_build(&Key::new(&[&self.to_string(), &options.join(" "), source]), || {
            self.absence.iter().try_for_each(|absence| Err(not_precompiled(absence)))?;
            on_deep_stack(source, || {
                let program = Program::new(source)?;
                match program.compile(&options)? {
                    nvrtcResult::NVRTC_SUCCESS => program.cubin(),
                    nvrtcResult::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE => {
                        Err(Error::Unavailable(format!("{self} cannot find its libnvrtc-builtins: {INSTALL}")))
                    }
                    status => {
                        Err(cache.rejection(self, "kernels.cu", source, &format!("{}\n{status:?}\n", program.log()?)))
                    }
                }
            })
        })
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "NVRTC {}.{}", self.major, self.minor)
    }
}

struct Program {
    handle: nvrtcProgram,
    _source: CString,
}

impl Program {
    fn new(source: &str) -> Result<Self> {
        let (source, name, mut handle) = (c_string(source)?, c"kernels.cu", ptr::null_mut());
        // SAFETY: both strings end in NUL and outlive the program, which has no headers.
        check(unsafe {
            sys::nvrtcCreateProgram(&mut handle, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null())
        })?;
        Ok(Self { handle, _source: source })
    }

    fn compile(&self, options: &[&str]) -> Result<nvrtcResult> {
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and the options outlive the call.
        Ok(unsafe { sys::nvrtcCompileProgram(self.handle, pointers.len() as c_int, pointers.as_ptr()) })
    }

    fn cubin(&self) -> Result<Vec<u8>> {
        // SAFETY: the two functions are a pair.
        unsafe { self.fetch(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN) }
    }

    fn log(&self) -> Result<String> {
        // SAFETY: the two functions are a pair.
        let log = unsafe { self.fetch(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog) }?;
        Ok(String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned())
    }

    /// # Safety
    /// `copy` must write no more bytes than `measure` reports.
    unsafe fn fetch(
        &self,
        measure: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        copy: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that was asked for.
        unsafe {
            check(measure(self.handle, &mut size))?;
            let mut bytes = vec![0_u8; size];
            check(copy(self.handle, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.handle) };
    }
}

fn check(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| Error::Device(format!("NVRTC failed with {status:?}")))
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Device("generated code holds a NUL; this is a bug in Gridlark".to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::conformance::{assert_rejection, source};
    use crate::device::testing::optional;
    use crate::plan::Dialect;

    #[test]
    fn kernels_compile_without_a_gpu() {
        let Some(nvrtc) = optional("NVRTC", Nvrtc::load()) else { return };
        let folder = tempfile::tempdir().unwrap();
        let (cache, source) = (Cache::at(folder.path()), source(Dialect::Cuda));

        let cubin = nvrtc.compile(&source, "sm_80", &cache).unwrap();
        assert!(cubin.starts_with(b"\x7fELF"));
        assert_eq!(nvrtc.compile(&source, "sm_80", &cache).unwrap(), cubin);
        assert_ne!(nvrtc.compile(&source, "sm_75", &cache).unwrap(), cubin);
        assert!(matches!(nvrtc.compile(&source, "sm_1", &cache), Err(Error::Unavailable(_))));
        assert_rejection(|source| nvrtc.compile(source, "sm_80", &cache).err());

        nvrtc.remember(&cache).unwrap();
        let absent = Nvrtc::recall(&Error::Unavailable("none here".to_owned()), &cache).unwrap();
        assert_eq!(absent.compile(&source, "sm_80", &cache).unwrap(), cubin);
        assert!(absent.compile(&source, "sm_90", &cache).unwrap_err().to_string().contains("not precompiled"));
    }
}
