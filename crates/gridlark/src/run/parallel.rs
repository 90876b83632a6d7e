//! Work on several threads, such as compiling and hashing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

use crate::Result;

pub(super) fn core_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Does `work` on each item, with a thread for each that the system will give one for.
pub(super) fn in_parallel<Item: Sync, Outcome: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Outcome + Sync,
) -> Vec<Outcome> {
    let work = &work;
    if let [only] = items {
        return vec![work(only)];
    }
    thread::scope(|scope| {
        let threads: Vec<_> =
            items.iter().map(|item| thread::Builder::new().spawn_scoped(scope, move || work(item))).collect();
        let outcome = |(thread, item): (std::io::Result<thread::ScopedJoinHandle<Outcome>>, _)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            Err(_) => work(item),
        };
        threads.into_iter().zip(items).map(outcome).collect()
    })
}

/// Does `work` on each item, in order, but on at most so many `threads` at once.
pub(super) fn try_on_threads<Item: Sync>(
    items: &[Item],
    threads: usize,
    work: impl Fn(&Item) -> Result<()> + Sync,
) -> Result<()> {
    let taken = AtomicUsize::new(0);
    let take_turns = |(): &()| iter::from_fn(|| items.get(taken.fetch_add(1, Ordering::Relaxed))).try_for_each(&work);
    in_parallel(&vec![(); threads.min(items.len())], take_turns).into_iter().collect()
}
