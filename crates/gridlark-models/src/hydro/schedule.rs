//! When a run writes output, and when it ends.

use super::deck::Deck;

/// The lines of each step wait in memory until a pause, so there is one this often even if no output is due.
const MAX_STEPS_BETWEEN_PAUSES: u64 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The run ends here, unless `end_time` comes first.
    pub last_step: u64,
    decks_last_step: u64,
    summary_frequency: u64,
    visit_frequency: u64,
}

impl Schedule {
    /// `steps` takes the place of the deck's `end_step`.
    pub fn new(deck: &Deck, steps: Option<u64>) -> Self {
        // CloverLeaf looks for the end only after a step.
        let decks_last_step = deck.end_step.max(1);
        let Deck { summary_frequency, visit_frequency, .. } = *deck;
        Self { last_step: steps.unwrap_or(decks_last_step), decks_last_step, summary_frequency, visit_frequency }
    }

    /// The first step after `step` at which the host has something to do.
    pub fn next_pause(&self, step: u64) -> u64 {
        let next_multiple = |frequency: u64| (step.checked_div(frequency)? + 1).checked_mul(frequency);
        let due = [self.summary_frequency, self.visit_frequency].into_iter().filter_map(next_multiple);
        due.fold(self.last_step, u64::min).min(step.saturating_add(MAX_STEPS_BETWEEN_PAUSES))
    }

    pub fn summary_is_due(&self, step: u64) -> bool {
        step.checked_rem(self.summary_frequency) == Some(0)
    }

    pub fn snapshot_is_due(&self, step: u64) -> bool {
        step.checked_rem(self.visit_frequency) == Some(0)
    }

    /// Whether a run that ended after `step` would have ended there without `--steps`.
    pub fn is_decks_own_end(&self, step: u64, reached_end_time: bool) -> bool {
        step == self.decks_last_step || (reached_end_time && step < self.decks_last_step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(keywords: &str, steps: Option<u64>) -> Schedule {
        let (deck, _) = Deck::parse("", format!("*clover\nstate 1 density=1\n{keywords}").as_bytes()).unwrap();
        Schedule::new(&deck, steps)
    }

    fn pauses(schedule: Schedule) -> Vec<u64> {
        let next = |&step: &u64| (step < schedule.last_step).then(|| schedule.next_pause(step));
        std::iter::successors(Some(0), next).skip(1).collect()
    }

    #[test]
    fn a_run_pauses_only_for_output() {
        assert_eq!(pauses(schedule("end_step=25 visit_frequency=8", None)), [8, 10, 16, 20, 24, 25]);
        assert_eq!(pauses(schedule("end_step=5000 summary_frequency=0", None)), [4096, 5000]);
        assert_eq!(pauses(schedule("end_step=5", Some(12))), [10, 12]);
        assert_eq!(pauses(schedule("end_step=0", None)), [1]);
        assert!(pauses(schedule("end_step=5", Some(0))).is_empty());
    }

    #[test]
    fn only_the_decks_own_end_counts() {
        let schedule = schedule("end_step=5", Some(9));
        assert_eq!([4, 5, 6].map(|step| schedule.is_decks_own_end(step, false)), [false, true, false]);
        assert_eq!([4, 5, 6].map(|step| schedule.is_decks_own_end(step, true)), [true, true, false]);
    }
}
