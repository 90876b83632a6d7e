//! What stands between the host program and Rust: no panic gets out, and no floating-point mode gets in.

use std::cell::RefCell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gridlark_models::solar;

const FAILED: c_int = 1;
const BAD_INPUT: c_int = 2;
const UNAVAILABLE: c_int = 3;

thread_local! {
    pub static LAST_MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

pub struct Failure {
    code: c_int,
    message: String,
}

/// Room for the `fenv_t` of any system.
#[repr(C, align(16))]
struct Environment([u8; 128]);

unsafe extern "C" {
    fn feholdexcept(saved: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// Returns the code of the header. Climate models often trap on overflow, which planning meets on purpose.
pub fn guarded(work: impl FnOnce() -> Result<(), Failure>) -> c_int {
    let mut of_host = Environment([0; 128]);
    // SAFETY: there is room for the environment, and on Linux the last address is `FE_DFL_ENV`.
    unsafe {
        feholdexcept(&mut of_host);
        #[cfg(target_os = "linux")]
        fesetenv(std::ptr::without_provenance(usize::MAX));
    }
    let outcome = catch_unwind(AssertUnwindSafe(work));
    // SAFETY: it was saved above.
    unsafe { fesetenv(&of_host) };

    let bug = |_| Err(Failure { code: FAILED, message: "a panic; this is a bug in Gridlark".to_owned() });
    let Err(Failure { code, message }) = outcome.unwrap_or_else(bug) else { return 0 };
    LAST_MESSAGE.set(message);
    code
}

impl Failure {
    pub fn bad_input(message: impl ToString) -> Self {
        Self { code: BAD_INPUT, message: message.to_string() }
    }
}

impl From<gridlark::Error> for Failure {
    fn from(error: gridlark::Error) -> Self {
        let code = match error {
            gridlark::Error::Usage(_) | gridlark::Error::Model { .. } => BAD_INPUT,
            gridlark::Error::Unavailable(_) | gridlark::Error::OutOfMemory { .. } => UNAVAILABLE,
            _ => FAILED,
        };
        Self { code, message: error.to_string() }
    }
}

impl From<solar::Error> for Failure {
    fn from(error: solar::Error) -> Self {
        if let solar::Error::Device(cause) = error { cause.into() } else { Self::bad_input(error) }
    }
}
