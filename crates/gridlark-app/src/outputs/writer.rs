//! The thread that encodes and writes, while the steps go on. It shares a snapshot's files among the cores.
//!
//! It never calls MPI. The stepping thread learns from all ranks that a snapshot's shares are written, and only then has
//! the first rank's thread publish it. A rank holds two snapshots at most; if the disk is slower, the steps wait.

use std::iter;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use gridlark::Ranks;
use gridlark_io::series::{Series, Snapshot};

use super::agreement::agree;
use crate::{Error, Result};

type Job = Box<dyn Fn(&mut dyn Series) -> Result<(), gridlark_io::WriteError> + Send + Sync>;

/// All its methods are collective. Dropping it waits for this rank's jobs.
#[derive(Debug)]
pub struct Writer {
    ranks: Ranks,
    worker: Option<(Sender<Job>, JoinHandle<()>)>,
    outcomes: Receiver<Result<()>>,
    unanswered: usize,
    /// The first failure, after which the thread does nothing.
    health: Result<()>,
    unpublished: Option<Arc<Snapshot>>,
    /// Whether any rank may have a job in hand.
    is_busy: bool,
}

impl Writer {
    pub fn start(mut series: Vec<Box<dyn Series>>, ranks: &Ranks) -> Result<Self> {
        let ((jobs, inbox), (outbox, outcomes)) = (mpsc::channel::<Job>(), mpsc::channel());
        let threads = thread::available_parallelism().map_or(1, usize::from).min(series.len());
        let work = move || {
            for job in inbox {
                let outcome = share_out(&job, &mut series, threads);
                let has_failed = outcome.is_err();
                if outbox.send(outcome.map_err(Error::from)).is_err() || has_failed {
                    return;
                }
            }
        };
        let thread = thread::Builder::new().name("gridlark-writer".to_owned()).spawn(work);
        let thread = thread.map_err(|cause| Error::failure(format!("cannot start a thread to write files: {cause}")));
        let (worker, ranks) = (Some((jobs, agree(ranks, thread)?)), ranks.clone());
        Ok(Self { ranks, worker, outcomes, unanswered: 0, health: Ok(()), unpublished: None, is_busy: false })
    }

    /// Waits for room, then has `take` make a snapshot, and starts to write it.
    pub fn save(&mut self, take: impl FnOnce() -> Result<Snapshot>) -> Result<()> {
        self.catch_up(true)?;
        let snapshot = Arc::new(take()?);
        (self.unpublished, self.is_busy) = (Some(snapshot.clone()), true);
        self.send(Box::new(move |series| series.write_share(&snapshot)));
        // A rank on its own has nobody to hear from.
        if self.ranks.count() == 1 {
            self.publish();
        }
        Ok(())
    }

    /// Reports any failure and publishes what is ready, without waiting for the disk.
    pub fn poll(&mut self) -> Result<()> {
        if self.is_busy { self.catch_up(false) } else { Ok(()) }
    }

    /// Publishes all that has been saved, does `last` to each series, and waits for that.
    pub fn drain(&mut self, last: fn(&mut dyn Series) -> Result<(), gridlark_io::WriteError>) -> Result<()> {
        self.catch_up(true)?;
        if self.ranks.is_first() {
            self.send(Box::new(last));
        }
        self.catch_up(true)
    }

    fn catch_up(&mut self, waits: bool) -> Result<()> {
        while self.unanswered > 0 && self.health.is_ok() {
            let outcome =
                if waits { self.outcomes.recv().map_err(TryRecvError::from) } else { self.outcomes.try_recv() };
            self.health = match outcome {
                Ok(outcome) => outcome,
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => Err(Error::failure("the thread that writes files has panicked")),
            };
            self.unanswered -= 1;
        }
        agree(&self.ranks, self.health.clone())?;
        if self.ranks.all(self.unanswered == 0) {
            self.is_busy = self.unpublished.is_some();
            self.publish();
        }
        Ok(())
    }

    fn publish(&mut self) {
        if let Some(snapshot) = self.unpublished.take().filter(|_| self.ranks.is_first()) {
            self.send(Box::new(move |series| series.publish(&snapshot)));
        }
    }

    fn send(&mut self, job: Job) {
        self.unanswered += 1;
        // If the thread has ended, the reason is among the outcomes.
        let _ = self.worker.as_ref().map(|(jobs, _)| jobs.send(job));
    }
}

/// Does a job for each series, on so many threads. Returns the failure of the earliest series that has one.
fn share_out(job: &Job, series: &mut [Box<dyn Series>], threads: usize) -> Result<(), gridlark_io::WriteError> {
    let mut outcomes = Vec::from_iter(series.iter().map(|_| Ok(())));
    let waiting = Mutex::new(series.iter_mut().zip(&mut outcomes));
    let next = || waiting.lock().ok()?.next();
    let take_turns = || iter::from_fn(next).for_each(|(series, outcome)| *outcome = job(&mut **series));
    thread::scope(|scope| {
        // This thread does the share of any that the system refuses.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, take_turns)));
        take_turns();
    });
    outcomes.into_iter().collect()
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.worker.take() {
            drop(jobs);
            // A panic has already been printed.
            let _ = thread.join();
        }
    }
}

#[test]
fn the_caller_goes_on_while_a_snapshot_is_written_and_hears_of_its_failure() {
    /// Publishes to each path that it is sent, and waits for one.
    struct Gated(Receiver<std::path::PathBuf>);

    impl Series for Gated {
        fn files(&self) -> Vec<String> {
            Vec::new()
        }

        fn open(&mut self, _: &std::path::Path, _: u64) -> Result<(), gridlark_io::WriteError> {
            Ok(())
        }

        fn publish(&mut self, _: &Snapshot) -> Result<(), gridlark_io::WriteError> {
            gridlark_io::write_file(self.0.recv().unwrap(), b"")
        }
    }

    let (folder, (gate, paths)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let mut writer = Writer::start(vec![Box::new(Gated(paths))], &Ranks::alone()).unwrap();
    writer.save(|| Ok(Snapshot::new(0, 0.0))).and_then(|()| writer.poll()).unwrap();
    gate.send(folder.path().join("first")).unwrap();
    let second = || Ok(Snapshot::new(1, 1.0)).inspect(|_| assert!(folder.path().join("first").exists()));
    writer.save(second).unwrap();

    gate.send(folder.path().join("missing/second")).unwrap();
    let error = std::iter::repeat_with(|| writer.poll()).find_map(Result::err).unwrap();
    assert!(error.to_string().contains("missing/second"), "{error}");
    assert!(writer.drain(|series| series.flush()).is_err());
}
