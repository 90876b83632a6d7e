//! A compiled function, loaded into this process, and how it is called.

use std::sync::Arc;

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::allocation::Allocation;
use super::pool::Pool;
use crate::device::cache::Cache;
use crate::device::{Kernel, ProgressCallback, bug};
use crate::{Error, Result};

type Entry = unsafe extern "C" fn(
    buffers: *const *mut u64,
    uniforms: *const i64,
    group: i64,
    scratch: *mut u64,
    callback: Option<&Callback>,
);

/// `progress` in the prelude. A kernel passes the function this struct itself.
#[repr(C)]
struct Callback<'a> {
    function: extern "C" fn(&Callback),
    closure: &'a ProgressCallback,
}

extern "C" fn call_back(callback: &Callback) {
    (callback.closure)();
}

#[derive(Clone)]
pub(super) struct CpuKernel {
    entry: Entry,
    _library: Arc<Library>,
}

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub buffers: Vec<*mut u64>,
    pub callback: Option<Arc<ProgressCallback>>,
    /// One for each thread of the pool, which is the first to touch it.
    scratch: Arc<[Allocation]>,
    scratch_words: usize,
}

// SAFETY: the pointers are followed only by kernels, during the launch that stored them.
unsafe impl Send for Arguments {}
// SAFETY: only kernels follow the pointers, and the caller of `launch` promises that their groups do not race.
unsafe impl Sync for Arguments {}

impl Arguments {
    pub fn has_scratch(&self, words: usize) -> bool {
        !self.scratch.is_empty() && words <= self.scratch_words
    }

    pub fn renew_scratch(&mut self, words: usize, threads: usize) -> Result<()> {
        // The old scratch goes first, since there may be no room for both.
        self.scratch = Arc::default();
        self.scratch = (0..threads).map(|_| Allocation::zeroed(words, 0)).collect::<Result<_>>()?;
        self.scratch_words = words;
        Ok(())
    }
}

impl CpuKernel {
    pub fn load(binary: &[u8], names: &[String], cache: &Cache) -> Result<Vec<Kernel>> {
        let advice = "TMPDIR must be writable and allow running code";
        // SAFETY: the library is our own generated code, which has no initialisers or finalisers.
        let library = unsafe { cache.load_library("kernels.so", binary, RTLD_LAZY | RTLD_LOCAL) }.map(Arc::new);
        let library =
            library.map_err(|why| Error::Device(format!("cannot load compiled kernels ({why}): {advice}")))?;
        let find = |name: &String| -> Result<Kernel> {
            // SAFETY: every generated kernel has the type `Entry`, and the pointer is kept together with its library.
            let entry = unsafe { library.get(name) }.map_err(|_| bug(format_args!("no kernel is called `{name}`")))?;
            Ok(Arc::new(Self { entry: *entry, _library: library.clone() }))
        };
        names.iter().map(find).collect()
    }

    /// # Safety
    /// As for `Queue::launch`. Scratch must be reserved for each of the pool's threads.
    pub unsafe fn run(&self, pool: &Pool, (groups, is_brief): (u32, bool), arguments: &Arguments, uniforms: &[i64]) {
        let run_group = |thread: usize, group: u32| {
            let closure = arguments.callback.as_deref().filter(|_| thread == 0);
            let callback = closure.map(|closure| Callback { function: call_back, closure });
            callback.iter().for_each(|callback| call_back(callback));
            let (buffers, scratch) = (arguments.buffers.as_ptr(), arguments.scratch[thread].start());
            // SAFETY: the caller vouches for the kernel, and no other thread has this scratch.
            unsafe { (self.entry)(buffers, uniforms.as_ptr(), group.into(), scratch, callback.as_ref()) }
        };
        let run_all = |thread: usize, _| (0..groups).for_each(|group| run_group(thread, group));
        // SAFETY: `run_group` does not panic: no callback does, and there is scratch for every thread.
        unsafe { if is_brief { pool.run(1, &run_all) } else { pool.run(groups, &run_group) } };
    }
}
