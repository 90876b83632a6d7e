//! Which cores the threads of a pool run on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::device::cores::confine_to;

const UNKNOWN: usize = usize::MAX;

/// Keeps a pool's threads on different cores, without pinning the one that it borrows from the caller.
///
/// Each worker has a core of its own, and one is spare. The system may well put the caller on a worker's core and leave
/// it there, which halves the speed of both. That worker then moves to the spare core.
pub(super) struct Pinning {
    /// One for each thread. The first is the spare.
    cores: Vec<usize>,
    callers_core: AtomicUsize,
}

impl Pinning {
    /// A pool that leaves cores free probably has neighbours, and pinning would pile them all on the first cores.
    pub fn for_pool(threads: usize, cores: &[usize]) -> Option<Self> {
        (cores.len() == threads).then(|| Self { cores: cores.to_vec(), callers_core: AtomicUsize::new(UNKNOWN) })
    }

    pub fn note_caller(&self) {
        let core = current_core();
        // Every worker reads this line, so it is written only when it changes.
        if self.callers_core.load(Relaxed) != core {
            self.callers_core.store(core, Relaxed);
        }
    }

    /// Moves the calling worker, unless it is already `pinned_to` the right core.
    pub fn pin_worker(&self, worker: usize, pinned_to: &mut Option<usize>) {
        let core = self.core_of(worker);
        if pinned_to.replace(core) != Some(core) {
            confine_to(&[core]);
        }
    }

    fn core_of(&self, worker: usize) -> usize {
        self.cores[if self.cores[worker] == self.callers_core.load(Relaxed) { 0 } else { worker }]
    }
}

fn current_core() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no arguments, and only reads.
    return usize::try_from(unsafe { libc::sched_getcpu() }).unwrap_or(UNKNOWN);
    #[cfg(not(target_os = "linux"))]
    UNKNOWN
}

#[test]
fn a_worker_gives_way_to_the_caller() {
    for (caller, expected) in [(UNKNOWN, [5, 7]), (2, [5, 7]), (5, [2, 7]), (7, [5, 2])] {
        let pinning = Pinning { cores: vec![2, 5, 7], callers_core: AtomicUsize::new(caller) };
        assert_eq!([1, 2].map(|worker| pinning.core_of(worker)), expected);
    }
}
