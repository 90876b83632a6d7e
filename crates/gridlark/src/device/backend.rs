//! What a back end must do: compile text, hold words, and run kernels in order.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use crate::host::Geometry;
use crate::plan::Target;
use crate::{Error, Result};

/// One device. It is shared by every program and simulation that uses it, from any thread.
pub(crate) trait Backend: Send + Sync {
    fn target(&self) -> Target;

    fn memory(&self) -> Result<Memory>;

    /// Builds `source`, or takes it from the kernel cache. Several threads may compile at once.
    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>>;

    /// A queue with buffers of its own, which it frees when dropped.
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// Puts the source into the kernel cache, with whatever a node that has no compiler needs to find it there.
    fn precompile(&self, source: &str, kernel_names: &[String]) -> Result<()> {
        self.compile(source, kernel_names).map(drop)
    }

    /// Calls `work` with the device current on this thread, as MPI wants before it is given the device's addresses.
    fn while_current(&self, _work: &mut dyn FnMut()) -> Result<()> {
        Err(bug("this device has no addresses for MPI"))
    }

    /// A counter that never falls, if the hardware has one.
    fn energy_joules(&self) -> Option<f64>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    pub free_bytes: u64,
    pub largest_buffer_bytes: u64,
    /// The same in every process of a machine that draws on this memory, if that can be told.
    pub pool: Option<u64>,
}

/// A compiled kernel. Only the back end that made it knows its type; it keeps its module loaded.
pub(crate) type Kernel = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Buffer(pub usize);

/// A kernel with all that one launch of it needs.
///
/// A GPU kernel takes a pointer for each buffer, and then each uniform as a 64-bit integer. A CPU kernel is
/// `void name(void *const *buffers, const i64 *uniforms, i64 group, double *scratch, const progress *callback)`.
#[derive(Clone)]
pub(crate) struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    pub geometry: Geometry,
    pub buffers: Vec<Buffer>,
    /// Integers that are the same for every work-item, such as sizes and strides. The queue copies them.
    pub uniforms: &'a [i64],
}

impl<'a> Dispatch<'a> {
    /// The kernel as the type that its back end made, the number of groups, and the size of each.
    pub(super) fn for_backend<Compiled: Any>(&self) -> Result<(&'a Compiled, u32, u32)> {
        match (self.kernel.downcast_ref(), self.geometry.groups.try_into(), self.geometry.group_size.try_into()) {
            (Some(kernel), Ok(groups), Ok(group_size)) => Ok((kernel, groups, group_size)),
            _ => Err(bug(format_args!("this device cannot run this kernel as {:?}", self.geometry))),
        }
    }
}

/// Keeps messages moving while the calling thread runs a kernel. It must not panic.
pub(crate) type ProgressCallback = Box<dyn Fn() + Send + Sync>;

/// A buffer in which a block packs what it sends, and finds what it gets. Its addresses hold while its queue lives.
pub(crate) struct HaloBuffer {
    pub buffer: Buffer,
    /// The buffer itself if that is the host's, and else as much memory that the device copies at full speed.
    pub on_host: *mut u64,
    /// The buffer itself if that is a CUDA GPU's.
    pub on_cuda: Option<*mut u64>,
}

// SAFETY: the memory belongs to a queue, which moves between threads together with its halo buffer.
unsafe impl Send for HaloBuffer {}

/// The end of a copy that is not the queue's buffer. It is the host's memory, or for a CUDA queue any CUDA buffer.
#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    To(*mut u64),
    From(*mut u64),
}

impl Transfer {
    /// The target and the source, if the buffer's end is at `own`.
    pub(super) fn ends(self, own: *mut u64) -> (*mut u64, *mut u64) {
        match self {
            Self::To(other) => (other, own),
            Self::From(other) => (own, other),
        }
    }
}

/// Runs of `length` words in a buffer, the first at `offset`, and each `stride` after the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub offset: usize,
    pub length: usize,
    pub stride: usize,
    pub count: usize,
}

impl Rows {
    /// The words from the start of the first to the end of the last, which must hold exactly `words`.
    pub fn span(self, words: &[u64]) -> usize {
        assert!(self.length <= self.stride && self.length.checked_mul(self.count) == Some(words.len()));
        (self.count - 1).saturating_mul(self.stride).saturating_add(self.length)
    }
}

/// A place in memory that other code in this process can use.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Address {
    Host(usize),
    Cuda { ordinal: i32, address: usize },
}

impl Address {
    pub(crate) fn plus(self, bytes: usize) -> Self {
        match self {
            Self::Host(address) => Self::Host(address + bytes),
            Self::Cuda { ordinal, address } => Self::Cuda { ordinal, address: address + bytes },
        }
    }
}

/// Work takes effect in the order given. Memory is counted in 64-bit words.
pub(crate) trait Queue: Send {
    /// Whether a launch keeps the calling thread until it has run.
    fn holds_caller(&self) -> bool {
        false
    }

    /// A caller that is held runs `callback` between its groups, and whenever a kernel calls it.
    fn set_progress_callback(&mut self, _callback: Option<ProgressCallback>) {}

    /// A buffer of zeros, aligned to 128 bytes.
    fn allocate(&mut self, words: usize) -> Result<Buffer>;

    /// A second name for the memory of `buffer` from `offset` on, which must keep its alignment.
    fn alias(&mut self, _buffer: Buffer, _offset: usize) -> Result<Buffer> {
        Err(bug("this device's buffers cannot overlap"))
    }

    fn write(&mut self, buffer: Buffer, offset: usize, words: &[u64]) -> Result<()> {
        self.write_rows(buffer, Rows { offset, length: words.len(), stride: words.len(), count: 1 }, words)
    }

    /// Spreads `words` over at least one row, and leaves what lies between those.
    fn write_rows(&mut self, buffer: Buffer, rows: Rows, words: &[u64]) -> Result<()>;

    /// Zeroes `words` words without waiting for the device.
    fn clear(&mut self, buffer: Buffer, offset: usize, words: usize) -> Result<()>;

    /// Waits for all earlier work.
    fn read(&mut self, buffer: Buffer, offset: usize, words: &mut [u64]) -> Result<()>;

    /// Whether its buffers lie in the host's memory.
    fn is_host(&self) -> bool {
        false
    }

    /// Where a buffer starts, if the device has addresses. It then waits for all earlier work.
    fn address(&mut self, _buffer: Buffer) -> Result<Option<Address>> {
        Ok(None)
    }

    /// Waits for the work of all who share the device's addresses, in any stream.
    fn await_all_users(&mut self) -> Result<()> {
        Ok(())
    }

    /// Notes the end of the work given so far.
    fn mark(&mut self) -> Result<()>;

    /// Waits for the work before the last mark, and for no other.
    fn await_mark(&mut self) -> Result<()>;

    /// At least one word. The copy on the host need not be zeroed.
    fn allocate_halos(&mut self, words: usize) -> Result<HaloBuffer>;

    /// Starts to copy some words, at least one. Copies run beside the kernels, and in no order with them, so the host
    /// must order them by waiting.
    ///
    /// # Safety
    /// Until `finish_copies`, both ranges must exist, and nothing else may write to the source or use the target.
    unsafe fn start_copy(&mut self, buffer: Buffer, offset: usize, words: usize, transfer: Transfer) -> Result<()>;

    fn finish_copies(&mut self) -> Result<()>;

    /// May return before the kernel has run.
    ///
    /// # Safety
    /// The kernel must be given as many buffers and uniforms as it takes. It must stay inside those buffers and its
    /// scratch, and its groups must not race.
    unsafe fn launch(&mut self, dispatch: &Dispatch) -> Result<()>;

    /// Launches. The queue may be given no other work until `launch_time` has been asked.
    ///
    /// # Safety
    /// As for `launch`.
    unsafe fn launch_timed(&mut self, dispatch: &Dispatch) -> Result<()>;

    /// Waits for the last timed launch, and returns how long the device spent on it alone.
    fn launch_time(&mut self) -> Result<Duration>;

    /// Launches each in order. A back end may remember the sequence, to launch it more cheaply when it comes again.
    ///
    /// # Safety
    /// As for `launch`, for each.
    unsafe fn replay(&mut self, sequence: &[Dispatch]) -> Result<()> {
        // SAFETY: the caller vouches for each kernel.
        sequence.iter().try_for_each(|dispatch| unsafe { self.launch(dispatch) })
    }

    /// Does the preparation that the first `replay` of `sequence` would, and runs nothing.
    ///
    /// # Safety
    /// Each kernel must be given as many buffers and uniforms as it takes.
    unsafe fn record_ahead(&mut self, _sequence: &[Dispatch]) -> Result<()> {
        Ok(())
    }
}

/// The error for something that only a mistake of ours can cause.
pub(super) fn bug(what: impl Display) -> Error {
    Error::Device(format!("{what}; this is a bug in Gridlark"))
}

/// The device that is called `kind:index`, from the list of its kind, which is never empty.
pub(super) fn numbered<'a, T>(devices: &'a [T], kind: &str, index: usize) -> Result<&'a T> {
    let last = devices.len() - 1;
    devices
        .get(index)
        .ok_or_else(|| Error::Unavailable(format!("there is no {kind}:{index}: the last is {kind}:{last}")))
}
