//! A queue with a thread of its own, so that one caller can keep the cores of several memory nodes busy at once.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use core_affinity::CoreId;

use super::queue::CpuQueue;
use crate::device::{Address, Buffer, Dispatch, Queue, Rows, bug};
use crate::{Error, Result};

type Job = Box<dyn FnOnce(&mut Worker) + Send>;

pub(super) struct Detached {
    /// `None` once it is closing.
    jobs: Option<Sender<Job>>,
    thread: Option<JoinHandle<()>>,
    mark: Option<Receiver<Result<()>>>,
}

struct Worker {
    queue: CpuQueue,
    /// Nobody waits for a launch, so its error goes to whoever asks next.
    health: Result<()>,
}

impl Detached {
    pub fn new(queue: CpuQueue, core: usize) -> Result<Self> {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let thread = thread::Builder::new().name("gridlark-0".to_owned()).spawn(move || {
            core_affinity::set_for_current(CoreId { id: core });
            let mut worker = Worker { queue, health: Ok(()) };
            inbox.into_iter().for_each(|job| job(&mut worker));
        });
        let thread = thread.map_err(|error| Error::Device(format!("cannot start a thread: {error}")))?;
        Ok(Self { jobs: Some(jobs), thread: Some(thread), mark: None })
    }

    fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut CpuQueue) -> Result<T> + Send + 'static,
    ) -> Receiver<Result<T>> {
        let (reply, answer) = mpsc::channel();
        let job = move |worker: &mut Worker| {
            let outcome = worker.health.clone().and_then(|()| work(&mut worker.queue));
            worker.health = outcome.as_ref().map(drop).map_err(Error::clone);
            let _ = reply.send(outcome);
        };
        // If the thread has gone, so has `reply`, and whoever waits for it finds out.
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Box::new(job)));
        answer
    }

    fn ask<T: Send + 'static>(&self, work: impl FnOnce(&mut CpuQueue) -> Result<T> + Send + 'static) -> Result<T> {
        wait(&self.submit(work))
    }
}

fn wait<T>(answer: &Receiver<Result<T>>) -> Result<T> {
    answer.recv().map_err(|_| bug("a thread of the cpu device has ended"))?
}

impl Queue for Detached {
    fn mark(&mut self) -> Result<()> {
        self.mark = Some(self.submit(|_| Ok(())));
        Ok(())
    }

    fn await_mark(&mut self) -> Result<()> {
        self.mark.take().as_ref().map_or(Ok(()), wait)
    }

    fn address(&mut self, buffer: Buffer) -> Result<Address> {
        self.ask(move |queue| queue.address(buffer))
    }

    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        self.ask(move |queue| queue.allocate(words))
    }

    fn alias(&mut self, buffer: Buffer, offset: usize) -> Result<Buffer> {
        self.ask(move |queue| queue.alias(buffer, offset))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        let words = words.to_vec();
        self.ask(move |queue| queue.write(buffer, offset, &words))
    }

    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()> {
        let words = words.to_vec();
        self.ask(move |queue| queue.write_rows(buffer, rows, &words))
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        self.ask(move |queue| queue.clear(buffer, offset, words))
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let mut copy = vec![0; words.len()];
        words.copy_from_slice(&self.ask(move |queue| queue.read(buffer, offset, &mut copy).map(|()| copy))?);
        Ok(())
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_timed(dispatch) }
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch { kernel, geometry, buffers, uniforms } = dispatch.clone();
        let (kernel, uniforms) = (kernel.clone(), uniforms.to_vec());
        // SAFETY: the caller vouches for the kernel, and jobs run in order.
        self.submit(move |queue| unsafe {
            queue.launch_timed(&Dispatch { kernel: &kernel, geometry, buffers, uniforms: &uniforms })
        });
        Ok(())
    }

    fn launch_time(&mut self) -> Result<Duration> {
        self.ask(CpuQueue::launch_time)
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        self.jobs = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
