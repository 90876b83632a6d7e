//! Tells a process from the copies that `fork` makes of it. Those have its memory, but neither its other threads nor its
//! connection to any driver.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(super) const DRIVER_INHERITED: &str = "this process was forked after its parent had started the driver, which does \
     not survive that: fork earlier, or start processes with `spawn`";

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A process, among its ancestors. Asking for it is cheap enough for every launch, as asking the system is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The one that calls.
    pub fn this() -> Self {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Relaxed);
        }
        static IS_COUNTING: Once = Once::new();
        // SAFETY: the handler only adds to an atomic number.
        IS_COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        Self(FORKS.load(Relaxed))
    }
}
