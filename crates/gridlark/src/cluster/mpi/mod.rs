//! MPI, found at run time: `build` compiles a small C library against the site's own, and this file calls it.

mod build;
mod launcher;
mod slurm;

use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs, io};

pub(crate) use build::precompile_shim;
pub(super) use launcher::Launcher;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::device::cache::Cache;
use crate::graph::Word;
use crate::host::Combine;
use crate::{Error, Result};

type ShimGroup = *mut c_void;

macro_rules! shim {
    ($($name:ident: fn($($argument:ty),*) $(-> $result:ty)?,)+) => {
        /// The functions of `shim.c`.
        struct Shim {
            origin: String,
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
        }

        impl Shim {
            /// # Safety
            /// `library` must be built from `shim.c`, and never be unloaded.
            unsafe fn bind(library: &Library, origin: String) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those in the source.
                unsafe { Ok(Self { origin, $($name: *library.get(stringify!($name))?,)+ }) }
            }
        }
    };
}

shim! {
    gl_join_world: fn(*mut c_int, *mut c_int) -> ShimGroup,
    gl_borrow: fn(c_int, *mut c_int, *mut c_int) -> ShimGroup,
    gl_free: fn(ShimGroup),
    gl_finalise: fn(),
    gl_takes_cuda_addresses: fn() -> c_int,
    gl_post: fn(ShimGroup, *mut Word, i64, c_int, c_int),
    gl_probe: fn(ShimGroup, c_int) -> c_int,
    gl_receive: fn(ShimGroup, *mut Word, c_int, c_int),
    gl_poll: fn(ShimGroup),
    gl_wait: fn(ShimGroup, c_int),
    gl_combine: fn(ShimGroup, *mut Word, i64, c_int),
    gl_gather: fn(ShimGroup, *const Word, c_int, *mut Word),
    gl_confer: fn(ShimGroup, c_int) -> c_int,
    gl_abort: fn(ShimGroup, c_int),
}

impl Shim {
    /// Threads take turns with MPI.
    fn get() -> Result<&'static Mutex<Self>> {
        static SHIM: LazyLock<Result<Mutex<Shim>>> = LazyLock::new(|| Shim::load().map(Mutex::new));
        SHIM.as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let cache = Cache::for_user();
        let (binary, origin) = build::shim(Launcher::find().and_then(|launcher| launcher.wrapper), &cache)?;
        let loaded = cache.in_workspace(|folder| {
            let path = folder.join("shim.so");
            fs::write(&path, &binary)?;
            // SAFETY: the library is ours, and we have to trust the MPI that it brings. That may load plug-ins, which
            // need its symbols, and must never be unloaded.
            let bound = unsafe {
                Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL)
                    .and_then(|library| Self::bind(Box::leak(Box::new(library)), origin.clone()))
            };
            bound.map_err(|error| io::Error::other(std::error::Error::source(&error).unwrap_or(&error).to_string()))
        });
        loaded.map_err(|why| {
            Error::Unavailable(format!("cannot load {origin} ({why}): put the folder of libmpi on LD_LIBRARY_PATH"))
        })
    }
}

/// Which of the ranks that have failed should say so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FailureScope {
    Everywhere,
    HereFirst,
    HereToo,
}

/// What to do with a message, as `shim.c` numbers it.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Receive,
    Send,
    /// The peer's words stay as they are.
    SendNothing,
}

/// A copy of a communicator, so that our messages never meet the host program's.
pub(super) struct Communicator {
    shim: &'static Mutex<Shim>,
    group: ShimGroup,
    pub rank: usize,
    pub count: usize,
}

// SAFETY: the group is used only while the shim is locked.
unsafe impl Send for Communicator {}
// SAFETY: the shim's lock lets one thread at a time use the group.
unsafe impl Sync for Communicator {}

impl Communicator {
    /// Starts MPI, unless the host program has.
    pub fn world(launcher: Launcher) -> Result<Self> {
        // SAFETY: the function writes one integer to each pointer.
        let world =
            Self::join("MPI has already ended", |shim, rank, count| unsafe { (shim.gl_join_world)(rank, count) })?;
        if launcher.agrees_with(world.count) {
            return Ok(world);
        }
        let (origin, name) = (world.call(|shim| shim.origin.clone()), launcher.name);
        world.finalise();
        Err(Error::Usage(format!(
            "{name} started several processes, but {origin} does not connect them, so each would run the whole grid. \
             Use the launcher of that MPI (`srun` may need `--mpi=pmix`), or name the launcher's mpicc in MPICC. \
             GRIDLARK_MPI=off runs separate copies on purpose"
        )))
    }

    /// # Safety
    /// `handle` must be the Fortran handle of a communicator of the MPI that `mpicc` belongs to.
    pub unsafe fn borrow(handle: i32) -> Result<Self> {
        let refusal = "the communicator is null, or the MPI that mpicc belongs to is not running";
        // SAFETY: the caller vouches for the handle, and the function writes one integer to each pointer.
        Self::join(refusal, |shim, rank, count| unsafe { (shim.gl_borrow)(handle, rank, count) })
    }

    fn join(refusal: &str, join: impl FnOnce(&Shim, *mut c_int, *mut c_int) -> ShimGroup) -> Result<Self> {
        let (shim, mut rank, mut count) = (Shim::get()?, 0, 0);
        let group = join(&shim.lock().unwrap_or_else(PoisonError::into_inner), &mut rank, &mut count);
        if group.is_null() {
            return Err(Error::Usage(refusal.to_owned()));
        }
        Ok(Self { shim, group, rank: rank as usize, count: count as usize })
    }

    fn call<T>(&self, call: impl FnOnce(&Shim) -> T) -> T {
        call(&self.shim.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn takes_cuda_addresses(&self) -> bool {
        let is_allowed = env::var_os("GRIDLARK_MPI").is_none_or(|setting| setting != "staged");
        // SAFETY: MPI is running.
        is_allowed && self.call(|shim| unsafe { (shim.gl_takes_cuda_addresses)() }) != 0
    }

    /// Starts to send or receive. Messages between two ranks arrive in the order that they were posted.
    ///
    /// # Safety
    /// The words must exist until a `wait` that covers them, and be left alone.
    pub unsafe fn post(&self, words: *mut Word, count: usize, peer: usize, way: Way) {
        // SAFETY: the caller vouches for the words.
        self.call(|shim| unsafe { (shim.gl_post)(self.group, words, count as i64, peer as c_int, way as c_int) });
    }

    pub fn receive(&self, words: &mut Vec<Word>, peer: usize) {
        // SAFETY: the first function takes no memory, and the second is given as much as it is told.
        self.call(|shim| unsafe {
            let count = (shim.gl_probe)(self.group, peer as c_int);
            let start = words.len();
            words.resize(start + count as usize, 0);
            (shim.gl_receive)(self.group, words[start..].as_mut_ptr(), count, peer as c_int);
        });
    }

    pub fn poll(&self) {
        // SAFETY: those who posted the messages have vouched for their words.
        self.call(|shim| unsafe { (shim.gl_poll)(self.group) });
    }

    pub fn wait(&self, outgoing_too: bool) {
        // SAFETY: those who posted the messages have vouched for their words.
        self.call(|shim| unsafe { (shim.gl_wait)(self.group, outgoing_too.into()) });
    }

    pub fn all_reduce(&self, words: &mut [Word], combine: Combine) {
        let (start, count) = (words.as_mut_ptr(), words.len() as i64);
        // SAFETY: the function stays inside the slice.
        self.call(|shim| unsafe { (shim.gl_combine)(self.group, start, count, (combine == Combine::Sum).into()) });
    }

    pub fn gather(&self, own: &[Word]) -> Vec<Word> {
        let mut all = vec![0; own.len() * self.count];
        let count = c_int::try_from(own.len()).expect("only a few words are gathered");
        // SAFETY: `all` has room for as many words from each rank.
        self.call(|shim| unsafe { (shim.gl_gather)(self.group, own.as_ptr(), count, all.as_mut_ptr()) });
        all
    }

    /// Waits about this long for the other ranks to fail too.
    pub fn confer(&self, patience: Duration) -> FailureScope {
        // SAFETY: the group is alive.
        let role = self.call(|shim| unsafe { (shim.gl_confer)(self.group, patience.as_millis() as c_int) });
        [FailureScope::Everywhere, FailureScope::HereFirst, FailureScope::HereToo][role as usize]
    }

    /// Does nothing if the host program started MPI.
    pub fn finalise(&self) {
        // SAFETY: the function checks that MPI is running.
        self.call(|shim| unsafe { (shim.gl_finalise)() });
    }

    pub fn abort(&self, status: u8) {
        // SAFETY: the group is alive.
        self.call(|shim| unsafe { (shim.gl_abort)(self.group, status.into()) });
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: the group is not used again.
        self.call(|shim| unsafe { (shim.gl_free)(self.group) });
    }
}
