//! A second stream, on which halos are copied while kernels run.

use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUdeviceptr};

use super::driver::Context;
use super::staging::Staging;
use crate::Result;
use crate::device::buffers::WORD_BYTES;

pub(super) struct SideStream {
    stream: sys::CUstream,
    pinned: Vec<Staging>,
    context: Arc<Context>,
}

impl SideStream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let stream = context.enter("create a stream", || result::stream::create(StreamKind::NonBlocking))?;
        Ok(Self { stream, pinned: Vec::new(), context: context.clone() })
    }

    pub fn pin(&mut self, words: usize) -> Result<*mut u64> {
        let staging = Staging::new(self.context.clone(), words)?;
        let start = staging.start;
        self.pinned.push(staging);
        Ok(start)
    }

    /// The driver tells from each address whether it is the host's or some GPU's.
    ///
    /// # Safety
    /// Both ranges must exist, and be left alone until `finish`.
    pub unsafe fn copy(&mut self, to: CUdeviceptr, from: CUdeviceptr, words: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        let copy = || unsafe { sys::cuMemcpyAsync(to, from, words * WORD_BYTES, self.stream) }.result();
        self.context.enter("copy halos", copy)
    }

    pub fn finish(&mut self) -> Result<()> {
        // SAFETY: the stream is the context's.
        self.context.enter("copy halos", || unsafe { result::stream::synchronize(self.stream) })
    }
}

impl Drop for SideStream {
    fn drop(&mut self) {
        let _ = self.finish();
        // SAFETY: the stream is not used again.
        let _ = self.context.enter("close a stream", || unsafe { result::stream::destroy(self.stream) });
    }
}
