//! The memory behind one buffer, and the ways in and out of it.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{
    self, CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
    ClMem,
};
use opencl3::types::{CL_BLOCKING, cl_map_flags, cl_mem};

use super::connection::Connection;
use crate::device::Rows;
use crate::device::buffers::WORD_BYTES;
use crate::device::cpu::Allocation;

/// NVIDIA's driver hangs on a fill of 2³¹ words, and fails on the same in pieces. So beyond this the host writes zeros.
const MAX_FILLED_WORDS: usize = if cfg!(test) { 1 << 24 } else { 1 << 30 };
const ZEROS_WORDS: usize = 1 << 22;

pub(super) struct Storage {
    pub memory: memory::Buffer<u64>,
    is_host_visible: bool,
    /// Unique in the process, unlike the driver's handle, which a later buffer may reuse.
    pub serial: u64,
}

impl Storage {
    /// At least one word, not yet cleared. `position` is the buffer's among those of its queue.
    pub fn new(connection: &Connection, words: usize, position: usize) -> Result<Self, ClError> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let device = &connection.device;
        let memory = if device.is_cpu && device.alignment_bytes <= Allocation::ALIGNMENT_BYTES {
            let allocation = Allocation::zeroed(words, position);
            lend(connection, allocation.map_err(|_| ClError(CL_OUT_OF_HOST_MEMORY))?, words)?
        } else {
            let placement = if device.uses_host_memory { CL_MEM_ALLOC_HOST_PTR } else { 0 };
            // SAFETY: no host memory is lent to the driver.
            unsafe {
                memory::Buffer::create(&connection.context, CL_MEM_READ_WRITE | placement, words, ptr::null_mut())
            }?
        };
        Ok(Self { memory, is_host_visible: device.uses_host_memory, serial: NEXT_SERIAL.fetch_add(1, Relaxed) })
    }

    /// The range, here and below, must not be empty. The driver refuses one that is, or that leaves the buffer.
    pub fn clear(&mut self, commands: &CommandQueue, offset: usize, words: usize) -> Result<(), ClError> {
        if offset + words > MAX_FILLED_WORDS {
            let zeros = vec![0; words.min(ZEROS_WORDS)];
            let mut pieces = (0..words).step_by(ZEROS_WORDS).map(|first| (first, (words - first).min(ZEROS_WORDS)));
            return pieces.try_for_each(|(first, count)| self.write(commands, offset + first, &zeros[..count]));
        }
        // SAFETY: the driver copies the pattern before it returns.
        unsafe { commands.enqueue_fill_buffer(&mut self.memory, &[0], offset * WORD_BYTES, words * WORD_BYTES, &[]) }
            .map(drop)
    }

    fn write(&mut self, commands: &CommandQueue, offset: usize, words: &[u64]) -> Result<(), ClError> {
        if self.is_host_visible {
            // SAFETY: the mapping has as many words, and is never lent out, so `words` is elsewhere.
            let copy = |mapped: *mut u64| unsafe { mapped.copy_from_nonoverlapping(words.as_ptr(), words.len()) };
            return self.with_mapping(commands, CL_MAP_WRITE_INVALIDATE_REGION, offset, words.len(), copy);
        }
        // SAFETY: a blocking copy is done with `words` when it returns.
        unsafe { commands.enqueue_write_buffer(&mut self.memory, CL_BLOCKING, offset * WORD_BYTES, words, &[]) }
            .map(drop)
    }

    pub fn write_rows(&mut self, commands: &CommandQueue, rows: Rows, words: &[u64]) -> Result<(), ClError> {
        // NVIDIA's driver refuses a rectangle unless the buffer has the padding after its last row too.
        let (others, last) = words.split_at(words.len() - rows.length);
        self.write(commands, rows.offset + (rows.count - 1) * rows.stride, last)?;
        if others.is_empty() {
            return Ok(());
        }
        let [offset, length, stride] = [rows.offset, rows.length, rows.stride].map(|words| words * WORD_BYTES);
        let (corner, size) = ([offset % stride, offset / stride, 0], [length, rows.count - 1, 1]);
        let (to, from) = (&mut self.memory, others.as_ptr().cast_mut().cast());
        let [corner, origin, size] = [&corner, &[0; 3], &size].map(|it| it.as_ptr());
        // SAFETY: the driver only reads `others`, which has that many rows, and a blocking copy is done when it returns.
        let copy = unsafe {
            commands.enqueue_write_buffer_rect(to, CL_BLOCKING, corner, origin, size, stride, 0, length, 0, from, &[])
        };
        copy.map(drop)
    }

    pub fn read(&self, commands: &CommandQueue, offset: usize, words: &mut [u64]) -> Result<(), ClError> {
        if self.is_host_visible {
            let count = words.len();
            // SAFETY: as in `write`.
            let copy = |mapped: *mut u64| unsafe { mapped.copy_to_nonoverlapping(words.as_mut_ptr(), count) };
            return self.with_mapping(commands, CL_MAP_READ, offset, count, copy);
        }
        // SAFETY: as in `write`.
        unsafe { commands.enqueue_read_buffer(&self.memory, CL_BLOCKING, offset * WORD_BYTES, words, &[]) }.map(drop)
    }

    /// Waits for earlier work, and gives `copy` the address of the range.
    fn with_mapping(
        &self,
        commands: &CommandQueue,
        access: cl_map_flags,
        offset: usize,
        words: usize,
        copy: impl FnOnce(*mut u64),
    ) -> Result<(), ClError> {
        let (start, bytes, mut mapped) = (offset * WORD_BYTES, words * WORD_BYTES, ptr::null_mut());
        // SAFETY: the map blocks until the range is there, and the queue unmaps it before any later work.
        unsafe {
            commands.enqueue_map_buffer(&self.memory, CL_BLOCKING, access, start, bytes, &mut mapped, &[])?;
            copy(mapped.cast());
            commands.enqueue_unmap_mem_object(self.memory.get(), mapped, &[]).map(drop)
        }
    }
}

/// A buffer in our own memory, which is laid out for the caches. Only the driver knows when it has done with that
/// memory, so the driver frees it.
fn lend(connection: &Connection, allocation: Allocation, words: usize) -> Result<memory::Buffer<u64>, ClError> {
    extern "C" fn free(_: cl_mem, allocation: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls once.
        drop(unsafe { Box::from_raw(allocation.cast::<Allocation>()) });
    }

    let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
    // SAFETY: the allocation holds `words` words, and lives until the buffer is destroyed; should the driver refuse
    // the callback, it lives for ever.
    unsafe {
        let buffer = memory::Buffer::create(&connection.context, flags, words, allocation.start().cast())?;
        memory::set_mem_object_destructor_callback(buffer.get(), free, Box::into_raw(Box::new(allocation)).cast())?;
        Ok(buffer)
    }
}
