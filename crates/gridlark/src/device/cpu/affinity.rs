//! Which cores the threads of a device run on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use core_affinity::CoreId;

use crate::device::cores;
use crate::device::host_caches::HostCaches;

const UNKNOWN: usize = usize::MAX;

/// The threads of a device, and where they run.
#[derive(Clone, Debug)]
pub(in crate::device) struct Affinity {
    pub threads: usize,
    /// Threads are pinned if there is one of these for each.
    pub cores: Vec<usize>,
    /// The cores that other devices or ranks keep busy too, if there are any. The last cache is divided among them.
    pub crowd: Option<Vec<usize>>,
    /// The memory node, if the device is one. A thread of its own, on its first core, then stands in for the caller.
    pub node: Option<usize>,
}

impl Affinity {
    pub fn threads(threads: usize) -> Self {
        Self { threads, cores: cores::allowed(), crowd: None, node: None }
    }

    pub(super) fn caches(&self) -> HostCaches {
        let Some(crowd) = &self.crowd else { return HostCaches::of(&self.cores) };
        let all = HostCaches::of(crowd);
        HostCaches { shared_bytes: all.shared_bytes / crowd.len().max(self.threads) * self.threads, ..all }
    }
}

/// Keeps a pool's threads on different cores, without pinning the one that it borrows from the caller.
///
/// Each worker has a core of its own, and one is spare. The system may well put the caller on a worker's core and leave
/// it there, which halves the speed of both. That worker then moves to the spare core.
pub(super) struct Pinning {
    /// One for each thread. The first is the spare.
    cores: Vec<CoreId>,
    callers_core: AtomicUsize,
}

impl Pinning {
    /// A pool that leaves cores free probably has neighbours, and pinning would pile them all on the first cores.
    pub fn for_pool(threads: usize, cores: &[usize]) -> Option<Self> {
        let ids = || cores.iter().map(|&id| CoreId { id }).collect();
        (cores.len() == threads).then(|| Self { cores: ids(), callers_core: AtomicUsize::new(UNKNOWN) })
    }

    pub fn note_caller(&self) {
        let core = current_core();
        // Every worker reads this line, so it is written only when it changes.
        if self.callers_core.load(Relaxed) != core {
            self.callers_core.store(core, Relaxed);
        }
    }

    /// Moves the calling worker, unless it is already `pinned_to` the right core.
    pub fn pin_worker(&self, worker: usize, pinned_to: &mut Option<CoreId>) {
        let core = self.core_of(worker);
        if pinned_to.replace(core) != Some(core) {
            core_affinity::set_for_current(core);
        }
    }

    fn core_of(&self, worker: usize) -> CoreId {
        self.cores[if self.cores[worker].id == self.callers_core.load(Relaxed) { 0 } else { worker }]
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
        let pinning =
            Pinning { cores: [2, 5, 7].map(|id| CoreId { id }).into(), callers_core: AtomicUsize::new(caller) };
        assert_eq!([1, 2].map(|worker| pinning.core_of(worker).id), expected);
    }
}
