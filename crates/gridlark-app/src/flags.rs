//! Flags that several subcommands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use gridlark::{Choices, Cluster, Model, Precision, Shares};

use crate::Console;
use crate::selection::{AUTOMATIC, DeviceConfig, resolve_choices};

/// Longer budgets are refused, so that adding one to the clock cannot overflow.
const MAX_BUDGET_SECONDS: f64 = 1e6;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct DeviceFlags {
    #[arg(long, value_name = "NAME,...", default_value = AUTOMATIC)]
    #[arg(
        help = "Where to run: auto, cpu, cpu/numa, cuda[:N], opencl[:N][/PARTS] or reference. Several share the grid"
    )]
    device: String,

    /// Threads of the cpu device; one for each of this rank's cores if left out
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Option<usize>,

    /// Each device's share of the grid, or `measure`; if left out, unlike devices are measured once
    #[arg(long, value_name = "A,B,...", value_parser = parse_shares, allow_hyphen_values = true)]
    shares: Option<Shares>,

    /// The blocks along each axis; if left out, whichever has the smallest halos
    #[arg(long, value_name = "XxY[xZ]", value_parser = parse_counts)]
    blocks: Option<Counts>,

    /// A file that gives each rank's devices and shares, in TOML or in OpenCAL's format
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "shares", "blocks"])]
    cluster: Option<PathBuf>,
}

impl DeviceFlags {
    pub fn config(&self) -> DeviceConfig {
        let Self { device, threads, shares, blocks, cluster } = self.clone();
        DeviceConfig { names: device, threads, shares, blocks: blocks.map(|counts| counts.0), cluster, ranks: None }
    }
}

/// Clap would take a bare `Vec` for a flag that repeats.
#[derive(Clone, Debug)]
struct Counts(Vec<usize>);

fn parse_counts(text: &str) -> Result<Counts, &'static str> {
    text.split('x').map(str::parse).collect::<Result<_, _>>().map(Counts).map_err(|_| "expected counts, such as 4x2")
}

fn parse_shares(text: &str) -> Result<Shares, &'static str> {
    let given = || text.split(',').map(|share| share.trim().parse()).collect::<Result<_, _>>().map(Shares::Given);
    if text == "measure" {
        Ok(Shares::Measured)
    } else {
        given().map_err(|_| "expected numbers, such as 9,1, or `measure`")
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct PrecisionFlag {
    /// The precision of real numbers; the model's own if left out
    #[arg(long, value_name = "f64|f32", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(["f64", "f32"]).try_map(|name| name.parse::<Precision>()))]
    pub precision: Option<Precision>,
}

impl PrecisionFlag {
    pub fn apply(&self, model: &Model) {
        if let Some(precision) = self.precision {
            model.set_precision(precision);
        }
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct ChooseFlag {
    /// Force some of the planner's choices; --help lists them
    #[arg(long, value_name = "NAME=VALUE,...")]
    #[arg(long_help = format!("Force choices of the planner. They change speed, never results\n\n{}", Choices::help()))]
    choose: Vec<Choices>,
}

impl ChooseFlag {
    /// Where the flag is repeated, the later value of a choice holds.
    pub fn forced(&self) -> Choices {
        self.choose.iter().fold(Choices::default(), |earlier, later| later.clone().or(&earlier))
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct ChoiceFlags {
    #[command(flatten)]
    pub choose: ChooseFlag,

    /// Ignore the choices that `tune` remembered
    #[arg(long)]
    pub untuned: bool,
}

impl ChoiceFlags {
    pub fn resolve(&self, model: &Model, cluster: &Cluster, console: Console) -> gridlark::Result<Choices> {
        resolve_choices(self.choose.forced(), self.untuned, model, cluster, console)
    }
}

pub fn parse_budget(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= MAX_BUDGET_SECONDS);
    let refusal = || format!("expected a number of seconds, above 0 and at most {MAX_BUDGET_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or_else(refusal)
}
