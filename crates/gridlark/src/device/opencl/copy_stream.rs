//! A second command queue, on which halos are copied while kernels run.

use std::{ptr, slice};

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::ClError;
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_mem};

use super::Connection;
use super::storage::Storage;
use crate::device::buffers::WORD_BYTES;

pub(super) struct SideQueue {
    commands: CommandQueue,
    /// OpenCL has no call for page-locked memory, but drivers give it for a host buffer that stays mapped.
    pinned: Vec<(Buffer<u64>, cl_mem)>,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for SideQueue {}

impl SideQueue {
    pub fn new(connection: &Connection) -> Result<Self, ClError> {
        Ok(Self { commands: CommandQueue::create_default(&connection.context, 0)?, pinned: Vec::new() })
    }

    pub fn pin(&mut self, connection: &Connection, words: usize) -> Result<*mut u64, ClError> {
        let (words, flags, mut mapped) = (words.max(1), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, ptr::null_mut());
        // SAFETY: no host memory is lent to the driver, and the map blocks until the range is there.
        unsafe {
            let buffer = Buffer::create(&connection.context, flags, words, ptr::null_mut())?;
            let access = CL_MAP_READ | CL_MAP_WRITE;
            self.commands.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, words * WORD_BYTES, &mut mapped, &[])?;
            self.pinned.push((buffer, mapped));
        }
        Ok(mapped.cast())
    }

    /// # Safety
    /// `to` must hold `words`, and be left alone until `finish`.
    pub unsafe fn copy_out(&self, from: &Storage, offset: usize, to: *mut u64, words: usize) -> Result<(), ClError> {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let to = slice::from_raw_parts_mut(to, words);
            self.commands.enqueue_read_buffer(&from.memory, CL_NON_BLOCKING, offset * WORD_BYTES, to, &[]).map(drop)
        }
    }

    /// # Safety
    /// `from` must hold `words`, which do not change until `finish`.
    pub unsafe fn copy_in(
        &self,
        to: &mut Storage,
        offset: usize,
        from: *const u64,
        words: usize,
    ) -> Result<(), ClError> {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let from = slice::from_raw_parts(from, words);
            self.commands
                .enqueue_write_buffer(&mut to.memory, CL_NON_BLOCKING, offset * WORD_BYTES, from, &[])
                .map(drop)
        }
    }

    pub fn finish(&self) -> Result<(), ClError> {
        self.commands.finish()
    }
}

impl Drop for SideQueue {
    fn drop(&mut self) {
        for (buffer, mapped) in &self.pinned {
            // SAFETY: the mapping is this buffer's, and the queue's earlier copies end first.
            let _ = unsafe { self.commands.enqueue_unmap_mem_object(buffer.get(), *mapped, &[]) };
        }
        let _ = self.finish();
    }
}
