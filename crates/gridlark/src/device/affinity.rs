//! Keeping the calling thread on one core for a while.

use std::marker::PhantomData;

/// Gives a thread back its cores when dropped. See [`Device::pin_current_thread`](super::Device::pin_current_thread).
#[must_use = "the thread is unpinned when this is dropped"]
pub struct PinnedThread {
    _previous: Option<system::SavedMask>,
    /// It must be dropped by the thread that it pinned.
    _not_send: PhantomData<*const ()>,
}

impl PinnedThread {
    pub(super) fn to(core: Option<usize>) -> Self {
        Self { _previous: core.and_then(system::pin), _not_send: PhantomData }
    }
}

/// `core_affinity` can set only a single core, so it cannot restore a mask.
#[cfg(target_os = "linux")]
mod system {
    pub struct SavedMask(libc::cpu_set_t);

    pub fn pin(core: usize) -> Option<SavedMask> {
        // SAFETY: a mask is plain bits, and zero is the empty one.
        let mut mask = unsafe { std::mem::zeroed() };
        // SAFETY: the size is the mask's own; 0 means this thread.
        let is_saved = unsafe { libc::sched_getaffinity(0, size_of_val(&mask), &mut mask) } == 0;
        (is_saved && core_affinity::set_for_current(core_affinity::CoreId { id: core })).then(|| SavedMask(mask))
    }

    impl Drop for SavedMask {
        fn drop(&mut self) {
            // SAFETY: as in `pin`.
            unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub enum SavedMask {}

    pub fn pin(_core: usize) -> Option<SavedMask> {
        None
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use core_affinity::get_core_ids;

    use crate::Device;

    #[test]
    fn only_a_pool_that_fills_the_mask_pins_its_caller() {
        let cores = get_core_ids().unwrap();
        for (threads, expected) in [(cores.len(), &cores[..1]), (cores.len() + 1, &cores[..])] {
            let pinned = Device::cpu_with_threads(threads).unwrap().pin_current_thread();
            assert_eq!(get_core_ids().unwrap(), expected);
            drop(pinned);
            assert_eq!(get_core_ids().unwrap(), cores);
        }
    }
}
