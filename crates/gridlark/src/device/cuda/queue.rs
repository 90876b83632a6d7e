//! A stream and its buffers. Clearing, copying and launching all go through the stream, which orders them.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUdeviceptr, CUevent_flags, CUresult};
use cudarc::driver::{DriverError, result};

use super::call::Call;
use super::copy_stream::SideStream;
use super::driver::Context;
use super::event::Event;
use super::graph::Graph;
use super::module::{CudaKernel, Module};
use super::staging::Staging;
use super::stopwatch::Stopwatch;
use crate::device::buffers::{Buffers, WORD_BYTES, bytes_for};
use crate::device::{Address, Buffer, CopyStream, Dispatch, Queue, Rows};
use crate::{Error, Result};

/// Graphs hold memory on the GPU. Sequences beyond this many are launched kernel by kernel.
const MAX_GRAPHS: usize = 64;

pub(super) struct CudaQueue {
    context: Arc<Context>,
    stream: sys::CUstream,
    /// It drains as it drops, before the buffers go.
    side: SideStream,
    mark: Event,
    graphs: Vec<Graph>,
    /// Those that it has launched from, except by way of a graph, which holds its own.
    modules: Vec<Arc<Module>>,
    staging: Staging,
    stopwatch: Stopwatch,
    buffers: Buffers<DeviceMemory>,
    /// The driver takes a pointer to each argument. Kept so that a launch allocates nothing.
    arguments: Vec<*mut c_void>,
}

// SAFETY: the stream, graphs, events and staging memory belong to a context, which every call makes current.
// `arguments` is dead between launches.
unsafe impl Send for CudaQueue {}

struct DeviceMemory {
    address: CUdeviceptr,
    /// An alias has none, and frees nothing.
    owner: Option<Arc<Context>>,
}

impl CudaQueue {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        let (staging, stopwatch) = (Staging::new(context.clone(), Staging::WORDS)?, Stopwatch::new(&context)?);
        let (side, mark) = (SideStream::new(&context)?, Event::new(&context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?);
        // Non-blocking, so that we neither wait for the host program's default stream nor hold it up.
        let stream = context.enter("create a stream", || result::stream::create(StreamKind::NonBlocking))?;
        Ok(Self {
            context,
            stream,
            side,
            mark,
            graphs: Vec::new(),
            modules: Vec::new(),
            staging,
            stopwatch,
            buffers: Buffers::new(),
            arguments: Vec::new(),
        })
    }

    fn address_of(&mut self, buffer: Buffer, offset: usize, count: usize) -> Result<CUdeviceptr> {
        Ok(self.buffers.holding(buffer, offset, count)?.address + (offset * WORD_BYTES) as CUdeviceptr)
    }

    /// Keeps the kernel loaded, and points `arguments` at the buffers and the uniforms.
    fn prepare(&mut self, dispatch: &Dispatch) -> Result<Call> {
        let &Dispatch { kernel, launch, ref buffers, uniforms } = dispatch;
        let module = kernel.downcast_ref::<CudaKernel>().map(|kernel| &kernel.module);
        let is_new = |module: &&Arc<Module>| !self.modules.iter().any(|held| Arc::ptr_eq(held, module));
        self.modules.extend(module.filter(is_new).cloned());
        self.arguments.clear();
        for &buffer in buffers {
            self.arguments.push(ptr::from_ref(&self.buffers.get(buffer)?.address).cast_mut().cast());
        }
        self.arguments.extend(uniforms.iter().map(|uniform| ptr::from_ref(uniform).cast_mut().cast()));
        Call::new(kernel, launch)
    }

    /// Where the graph of `sequence` is in `graphs`, after building it if need be. `None` if it is not to have one.
    ///
    /// # Safety
    /// Each kernel must be given as many buffers as it takes.
    unsafe fn graph_of(&mut self, sequence: &[Dispatch]) -> Result<Option<usize>> {
        let known = self.graphs.iter().position(|graph| graph.matches(sequence));
        // A graph of one kernel saves no call.
        if known.is_some() || sequence.len() < 2 || self.graphs.len() == MAX_GRAPHS {
            return Ok(known);
        }
        let address_of = |buffer| Ok(self.buffers.get(buffer)?.address);
        // SAFETY: the stream is the context's, and the caller vouches for the buffers.
        self.graphs.push(unsafe { Graph::build(&self.context, self.stream, sequence, address_of) }?);
        Ok(Some(self.graphs.len() - 1))
    }
}

impl CopyStream for CudaQueue {
    fn pin(&mut self, words: usize) -> Result<*mut u64> {
        self.side.pin(words)
    }

    unsafe fn copy_out(&mut self, buffer: Buffer, offset: usize, to: *mut u64, words: usize) -> Result<()> {
        let from = self.address_of(buffer, offset, words)?;
        // SAFETY: the buffer's range was checked, and the caller vouches for the rest.
        unsafe { self.side.copy(to as CUdeviceptr, from, words) }
    }

    unsafe fn copy_in(&mut self, buffer: Buffer, offset: usize, from: *const u64, words: usize) -> Result<()> {
        let to = self.address_of(buffer, offset, words)?;
        // SAFETY: the buffer's range was checked, and the caller keeps the source until the copy has ended.
        unsafe { self.side.copy(to, from as CUdeviceptr, words) }
    }

    fn finish_copies(&mut self) -> Result<()> {
        self.side.finish()
    }
}

impl Queue for CudaQueue {
    fn mark(&mut self) -> Result<()> {
        // SAFETY: the event and the stream are the context's.
        self.context.enter("mark its work", || unsafe { result::event::record(self.mark.handle, self.stream) })
    }

    fn await_mark(&mut self) -> Result<()> {
        // SAFETY: the event is live, and its context is current.
        self.context.enter("finish its work", || unsafe { result::event::synchronize(self.mark.handle) })
    }

    fn address(&mut self, buffer: Buffer) -> Result<Address> {
        Ok(Address::Cuda(self.address_of(buffer, 0, 0)? as *mut u64))
    }

    fn copy_stream(&mut self) -> Option<&mut dyn CopyStream> {
        Some(self)
    }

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
        let memory = DeviceMemory { address, owner: Some(self.context.clone()) };
        // SAFETY: the range is the allocation, which is freed only after the stream has drained.
        self.context.enter("clear memory", || unsafe { result::memset_d8_async(address, 0, bytes, self.stream) })?;
        Ok(self.buffers.insert(memory, words))
    }

    fn alias(&mut self, buffer: Buffer, offset: usize) -> Result<Buffer> {
        let address = self.address_of(buffer, offset, 0)?;
        self.buffers.alias(buffer, offset, |_| DeviceMemory { address, owner: None })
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

    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()> {
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_HOST,
            srcHost: words.as_ptr().cast(),
            srcDevice: 0,
            srcArray: ptr::null_mut(),
            srcPitch: rows.length * WORD_BYTES,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstHost: ptr::null_mut(),
            dstDevice: self.address_of(buffer, rows.offset, rows.span(words))?,
            dstArray: ptr::null_mut(),
            dstPitch: rows.stride * WORD_BYTES,
            WidthInBytes: rows.length * WORD_BYTES,
            Height: rows.count,
        };
        // SAFETY: as in `write`.
        self.context.enter("receive data", || unsafe {
            sys::cuMemcpy2DAsync_v2(&copy, self.stream).result()?;
            result::stream::synchronize(self.stream)
        })
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        let (address, bytes) = (self.address_of(buffer, offset, words)?, words * WORD_BYTES);
        if words == 0 {
            return Ok(());
        }
        // SAFETY: the range was checked, and is freed only after the stream has drained.
        self.context.enter("clear memory", || unsafe { result::memset_d8_async(address, 0, bytes, self.stream) })
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let address = self.address_of(buffer, offset, words.len())?;
        if (1..=Staging::WORDS).contains(&words.len()) {
            // SAFETY: the range was checked, and fits.
            return unsafe { self.staging.fetch(self.stream, address, words) };
        }
        // SAFETY: the range was checked, and the copy ends while `words` is still borrowed.
        self.context.enter("finish its work", || unsafe {
            if !words.is_empty() {
                result::memcpy_dtoh_async(words, address, self.stream)?;
            }
            result::stream::synchronize(self.stream)
        })
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let call = self.prepare(dispatch)?;
        // SAFETY: the caller vouches for the kernel.
        self.context.enter("launch a kernel", || unsafe { call.launch(self.stream, &mut self.arguments) })
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        let call = self.prepare(dispatch)?;
        // SAFETY: the caller vouches for the kernel, and the stream is the context's.
        self.context.enter("time a kernel", || unsafe {
            self.stopwatch.time(self.stream, || call.launch(self.stream, &mut self.arguments))
        })
    }

    fn launch_time(&mut self) -> Result<Duration> {
        // SAFETY: the context is current.
        self.context.enter("time a kernel", || unsafe { self.stopwatch.read() })
    }

    unsafe fn replay(&mut self, sequence: &[Dispatch]) -> Result<()> {
        // SAFETY: the caller vouches for each kernel, and the graph holds exactly these launches.
        unsafe {
            match self.graph_of(sequence)? {
                Some(index) => self.graphs[index].launch(self.stream),
                None => sequence.iter().try_for_each(|dispatch| self.launch(dispatch)),
            }
        }
    }

    unsafe fn record_ahead(&mut self, sequence: &[Dispatch]) -> Result<()> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.graph_of(sequence) }.map(drop)
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again. Waiting here makes it safe to free the fields, which drop next.
        let _ = self.context.enter("close a stream", || unsafe {
            let _ = result::stream::synchronize(self.stream);
            result::stream::destroy(self.stream)
        });
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let Some(context) = &self.owner else { return };
        // SAFETY: the address came from `malloc_sync`, and no queued work refers to it.
        let _ = context.enter("free memory", || unsafe { result::free_sync(self.address) });
    }
}
