//! What a back end must do: compile text, hold words, and run kernels in order.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use crate::Result;
pub(crate) use crate::emit::Launch;
use crate::plan::Target;

/// One device. It is shared by every program and simulation that uses it, from any thread.
pub(crate) trait Backend: Send + Sync {
    fn target(&self) -> Target;

    fn memory(&self) -> Result<Memory>;

    /// Builds `source`, or takes it from the kernel cache. Several threads may compile at once.
    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>>;

    /// A queue with buffers of its own, which it frees when dropped. With `huge_pages`, large buffers in the host's
    /// memory ask for huge pages.
    fn queue(&self, huge_pages: bool) -> Result<Box<dyn Queue>>;

    /// A counter that never falls, if the hardware has one.
    fn energy_joules(&self) -> Option<f64>;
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

/// One launch of a sequence.
pub(crate) struct Work<'a> {
    pub kernel: &'a Kernel,
    pub launch: Launch,
    pub buffers: Vec<Buffer>,
}

/// Work takes effect in the order given. Memory is counted in 64-bit words.
pub(crate) trait Queue: Send {
    /// A buffer of zeros, aligned to 128 bytes.
    fn allocate(&mut self, words: usize) -> Result<Buffer>;

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()>;

    /// Zeroes `words` words without waiting for the device.
    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()>;

    /// Waits for all earlier work.
    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()>;

    /// May return before the kernel has run. A GPU kernel takes one pointer for each buffer; a CPU kernel is
    /// `void name(void *const *buffers, long long group, void *scratch)`.
    ///
    /// # Safety
    /// The kernel must stay inside `buffers` and its scratch, and its groups must not race.
    unsafe fn launch(&mut self, kernel: &Kernel, launch: Launch, buffers: &[Buffer]) -> Result<()>;

    /// Launches, waits, and returns how long the device spent on this kernel alone.
    ///
    /// # Safety
    /// As for `launch`.
    unsafe fn launch_timed(&mut self, kernel: &Kernel, launch: Launch, buffers: &[Buffer]) -> Result<Duration>;

    /// Launches each in order. A back end may remember the sequence, to launch it more cheaply when it comes again.
    ///
    /// # Safety
    /// As for `launch`, for each.
    unsafe fn replay(&mut self, sequence: &[Work]) -> Result<()> {
        // SAFETY: the caller vouches for each kernel.
        sequence.iter().try_for_each(|work| unsafe { self.launch(work.kernel, work.launch, &work.buffers) })
    }

    /// Does the preparation that the first `replay` of `sequence` would, and runs nothing.
    ///
    /// # Safety
    /// Each kernel must be given as many buffers as it takes.
    unsafe fn rehearse(&mut self, _sequence: &[Work]) -> Result<()> {
        Ok(())
    }
}
