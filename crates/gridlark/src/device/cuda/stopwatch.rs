//! Timing work by the GPU's own clock.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult};
use cudarc::driver::{DriverError, result};

use super::driver::{self, Context};
use super::event::Event;
use crate::Result;

/// `cuEventElapsedTime`. cudarc calls its second version, which came with CUDA 12.8.
type ElapsedTime = unsafe extern "C" fn(milliseconds: *mut f32, start: CUevent, end: CUevent) -> CUresult;

pub(super) struct Stopwatch {
    start: Event,
    end: Event,
}

impl Stopwatch {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let event = || Event::new(context, CUevent_flags::CU_EVENT_DEFAULT);
        Ok(Self { start: event()?, end: event()? })
    }

    /// Times what `enqueue` puts on `stream`.
    ///
    /// # Safety
    /// The context must be current, and `stream` must belong to it.
    pub unsafe fn time(
        &mut self,
        stream: sys::CUstream,
        enqueue: impl FnOnce() -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        // SAFETY: the events belong to the current context.
        unsafe {
            result::event::record(self.start.handle, stream)?;
            enqueue()?;
            result::event::record(self.end.handle, stream)
        }
    }

    /// Waits for the work that was timed last.
    ///
    /// # Safety
    /// The context must be current.
    pub unsafe fn read(&mut self) -> Result<Duration, DriverError> {
        let mut milliseconds = 0.0;
        // SAFETY: the events belong to the current context, and the function's type is the one in the driver's header.
        unsafe {
            let elapsed_time = driver::original::<ElapsedTime>("cuEventElapsedTime")?;
            result::event::synchronize(self.end.handle)?;
            elapsed_time(&mut milliseconds, self.start.handle, self.end.handle).result()?;
        }
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
