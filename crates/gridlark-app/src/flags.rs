//! Flags that several subcommands share.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gridlark::{Choices, Cluster, Model, Precision};

use crate::Console;
use crate::selection::is_interpreter;

/// Longer budgets are refused, so that adding one to the clock cannot overflow.
const MAX_BUDGET_SECONDS: f64 = 1e6;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct PrecisionFlag {
    /// The precision of real numbers; the model's own if left out
    #[arg(long, value_name = "f64|f32", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(["f64", "f32"]).try_map(|name| name.parse::<Precision>()))]
    precision: Option<Precision>,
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
    choose: ChooseFlag,

    /// Ignore the choices that `tune` remembered
    #[arg(long)]
    untuned: bool,
}

impl ChoiceFlags {
    /// The forced choices, and for the rest those that were tuned, which suit only the whole grid.
    pub fn resolve(&self, model: &Model, cluster: &Cluster, console: Console) -> gridlark::Result<Choices> {
        let forced = self.choose.forced();
        if is_interpreter(cluster) {
            if forced != Choices::default() {
                console.warn("`--choose` has no effect on reference, which makes no plan");
            }
            return Ok(forced);
        }
        let tuned = if self.untuned || cluster.block_count() > 1 {
            None
        } else {
            Choices::tuned(model, &cluster.devices()[0])?
        };
        let choices = forced.clone().or(&tuned.unwrap_or_default());
        if choices != forced {
            let overrides = if forced == Choices::default() { "" } else { " and those of `--choose`" };
            console.note(format_args!("Using tuned choices{overrides}: {choices} (`--untuned` ignores the tuning)"));
        }
        Ok(choices)
    }
}

pub fn parse_budget(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= MAX_BUDGET_SECONDS);
    let refusal = || format!("expected a number of seconds, above 0 and at most {MAX_BUDGET_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or_else(refusal)
}
