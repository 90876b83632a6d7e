//! What a back end must do: compile text, hold words, and run kernels in order.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
pub(crate) use crate::emit::Launch;
use crate::plan::Target;

/// One device. It is shared by every program and simulation that uses it, from any thread.
pub(crate) trait Backend: Send + Sync {
    fn target(&self) -> Target;

    fn memory(&self) -> Result<Memory>;

    /// Builds `source`, or takes it from the kernel cache. Several threads may compile at once.
    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>>;

    /// A queue with buffers of its own, which it frees when dropped.
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    pub free_bytes: u64,
    pub largest_buffer_bytes: u64,
}

/// A compiled kernel. Only the back end that made it knows its type; it keeps its module loaded.
pub(crate) type Kernel = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Buffer(pub usize);

/// Work takes effect in the order given. Memory is counted in 64-bit words.
pub(crate) trait Queue: Send {
    /// A buffer of zeros, aligned to 128 bytes.
    fn allocate(&mut self, words: usize) -> Result<Buffer>;

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()>;

    /// Waits for all earlier work.
    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()>;

    /// May return before the kernel has run. A GPU kernel takes one pointer for each buffer; a CPU kernel is
    /// `void name(void *const *buffers, long long group, void *scratch)`.
    ///
    /// # Safety
    /// The kernel must stay inside `buffers` and its scratch, and its groups must not race.
    unsafe fn launch(&mut self, kernel: &Kernel, launch: Launch, buffers: &[Buffer]) -> Result<()>;
}
