//! Work on several threads, such as compiling and converting values.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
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
    try_with_each(vec![(); threads.min(items.len())], items, |(), item| work(item))
}

/// The same, with one thread for each of the `states`.
pub(super) fn try_with_each<State: Send, Item: Sync>(
    states: Vec<State>,
    items: &[Item],
    work: impl Fn(&mut State, &Item) -> Result<()> + Sync,
) -> Result<()> {
    let taken = AtomicUsize::new(0);
    let states = Vec::from_iter(states.into_iter().map(Mutex::new));
    let take_turns = |state: &Mutex<State>| {
        let mut state = lock(state);
        iter::from_fn(|| items.get(taken.fetch_add(1, Ordering::Relaxed))).try_for_each(|item| work(&mut state, item))
    };
    in_parallel(&states, take_turns).into_iter().collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A slice that several threads fill at once. It is locked in chunks, so those that work far apart never wait.
pub(super) struct SharedSlice<'a, T>(Vec<Mutex<&'a mut [T]>>);

impl<'a, T> SharedSlice<'a, T> {
    const CHUNK: usize = 1 << 14;

    pub fn new(values: &'a mut [T]) -> Self {
        Self(values.chunks_mut(Self::CHUNK).map(Mutex::new).collect())
    }

    /// Stores what `convert` makes of each of the `sources`, from `position` on.
    pub fn set<Source: Copy>(&self, position: usize, sources: &[Source], convert: impl Fn(Source) -> T) {
        self.fill(position, sources, |sources, values| {
            values.iter_mut().zip(sources).for_each(|(value, &source)| *value = convert(source));
        });
    }

    /// Has `copy` fill the values from `position` on, from as many of the `sources` at a time.
    pub fn fill<Source>(&self, mut position: usize, mut sources: &[Source], copy: impl Fn(&[Source], &mut [T])) {
        while !sources.is_empty() {
            let mut chunk = lock(&self.0[position / Self::CHUNK]);
            let values = &mut chunk[position % Self::CHUNK..];
            let count = values.len().min(sources.len());
            assert!(count > 0, "the slice is too short");
            copy(&sources[..count], &mut values[..count]);
            (position, sources) = (position + count, &sources[count..]);
        }
    }
}
