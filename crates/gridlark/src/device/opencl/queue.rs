//! An in-order command queue and its buffers.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::Connection;
use super::program::ClKernel;
use crate::device::buffers::{Buffers, WORD_BYTES, bytes_for};
use crate::device::{Buffer, Kernel, Launch, Queue};
use crate::{Error, Result};

pub(super) struct ClQueue {
    buffers: Buffers<memory::Buffer<u64>>,
    allocated_bytes: u64,
    commands: CommandQueue,
    connection: Arc<Connection>,
}

impl ClQueue {
    pub fn new(connection: Arc<Connection>) -> Result<Self> {
        let commands =
            CommandQueue::create_default(&connection.context, 0).map_err(connection.failed_to("create a queue"))?;
        Ok(Self { buffers: Buffers::new(), allocated_bytes: 0, commands, connection })
    }

    fn zeroed(&self, bytes: usize) -> Result<memory::Buffer<u64>, ClError> {
        // SAFETY: no host memory is lent to the driver, which copies the pattern; the range is the whole buffer.
        unsafe {
            let context = &self.connection.context;
            let mut storage = memory::Buffer::create(context, CL_MEM_READ_WRITE, bytes / WORD_BYTES, ptr::null_mut())?;
            // Drivers allocate on first use, so only waiting shows whether the memory is there.
            self.commands.enqueue_fill_buffer(&mut storage, &[0], 0, bytes, &[])?.wait()?;
            Ok(storage)
        }
    }
}

impl Queue for ClQueue {
    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        let (needed, free) = (bytes_for(words), self.connection.memory().largest_buffer_bytes);
        let too_large = || Error::OutOfMemory { device: self.connection.name.clone(), needed, free };
        let bytes = usize::try_from(needed).ok().filter(|&bytes| bytes as u64 <= free).ok_or_else(too_large)?;
        let storage = self.zeroed(bytes).map_err(|error| match error {
            ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY) => too_large(),
            _ => self.connection.failed_to("allocate memory")(error),
        })?;
        self.allocated_bytes += bytes as u64;
        self.connection.allocated_bytes.fetch_add(bytes as u64, Relaxed);
        Ok(self.buffers.insert(storage, words))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        let storage = self.buffers.holding(buffer, offset, words.len())?;
        if !words.is_empty() {
            // SAFETY: the range was checked, and a blocking copy is done with `words` when it returns.
            unsafe { self.commands.enqueue_write_buffer(storage, CL_BLOCKING, offset * WORD_BYTES, words, &[]) }
                .map_err(self.connection.failed_to("receive data"))?;
        }
        Ok(())
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let storage = self.buffers.holding(buffer, offset, words.len())?;
        let outcome = if words.is_empty() {
            self.commands.finish()
        } else {
            // SAFETY: as in `write`.
            unsafe { self.commands.enqueue_read_buffer(storage, CL_BLOCKING, offset * WORD_BYTES, words, &[]) }
                .map(drop)
        };
        outcome.map_err(self.connection.failed_to("finish its work"))
    }

    unsafe fn launch(&mut self, kernel: &Kernel, launch: Launch, buffers: &[Buffer]) -> Result<()> {
        let (Some(kernel), Some(items)) =
            (kernel.downcast_ref::<ClKernel>(), launch.groups.checked_mul(launch.group_size))
        else {
            return Err(Error::Device(format!(
                "OpenCL cannot run this kernel as {launch:?}; this is a bug in Gridlark"
            )));
        };
        let failed = self.connection.failed_to("launch a kernel");
        let kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        for (position, &buffer) in (0..).zip(buffers) {
            // SAFETY: every parameter of a kernel is a pointer to global memory.
            unsafe { kernel.set_arg(position, &self.buffers.get(buffer)?.get()) }.map_err(&failed)?;
        }
        // SAFETY: the caller vouches for the kernel, and there is one size of each kind for the one dimension.
        unsafe { self.commands.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &items, &launch.group_size, &[]) }
            .map(drop)
            .map_err(failed)
    }
}

impl Drop for ClQueue {
    fn drop(&mut self) {
        // Work left running would hold its memory, and can crash a driver as the process exits.
        let _ = self.commands.finish();
        self.connection.allocated_bytes.fetch_sub(self.allocated_bytes, Relaxed);
    }
}
