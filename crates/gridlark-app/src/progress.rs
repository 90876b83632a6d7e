//! The progress bar.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use gridlark::Simulation;
use indicatif::{ProgressBar, ProgressStyle};

const REDRAW_INTERVAL: Duration = Duration::from_millis(50);
const BAR_LENGTH: u64 = 1_000_000;

/// A bar on standard error, which is cleared when this is dropped.
#[derive(Debug)]
pub struct Progress {
    bar: ProgressBar,
    last_step: u64,
    end_time: Option<f64>,
    drawn: Instant,
}

impl Progress {
    /// `None` unless standard error is a terminal that can show a bar. It starts from `simulation`'s clock.
    pub fn on_terminal(simulation: &Simulation, last_step: u64, end_time: Option<f64>) -> Option<Self> {
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(BAR_LENGTH)).filter(|bar| !bar.is_hidden())?;
        bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}, {eta} left").ok()?);
        bar.set_message("starting");
        let progress = Self { bar, last_step, end_time, drawn: Instant::now() };
        progress.place(simulation);
        // The steps before a resume would count as having taken no time.
        progress.bar.reset_eta();
        Some(progress)
    }

    pub fn advance(&mut self, simulation: &Simulation) {
        if self.drawn.elapsed() >= REDRAW_INTERVAL {
            self.place(simulation);
            self.bar.set_message(format!("step {}", simulation.step()));
            self.drawn = Instant::now();
        }
    }

    fn place(&self, simulation: &Simulation) {
        let done = fraction_done(simulation.step(), self.last_step, simulation.time(), self.end_time);
        self.bar.set_position((done * BAR_LENGTH as f64) as u64);
    }
}

/// Whichever end is nearer counts.
fn fraction_done(step: u64, last_step: u64, time: f64, end_time: Option<f64>) -> f64 {
    (step as f64 / last_step as f64).max(end_time.map_or(0.0, |end_time| time / end_time)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearer_end_sets_the_bar() {
        assert_eq!(fraction_done(25, 100, 9.0, None), 0.25);
        assert_eq!(fraction_done(25, 100, 1.0, Some(2.0)), 0.5);
        assert_eq!(fraction_done(25, 100, 1.0, Some(100.0)), 0.25);
        assert_eq!(fraction_done(25, 100, 2.1, Some(2.0)), 1.0);
    }
}
