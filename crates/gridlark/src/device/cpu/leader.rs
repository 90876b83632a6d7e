//! Who takes the place of thread 0 in a queue's pool: the caller, or a thread of the queue's own. With those, one caller
//! can keep the cores of several memory nodes busy at once.

use std::mem;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use crate::device::{bug, cores};
use crate::{Error, Result};

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Does jobs in order, and finishes them before it is dropped. Without a thread, the caller does each at once.
pub(super) struct Leader(Option<(Sender<Job<'static>>, JoinHandle<()>)>);

impl Leader {
    /// It has a thread of its own if it is given a `core` for that.
    pub fn new(core: Option<usize>) -> Result<Self> {
        let Some(core) = core else { return Ok(Self(None)) };
        let (jobs, inbox) = mpsc::channel::<Job>();
        let thread = thread::Builder::new().name("gridlark-0".to_owned()).spawn(move || {
            cores::confine_to(&[core]);
            inbox.into_iter().for_each(|job| job());
        });
        Ok(Self(Some((jobs, thread.map_err(|error| Error::Device(format!("cannot start a thread: {error}")))?))))
    }

    pub fn is_caller(&self) -> bool {
        self.0.is_none()
    }

    /// The result is for [`wait`].
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
        let (reply, answer) = mpsc::channel();
        let job = move || drop(reply.send(work()));
        match &self.0 {
            // If the thread has gone, so has `reply`, and whoever waits for it finds out.
            Some((jobs, _)) => drop(jobs.send(Box::new(job))),
            None => job(),
        }
        answer
    }

    /// Returns when `work` and all earlier jobs are done.
    pub fn run(&self, work: impl FnOnce() + Send) -> Result<()> {
        if self.is_caller() {
            work();
            return Ok(());
        }
        // SAFETY: the wait ends only when the job has been run or abandoned, so what it borrows outlives its use.
        wait(self.start(unsafe { mem::transmute::<Job<'_>, Job<'static>>(Box::new(work)) }))
    }
}

pub(super) fn wait<T>(answer: Receiver<T>) -> Result<T> {
    answer.recv().map_err(|_| bug("a thread of the cpu device has ended"))
}

impl Drop for Leader {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}
