//! A stream and its buffers. Clearing, copying and launching all go through the stream, which orders them.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;
use std::{ptr, slice};

use cudarc::driver::sys::CUevent_flags::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};
use cudarc::driver::sys::{self, CUdeviceptr, CUevent, CUgraphExec, CUresult, CUstream};
use cudarc::driver::{DriverError, result};

use super::context::{Context, Owned};
use super::driver;
use super::launch::{CudaKernel, CudaLaunch, CudaModule, build_graph};
use crate::device::buffers::{Buffers, WORD_BYTES, bytes_for};
use crate::device::{Address, Buffer, Dispatch, HaloBuffer, Queue, Rows, Transfer};
use crate::{Error, Result};

/// Graphs hold memory on the GPU. Sequences beyond this many are launched kernel by kernel.
const MAX_GRAPHS: usize = 64;
/// The longest read that is quicker by way of pinned memory.
const STAGING_WORDS: usize = (64 << 10) / WORD_BYTES;

/// `cuEventElapsedTime`. cudarc calls its second version, which came with CUDA 12.8.
type ElapsedTime = unsafe extern "C" fn(milliseconds: *mut f32, start: CUevent, end: CUevent) -> CUresult;

/// The fields drop in order. The streams come first and drain, so nothing is freed while queued work refers to it.
pub(super) struct CudaQueue {
    stream: Owned<CUstream>,
    copy_stream: Owned<CUstream>,
    mark: Owned<CUevent>,
    /// These are recorded before and after a timed launch.
    timers: [Owned<CUevent>; 2],
    graphs: Vec<(Vec<CudaLaunch>, Owned<CUgraphExec>)>,
    modules: Vec<CudaModule>,
    staging: Owned<*mut c_void>,
    pinned: Vec<Owned<*mut c_void>>,
    allocations: Vec<Owned<CUdeviceptr>>,
    buffers: Buffers<CUdeviceptr>,
    context: Arc<Context>,
}

impl CudaQueue {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        Ok(Self {
            stream: context.stream()?,
            copy_stream: context.stream()?,
            mark: context.event(CU_EVENT_DISABLE_TIMING)?,
            timers: [context.event(CU_EVENT_DEFAULT)?, context.event(CU_EVENT_DEFAULT)?],
            graphs: Vec::new(),
            modules: Vec::new(),
            staging: context.pinned(STAGING_WORDS)?,
            pinned: Vec::new(),
            allocations: Vec::new(),
            buffers: Buffers(Vec::new()),
            context,
        })
    }

    /// Gives `calls` the stream, with the context current. `action` completes "cuda:0 failed to ...".
    fn on_stream<T>(&self, action: &str, calls: impl FnOnce(CUstream) -> Result<T, DriverError>) -> Result<T> {
        self.context.enter(action, || calls(self.stream.handle))
    }

    /// Where a range of `buffer` starts, provided that the buffer holds it.
    fn address_of(&mut self, buffer: Buffer, offset: usize, count: usize) -> Result<CUdeviceptr> {
        Ok(*self.buffers.holding(buffer, offset, count)? + (offset * WORD_BYTES) as CUdeviceptr)
    }

    /// Also keeps the kernel loaded for as long as the queue lives, so that no other function can take its handle.
    fn resolve(&mut self, dispatch: &Dispatch) -> Result<CudaLaunch> {
        let (kernel, groups, group_size) = dispatch.for_backend::<CudaKernel>()?;
        if !self.modules.iter().any(|held| Arc::ptr_eq(held, &kernel.module)) {
            self.modules.push(kernel.module.clone());
        }
        let mut arguments = Vec::with_capacity(dispatch.buffers.len() + dispatch.uniforms.len());
        for &buffer in &dispatch.buffers {
            arguments.push(self.address_of(buffer, 0, 0)?);
        }
        arguments.extend(dispatch.uniforms.iter().map(|uniform| uniform.cast_unsigned()));
        Ok(CudaLaunch { function: kernel.function, groups, group_size, arguments })
    }

    /// The graph of `sequence`, which is built if need be. `None` if the sequence is not to have one.
    ///
    /// # Safety
    /// As for `record_ahead`.
    unsafe fn graph_of(&mut self, sequence: &[Dispatch]) -> Result<Option<CUgraphExec>> {
        // A graph of one kernel saves no call.
        if sequence.len() < 2 {
            return Ok(None);
        }
        let launches = sequence.iter().map(|dispatch| self.resolve(dispatch)).collect::<Result<Vec<_>>>()?;
        let known = self.graphs.iter().find(|(known, _)| *known == launches).map(|(_, graph)| graph.handle);
        if known.is_some() || self.graphs.len() == MAX_GRAPHS {
            return Ok(known);
        }
        // SAFETY: the stream is the context's, the modules outlive the graphs, and the caller vouches for the rest.
        let graph = unsafe { build_graph(&self.context, self.stream.handle, &launches) }?;
        let handle = graph.handle;
        self.graphs.push((launches, graph));
        Ok(Some(handle))
    }
}

impl Queue for CudaQueue {
    fn allocate(&mut self, words: usize) -> Result<Buffer> {
        let (needed, free) = (bytes_for(words), self.context.free_bytes()?);
        let too_large = || Error::OutOfMemory { device: self.context.gpu.report.name.clone(), needed, free };
        let bytes = isize::try_from(needed).map_err(|_| too_large())?.unsigned_abs();
        // SAFETY: the memory, which the driver aligns to 256 bytes, is cleared below before anything reads it.
        let allocate = || match unsafe { result::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            outcome => outcome.map(Some),
        };
        let address = self.context.enter("allocate memory", allocate)?.ok_or_else(too_large)?;
        // SAFETY: the address came from `malloc_sync`, and is freed only after the streams have drained.
        self.allocations.push(unsafe { self.context.own(address, result::free_sync) });
        // SAFETY: the range is the allocation.
        self.on_stream("clear memory", |stream| unsafe { result::memset_d8_async(address, 0, bytes, stream) })?;
        Ok(self.buffers.insert(address, words))
    }

    fn alias(&mut self, buffer: Buffer, offset: usize) -> Result<Buffer> {
        let tail = self.address_of(buffer, offset, 0)?;
        Ok(self.buffers.alias(buffer, offset, tail))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        let address = self.address_of(buffer, offset, words.len())?;
        if words.is_empty() {
            return Ok(());
        }
        // SAFETY: the range was checked. The GPU may read `words` directly, so we wait while it is still borrowed.
        self.on_stream("receive data", |stream| unsafe {
            result::memcpy_htod_async(address, words, stream)?;
            result::stream::synchronize(stream)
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
        self.on_stream("receive data", |stream| unsafe {
            sys::cuMemcpy2DAsync_v2(&copy, stream).result()?;
            result::stream::synchronize(stream)
        })
    }

    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()> {
        let (address, bytes) = (self.address_of(buffer, offset, words)?, words * WORD_BYTES);
        if words == 0 {
            return Ok(());
        }
        // SAFETY: the range was checked, and is freed only after the stream has drained.
        self.on_stream("clear memory", |stream| unsafe { result::memset_d8_async(address, 0, bytes, stream) })
    }

    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        let address = self.address_of(buffer, offset, words.len())?;
        let is_staged = words.len() <= STAGING_WORDS;
        let to = if is_staged { self.staging.handle } else { words.as_mut_ptr().cast() };
        // SAFETY: the range was checked, its target is long enough, and the copy ends before the host looks at that.
        self.on_stream("finish its work", |stream| unsafe {
            if !words.is_empty() {
                sys::cuMemcpyDtoHAsync_v2(to, address, size_of_val(words), stream).result()?;
            }
            result::stream::synchronize(stream)?;
            if is_staged {
                words.copy_from_slice(slice::from_raw_parts(to.cast(), words.len()));
            }
            Ok(())
        })
    }

    fn address(&mut self, buffer: Buffer) -> Result<Option<Address>> {
        self.read(buffer, 0, &mut [])?;
        Ok(Some(Address::Cuda { ordinal: self.context.gpu.handle, address: self.address_of(buffer, 0, 0)? as usize }))
    }

    fn await_all_users(&mut self) -> Result<()> {
        self.context.enter("finish the work of other libraries", result::ctx::synchronize)
    }

    fn mark(&mut self) -> Result<()> {
        // SAFETY: the event and the stream are the context's.
        self.on_stream("mark its work", |stream| unsafe { result::event::record(self.mark.handle, stream) })
    }

    fn await_mark(&mut self) -> Result<()> {
        // SAFETY: the event is live, and its context is current.
        self.context.enter("finish its work", || unsafe { result::event::synchronize(self.mark.handle) })
    }

    fn allocate_halos(&mut self, words: usize) -> Result<HaloBuffer> {
        let (buffer, pinned) = (self.allocate(words)?, self.context.pinned(words)?);
        let on_host = pinned.handle.cast();
        self.pinned.push(pinned);
        Ok(HaloBuffer { buffer, on_host, on_cuda: Some(self.address_of(buffer, 0, 0)? as *mut u64) })
    }

    unsafe fn start_copy(&mut self, buffer: Buffer, offset: usize, words: usize, transfer: Transfer) -> Result<()> {
        let (to, from) = transfer.ends(self.address_of(buffer, offset, words)? as *mut u64);
        // SAFETY: the buffer's range was checked, and the caller vouches for the rest. The driver tells from each address
        // whether it is the host's or some GPU's.
        self.context.enter("copy halos", || unsafe {
            sys::cuMemcpyAsync(to as _, from as _, words * WORD_BYTES, self.copy_stream.handle).result()
        })
    }

    fn finish_copies(&mut self) -> Result<()> {
        // SAFETY: the stream is the context's.
        self.context.enter("copy halos", || unsafe { result::stream::synchronize(self.copy_stream.handle) })
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let launch = self.resolve(dispatch)?;
        // SAFETY: the caller vouches for the kernel.
        self.on_stream("launch a kernel", |stream| unsafe { launch.enqueue(stream) })
    }

    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()> {
        let (launch, [start, end]) = (self.resolve(dispatch)?, &self.timers);
        // SAFETY: the caller vouches for the kernel, and the events are the context's.
        self.on_stream("time a kernel", |stream| unsafe {
            result::event::record(start.handle, stream)?;
            launch.enqueue(stream)?;
            result::event::record(end.handle, stream)
        })
    }

    fn launch_time(&mut self) -> Result<Duration> {
        let ([start, end], mut milliseconds) = (&self.timers, 0.0);
        // SAFETY: the events are the context's, and the function's type is the one in the driver's header.
        self.context.enter("time a kernel", || unsafe {
            result::event::synchronize(end.handle)?;
            driver::original::<ElapsedTime>("cuEventElapsedTime")?(&mut milliseconds, start.handle, end.handle).result()
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    unsafe fn replay(&mut self, sequence: &[Dispatch]) -> Result<()> {
        // SAFETY: the caller vouches for each kernel, and the graph holds exactly these launches.
        unsafe {
            match self.graph_of(sequence)? {
                Some(graph) => self.on_stream("launch a graph", |stream| sys::cuGraphLaunch(graph, stream).result()),
                None => sequence.iter().try_for_each(|dispatch| self.launch(dispatch)),
            }
        }
    }

    unsafe fn record_ahead(&mut self, sequence: &[Dispatch]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.graph_of(sequence) }.map(drop)
    }
}
