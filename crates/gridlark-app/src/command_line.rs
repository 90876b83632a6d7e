//! How this program was started. That is the process's own command line, unless an interpreter hosts the program.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

static HOSTED: Mutex<Option<CommandLine>> = Mutex::new(None);

/// A program and its arguments.
#[derive(Clone, Debug)]
pub struct CommandLine {
    /// The first is the program's name.
    pub words: Vec<OsString>,
    /// The file that has all of the program's code, if there is one.
    pub program: Option<PathBuf>,
}

impl CommandLine {
    /// Puts it in place of the process's own.
    pub fn adopt(self) {
        *HOSTED.lock().unwrap_or_else(PoisonError::into_inner) = Some(self);
    }

    pub(crate) fn get() -> Self {
        let hosted = HOSTED.lock().unwrap_or_else(PoisonError::into_inner).clone();
        hosted.unwrap_or_else(|| Self { words: env::args_os().collect(), program: env::current_exe().ok() })
    }
}
