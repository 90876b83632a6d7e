//! A GPU's context, and the streams, events and memory that belong to it.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUstream};
use cudarc::driver::{DriverError, result};

use super::driver::{Gpu, explain};
use crate::device::buffers::WORD_BYTES;
use crate::{Error, Result};

/// A GPU's primary context, which we share with any other user of CUDA in the process.
pub(super) struct Context {
    handle: sys::CUcontext,
    pub gpu: &'static Gpu,
}

// SAFETY: a context may be current on any number of threads at once.
unsafe impl Send for Context {}
// SAFETY: it is only a handle for the driver API, which is thread-safe.
unsafe impl Sync for Context {}

impl Context {
    fn retain(gpu: &'static Gpu) -> Result<Self> {
        // SAFETY: the handle came from the driver, and `drop` releases the context.
        match unsafe { result::primary_ctx::retain(gpu.handle) } {
            Ok(handle) => Ok(Self { handle, gpu }),
            Err(error) => Err(Error::Unavailable(format!("cannot open {}: {}", gpu.report.name, explain(error)))),
        }
    }

    /// Makes driver calls with this context current, then gives the thread back the one it had.
    /// `action` completes "cuda:0 failed to ...".
    pub fn enter<T>(&self, action: &str, calls: impl FnOnce() -> Result<T, DriverError>) -> Result<T> {
        // SAFETY: the context is retained.
        let outcome = unsafe { sys::cuCtxPushCurrent_v2(self.handle) }.result().and_then(|()| {
            let outcome = calls();
            // SAFETY: this pops what was pushed above, which cannot fail for a reason that `outcome` does not give.
            let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
            outcome
        });
        let name = &self.gpu.report.name;
        outcome.map_err(|error| Error::Device(format!("{name} failed to {action}: {}", explain(error))))
    }

    pub fn free_bytes(&self) -> Result<u64> {
        self.enter("report its memory", result::mem_get_info).map(|(free, _)| free as u64)
    }

    /// # Safety
    /// `handle` must belong to this context, and it must be right to call `free` on it when the result is dropped.
    pub unsafe fn own<Handle: Copy>(self: &Arc<Self>, handle: Handle, free: Free<Handle>) -> Owned<Handle> {
        Owned { handle, free, context: self.clone() }
    }

    /// A stream that finishes its work when it is dropped. It is non-blocking, so that we neither wait for the host
    /// program's default stream nor hold it up.
    pub fn stream(self: &Arc<Self>) -> Result<Owned<CUstream>> {
        let stream = self.enter("create a stream", || result::stream::create(StreamKind::NonBlocking))?;
        // SAFETY: the stream is new, and is not used after it is dropped.
        unsafe {
            Ok(self.own(stream, |stream| result::stream::synchronize(stream).and(result::stream::destroy(stream))))
        }
    }

    pub fn event(self: &Arc<Self>, flags: CUevent_flags) -> Result<Owned<CUevent>> {
        let event = self.enter("create an event", || result::event::create(flags))?;
        // SAFETY: the event is new, and the driver keeps it for as long as a stream needs it.
        Ok(unsafe { self.own(event, result::event::destroy) })
    }

    /// Page-locked host memory, which any GPU copies at full speed. Its owner must leave no copy queued.
    pub fn pinned(self: &Arc<Self>, words: usize) -> Result<Owned<*mut c_void>> {
        let bytes = words.max(1) * WORD_BYTES;
        // SAFETY: the memory is new and page-aligned, and is given out only as a raw pointer.
        unsafe {
            let start = self.enter("lock host memory", || result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_PORTABLE))?;
            Ok(self.own(start, result::free_host))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances `retain`. All that belongs to the context holds it, so nothing is left.
        let _ = unsafe { result::primary_ctx::release(self.gpu.handle) };
    }
}

/// A context that a thread of its own is opening, since that takes as long as planning a large model.
pub(super) struct PendingContext {
    pub gpu: &'static Gpu,
    outcome: Arc<OnceLock<Result<Arc<Context>>>>,
    opener: Option<JoinHandle<()>>,
}

impl PendingContext {
    /// If the system gives no thread, the first use opens it.
    pub fn start(gpu: &'static Gpu) -> Self {
        let outcome = Arc::default();
        let other = Self { gpu, outcome: Arc::clone(&outcome), opener: None };
        Self { gpu, outcome, opener: thread::Builder::new().spawn(move || drop(other.wait())).ok() }
    }

    pub fn wait(&self) -> Result<&Arc<Context>> {
        self.outcome.get_or_init(|| Context::retain(self.gpu).map(Arc::new)).as_ref().map_err(Error::clone)
    }
}

impl Drop for PendingContext {
    /// The process must not end while the driver is starting.
    fn drop(&mut self) {
        let _ = self.opener.take().map(JoinHandle::join);
    }
}

type Free<Handle> = unsafe fn(Handle) -> Result<(), DriverError>;

/// One of the driver's objects. It keeps its context alive, and is freed there when it is dropped.
pub(super) struct Owned<Handle: Copy> {
    pub handle: Handle,
    free: Free<Handle>,
    context: Arc<Context>,
}

// SAFETY: the driver's objects belong to a context and not to a thread, and every use makes that context current.
unsafe impl<Handle: Copy> Send for Owned<Handle> {}
// SAFETY: it is only a handle for the driver API, which is thread-safe.
unsafe impl<Handle: Copy> Sync for Owned<Handle> {}

impl<Handle: Copy> Drop for Owned<Handle> {
    fn drop(&mut self) {
        // SAFETY: the caller of `own` vouched for this.
        let _ = self.context.enter("free an object", || unsafe { (self.free)(self.handle) });
    }
}
