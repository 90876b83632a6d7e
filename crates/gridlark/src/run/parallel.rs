//! Compilers take seconds, so several run at once.

use std::{panic, thread};

/// Does `work` on each item, with a thread for each that the system will give one for.
pub(super) fn in_parallel<Item: Sync, Outcome: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Outcome + Sync,
) -> Vec<Outcome> {
    let work = &work;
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
