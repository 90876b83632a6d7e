//! Decides during a run whether steps sleep. No bit depends on that, so a wrong decision costs only time.
//!
//! Steps that sleep show how much of the grid is awake. The others show nothing, so now and then a cycle of sleeping
//! steps is tried. Whichever kind has yet to be compiled must wait until it is likely to repay the compiler.
//!
//! Every rank gives it the same figures, and so comes to the same decisions.

use crate::passes::Stepping;

/// Each period between two reviews is so much longer than the last, up to so many steps.
const GROWTH: usize = 4;
const LONGEST_PERIOD: usize = 1024;
/// Trials of sleep may take this share of the time.
const TRIAL_SHARE: f64 = 0.01;
/// Steps that do not sleep are compiled once sleep has lost so many seconds.
const LOSS_BEFORE_COMPILING: f64 = 0.1;
/// Steps that sleep may well gain nothing, so they are compiled only after so many seconds without them.
const WAIT_BEFORE_COMPILING: f64 = 2.0;

#[derive(Clone, Copy)]
pub(super) struct SleepSwitch {
    pub is_asleep: bool,
    cycle: usize,
    break_even: f64,
    /// The length of each turn, if that is forced.
    turn: Option<usize>,
    has_switched: bool,
    /// The steps from the last review to the next, and those that have been taken, with their time on this rank.
    period: usize,
    taken: usize,
    pub seconds: f64,
    /// What sleep has lost, or else the time since it ended.
    spent: f64,
    /// What a cycle of sleeping steps took when sleep ended.
    trial_seconds: f64,
}

impl SleepSwitch {
    pub fn new(stepping: &Stepping, turn: Option<u32>) -> Option<Self> {
        let (cycle, turn) = (stepping.sleep.as_ref().ok()?.cycle, turn.map(|steps| steps.max(1) as usize));
        let (is_asleep, break_even, period) = (stepping.starts_asleep, stepping.break_even, turn.unwrap_or(cycle));
        let (has_switched, taken, seconds, spent, trial_seconds) = Default::default();
        Some(Self { is_asleep, cycle, break_even, turn, has_switched, period, taken, seconds, spent, trial_seconds })
    }

    /// The most steps that the next batch may take. Fused steps are not cut short for a review.
    pub fn limit(&self) -> usize {
        if self.is_asleep || self.turn.is_some() { self.period - self.taken } else { usize::MAX }
    }

    /// Returns whether a review is due.
    pub fn note(&mut self, steps: usize, seconds: f64) -> bool {
        (self.taken, self.seconds) = (self.taken + steps, self.seconds + seconds);
        self.taken >= self.period
    }

    /// The steps since the last review have taken `seconds`. If they sleep, they have left this share `awake`.
    pub fn review(&mut self, seconds: f64, awake: f64) {
        let cycle_seconds = seconds * self.cycle as f64 / self.taken as f64;
        let switches = if self.is_asleep {
            let loses = awake > self.break_even;
            self.spent = if loses { self.spent + seconds * (1.0 - self.break_even / awake) } else { 0.0 };
            self.trial_seconds = cycle_seconds;
            loses && (self.has_switched || self.spent >= LOSS_BEFORE_COMPILING)
        } else {
            self.spent += seconds;
            let trial_seconds = self.trial_seconds.max(cycle_seconds / self.break_even);
            TRIAL_SHARE * self.spent >= trial_seconds && (self.has_switched || self.spent >= WAIT_BEFORE_COMPILING)
        };
        (self.taken, self.seconds) = (0, 0.0);
        match switches || self.turn.is_some() {
            true => self.switch(),
            // A loss is looked at again soon, since it may be worth ending.
            false if self.is_asleep && self.spent > 0.0 => {
                let steps = (LOSS_BEFORE_COMPILING / cycle_seconds) as usize;
                self.period = (GROWTH * self.period).min(LONGEST_PERIOD).min(steps).max(self.cycle);
            }
            false => self.period = (GROWTH * self.period).min(LONGEST_PERIOD),
        }
    }

    pub fn switch(&mut self) {
        (self.is_asleep, self.has_switched, self.period) = (!self.is_asleep, true, self.turn.unwrap_or(self.cycle));
        (self.taken, self.seconds, self.spent) = (0, 0.0, 0.0);
    }
}

#[test]
fn a_run_sleeps_while_that_pays_and_tries_it_seldom() {
    // A step takes 1 ms, or with sleep 5 ms if all tasks are awake. They are from step 2000 to step 20000.
    let (has_switched, taken, seconds, spent, trial_seconds) = Default::default();
    let (cycle, break_even, period) = (1, 0.2, 1);
    let mut switch = SleepSwitch {
        is_asleep: true,
        cycle,
        break_even,
        turn: None,
        has_switched,
        period,
        taken,
        seconds,
        spent,
        trial_seconds,
    };
    let mut phases = [0.0; 4];
    for step in 0..40_000 {
        let awake = if (2000..20_000).contains(&step) { 1.0 } else { 0.01 };
        let seconds = if switch.is_asleep { 5e-3 * awake } else { 1e-3 };
        phases[step / 10_000] += seconds;
        if switch.note(1, seconds) {
            switch.review(switch.seconds, awake);
        }
    }
    assert!(phases[0] < 13.0 && (10.0..10.1).contains(&phases[1]) && phases[2] < 2.0 && phases[3] < 0.51, "{phases:?}");
}
