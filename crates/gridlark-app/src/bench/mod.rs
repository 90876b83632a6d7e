//! The `bench` subcommand. It knows no model.
//!
//! `harness` times and verifies one [`Benchmark`], if an `estimate` shows that it fits its part of the `budget`, and
//! sets it against the device's `roofs`. That gives a `row`, and `scoreboard` prints them all.

mod benchmark;
mod budget;
mod energy;
mod estimate;
mod harness;
mod roofs;
mod row;
mod scoreboard;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

pub use self::benchmark::{Benchmark, Work};
use self::budget::Allowance;
use self::harness::Harness;
use self::scoreboard::Scoreboard;
use crate::flags::{ChoiceFlags, DeviceFlags, parse_budget};
use crate::selection::{has_only_gpus, is_interpreter};
use crate::{Console, Error, Result};

const BUDGET_FOR_ALL: Duration = Duration::from_secs(60);

/// The flags of `bench`, which times and verifies [`Benchmark`]s. Make it a subcommand of a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Bench {
    /// The benchmarks to run; if left out, all that fit the budget
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// Timed runs of each benchmark, if the budget allows
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    #[arg(allow_negative_numbers = true)]
    runs: u16,

    /// About how long to take in all; if left out, 60 with no NAME, and otherwise no limit
    #[arg(long, value_name = "SECONDS", value_parser = parse_budget, allow_negative_numbers = true)]
    budget: Option<Duration>,

    /// Measure neither roofs nor energy, so that the whole process can be timed
    #[arg(long)]
    bare: bool,

    #[command(flatten)]
    device: DeviceFlags,

    #[command(flatten)]
    choices: ChoiceFlags,

    #[command(flatten)]
    console: Console,
}

impl Bench {
    /// Runs those of `benchmarks` that the flags name, and prints the report. A wrong result is then an error.
    ///
    /// List the quickest first, since time that one leaves unspent goes to those after it.
    pub fn run(&self, benchmarks: &[&dyn Benchmark]) -> Result<()> {
        let scoreboard = self.measure(benchmarks)?;
        self.console.results(scoreboard.to_json(), scoreboard.summary())?;
        scoreboard.verdict(!self.names.is_empty())
    }

    fn measure(&self, benchmarks: &[&dyn Benchmark]) -> Result<Scoreboard> {
        let (started, named) = (Instant::now(), self.named(benchmarks)?);
        let budget = self.budget.or(self.names.is_empty().then_some(BUDGET_FOR_ALL));
        let (cluster, ()) =
            self.device.config().select("Running on", gridlark::Precision::F64, self.console, |_| Ok(()))?;
        if is_interpreter(&cluster) {
            return Err(Error::input("`reference` is too slow for the benchmarks; name another device"));
        }
        let mut harness = Harness::new(&cluster, &self.choices, self.runs.into(), self.bare, self.console);
        let has_gpus = has_only_gpus(&cluster);
        let rows = named.iter().enumerate().map(|(position, &benchmark)| {
            let benchmark = benchmark.on_gpu().filter(|_| has_gpus).unwrap_or(benchmark);
            let left = budget.map(|budget| budget.saturating_sub(started.elapsed()));
            harness.measure(benchmark, Allowance::new(left, named.len() - position))
        });
        let rows = rows.collect::<Result<_>>()?;
        Ok(Scoreboard {
            device: cluster.to_string(),
            budget,
            runs: self.runs.into(),
            rows,
            roofs: harness.into_roofs(),
        })
    }

    fn named<'a>(&self, benchmarks: &[&'a dyn Benchmark]) -> Result<Vec<&'a dyn Benchmark>> {
        if self.names.is_empty() {
            return Ok(benchmarks.to_vec());
        }
        let find = |name: &String| {
            benchmarks.iter().copied().find(|benchmark| benchmark.name() == name).ok_or_else(|| {
                let known: Vec<_> = benchmarks.iter().map(|benchmark| benchmark.name()).collect();
                Error::input(format!("unknown benchmark `{name}`: the names are {}", known.join(", ")))
            })
        };
        self.names.iter().map(find).collect()
    }
}
