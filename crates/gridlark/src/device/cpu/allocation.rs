//! Zeroed memory, laid out for the caches and placed near the threads that use it.

use std::sync::Arc;

use memmap2::MmapMut;

use super::pool::Pool;
use crate::device::buffers::bytes_for;
use crate::device::host;
use crate::{Error, Result};

const PAGE_BYTES: usize = 4 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Equal indices of arrays that all start on a page boundary compete for one cache set, so each allocation starts this
/// much further in than the last. An odd multiple of 128 visits every such offset in a page before it repeats, and
/// more than a page also separates the sets of the outer caches.
const STAGGER_BYTES: usize = 41 * Allocation::ALIGNMENT_BYTES;
const STAGGER_PERIOD: usize = 64;

/// Words aligned to 128 bytes. Each page lands on the memory node of the thread that first writes it.
pub(in crate::device) struct Allocation {
    start: *mut u64,
    bytes: usize,
    mapping: Arc<MmapMut>,
}

// SAFETY: `start` points into the mapping, which this keeps alive and which belongs to no thread.
unsafe impl Send for Allocation {}
// SAFETY: a shared reference yields only a raw pointer, whose users must avoid races.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub const ALIGNMENT_BYTES: usize = 128;

    /// Allocations that are used together should have consecutive `serial` numbers.
    pub fn zeroed(words: usize, serial: usize) -> Result<Self> {
        let needed = bytes_for(words);
        let too_large = || Error::OutOfMemory { device: "cpu".to_owned(), needed, free: host::free_host_bytes() };
        let bytes = isize::try_from(needed).map_err(|_| too_large())?.unsigned_abs();
        let is_large = bytes >= HUGE_PAGE_BYTES;
        // The system would grant more than it has, and kill the process that touched it.
        if is_large && needed > host::free_host_bytes().into() {
            return Err(too_large());
        }

        let alignment = if is_large { HUGE_PAGE_BYTES } else { PAGE_BYTES };
        let stagger = serial % STAGGER_PERIOD * STAGGER_BYTES;
        let mut mapping = MmapMut::map_anon(alignment + stagger + bytes).map_err(|_| too_large())?;
        if is_large {
            // Only a hint: ordinary pages serve where it is refused.
            #[cfg(target_os = "linux")]
            let _ = mapping.advise(memmap2::Advice::HugePage);
        }
        let base = mapping.as_ptr().addr();
        let start = mapping[base.next_multiple_of(alignment) - base + stagger..].as_mut_ptr().cast();
        Ok(Self { start, bytes, mapping: Arc::new(mapping) })
    }

    /// The same memory, less its first `words`, which it must have.
    pub(super) fn tail(&self, words: usize) -> Self {
        Self { start: self.start.wrapping_add(words), bytes: self.bytes - 8 * words, mapping: self.mapping.clone() }
    }

    pub fn start(&self) -> *mut u64 {
        self.start
    }

    /// Has each thread touch the share of a fresh, large allocation that it will tend to compute.
    pub(super) fn spread_over(&mut self, pool: &Pool) {
        if self.bytes < HUGE_PAGE_BYTES {
            return;
        }
        let this = &*self;
        // Pieces end where huge pages do, so that two threads never clear the same one.
        let lead = this.start.addr() % HUGE_PAGE_BYTES;
        let touch = |_, piece: u32| {
            let from = (piece as usize * HUGE_PAGE_BYTES).saturating_sub(lead);
            let to = ((piece as usize + 1) * HUGE_PAGE_BYTES - lead).min(this.bytes);
            for offset in (from..to).step_by(PAGE_BYTES) {
                // SAFETY: the offset is inside the allocation, which is borrowed exclusively; pieces are disjoint.
                unsafe { this.start.byte_add(offset).write_volatile(0) };
            }
        };
        // SAFETY: `touch` does not panic.
        unsafe { pool.run((lead + this.bytes).div_ceil(HUGE_PAGE_BYTES) as u32, &touch) };
    }
}

#[test]
fn neighbours_start_at_different_aligned_places_in_a_page() {
    for words in [1, HUGE_PAGE_BYTES] {
        let offset = |serial| Allocation::zeroed(words, serial).unwrap().start().addr() % PAGE_BYTES;
        let offsets = std::collections::BTreeSet::from_iter((5..37).map(offset));
        assert!(offsets.into_iter().eq((0..PAGE_BYTES).step_by(128)));
    }
}
