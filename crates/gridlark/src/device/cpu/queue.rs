//! A queue whose leader does one thing at a time, which keeps it in order.

use std::ptr;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::allocation::Allocation;
use super::kernel::{Arguments, CpuKernel};
use super::leader::{Leader, wait};
use super::pool::Pool;
use crate::Result;
use crate::device::buffers::Buffers;
use crate::device::{Address, Buffer, Dispatch, HaloBuffer, ProgressCallback, Queue, Rows, Transfer};

/// Fewer are not worth another thread.
const WORDS_PER_COPY: usize = 1 << 13;

pub(super) struct CpuQueue {
    /// It comes first, so that its jobs end before the buffers are freed.
    leader: Leader,
    pool: Arc<Pool>,
    buffers: Buffers<Allocation>,
    /// Kept so that a launch allocates nothing.
    arguments: Arguments,
    mark: Option<Receiver<()>>,
    launch_time: Option<Receiver<Duration>>,
}

impl CpuQueue {
    pub fn new(pool: Arc<Pool>, leader: Leader) -> Self {
        let (buffers, arguments) = (Buffers(Vec::new()), Arguments::default());
        Self { leader, pool, buffers, arguments, mark: None, launch_time: None }
    }

    /// Sets the arguments, and returns the kernel, the number of groups, and whether they are brief.
    fn bind<'a>(&mut self, dispatch: &Dispatch<'a>) -> Result<(&'a CpuKernel, (u32, bool))> {
        let (kernel, groups, _) = dispatch.for_backend()?;
        if !self.arguments.has_scratch(dispatch.geometry.scratch_words) {
            // Launches that are still queued hold the old scratch.
            self.leader.run(|| ())?;
            self.arguments.renew_scratch(dispatch.geometry.scratch_words, self.pool.threads())?;
        }
        self.arguments.buffers.clear();
        for &buffer in &dispatch.buffers {
            self.arguments.buffers.push(self.buffers.holding(buffer, 0, 0)?.start());
        }
        Ok((kernel, (groups, dispatch.geometry.is_brief)))
    }
}

impl Queue for CpuQueue {
    fn holds_caller(&self) -> bool {
        self.leader.is_caller()
    }

    fn set_progress_callback(&mut self, callback: Option<ProgressCallback>) {
        self.arguments.callback = callback.filter(|_| self.holds_caller()).map(Arc::new);
    }

    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        // Serial number 0 is the scratch's.
        let mut allocation = Allocation::zeroed(words, self.buffers.0.len() + 1)?;
        self.leader.run(|| allocation.spread_over(&self.pool))?;
        Ok(self.buffers.insert(allocation, words))
    }

    fn alias(&mut self, buffer: Buffer, offset: usize) -> Result<Buffer> {
        let tail = self.buffers.holding(buffer, offset, 0)?.tail(offset);
        Ok(self.buffers.alias(buffer, offset, tail))
    }

    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()> {
        let allocation = &*self.buffers.holding(buffer, rows.offset, rows.span(words))?;
        let groups = (words.len() / WORDS_PER_COPY).clamp(1, self.pool.threads().min(rows.count));
        let copy = |_: usize, group: u32| {
            for row in group as usize * rows.count / groups..(group as usize + 1) * rows.count / groups {
                let (from, start) = (words[row * rows.length..].as_ptr(), rows.offset + row * rows.stride);
                // SAFETY: the range was checked, no kernel is running, and `words` is no part of a buffer.
                // The groups have different rows, which do not overlap.
                unsafe { ptr::copy_nonoverlapping(from, allocation.start().add(start), rows.length) };
            }
        };
        // SAFETY: `copy` does not panic, since `span` has checked that `words` has all the rows.
        self.leader.run(|| unsafe { self.pool.run(groups as u32, &copy) })
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        let allocation = self.buffers.holding(buffer, offset, words)?;
        // SAFETY: the range was checked, and no kernel is running.
        self.leader.run(|| unsafe { allocation.start().add(offset).write_bytes(0, words) })
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let from = self.buffers.holding(buffer, offset, words.len())?;
        // SAFETY: as in `write_rows`.
        self.leader.run(|| unsafe { from.start().add(offset).copy_to_nonoverlapping(words.as_mut_ptr(), words.len()) })
    }

    fn is_host(&self) -> bool {
        true
    }

    fn address(&mut self, buffer: Buffer) -> Result<Option<Address>> {
        self.leader.run(|| ())?;
        Ok(Some(Address::Host(self.buffers.holding(buffer, 0, 0)?.start().expose_provenance())))
    }

    fn mark(&mut self) -> Result<()> {
        self.mark = (!self.holds_caller()).then(|| self.leader.start(|| ()));
        Ok(())
    }

    fn await_mark(&mut self) -> Result<()> {
        self.mark.take().map_or(Ok(()), wait)
    }

    fn allocate_halos(&mut self, words: usize) -> Result<HaloBuffer> {
        let buffer = self.allocate(words)?;
        Ok(HaloBuffer { buffer, on_host: self.buffers.holding(buffer, 0, 0)?.start(), on_cuda: None })
    }

    unsafe fn start_copy(&mut self, buffer: Buffer, offset: usize, words: usize, transfer: Transfer) -> Result<()> {
        let (to, from) = transfer.ends(self.buffers.holding(buffer, offset, words)?.start().wrapping_add(offset));
        // A halo buffer is its own copy on the host.
        if to != from {
            // SAFETY: the buffer's range was checked, and the caller vouches for the rest.
            unsafe { ptr::copy_nonoverlapping(from, to, words) };
        }
        Ok(())
    }

    fn finish_copies(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        if !self.holds_caller() {
            // SAFETY: the caller vouches for the kernel.
            return unsafe { self.launch_timed(dispatch) };
        }
        let (kernel, groups) = self.bind(dispatch)?;
        // SAFETY: the caller vouches for the kernel.
        unsafe { kernel.run(&self.pool, groups, &self.arguments, dispatch.uniforms) };
        Ok(())
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        let (kernel, groups) = self.bind(dispatch)?;
        let (kernel, pool, arguments) = (kernel.clone(), self.pool.clone(), self.arguments.clone());
        let uniforms = dispatch.uniforms.to_vec();
        self.launch_time = Some(self.leader.start(move || {
            let began = Instant::now();
            // SAFETY: the caller vouches for the kernel, and jobs run in order.
            unsafe { kernel.run(&pool, groups, &arguments, &uniforms) };
            began.elapsed()
        }));
        Ok(())
    }

    fn launch_time(&mut self) -> Result<Duration> {
        self.launch_time.take().map_or(Ok(Duration::ZERO), wait)
    }
}
