//! The `tune` subcommand.

use std::time::Duration;

use gridlark::{Choices, Model, Program, Trial, Tuning};
use serde_json::{Value, json};

use crate::flags::{ChooseFlag, DeviceFlags, PrecisionFlag, parse_budget};
use crate::layout::{pairs, plural, three_digits};
use crate::{Console, DeviceConfig, Result};

/// The flags of `tune`, which searches for a model's fastest plan. Make it a subcommand of a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Tune {
    /// About how long to search
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_budget)]
    #[arg(allow_negative_numbers = true)]
    budget: Duration,

    #[command(flatten)]
    device: DeviceFlags,

    #[command(flatten)]
    precision: PrecisionFlag,

    #[command(flatten)]
    choose: ChooseFlag,

    #[command(flatten)]
    console: Console,
}

impl Tune {
    /// The devices that the flags name.
    #[doc(hidden)]
    pub fn devices(&self) -> DeviceConfig {
        self.device.config()
    }

    /// Where notes and warnings go.
    #[doc(hidden)]
    pub fn console(&self) -> Console {
        self.console
    }

    /// Times candidates until the budget is spent, and remembers the fastest for later runs. It writes no output file.
    pub fn run(&self, name: &str, model: &Model) -> Result<()> {
        self.precision.apply(model);
        let mut trials = Vec::new();
        let (device, tuning) = self.device.config().select("Tuning on", model.precision(), self.console, |cluster| {
            if cluster.block_count() > 1 {
                let refusal = "only one device can be tuned. Tune a grid of one block's size, and pass what it finds to `--choose`";
                return Err(gridlark::Error::Usage(refusal.to_owned()));
            }
            trials.clear();
            Program::tune(model, cluster.devices()[0].clone(), &self.choose.forced(), self.budget, |trial| {
                trials.push(trial_to_json(trial));
                self.console.note(format_args!("{:4}  {}", trials.len(), describe_trial(trial)));
            })
        })?;

        let heading = format!("{name} in {}: {}", model.precision(), plural(trials.len() as u64, "candidate"));
        let summary = format!("{heading}\n{}", describe_outcome(&tuning));
        let object = json!({
            "model": name,
            "device": device.to_string(),
            "precision": model.precision().to_string(),
            "default_seconds_per_step": tuning.default_seconds_per_step,
            "best_seconds_per_step": tuning.best_seconds_per_step,
            "best": tuning.best.to_string(),
            "trials": trials,
        });
        self.console.results(object, summary)
    }
}

fn describe_trial(trial: &Trial) -> String {
    let choices = describe_choices(&trial.choices);
    match &trial.seconds_per_step {
        Ok(seconds) => format!("{:>18}  {choices}", describe_step(*seconds)),
        Err(error) => format!("{:>18}  {choices}: {error}", "failed"),
    }
}

fn describe_outcome(tuning: &Tuning) -> String {
    let (default, best) = (tuning.default_seconds_per_step, tuning.best_seconds_per_step);
    pairs(&[
        ("default", describe_step(default)),
        ("best", format!("{}, {:.2} times as fast", describe_step(best), default / best)),
        ("remembered", describe_choices(&tuning.best)),
    ])
}

fn describe_step(seconds: f64) -> String {
    format!("{} ms a step", three_digits(1e3 * seconds))
}

fn describe_choices(choices: &Choices) -> String {
    if *choices == Choices::default() { "the default".to_owned() } else { choices.to_string() }
}

fn trial_to_json(trial: &Trial) -> Value {
    json!({
        "choices": trial.choices.to_string(),
        "seconds_per_step": trial.seconds_per_step.as_ref().ok(),
        "error": trial.seconds_per_step.as_ref().err().map(ToString::to_string),
    })
}
