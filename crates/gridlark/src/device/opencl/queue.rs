//! An in-order command queue and its buffers.

use std::ptr;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, ClError, DLOPEN_RUNTIME_LOAD_FAILED,
};
use opencl3::event::Event;
use opencl3::memory::{self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event, cl_mem};

use super::connection::Connection;
use super::program::ClKernel;
use super::storage::Storage;
use crate::device::buffers::{Buffers, WORD_BYTES, bytes_for};
use crate::device::{Buffer, Dispatch, HaloBuffer, Queue, Rows, Transfer};
use crate::{Error, Result};

/// A driver may hold launches back until it is flushed, but each flush costs a submission. So the gap between flushes
/// starts at one launch, which sets an idle device going, and doubles up to this.
const MAX_LAUNCHES_PER_FLUSH: usize = 16;

pub(super) struct ClQueue {
    mark: Option<Event>,
    timed_launch: Option<Event>,
    buffers: Buffers<Storage>,
    /// OpenCL has no call for page-locked memory, but drivers give it for a host buffer that stays mapped.
    pinned: Vec<(memory::Buffer<u64>, cl_mem)>,
    allocated_bytes: u64,
    commands: CommandQueue,
    /// Halos are copied on this queue while kernels run on the other.
    copies: CommandQueue,
    /// Profiling slows every command of a queue, so timed launches have their own, made on first use.
    timed_commands: Option<CommandQueue>,
    launches_since_wait: usize,
    connection: Arc<Connection>,
}

// SAFETY: the mappings in `pinned` belong to no thread, and all else is `Send`.
unsafe impl Send for ClQueue {}

impl ClQueue {
    pub fn new(connection: Arc<Connection>) -> Result<Self> {
        Ok(Self {
            mark: None,
            timed_launch: None,
            buffers: Buffers(Vec::new()),
            pinned: Vec::new(),
            allocated_bytes: 0,
            commands: connection.command_queue(0)?,
            copies: connection.command_queue(0)?,
            timed_commands: None,
            launches_since_wait: 0,
            connection,
        })
    }

    fn zeroed(&self, words: usize) -> Result<Storage, ClError> {
        let mut storage = Storage::new(&self.connection, words, self.buffers.0.len())?;
        // Memory is allocated on first use, so only waiting shows whether it is there.
        storage.clear(&self.commands, 0, words)?;
        self.commands.finish()?;
        Ok(storage)
    }

    /// An event costs a GPU some microseconds, and the usual wrapper always makes one. So this calls the driver itself.
    ///
    /// # Safety
    /// As for `launch`. `queue` must be one of this one's, and `event` must be null or writable.
    unsafe fn enqueue(&mut self, queue: cl_command_queue, dispatch: &Dispatch, event: *mut cl_event) -> Result<()> {
        let (kernel, groups, group_size) = dispatch.for_backend::<ClKernel>()?;
        let (items, group_size) = (groups as usize * group_size as usize, group_size as usize);
        let failed = self.connection.failed_to("launch a kernel");
        let mut kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        for (position, &buffer) in dispatch.buffers.iter().enumerate() {
            let storage = self.buffers.holding(buffer, 0, 0)?;
            // SAFETY: the kernel's first parameters are pointers to global memory.
            unsafe { kernel.bind(position, storage.serial, &storage.memory.get()) }.map_err(&failed)?;
        }
        for (position, uniform) in (dispatch.buffers.len()..).zip(dispatch.uniforms) {
            // SAFETY: the rest are 64-bit integers.
            unsafe { kernel.bind(position, uniform.cast_unsigned(), uniform) }.map_err(&failed)?;
        }
        let driver = cl3::load_library().as_ref().map_err(|_| failed(ClError(DLOPEN_RUNTIME_LOAD_FAILED)))?;
        let (kernel, no_offset, no_events) = (kernel.handle.get(), ptr::null(), ptr::null());
        match driver.clEnqueueNDRangeKernel(queue, kernel, 1, no_offset, &items, &group_size, 0, no_events, event) {
            Some(CL_SUCCESS) => Ok(()),
            status => Err(failed(ClError(status.unwrap_or(DLOPEN_RUNTIME_LOAD_FAILED)))),
        }
    }
}

impl Queue for ClQueue {
    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        let (needed, free) = (bytes_for(words), self.connection.free_memory().largest_buffer_bytes);
        let too_large = || Error::OutOfMemory { device: self.connection.device.report.name.clone(), needed, free };
        let bytes = usize::try_from(needed).ok().filter(|&bytes| bytes as u64 <= free).ok_or_else(too_large)?;
        let storage = self.zeroed(bytes / WORD_BYTES).map_err(|error| match error {
            ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY) => too_large(),
            _ => self.connection.failed_to("allocate memory")(error),
        })?;
        self.allocated_bytes += bytes as u64;
        self.connection.allocated_bytes.fetch_add(bytes as u64, Relaxed);
        Ok(self.buffers.insert(storage, words))
    }

    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()> {
        let storage = self.buffers.holding(buffer, rows.offset, rows.span(words))?;
        if !words.is_empty() {
            self.launches_since_wait = 0;
            storage.write_rows(&self.commands, rows, words).map_err(self.connection.failed_to("receive data"))?;
        }
        Ok(())
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        let storage = self.buffers.holding(buffer, offset, words)?;
        if words > 0 {
            storage.clear(&self.commands, offset, words).map_err(self.connection.failed_to("clear memory"))?;
        }
        Ok(())
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let storage = self.buffers.holding(buffer, offset, words.len())?;
        self.launches_since_wait = 0;
        let outcome =
            if words.is_empty() { self.commands.finish() } else { storage.read(&self.commands, offset, words) };
        outcome.map_err(self.connection.failed_to("finish its work"))
    }

    fn mark(&mut self) -> Result<()> {
        // SAFETY: the marker waits for no event.
        let mark = unsafe { self.commands.enqueue_marker_with_wait_list(&[]) };
        self.mark = Some(mark.map_err(self.connection.failed_to("mark its work"))?);
        self.launches_since_wait = 0;
        self.commands.flush().map_err(self.connection.failed_to("start its work"))
    }

    fn await_mark(&mut self) -> Result<()> {
        // What follows the mark should run while the host waits.
        let outcome = self.commands.flush().and_then(|()| self.mark.take().map_or(Ok(()), |mark| mark.wait()));
        outcome.map_err(self.connection.failed_to("finish its work"))
    }

    fn allocate_halos(&mut self, words: usize) -> Result<HaloBuffer> {
        let (buffer, bytes, mut mapped) = (self.allocate(words)?, words * WORD_BYTES, ptr::null_mut());
        let (flags, access) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        let (context, failed) = (&self.connection.context, self.connection.failed_to("lock host memory"));
        // SAFETY: no host memory is lent to the driver, and the map blocks until the range is there.
        unsafe {
            let pinned = memory::Buffer::create(context, flags, words, ptr::null_mut()).map_err(&failed)?;
            self.copies
                .enqueue_map_buffer(&pinned, CL_BLOCKING, access, 0, bytes, &mut mapped, &[])
                .map_err(&failed)?;
            self.pinned.push((pinned, mapped));
        }
        Ok(HaloBuffer { buffer, on_host: mapped.cast(), on_cuda: None })
    }

    unsafe fn start_copy(&mut self, buffer: Buffer, offset: usize, words: usize, transfer: Transfer) -> Result<()> {
        let (own, start) = (&mut self.buffers.holding(buffer, offset, words)?.memory, offset * WORD_BYTES);
        // SAFETY: the buffer's range was checked, and the caller vouches for the rest.
        let copy = unsafe {
            match transfer {
                Transfer::To(to) => {
                    self.copies.enqueue_read_buffer(own, CL_NON_BLOCKING, start, from_raw_parts_mut(to, words), &[])
                }
                Transfer::From(from) => {
                    self.copies.enqueue_write_buffer(own, CL_NON_BLOCKING, start, from_raw_parts(from, words), &[])
                }
            }
        };
        copy.map(drop).map_err(self.connection.failed_to("copy halos"))
    }

    fn finish_copies(&mut self) -> Result<()> {
        self.copies.finish().map_err(self.connection.failed_to("copy halos"))
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.enqueue(self.commands.get(), dispatch, ptr::null_mut()) }?;
        self.launches_since_wait += 1;
        let launches = self.launches_since_wait;
        if launches.is_power_of_two() || launches.is_multiple_of(MAX_LAUNCHES_PER_FLUSH) {
            self.commands.flush().map_err(self.connection.failed_to("start its work"))?;
        }
        Ok(())
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        let timed_commands = match &mut self.timed_commands {
            Some(commands) => commands.get(),
            absent => absent.insert(self.connection.command_queue(CL_QUEUE_PROFILING_ENABLE)?).get(),
        };
        // Waiting before and after keeps the two queues in one order.
        self.commands.finish().map_err(self.connection.failed_to("finish its work"))?;
        self.launches_since_wait = 0;
        let mut event = ptr::null_mut();
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.enqueue(timed_commands, dispatch, &mut event) }?;
        self.timed_launch = Some(Event::new(event));
        self.timed_commands.iter().try_for_each(CommandQueue::flush).map_err(self.connection.failed_to("time a kernel"))
    }

    fn launch_time(&mut self) -> Result<Duration> {
        let Some(event) = self.timed_launch.take() else { return Ok(Duration::ZERO) };
        let measure = |()| Ok(event.profiling_command_end()?.saturating_sub(event.profiling_command_start()?));
        event.wait().and_then(measure).map(Duration::from_nanos).map_err(self.connection.failed_to("time a kernel"))
    }
}

impl Drop for ClQueue {
    fn drop(&mut self) {
        // Work left running would hold its memory, and can crash a driver as the process exits.
        let _ = self.commands.finish();
        for (buffer, mapped) in &self.pinned {
            // SAFETY: the mapping is this buffer's, and the queue's earlier copies end first.
            let _ = unsafe { self.copies.enqueue_unmap_mem_object(buffer.get(), *mapped, &[]) };
        }
        let _ = self.copies.finish();
        self.connection.allocated_bytes.fetch_sub(self.allocated_bytes, Relaxed);
    }
}
