//! What became of one benchmark, and the figures that follow from it.

use std::time::Duration;

use gridlark::{Explanation, Precision};

use super::Work;
use super::roofs::Roofs;

pub struct Row {
    pub name: String,
    pub outcome: Outcome,
    /// Unless its rate counts cells.
    pub work: Option<Work>,
    /// What the benchmark has to say about itself.
    pub remark: Option<String>,
}

pub enum Outcome {
    Verified(Box<Timing>),
    /// A run went wrong, or gave a wrong result.
    Failed(String),
    /// It did not fit the memory or the time.
    Skipped(String),
}

pub struct Timing {
    pub plan: Explanation,
    pub precision: Precision,
    pub steps: u64,
    /// The step loop of each run. There is at least one.
    pub durations: Vec<Duration>,
    pub startup: Duration,
    pub digest: u64,
    pub roofs: Option<Roofs>,
    pub watts: Option<f64>,
}

impl Row {
    pub fn unit(&self) -> &str {
        self.work.map_or("MLUPS", |work| work.unit)
    }
}

impl Timing {
    /// The median of the runs.
    pub fn seconds(&self) -> f64 {
        spread(&self.durations)[1]
    }

    pub fn seconds_range(&self) -> [f64; 2] {
        let [least, _, most] = spread(&self.durations);
        [least, most]
    }

    pub fn rate(&self, work: Option<Work>) -> f64 {
        self.per_second(work.map_or(1e-6 * self.plan.cells as f64, |work| work.amount))
    }

    /// Not if tiles sleep, or the step iterates.
    fn launches_follow_plan(&self) -> bool {
        self.plan.why_awake.is_some() && !self.plan.iterates
    }

    /// Unknown if the data decides what is launched.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.launches_follow_plan().then(|| self.per_second(self.plan.bytes_per_step))
    }

    /// Unknown if the data decides how many there are.
    pub fn operations_per_second(&self) -> Option<f64> {
        (self.launches_follow_plan() && !self.plan.has_branches).then(|| self.per_second(self.plan.operations_per_step))
    }

    /// The roof that limits the benchmark, and the share of it that was reached.
    pub fn limit(&self) -> Option<(&'static str, f64)> {
        Some(self.roofs?.nearer(self.bytes_per_second()?, self.operations_per_second()?))
    }

    pub fn memory_bytes_per_cell(&self) -> f64 {
        self.plan.memory_bytes as f64 / self.plan.block_cells.iter().product::<u64>() as f64
    }

    pub fn joules(&self) -> Option<f64> {
        Some(self.watts? * self.seconds())
    }

    fn per_second(&self, per_step: f64) -> f64 {
        per_step * self.steps as f64 / self.seconds()
    }
}

/// The least, the median and the most, in seconds.
fn spread(durations: &[Duration]) -> [f64; 3] {
    let mut sorted = durations.to_vec();
    sorted.sort();
    let last = sorted.len() - 1;
    [sorted[0], (sorted[last / 2] + sorted[last.div_ceil(2)]) / 2, sorted[last]].map(|duration| duration.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(spread(&[4].map(Duration::from_secs)), [4.0; 3]);
        assert_eq!(spread(&[9, 1, 2].map(Duration::from_secs)), [1.0, 2.0, 9.0]);
        assert_eq!(spread(&[9, 1, 3, 2].map(Duration::from_secs)), [1.0, 2.5, 9.0]);
    }
}
