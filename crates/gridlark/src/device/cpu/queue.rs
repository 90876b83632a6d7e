//! A queue that does its work at once, which keeps it in order.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::allocation::Allocation;
use super::module::{Callback, CpuKernel};
use super::pool::Pool;
use crate::Result;
use crate::device::buffers::Buffers;
use crate::device::{Address, Buffer, Dispatch, ProgressCallback, Queue, Rows};

/// Fewer are not worth another thread.
const WORDS_PER_COPY: usize = 1 << 13;

pub(super) struct CpuQueue {
    pool: Arc<Pool>,
    buffers: Buffers<Allocation>,
    /// One for each thread of the pool, which is the first to touch it.
    scratch: Vec<Allocation>,
    scratch_words: usize,
    /// Kept so that a launch allocates nothing.
    arguments: Arguments,
    launch_time: Duration,
    callback: Option<ProgressCallback>,
}

struct Arguments(Vec<*mut c_void>);

// SAFETY: the pointers are followed only by kernels, during the launch that stored them.
unsafe impl Send for Arguments {}
// SAFETY: only kernels follow the pointers, and the caller of `launch` promises that their groups do not race.
unsafe impl Sync for Arguments {}

impl CpuQueue {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self {
            pool,
            buffers: Buffers::new(),
            scratch: Vec::new(),
            scratch_words: 0,
            arguments: Arguments(Vec::new()),
            launch_time: Duration::ZERO,
            callback: None,
        }
    }

    fn reserve_scratch(&mut self, words: usize) -> Result<()> {
        if self.scratch.is_empty() || words > self.scratch_words {
            self.scratch.clear();
            self.scratch = (0..self.pool.threads()).map(|_| Allocation::zeroed(words, 0)).collect::<Result<_>>()?;
            self.scratch_words = words;
        }
        Ok(())
    }
}

impl Queue for CpuQueue {
    fn mark(&mut self) -> Result<()> {
        Ok(())
    }

    fn await_mark(&mut self) -> Result<()> {
        Ok(())
    }

    fn address(&mut self, buffer: Buffer) -> Result<Address> {
        Ok(Address::Host(self.buffers.get(buffer)?.start()))
    }

    fn holds_caller(&self) -> bool {
        true
    }

    fn set_progress_callback(&mut self, callback: Option<ProgressCallback>) {
        self.callback = callback;
    }

    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        // Serial number 0 is the scratch's.
        let mut allocation = Allocation::zeroed(words, self.buffers.len() + 1)?;
        allocation.spread_over(&self.pool);
        Ok(self.buffers.insert(allocation, words))
    }

    fn alias(&mut self, buffer: Buffer, offset: usize) -> Result<Buffer> {
        self.buffers.alias(buffer, offset, |whole| whole.tail(offset))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        let start = self.buffers.holding(buffer, offset, words.len())?.start();
        // SAFETY: the range was checked, no kernel is running, and buffers are never lent out, so `words` is elsewhere.
        unsafe { ptr::copy_nonoverlapping(words.as_ptr(), start.add(offset), words.len()) };
        Ok(())
    }

    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()> {
        let allocation = &*self.buffers.holding(buffer, rows.offset, rows.span(words))?;
        let groups = (words.len() / WORDS_PER_COPY).clamp(1, self.pool.threads());
        let copy = |_: usize, group: u32| {
            let [first, end] = [group as usize, group as usize + 1].map(|it| it * rows.count / groups);
            for (row, words) in (first..end).zip(words[first * rows.length..].chunks(rows.length)) {
                let start = rows.offset + row * rows.stride;
                // SAFETY: as in `write`, and the groups have different rows, which do not overlap.
                unsafe { ptr::copy_nonoverlapping(words.as_ptr(), allocation.start().add(start), rows.length) };
            }
        };
        // SAFETY: `copy` does not panic, since `span` has checked that `words` has all the rows.
        unsafe { self.pool.run(groups as u32, &copy) };
        Ok(())
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        let start = self.buffers.holding(buffer, offset, words)?.start();
        // SAFETY: the range was checked, and no kernel is running.
        unsafe { start.add(offset).write_bytes(0, words) };
        Ok(())
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let start = self.buffers.holding(buffer, offset, words.len())?.start();
        // SAFETY: as in `write`.
        unsafe { ptr::copy_nonoverlapping(start.add(offset), words.as_mut_ptr(), words.len()) };
        Ok(())
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let (kernel, groups, _) = dispatch.for_backend::<CpuKernel>()?;
        self.reserve_scratch(dispatch.geometry.scratch_words)?;
        self.arguments.0.clear();
        for &buffer in &dispatch.buffers {
            self.arguments.0.push(self.buffers.get(buffer)?.start().cast());
        }

        let (buffers, scratch, callback) = (&self.arguments, &self.scratch, &self.callback);
        let run_group = |thread: usize, group: u32| {
            let callback = callback.as_ref().filter(|_| thread == 0).inspect(|callback| callback()).map(Callback::new);
            let (uniforms, scratch) = (dispatch.uniforms.as_ptr(), scratch[thread].start().cast());
            // SAFETY: the caller vouches for the kernel, and no other thread has this scratch.
            unsafe { (kernel.entry)(buffers.0.as_ptr(), uniforms, group.into(), scratch, callback.as_ref()) }
        };
        // SAFETY: `run_group` does not panic: no callback does, and there is scratch for every thread.
        unsafe { self.pool.run(groups, &run_group) };
        Ok(())
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        self.reserve_scratch(dispatch.geometry.scratch_words)?;
        let began = Instant::now();
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch(dispatch) }?;
        self.launch_time = began.elapsed();
        Ok(())
    }

    fn launch_time(&mut self) -> Result<Duration> {
        Ok(self.launch_time)
    }
}
