//! A stream and its buffers. Clearing, copying and launching all go through the stream, which orders them.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUdeviceptr, CUresult};
use cudarc::driver::{DriverError, result};

use super::driver::Context;
use super::module::CudaKernel;
use crate::device::buffers::{Buffers, WORD_BYTES, bytes_for};
use crate::device::{Buffer, Kernel, Launch, Queue};
use crate::{Error, Result};

pub(super) struct CudaQueue {
    context: Arc<Context>,
    stream: sys::CUstream,
    buffers: Buffers<DeviceMemory>,
    /// The driver takes a pointer to each argument. Kept so that a launch allocates nothing.
    arguments: Vec<*mut c_void>,
}

// SAFETY: a stream belongs to a context, which every call makes current. `arguments` is dead between launches.
unsafe impl Send for CudaQueue {}

struct DeviceMemory {
    address: CUdeviceptr,
    context: Arc<Context>,
}

impl CudaQueue {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        // Non-blocking, so that we neither wait for the host program's default stream nor hold it up.
        let stream = context.enter("create a stream", || result::stream::create(StreamKind::NonBlocking))?;
        Ok(Self { context, stream, buffers: Buffers::new(), arguments: Vec::new() })
    }

    fn address_of(&mut self, buffer: Buffer, offset: usize, count: usize) -> Result<CUdeviceptr> {
        Ok(self.buffers.holding(buffer, offset, count)?.address + (offset * WORD_BYTES) as CUdeviceptr)
    }
}

impl Queue for CudaQueue {
    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        let needed = bytes_for(words);
        let free = self.context.free_bytes()?;
        let too_large = || Error::OutOfMemory { device: self.context.gpu.name.clone(), needed, free };
        let bytes = isize::try_from(needed).map_err(|_| too_large())?.unsigned_abs();
        // SAFETY: the memory, which the driver aligns to 256 bytes, is cleared below before anything reads it.
        let allocate = || match unsafe { result::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            outcome => outcome.map(Some),
        };
        let address = self.context.enter("allocate memory", allocate)?.ok_or_else(too_large)?;
        let memory = DeviceMemory { address, context: self.context.clone() };
        // SAFETY: the range is the allocation, which is freed only after the stream has drained.
        self.context.enter("clear memory", || unsafe { result::memset_d8_async(address, 0, bytes, self.stream) })?;
        Ok(self.buffers.insert(memory, words))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        let address = self.address_of(buffer, offset, words.len())?;
        if words.is_empty() {
            return Ok(());
        }
        // SAFETY: the range was checked. The GPU may read `words` directly, so we wait while it is still borrowed.
        self.context.enter("receive data", || unsafe {
            result::memcpy_htod_async(address, words, self.stream)?;
            result::stream::synchronize(self.stream)
        })
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let address = self.address_of(buffer, offset, words.len())?;
        // SAFETY: the range was checked, and the copy ends while `words` is still borrowed.
        self.context.enter("finish its work", || unsafe {
            if !words.is_empty() {
                result::memcpy_dtoh_async(words, address, self.stream)?;
            }
            result::stream::synchronize(self.stream)
        })
    }

    unsafe fn launch(&mut self, kernel: &Kernel, launch: Launch, buffers: &[Buffer]) -> Result<()> {
        let (Some(kernel), Ok(groups), Ok(group_size)) =
            (kernel.downcast_ref::<CudaKernel>(), u32::try_from(launch.groups), u32::try_from(launch.group_size))
        else {
            return Err(Error::Device(format!("CUDA cannot run this kernel as {launch:?}; this is a bug in Gridlark")));
        };
        self.arguments.clear();
        for &buffer in buffers {
            self.arguments.push(ptr::from_ref(&self.buffers.get(buffer)?.address).cast_mut().cast());
        }
        let (grid, block) = ((groups, 1, 1), (group_size, 1, 1));
        // SAFETY: the caller vouches for the kernel. The driver copies the arguments before it returns.
        self.context.enter("launch a kernel", || unsafe {
            result::launch_kernel(kernel.function, grid, block, 0, self.stream, &mut self.arguments)
        })
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again. Waiting here makes it safe to free the buffers, which drop next.
        let _ = self.context.enter("close a stream", || unsafe {
            let _ = result::stream::synchronize(self.stream);
            result::stream::destroy(self.stream)
        });
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the address came from `malloc_sync`, and no queued work refers to it.
        let _ = self.context.enter("free memory", || unsafe { result::free_sync(self.address) });
    }
}
