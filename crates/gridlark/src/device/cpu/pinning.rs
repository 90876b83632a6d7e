//! Which cores the threads of a pool run on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::device::cores::Thread;

const UNKNOWN: usize = usize::MAX;

/// Keeps a pool's threads on different cores, without pinning the one that it borrows from the caller.
///
/// Each worker has a core of its own, and one is spare. The system may well put the caller on a worker's core and leave
/// it there, which halves the speed of both. The caller then moves that worker to the spare core. The worker could not
/// move itself before the caller's time slice had ended, which takes milliseconds.
pub(super) struct Pinning {
    /// One for each thread. The first is the spare.
    cores: Vec<usize>,
    callers_core: AtomicUsize,
    /// Those that have started, with their numbers. It is locked while any is moved.
    workers: Mutex<Vec<(usize, Thread)>>,
}

impl Pinning {
    /// A pool that leaves cores free probably has neighbours, and pinning would pile them all on the first cores.
    pub fn for_pool(threads: usize, cores: &[usize]) -> Option<Self> {
        (cores.len() == threads).then(|| Self {
            cores: cores.to_vec(),
            callers_core: AtomicUsize::new(UNKNOWN),
            workers: Mutex::default(),
        })
    }

    pub fn note_caller(&self) {
        let (old, new) = (self.callers_core.load(Relaxed), current_core());
        if old != new {
            let workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner);
            self.callers_core.store(new, Relaxed);
            let affected = workers.iter().filter(|&&(worker, _)| [old, new].contains(&self.cores[worker]));
            affected.for_each(|&(worker, thread)| thread.confine_to(&[self.core_of(worker)]));
        }
    }

    /// Pins the calling thread, which must run for as long as the pool has callers.
    pub fn join(&self, worker: usize) {
        let mut workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        Thread::this().confine_to(&[self.core_of(worker)]);
        workers.push((worker, Thread::this()));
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
        let pinning =
            Pinning { cores: vec![2, 5, 7], callers_core: AtomicUsize::new(caller), workers: Mutex::default() };
        assert_eq!([1, 2].map(|worker| pinning.core_of(worker)), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_caller_moves_a_worker_that_is_not_running() {
    use crate::device::cores::{allowed, confine_to};
    let [spare, own, ..] = allowed()[..] else { return };
    let pinning = Pinning::for_pool(2, &[spare, own]).unwrap();
    let call_from = |core| {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                confine_to(&[core]);
                pinning.note_caller();
            });
        });
        allowed()
    };
    let as_worker = || {
        pinning.join(1);
        [allowed(), call_from(own), call_from(spare)]
    };
    assert_eq!(std::thread::scope(|scope| scope.spawn(as_worker).join().unwrap()), [[own], [spare], [own]]);
}
