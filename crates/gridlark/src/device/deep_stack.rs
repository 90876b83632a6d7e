//! Drivers compile inside this process, and recurse along a kernel's longest chain of statements.

use std::{panic, thread};

const LEAST_BYTES: usize = 16 << 20;
const MOST_BYTES: usize = 1 << 30;
/// NVRTC has taken about 2 KB for a statement of 50 bytes. Pages that are not touched cost nothing.
const BYTES_PER_BYTE_OF_SOURCE: usize = 256;

/// Runs `compile` on a stack that suits `source`, whatever the caller's is like.
pub(super) fn on_deep_stack<T: Send>(source: &str, compile: impl Fn() -> T + Sync) -> T {
    let bytes = (BYTES_PER_BYTE_OF_SOURCE * source.len()).clamp(LEAST_BYTES, MOST_BYTES);
    thread::scope(|scope| match thread::Builder::new().stack_size(bytes).spawn_scoped(scope, &compile) {
        Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        Err(_) => compile(),
    })
}
