//! Errors and panics, as the exceptions of `gridlark.errors`.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The last panic's message and place. It may have been on another thread than the one that reports it.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub type Result<T> = std::result::Result<T, Failure>;

/// What becomes an exception, once the thread is attached to the interpreter.
#[derive(Clone, Debug)]
pub enum Failure {
    Error(gridlark_app::Error),
    Bug(String),
}

impl<E: Into<gridlark_app::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub fn refuse<T>(message: impl ToString) -> Result<T> {
    Err(gridlark::Error::Usage(message.to_string()).into())
}

/// The hook is that of this library's own copy of `std`, so it changes nothing for other extensions.
pub fn keep_panics_quiet() {
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()));
}

pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| Err(Failure::Bug(LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).clone()));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| exception(py, failure).map_or_else(|other| other, Self::from_value))
    }
}

fn exception(py: Python<'_>, failure: Failure) -> PyResult<Bound<'_, PyAny>> {
    use gridlark::Error::*;
    let (errors, fields) = (py.import("gridlark.errors")?, PyDict::new(py));
    let error = match failure {
        Failure::Error(error) => error,
        Failure::Bug(panic) => {
            return errors.call_method1("InternalError", (format!("this is a bug in Gridlark: {panic}"),));
        }
    };
    let place = |location: &gridlark::SourceLocation| fields.set_item("place", (location.file(), location.line()));
    let mut text = error.to_string();
    let class = match error.of_library() {
        Some(Model { message, location, .. }) => {
            text.clone_from(message);
            place(location).map(|()| "ModelError")?
        }
        Some(Requirement { step, message, point, location, help, .. }) => {
            text.clone_from(message);
            fields.set_item("step", step)?;
            fields.set_item("index", Vec::from_iter(point.iter().rev()))?;
            fields.set_item("help", help)?;
            location.iter().try_for_each(place).map(|()| "RequirementError")?
        }
        Some(Usage(_)) => "UsageError",
        Some(OutOfMemory { .. }) => "OutOfMemoryError",
        Some(File { .. }) => "FileError",
        Some(DamagedCheckpoint(_) | ForeignCheckpoint(_)) => "CheckpointError",
        Some(_) => "DeviceError",
        None if error.exit_status() == 2 => "UsageError",
        None => "Error",
    };
    errors.call_method(class, (errors.call_method1("respelled", (text,))?,), Some(&fields))
}
