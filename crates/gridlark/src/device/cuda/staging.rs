//! Page-locked host memory, which any GPU reaches directly: the quickest way to and from the host.

use std::slice;
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::driver::Context;
use crate::Result;
use crate::device::buffers::WORD_BYTES;

pub(super) struct Staging {
    pub start: *mut u64,
    context: Arc<Context>,
}

impl Staging {
    /// The most that are worth fetching this way.
    pub const WORDS: usize = (64 << 10) / WORD_BYTES;

    pub fn new(context: Arc<Context>, words: usize) -> Result<Self> {
        // SAFETY: the memory is page-aligned, and `fetch` reads only what it has had written.
        let start = context.enter("lock host memory", || unsafe {
            result::malloc_host(words.max(1) * WORD_BYTES, sys::CU_MEMHOSTALLOC_PORTABLE)
        })?;
        Ok(Self { start: start.cast(), context })
    }

    /// Waits for `stream`, and fills `words` from `address`.
    ///
    /// # Safety
    /// `stream` must belong to the context, and `words` must be no longer than this or the memory at `address`.
    pub unsafe fn fetch(&mut self, stream: sys::CUstream, address: sys::CUdeviceptr, words: &mut [u64]) -> Result<()> {
        // SAFETY: the caller vouches for the range, and the copy has ended before the host looks at it.
        self.context.enter("finish its work", || unsafe {
            sys::cuMemcpyDtoHAsync_v2(self.start.cast(), address, size_of_val(words), stream).result()?;
            result::stream::synchronize(stream)?;
            words.copy_from_slice(slice::from_raw_parts(self.start, words.len()));
            Ok(())
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: the memory came from `malloc_host`, and its owner leaves no copy queued.
        let _ = self.context.enter("unlock host memory", || unsafe { result::free_host(self.start.cast()) });
    }
}
