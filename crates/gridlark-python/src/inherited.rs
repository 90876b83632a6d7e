//! What a process may do with the objects that `fork` has copied from its parent.

use std::mem::{self, ManuallyDrop};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};

use gridlark::{Cluster, Process};

use crate::errors::{Failure, Result, refuse};

static IMPORTER: LazyLock<Process> = LazyLock::new(Process::this);

pub fn note_import() {
    LazyLock::force(&IMPORTER);
}

pub fn is_forked() -> bool {
    *IMPORTER != Process::this()
}

pub trait Heritage {
    /// Whether it has taken a folder. Its lock, its files and the thread that writes them stay the parent's.
    fn has_folder(&self) -> bool {
        false
    }
}

impl Heritage for gridlark::Program {}

/// Something that holds devices. Threads take turns with it.
pub struct Inheritable<T> {
    value: ManuallyDrop<Mutex<T>>,
    /// The process that last used it. This lock is held only with the GIL, and so never during a fork.
    owner: Mutex<Process>,
    /// Drivers and MPI do not, and neither do the threads that lead `cpu/numa`.
    survives_fork: bool,
}

impl<T: Heritage> Inheritable<T> {
    pub fn new(value: T, cluster: &Cluster) -> Self {
        let is_plain = cluster.devices().iter().all(|device| ["cpu", "reference"].contains(&device.name()));
        let (value, survives_fork) = (ManuallyDrop::new(Mutex::new(value)), is_plain && cluster.ranks().count() == 1);
        Self { value, owner: Mutex::new(Process::this()), survives_fork }
    }

    /// Must come before [`Self::lock`], with the GIL held.
    pub fn claim(&self) -> Result<()> {
        let mut owner = self.owner.lock().unwrap_or_else(PoisonError::into_inner);
        if *owner != Process::this() {
            if !self.survives_fork {
                return refuse("only what runs on `cpu`, without MPI, survives a fork; compile again in this process");
            }
            match self.value.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    refuse("another thread was using this when the process was forked, so its copy is not whole")
                }
                Ok(value) if value.has_folder() => refuse("a `Run` that has not finished does not survive a fork"),
                _ => Ok(()),
            }?;
            *owner = Process::this();
        }
        Ok(())
    }

    pub fn lock(&self) -> Result<MutexGuard<'_, T>> {
        self.value.lock().map_err(|_| Failure::Bug("an earlier one has left this object unusable".to_owned()))
    }
}

impl<T> Drop for Inheritable<T> {
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        let value = unsafe { ManuallyDrop::take(&mut self.value) };
        // A copy must leave the parent's drivers, files and threads alone.
        if *self.owner.get_mut().unwrap_or_else(PoisonError::into_inner) != Process::this() {
            mem::forget(value);
        }
    }
}
