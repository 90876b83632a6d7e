//! Work that may take long. It runs without the GIL, its warnings become Python's, and a panic in it is an exception.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{panic, thread};

use gridlark_app::Message;
use pyo3::prelude::*;

use crate::errors::{Failure, Result, without_panic};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);
/// Twice that of a main thread, since kernels keep their local arrays on the stack.
const STACK_BYTES: usize = 16 << 20;

/// Results as JSON, and in words.
pub type Printout = (String, String);

/// What some work gave, and what it would have printed.
pub struct Outcome<T> {
    result: Result<T>,
    warnings: Vec<String>,
    printout: Printout,
}

impl<T> Outcome<T> {
    /// The work unwinds at a note once it `is_unwanted`.
    fn of(work: impl FnOnce() -> Result<T>, is_unwanted: Option<Arc<AtomicBool>>) -> Self {
        let said = Rc::new(RefCell::new((Vec::new(), Printout::default())));
        let heard = said.clone();
        let listen = move |message| match message {
            Message::Note(_) | Message::Writing if is_unwanted.as_ref().is_some_and(|it| it.load(Relaxed)) => {
                panic::resume_unwind(Box::new(()))
            }
            Message::Note(_) | Message::Writing => {}
            Message::Warning(text) => heard.borrow_mut().0.push(text),
            Message::Results(object, summary) => heard.borrow_mut().1 = (object.to_string(), summary),
        };
        let result = without_panic(|| gridlark_app::redirected(listen, work));
        let (warnings, printout) = said.take();
        Self { result, warnings, printout }
    }

    pub fn value(self, py: Python<'_>) -> PyResult<T> {
        for warning in self.warnings {
            py.import("gridlark.errors")?.call_method1("warn", (warning,))?;
        }
        Ok(self.result?)
    }

    pub fn printout(mut self, py: Python<'_>) -> PyResult<Printout> {
        let printout = std::mem::take(&mut self.printout);
        self.value(py).map(|_| printout)
    }
}

/// Does `work` on this thread, so signals wait for its end.
pub fn here<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Outcome<T> {
    py.detach(|| Outcome::of(work, None))
}

/// Does `work` on a thread of its own, while this one looks for signals. If a handler raises, as that of Ctrl-C does, this
/// returns at once, and the work ends in the background.
///
/// Work that `ranks` do together stays on this thread, since the program may go on to use MPI itself.
pub fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    ranks: &gridlark::Ranks,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<Outcome<T>> {
    on_helper(py, ranks, false, work)
}

/// The same, but after a signal the work also ends at its next note, or before it takes a folder. Tuning has a note for
/// each trial.
pub fn cancellably<T: Send + 'static>(
    py: Python<'_>,
    ranks: &gridlark::Ranks,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<Outcome<T>> {
    on_helper(py, ranks, true, work)
}

fn on_helper<T: Send + 'static>(
    py: Python<'_>,
    ranks: &gridlark::Ranks,
    cancels: bool,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<Outcome<T>> {
    if ranks.count() > 1 {
        return Ok(here(py, work));
    }
    let ((reply, answer), is_unwanted) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
    let (flag, answer) = (cancels.then(|| is_unwanted.clone()), Mutex::new(answer));
    let helper = thread::Builder::new().name("gridlark".to_owned()).stack_size(STACK_BYTES);
    helper.spawn(move || drop(reply.send(Outcome::of(work, flag))))?;
    loop {
        let waited = py.detach(|| answer.lock().expect("only this thread has it").recv_timeout(SIGNAL_INTERVAL));
        // The same Ctrl-C may have ended a compiler, whose error then matters less.
        if !waited.as_ref().is_ok_and(|outcome| outcome.result.is_ok()) {
            py.check_signals().inspect_err(|_| is_unwanted.store(true, Relaxed))?;
        }
        match waited {
            Ok(outcome) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Failure::Bug("a thread has gone".to_owned()).into()),
        }
    }
}
