//! One release of NVRTC, loaded. cudarc can load only the first that it finds, so its functions are bound here.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::{mem, ptr};

use libloading::os::unix;

use crate::device::bug;
use crate::device::toolchain::bindings;
use crate::{Error, Result};

/// Not an enum, since later releases add codes.
type Status = c_int;
const SUCCESS: Status = 0;
const BUILTIN_OPERATION_FAILURE: Status = 7;

type Program = *mut c_void;
type Text = *const c_char;
type Measure = unsafe extern "C" fn(Program, *mut usize) -> Status;
type Fetch = unsafe extern "C" fn(Program, *mut u8) -> Status;

// NVRTC 11.2 has all these functions.
bindings! {
    pub(super) struct Library {
        nvrtcVersion: fn(*mut c_int, *mut c_int) -> Status,
        nvrtcGetNumSupportedArchs: fn(*mut c_int) -> Status,
        nvrtcGetSupportedArchs: fn(*mut c_int) -> Status,
        nvrtcCreateProgram: fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> Status,
        nvrtcCompileProgram: fn(Program, c_int, *const Text) -> Status,
        nvrtcDestroyProgram: fn(*mut Program) -> Status,
        nvrtcGetCUBINSize: fn(Program, *mut usize) -> Status,
        nvrtcGetCUBIN: fn(Program, *mut u8) -> Status,
        nvrtcGetProgramLogSize: fn(Program, *mut usize) -> Status,
        nvrtcGetProgramLog: fn(Program, *mut u8) -> Status,
    }
}

/// Its major and minor version, and the architectures that it knows, such as `sm_90`.
pub(super) type Release = ([c_int; 2], Vec<String>);

pub(super) enum Outcome {
    Cubin(Vec<u8>),
    LacksBuiltins,
    Rejected { log: String },
}

impl Library {
    /// `None` if there is no such library, or if it is too old.
    pub fn open(path: &Path) -> Option<(Self, Release)> {
        // SAFETY: this loads NVIDIA's libraries, whose initialisers we have to trust. The types are those of `nvrtc.h`, and
        // each pointer is to as many integers as its function writes.
        unsafe {
            let library = Self::bind(unix::Library::new(path).ok()?).ok()?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            check((library.nvrtcVersion)(&mut major, &mut minor)).ok()?;
            check((library.nvrtcGetNumSupportedArchs)(&mut count)).ok()?;
            let mut numbers = vec![0; count as usize];
            check((library.nvrtcGetSupportedArchs)(numbers.as_mut_ptr())).ok()?;
            // NVRTC asks the loader for this by name. Some builds do not look beside themselves, but all accept one that
            // is already loaded.
            if path.is_absolute() {
                mem::forget(unix::Library::new(path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"))));
            }
            Some((library, ([major, minor], numbers.iter().map(|number| format!("sm_{number}")).collect())))
        }
    }

    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Outcome> {
        let c_string = |text: &str| CString::new(text).map_err(|_| bug("generated code holds a NUL"));
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, name, mut program) = (c_string(source)?, c"kernels.cu".as_ptr(), ptr::null_mut());
        // SAFETY: the strings end in NUL and outlive the program, which has no headers and is destroyed last. Each result
        // is copied to a buffer of the size that was asked for.
        unsafe {
            check((self.nvrtcCreateProgram)(&mut program, source.as_ptr(), name, 0, ptr::null(), ptr::null()))?;
            let fetch = |measure: Measure, copy: Fetch| {
                let mut size = 0;
                check(measure(program, &mut size))?;
                let mut bytes = vec![0; size];
                check(copy(program, bytes.as_mut_ptr())).map(|()| bytes)
            };
            let outcome = match (self.nvrtcCompileProgram)(program, pointers.len() as c_int, pointers.as_ptr()) {
                SUCCESS => fetch(self.nvrtcGetCUBINSize, self.nvrtcGetCUBIN).map(Outcome::Cubin),
                BUILTIN_OPERATION_FAILURE => Ok(Outcome::LacksBuiltins),
                status => fetch(self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog).map(|log| {
                    let log = String::from_utf8_lossy(&log);
                    Outcome::Rejected { log: format!("{}\nstatus {status}\n", log.trim_end_matches('\0')) }
                }),
            };
            (self.nvrtcDestroyProgram)(&mut program);
            outcome
        }
    }
}

fn check(status: Status) -> Result<()> {
    if status == SUCCESS { Ok(()) } else { Err(Error::Device(format!("NVRTC failed with status {status}"))) }
}
