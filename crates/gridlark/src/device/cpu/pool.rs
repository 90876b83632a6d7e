//! Fork and join, cheaply enough to do for every kernel. `README.md` beside this file gives the protocol.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, io, mem, ptr};

use super::pinning::Pinning;
use crate::device::Process;
use crate::graph::IeeeMode;

/// A few microseconds. Spinning longer starves the thread being waited for, when the two share a core.
const SPINS: usize = 256;
/// Longer than the gap between the kernels of a run, so that workers park only when the run pauses.
const YIELD_FOR: Duration = Duration::from_millis(1);
/// Kernels keep their local arrays on the stack, and should get from a worker what they get from a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Called with the number of a thread and of a group.
type Task<'a> = &'a (dyn Fn(usize, u32) + Sync);

pub(super) struct Pool {
    shared: Arc<Shared>,
    /// Threads 1 and up. Thread 0 is whoever calls `run`.
    workers: Vec<JoinHandle<()>>,
    /// Held during a launch, so that only one is in progress.
    running: Mutex<()>,
    cores: Vec<usize>,
    /// The workers exist in no other. A process that was forked from it starts a pool of its own, if it can.
    process: Process,
    after_fork: OnceLock<Option<Box<Pool>>>,
}

struct Shared {
    shares: Vec<Share>,
    launch: CurrentLaunch,
    closing: AtomicBool,
    /// `None` if the workers are not pinned.
    pinning: Option<Pinning>,
}

/// Apart from the fields that idle workers poll.
#[repr(align(128))]
struct CurrentLaunch {
    /// Points to a `Task` on the caller's stack; valid while `unfinished` is not zero.
    task: AtomicPtr<()>,
    unfinished: AtomicU32,
}

impl Pool {
    pub fn new(threads: usize, cores: &[usize]) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            shares: (0..threads).map(|_| Share::default()).collect(),
            launch: CurrentLaunch { task: AtomicPtr::new(ptr::null_mut()), unfinished: AtomicU32::new(0) },
            closing: AtomicBool::new(false),
            pinning: Pinning::for_pool(threads, cores),
        });
        let mut pool = Self {
            shared,
            workers: Vec::new(),
            running: Mutex::new(()),
            cores: cores.to_vec(),
            process: Process::this(),
            after_fork: OnceLock::new(),
        };
        for index in 1..threads {
            let shared = pool.shared.clone();
            let builder = thread::Builder::new().name(format!("gridlark-{index}")).stack_size(STACK_BYTES);
            pool.workers.push(builder.spawn(move || shared.serve(index))?);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.shared.shares.len()
    }

    /// Calls `task` once for each group, and returns when all calls have. Calls with one thread number never overlap.
    ///
    /// # Safety
    /// `task` must not panic: unwinding would free it while other threads still use it.
    pub unsafe fn run(&self, groups: u32, task: Task<'_>) {
        let _mode = IeeeMode::enter();
        if groups <= 1 || self.workers.is_empty() {
            return (0..groups).for_each(|group| task(0, group));
        }
        if self.process != Process::this() {
            return match self.after_fork.get_or_init(|| Self::new(self.threads(), &self.cores).ok().map(Box::new)) {
                // SAFETY: the caller vouches for the task.
                Some(own) => unsafe { own.run(groups, task) },
                None => (0..groups).for_each(|group| task(0, group)),
            };
        }

        let _running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let Shared { shares, launch, pinning, .. } = &*self.shared;
        pinning.iter().for_each(Pinning::note_caller);
        launch.task.store(ptr::from_ref(&task).cast_mut().cast(), Relaxed);
        launch.unfinished.store(groups, Relaxed);

        let busy = shares.len().min(groups as usize);
        let boundary = |index: usize| (u64::from(groups) * index as u64 / busy as u64) as u32;
        for (index, share) in shares[..busy].iter().enumerate() {
            share.assign(boundary(index), boundary(index + 1));
        }
        for worker in &self.workers[..busy - 1] {
            worker.thread().unpark();
        }

        self.shared.work(0);
        // Every group left is already running, so the caller has no need to park.
        while !wait_briefly(|| launch.unfinished.load(Acquire) == 0) {}
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.process != Process::this() {
            return self.workers.drain(..).for_each(mem::forget);
        }
        self.shared.closing.store(true, Relaxed);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}

impl Shared {
    fn serve(&self, index: usize) {
        let _mode = IeeeMode::enter();
        self.pinning.iter().for_each(|pinning| pinning.join(index));
        while !self.closing.load(Relaxed) {
            if wait_briefly(|| !self.shares[index].is_empty() || self.closing.load(Relaxed)) {
                self.work(index);
            } else {
                thread::park();
            }
        }
    }

    /// Runs the thread's own share from the front, then what is left of the others from the back.
    fn work(&self, index: usize) {
        let mut finished = 0;
        let mut run = |group| {
            // SAFETY: this thread has claimed a group and not yet reported it, so the launch that the group belongs to
            // is still waiting in `Pool::run`. The claim acquired that launch's store to `task`.
            let task = unsafe { *self.launch.task.load(Relaxed).cast::<Task<'_>>() };
            task(index, group);
            finished += 1;
        };
        while let Some(group) = self.shares[index].claim_first() {
            run(group);
        }
        for victim in self.shares[index + 1..].iter().chain(&self.shares[..index]) {
            while let Some(group) = victim.claim_last() {
                run(group);
            }
        }
        if finished > 0 {
            self.launch.unfinished.fetch_sub(finished, Release);
        }
    }
}

/// The unclaimed groups of one thread: a range packed in a word, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Share(AtomicU64);

impl Share {
    fn assign(&self, start: u32, end: u32) {
        self.0.store(pack(start, end), Release);
    }

    fn is_empty(&self) -> bool {
        let (start, end) = unpack(self.0.load(Relaxed));
        start == end
    }

    fn claim_first(&self) -> Option<u32> {
        self.shrink(1, 0).map(|(start, _)| start)
    }

    fn claim_last(&self) -> Option<u32> {
        self.shrink(0, 1).map(|(_, end)| end - 1)
    }

    /// Returns the range as it was, unless it was empty.
    fn shrink(&self, front: u32, back: u32) -> Option<(u32, u32)> {
        let shrunk = |range| {
            let (start, end) = unpack(range);
            (start < end).then(|| pack(start + front, end - back))
        };
        self.0.fetch_update(Acquire, Relaxed, shrunk).ok().map(unpack)
    }
}

fn pack(start: u32, end: u32) -> u64 {
    u64::from(end) << 32 | u64::from(start)
}

fn unpack(range: u64) -> (u32, u32) {
    (range as u32, (range >> 32) as u32)
}

/// Spins, then yields. Returns whether `ready` came true in that time.
fn wait_briefly(ready: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS {
        if ready() {
            return true;
        }
        hint::spin_loop();
    }
    let began = Instant::now();
    while !ready() {
        if began.elapsed() > YIELD_FOR {
            return false;
        }
        thread::yield_now();
    }
    true
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::device::cores::allowed;

    fn assert_each_group_runs_once(pool: &Pool, groups: u32) {
        let calls: Vec<_> = (0..groups).map(|_| AtomicU32::new(0)).collect();
        // SAFETY: the task does not panic if groups are in range.
        unsafe { pool.run(groups, &|_, group| _ = calls[group as usize].fetch_add(1, Relaxed)) };
        assert!(calls.iter().all(|calls| calls.load(Relaxed) == 1));
    }

    #[test]
    fn every_group_runs_once_however_many_callers_there_are() {
        for threads in [1, 2, 3, 9] {
            let pool = Pool::new(threads, &allowed()).unwrap();
            thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| (0..3000).for_each(|launch| assert_each_group_runs_once(&pool, launch % 67)));
                }
            });
        }
    }

    #[test]
    fn no_wake_up_is_lost() {
        let (pool, barrier) = (Pool::new(4, &allowed()).unwrap(), Barrier::new(4));
        // The pauses straddle the moment of parking, and the barrier opens only if every worker turns up.
        for launch in 0..100 {
            thread::sleep(YIELD_FOR * launch / 50);
            // SAFETY: the task does not panic.
            unsafe { pool.run(4, &|_, _| _ = barrier.wait()) };
        }
    }

    #[test]
    fn the_share_of_a_stalled_thread_is_stolen() {
        let (pool, finished) = (Pool::new(2, &allowed()).unwrap(), AtomicU32::new(0));
        let task = |_, group| {
            while group == 0 && finished.load(Relaxed) < 99 {
                thread::yield_now();
            }
            finished.fetch_add(1, Relaxed);
        };
        // SAFETY: the task does not panic.
        unsafe { pool.run(100, &task) };
    }

    #[test]
    fn a_single_group_runs_on_the_caller() {
        let (pool, caller, on_caller) =
            (Pool::new(4, &allowed()).unwrap(), thread::current().id(), AtomicBool::new(false));
        // SAFETY: the task does not panic.
        unsafe { pool.run(1, &|_, _| on_caller.store(thread::current().id() == caller, Relaxed)) };
        assert!(on_caller.into_inner());
    }
}
