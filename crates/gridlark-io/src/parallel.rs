//! Encoding and decoding on all cores, with results that do not depend on how many there are.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

/// The memory that the jobs in hand may take together, unless one alone needs more.
const MOST_BYTES: usize = 1 << 28;

/// Does `work` on each of the `jobs` on all cores, and gives `take` the results in the order of the jobs.
///
/// The calling thread makes the jobs and takes the results, a few at a time, so neither is ever whole in memory.
/// The first error ends it.
pub fn map_in_order<Job: Send, Outcome: Send, E>(
    jobs: impl IntoIterator<Item = Job>,
    work: impl Fn(Job) -> Outcome + Sync,
    take: impl FnMut(Outcome) -> Result<(), E>,
) -> Result<(), E> {
    map_large_in_order(1, jobs, work, take)
}

/// As [`map_in_order`], for jobs that each take so many bytes that there may be room for only a few.
pub fn map_large_in_order<Job: Send, Outcome: Send, E>(
    job_bytes: usize,
    jobs: impl IntoIterator<Item = Job>,
    work: impl Fn(Job) -> Outcome + Sync,
    take: impl FnMut(Outcome) -> Result<(), E>,
) -> Result<(), E> {
    let mut jobs = jobs.into_iter().fuse();
    let start: Vec<Job> = jobs.by_ref().take(2).collect();
    // Counting the cores reads several files, which a single job need not wait for.
    let cores = if start.len() < 2 { 1 } else { thread::available_parallelism().map_or(1, usize::from) };
    map_on(cores.min(MOST_BYTES / 2 / job_bytes.max(1)), start.into_iter().chain(jobs), work, take)
}

/// Each of the `threads` has one job in hand, and one that waits for it or for `take`.
fn map_on<Job: Send, Outcome: Send, E>(
    threads: usize,
    jobs: impl Iterator<Item = Job>,
    work: impl Fn(Job) -> Outcome + Sync,
    mut take: impl FnMut(Outcome) -> Result<(), E>,
) -> Result<(), E> {
    if threads < 2 {
        return jobs.map(work).try_for_each(take);
    }
    let (queue, waiting) = mpsc::channel::<(Job, SyncSender<Outcome>)>();
    let waiting = Mutex::new(waiting);
    let next = || waiting.lock().ok()?.recv().ok();
    let serve = || {
        while let Some((job, reply)) = next() {
            // Nobody listens after an error.
            let _ = reply.send(work(job));
        }
    };
    thread::scope(|scope| {
        // The threads end when the queue is dropped, which must happen before the scope waits for them.
        let (queue, mut replies, mut started) = (queue, VecDeque::new(), 0);
        let mut take_reply = |reply: mpsc::Receiver<Outcome>| take(reply.recv().expect("a job has panicked"));
        for job in jobs {
            started += usize::from(started < threads && thread::Builder::new().spawn_scoped(scope, serve).is_ok());
            let (reply, outcome) = mpsc::sync_channel(1);
            match started {
                0 => drop(reply.send(work(job))),
                _ => drop(queue.send((job, reply))),
            }
            replies.push_back(outcome);
            if replies.len() >= 2 * started {
                replies.pop_front().map_or(Ok(()), &mut take_reply)?;
            }
        }
        replies.into_iter().try_for_each(take_reply)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn results_keep_their_order_and_few_jobs_run_ahead() {
        for threads in [1, 2, 7] {
            let (made, mut taken) = (Cell::new(0), Vec::new());
            let work = |job: usize| {
                (0..job % 5).for_each(|_| thread::yield_now());
                job
            };
            let ended = map_on(threads, (0..).inspect(|_| made.set(made.get() + 1)), work, |job| {
                assert!(made.get() <= job + 2 * threads);
                taken.push(job);
                if job < 50 { Ok(()) } else { Err("full") }
            });
            assert_eq!((ended, taken), (Err("full"), Vec::from_iter(0..=50)));
        }
    }

    #[test]
    #[should_panic = "a job has panicked"]
    fn a_panic_reaches_the_caller() {
        let _ = map_on(2, 0..9, |job| assert!(job < 3), Ok::<(), ()>);
    }
}
