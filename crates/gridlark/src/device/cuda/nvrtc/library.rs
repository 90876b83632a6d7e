//! One release of NVRTC, loaded. cudarc can load only the first that it finds, so its functions are bound here.

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr;

use cudarc::nvrtc::sys::nvrtcProgram;

use crate::device::bug;
use crate::{Error, Result};

/// Not an enum, since later releases add codes.
type Status = c_int;
const SUCCESS: Status = 0;
const BUILTIN_OPERATION_FAILURE: Status = 7;

type Texts = *const *const c_char;
type Measure = unsafe extern "C" fn(nvrtcProgram, *mut usize) -> Status;
type Fetch = unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> Status;

pub(super) struct Library {
    pub version: [c_int; 2],
    /// Such as `sm_90`.
    pub architectures: Vec<String>,
    create: unsafe extern "C" fn(*mut nvrtcProgram, *const c_char, *const c_char, c_int, Texts, Texts) -> Status,
    compile: unsafe extern "C" fn(nvrtcProgram, c_int, Texts) -> Status,
    destroy: unsafe extern "C" fn(*mut nvrtcProgram) -> Status,
    cubin: (Measure, Fetch),
    log: (Measure, Fetch),
}

pub(super) enum Outcome {
    Cubin(Vec<u8>),
    LacksBuiltins,
    Rejected { log: String },
}

impl Library {
    /// `None` if there is no such library, or if it is older than 11.2, which has all these functions.
    pub fn open(path: &Path) -> Option<Self> {
        let library = load_for_good(path)?;
        macro_rules! function {
            ($name:literal) => {
                *library.get($name).ok()?
            };
        }
        // SAFETY: the types are those of `nvrtc.h`, and each pointer is to as many integers as its function writes.
        let opened = unsafe {
            let get_version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status = function!("nvrtcVersion");
            let [get_count, get_numbers]: [unsafe extern "C" fn(*mut c_int) -> Status; 2] =
                [function!("nvrtcGetNumSupportedArchs"), function!("nvrtcGetSupportedArchs")];
            let (mut major, mut minor, mut count) = (0, 0, 0);
            check(get_version(&mut major, &mut minor)).and(check(get_count(&mut count))).ok()?;
            let mut numbers = vec![0; count as usize];
            check(get_numbers(numbers.as_mut_ptr())).ok()?;
            Self {
                version: [major, minor],
                architectures: numbers.iter().map(|number| format!("sm_{number}")).collect(),
                create: function!("nvrtcCreateProgram"),
                compile: function!("nvrtcCompileProgram"),
                destroy: function!("nvrtcDestroyProgram"),
                cubin: (function!("nvrtcGetCUBINSize"), function!("nvrtcGetCUBIN")),
                log: (function!("nvrtcGetProgramLogSize"), function!("nvrtcGetProgramLog")),
            }
        };
        // NVRTC asks the loader for this by name. Some builds do not look beside themselves, but all accept one that is
        // already loaded.
        let [major, minor] = opened.version;
        if path.is_absolute() {
            load_for_good(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")));
        }
        Some(opened)
    }

    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Outcome> {
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, name, mut program) = (c_string(source)?, c"kernels.cu", ptr::null_mut());
        // SAFETY: the strings end in NUL and outlive the program, which has no headers and is destroyed last.
        unsafe {
            check((self.create)(&mut program, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null()))?;
            let outcome = match (self.compile)(program, pointers.len() as c_int, pointers.as_ptr()) {
                SUCCESS => fetch(program, self.cubin).map(Outcome::Cubin),
                BUILTIN_OPERATION_FAILURE => Ok(Outcome::LacksBuiltins),
                status => fetch(program, self.log).map(|log| {
                    let log = String::from_utf8_lossy(&log);
                    Outcome::Rejected { log: format!("{}\nstatus {status}\n", log.trim_end_matches('\0')) }
                }),
            };
            (self.destroy)(&mut program);
            outcome
        }
    }
}

fn load_for_good(path: &Path) -> Option<&'static libloading::Library> {
    // SAFETY: this loads NVIDIA's library, whose initialisers we have to trust.
    Some(Box::leak(Box::new(unsafe { libloading::Library::new(path) }.ok()?)))
}

/// # Safety
/// The program must be live, and `copy` must write no more bytes than `measure` reports.
unsafe fn fetch(program: nvrtcProgram, (measure, copy): (Measure, Fetch)) -> Result<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the buffer has the size that was asked for.
    unsafe {
        check(measure(program, &mut size))?;
        let mut bytes = vec![0_u8; size];
        check(copy(program, bytes.as_mut_ptr().cast()))?;
        Ok(bytes)
    }
}

fn check(status: Status) -> Result<()> {
    if status == SUCCESS { Ok(()) } else { Err(Error::Device(format!("NVRTC failed with status {status}"))) }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| bug("generated code holds a NUL"))
}
