//! How many steps may pass between two looks at the signals and the progress bar.

use std::time::Duration;

/// Long enough that waiting for the device costs nothing, and short enough to look alive.
const BATCH_SECONDS: f64 = 0.05;
/// A short batch is a poor measure of speed, so the next is at most this many times as long.
const MAX_GROWTH: u64 = 8;
/// The cost model may be too hopeful by this factor. Even then the first batch takes no longer than the next constant.
const CAUTION: f64 = 8.0;
const LONGEST_SECONDS: f64 = 0.15;

/// Ranks that tell it the same durations get the same batches.
#[derive(Debug)]
pub struct Pace {
    stride: u64,
    batch: u64,
    is_brief: bool,
}

impl Pace {
    /// Batches end on multiples of `stride`, however long that takes. It is expected to take so many `seconds`.
    pub(super) fn new(stride: u64, seconds: Option<f64>) -> Self {
        let strides = seconds.map_or(0, |seconds| (LONGEST_SECONDS / (CAUTION * seconds.max(1e-6))) as u64);
        Self { stride, batch: stride * strides.max(1), is_brief: strides > 0 }
    }

    /// Where the batch that starts at `step` should end.
    pub fn end_of_batch(&self, step: u64) -> u64 {
        step.saturating_add(self.batch) / self.stride * self.stride
    }

    /// Whether that batch is expected to end in good time.
    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    /// Notes that the latest batch took `duration` for `steps` steps.
    pub fn observe(&mut self, steps: u64, duration: Duration) {
        let fitting = (steps as f64 * BATCH_SECONDS / duration.as_secs_f64()) as u64;
        self.batch = fitting.clamp(self.stride, self.batch.saturating_mul(MAX_GROWTH));
        self.is_brief = fitting >= self.stride;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_grows_to_fill_its_time_and_ends_on_a_stride() {
        let mut pace = Pace::new(6, None);
        assert_eq!([0, 5, 6].map(|step| pace.end_of_batch(step)), [6, 6, 12]);
        let mut after = |steps, duration| {
            pace.observe(steps, duration);
            pace.end_of_batch(0)
        };
        assert_eq!([(); 4].map(|()| after(10, Duration::from_millis(1))), [48, 384, 498, 498]);
        assert_eq!(after(1, Duration::from_secs(5)), 6);
        assert_eq!(after(1, Duration::ZERO), 48);
        assert!(pace.is_brief() && !Pace::new(6, Some(1.0)).is_brief());
        assert_eq!(Pace::new(6, Some(1e-3)).end_of_batch(0), 108);
    }
}
