//! When outputs fall due. That follows from the step and the time alone, so a resumed run keeps the same rhythm.

use std::str::FromStr;

use gridlark::{Simulation, Stop};
use serde::{Deserialize, Serialize};

/// Ten steps of 0.1 add up to 0.9999999999999999, which must count as 1. So this share of a time may be lacking.
const ROUNDING: f64 = 1e-9;

/// The interval between outputs, which must be positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Every {
    /// Only the final state is saved.
    End,
    /// So many steps.
    Steps(u64),
    /// So much of the model's time.
    Time(f64),
}

impl Every {
    pub(crate) fn is_valid(self) -> bool {
        match self {
            Self::End => true,
            Self::Steps(steps) => steps > 0,
            Self::Time(time) => time.is_normal() && time > 0.0,
        }
    }

    /// Takes from one to `steps` steps, but none past the next output, and says whether that is due. Collective.
    pub(crate) fn advance(self, simulation: &mut Simulation, steps: u64) -> gridlark::Result<(Stop, bool)> {
        Ok(match self {
            Self::End => (simulation.run(steps)?, false),
            Self::Steps(interval) => {
                let stop = simulation.run(steps.min(interval - simulation.step() % interval))?;
                (stop, simulation.step().is_multiple_of(interval))
            }
            Self::Time(interval) => {
                let due = next_multiple(simulation.time(), interval);
                let stop = if due.is_finite() { simulation.run_until(due, steps)? } else { simulation.run(steps)? };
                (if stop == Stop::Time { Stop::Steps } else { stop }, simulation.time() >= due)
            }
        })
    }
}

/// The first step after `step` at which a checkpoint is due.
pub fn next_checkpoint(every: Option<u64>, step: u64) -> u64 {
    every.map_or(u64::MAX, |every| (step / every + 1).saturating_mul(every))
}

/// The least time after `now` that counts as a multiple of `interval`.
fn next_multiple(now: f64, interval: f64) -> f64 {
    let reached_at = |count: f64| count * interval - ROUNDING * (count * interval).abs().min(1e6 * interval);
    let passed = (now / interval).floor();
    // An interval too short for a double to tell apart falls due at every step.
    [passed, passed + 1.0, passed + 2.0].map(reached_at).into_iter().find(|&due| due > now).unwrap_or(now.next_up())
}

impl FromStr for Every {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.strip_suffix('t') {
            Some(time) => time.parse().ok().map(Self::Time),
            None if text == "end" => Some(Self::End),
            None => text.parse().ok().map(Self::Steps),
        };
        parsed.filter(|it| it.is_valid()).ok_or("write a number of steps such as 100, a time such as 0.5t, or `end`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_steps_or_a_time() {
        assert_eq!(["100", "0.5t", "end"].map(str::parse), [Every::Steps(100), Every::Time(0.5), Every::End].map(Ok));
        for text in ["", "0", "-1", "0.5", "t", "0t", "-1t", "inft", "nant", "5s"] {
            assert!(text.parse::<Every>().is_err(), "{text}");
        }
    }

    #[test]
    fn rounding_neither_delays_an_output_nor_repeats_it() {
        let (mut time, mut due) = (0.0, Vec::new());
        for step in 1..=100_000 {
            let next = next_multiple(time, 0.5);
            time += 0.1;
            due.extend((time >= next).then_some(step));
        }
        assert!(due.into_iter().eq((5..=100_000).step_by(5)));
        assert!(next_multiple(1.0, 1e-300) > 1.0);
    }
}
