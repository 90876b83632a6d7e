//! How the time is shared out.

use std::time::{Duration, Instant};

/// The time that one benchmark may take.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    began: Instant,
    is_limited: bool,
    fair_share: Duration,
    /// One run is worth far more than none, so the first may borrow from the benchmarks to come.
    with_borrowing: Duration,
}

impl Allowance {
    /// A part of the time that is `left`, if that is limited, for one of `benchmarks` that have yet to run.
    pub fn new(left: Option<Duration>, benchmarks: usize) -> Self {
        let (is_limited, left) = (left.is_some(), left.unwrap_or(Duration::MAX));
        let fair_share = left / benchmarks as u32;
        Self { began: Instant::now(), is_limited, fair_share, with_borrowing: fair_share.saturating_mul(2).min(left) }
    }

    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    pub fn fits_first_run(&self, cost: Duration) -> bool {
        self.began.elapsed().saturating_add(cost) < self.with_borrowing
    }

    pub fn fits_more(&self, cost: Duration) -> bool {
        self.began.elapsed().saturating_add(cost) < self.fair_share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours(count: u64) -> Duration {
        Duration::from_secs(3600 * count)
    }

    #[test]
    fn only_a_first_run_may_borrow_and_never_beyond_the_budget() {
        let fits = |left, benchmarks, cost| {
            let allowance = Allowance::new(left, benchmarks);
            [allowance.fits_first_run(hours(cost)), allowance.fits_more(hours(cost))]
        };
        assert_eq!([9, 11, 21].map(|cost| fits(Some(hours(40)), 4, cost)), [[true, true], [true, false], [false; 2]]);
        assert_eq!([39, 41].map(|cost| fits(Some(hours(40)), 1, cost)), [[true; 2], [false; 2]]);
        assert_eq!(fits(None, 4, 1_000_000), [true; 2]);
    }
}
