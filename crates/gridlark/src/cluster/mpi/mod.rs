//! MPI, found at run time: `build` compiles a small C library against the site's own, and this file loads it.

mod build;
mod launcher;
mod slurm;

use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex, PoisonError};

pub(crate) use build::precompile_shim;
pub(super) use launcher::Launcher;
use libloading::os::unix::{RTLD_GLOBAL, RTLD_NOW};

use crate::device::cache::Cache;
use crate::device::toolchain::bindings;
use crate::graph::Word;
use crate::{Error, Result};

pub(super) type ShimGroup = *mut c_void;

// The functions of `shim.c`.
bindings! {
    pub(super) struct Shim {
        gl_join_world: fn(*mut c_int, *mut c_int) -> ShimGroup,
        gl_borrow: fn(c_int, *mut c_int, *mut c_int) -> ShimGroup,
        gl_free: fn(ShimGroup),
        gl_is_running: fn() -> c_int,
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
}

/// The library, with which threads take turns, and where it came from, in words.
fn shim() -> Result<&'static (Mutex<Shim>, String)> {
    static SHIM: LazyLock<Result<(Mutex<Shim>, String)>> = LazyLock::new(|| {
        let cache = Cache::for_user();
        let (binary, origin) = build::shim(Launcher::find().map_or("mpicc", |launcher| launcher.wrapper), &cache)?;
        let failed = |why: &dyn std::error::Error| {
            Error::Unavailable(format!("cannot load {origin} ({why}): put the folder of libmpi on LD_LIBRARY_PATH"))
        };
        // SAFETY: the library is ours and has the types above, and we have to trust the MPI that it brings. That may load
        // plug-ins, which need its symbols.
        unsafe {
            let library = cache.load_library("shim.so", &binary, RTLD_NOW | RTLD_GLOBAL);
            let shim = Shim::bind(library.map_err(|why| failed(&why))?);
            // The cause has the loader's own words.
            let shim = shim.map_err(|why| failed(std::error::Error::source(&why).unwrap_or(&why)))?;
            Ok((Mutex::new(shim), origin))
        }
    });
    SHIM.as_ref().map_err(Error::clone)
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
        let (origin, name) = (&shim()?.1, launcher.name);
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
        let (shim, mut rank, mut count) = (&shim()?.0, 0, 0);
        let group = join(&shim.lock().unwrap_or_else(PoisonError::into_inner), &mut rank, &mut count);
        if group.is_null() {
            return Err(Error::Usage(refusal.to_owned()));
        }
        Ok(Self { shim, group, rank: rank as usize, count: count as usize })
    }

    /// Gives `call` the library and the group, while no other thread uses MPI.
    pub fn call<T>(&self, call: impl FnOnce(&Shim, ShimGroup) -> T) -> T {
        call(&self.shim.lock().unwrap_or_else(PoisonError::into_inner), self.group)
    }

    pub fn gather(&self, own: &[Word]) -> Vec<Word> {
        let mut all = vec![0; own.len() * self.count];
        let count = c_int::try_from(own.len()).expect("only a few words are gathered");
        // SAFETY: `all` has room for as many words from each rank.
        self.call(|shim, group| unsafe { (shim.gl_gather)(group, own.as_ptr(), count, all.as_mut_ptr()) });
        all
    }

    /// The words of each rank, however many they are.
    pub fn gather_lists(&self, own: &[Word]) -> Vec<Vec<Word>> {
        let (lengths, mut padded) = (self.gather(&[own.len() as Word]), own.to_vec());
        padded.resize(lengths.iter().copied().fold(1, Word::max) as usize, 0);
        let all = self.gather(&padded);
        all.chunks(padded.len()).zip(lengths).map(|(words, length)| words[..length as usize].to_vec()).collect()
    }

    /// Does nothing if the host program started MPI.
    pub fn finalise(&self) {
        // SAFETY: the function checks that MPI is running.
        self.call(|shim, _| unsafe { (shim.gl_finalise)() });
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: the group is not used again.
        self.call(|shim, group| unsafe { (shim.gl_free)(group) });
    }
}
