//! The progress bar, and how many steps may pass between two looks at it.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Long enough that waiting for the device and drawing cost nothing, and short enough to look alive.
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// A short batch is a poor measure of speed, so the next is at most this many times as long.
const MAX_BATCH_GROWTH: u64 = 8;
const BAR_LENGTH: u64 = 1_000_000;

/// A bar on standard error, which is cleared when this is dropped.
#[derive(Debug)]
pub struct Progress {
    bar: ProgressBar,
    last_step: u64,
    end_time: Option<f64>,
    batch: u64,
    drawn: Instant,
}

impl Progress {
    /// `None` unless standard error is a terminal that can show a bar.
    pub fn on_terminal(last_step: u64, end_time: Option<f64>) -> Option<Self> {
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(BAR_LENGTH)).filter(|bar| !bar.is_hidden())?;
        bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}, {eta} left").ok()?);
        bar.set_message("starting");
        Some(Self { bar, last_step, end_time, batch: 1, drawn: Instant::now() })
    }

    /// The most steps to take before the next call of [`Self::advance`].
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// Notes that `steps` more steps took `duration`, and brought the run to `step` and `time`.
    pub fn advance(&mut self, steps: u64, duration: Duration, step: u64, time: f64) {
        self.batch = next_batch(steps, duration).min(self.batch.saturating_mul(MAX_BATCH_GROWTH));
        if self.drawn.elapsed() >= REDRAW_INTERVAL / 2 {
            let done = fraction_done(step, self.last_step, time, self.end_time);
            self.bar.set_position((done * BAR_LENGTH as f64) as u64);
            self.bar.set_message(format!("step {step}"));
            self.drawn = Instant::now();
        }
    }
}

fn next_batch(steps: u64, duration: Duration) -> u64 {
    ((steps as f64 * REDRAW_INTERVAL.div_duration_f64(duration)) as u64).max(1)
}

/// Whichever end is nearer counts.
fn fraction_done(step: u64, last_step: u64, time: f64, end_time: Option<f64>) -> f64 {
    (step as f64 / last_step as f64).max(end_time.map_or(0.0, |end_time| time / end_time)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_fills_the_time_between_redraws() {
        assert_eq!(next_batch(10, Duration::from_millis(1)), 1000);
        assert_eq!(next_batch(1, Duration::from_secs(5)), 1);
        assert_eq!(next_batch(1, Duration::ZERO), u64::MAX);
    }

    #[test]
    fn the_nearer_end_sets_the_bar() {
        assert_eq!(fraction_done(25, 100, 9.0, None), 0.25);
        assert_eq!(fraction_done(25, 100, 1.0, Some(2.0)), 0.5);
        assert_eq!(fraction_done(25, 100, 1.0, Some(100.0)), 0.25);
        assert_eq!(fraction_done(25, 100, 2.1, Some(2.0)), 1.0);
    }
}
