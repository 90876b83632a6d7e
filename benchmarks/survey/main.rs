//! Times models that the compiler was not written for: small additions to heat conduction, and models from other fields.

mod additions;
mod call;
mod in_turns;
mod models;

use std::process::ExitCode;

use gridlark::Model;
use gridlark_app::clap::{self, Parser};
use gridlark_app::{Bench, Benchmark, DeviceConfig, Error, Explain, Result, Tune};

use self::additions::{ADDITIONS, side_for};
use self::in_turns::InTurns;
use self::models::WORKLOADS;

/// Time small additions to a model, and models from several fields
#[derive(Parser)]
enum Command {
    /// Time heat conduction with and without each small addition, in turns
    Additions(InTurns),
    /// Time and verify the models from other fields
    Bench(Bench),
    /// Time a call that takes one step of a tiny grid
    Call {
        /// Where to run
        #[arg(long, default_value = "auto")]
        device: String,
    },
    /// Show how a model would run
    Explain {
        /// A row of `bench` or of `additions`. The model without an addition is NAME-base
        name: String,
        #[command(flatten)]
        flags: Explain,
    },
    /// Search for the fastest way to run a model, and remember it
    Tune {
        /// As for `explain`
        name: String,
        #[command(flatten)]
        flags: Tune,
    },
}

/// It has the size at which it is timed on `devices`.
fn model_named(name: &str, devices: &DeviceConfig) -> Result<Model> {
    if let Some(workload) = WORKLOADS.iter().find(|workload| workload.name() == name) {
        return Ok(workload.on_gpu().filter(|_| devices.are_gpus()).unwrap_or(workload).model());
    }
    let (row, is_base) = name.strip_suffix("-base").map_or((name, false), |row| (row, true));
    let addition = ADDITIONS.iter().find(|addition| addition.name == row).ok_or_else(|| {
        let known = Vec::from_iter(WORKLOADS.iter().map(|it| it.name()).chain(ADDITIONS.iter().map(|it| it.name)));
        Error::input(format!("unknown model `{name}`: the names are {}", known.join(", ")))
    })?;
    Ok(if is_base { addition.without } else { addition.with }(side_for(devices.are_gpus())))
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Additions(flags) => flags.run(),
        Command::Bench(flags) => flags.run(&Vec::from_iter(WORKLOADS.iter().map(|it| it as &dyn Benchmark))),
        Command::Call { device } => call::run(&device),
        Command::Explain { name, flags } => flags.run(&name, &model_named(&name, &flags.devices())?),
        Command::Tune { name, flags } => flags.run(&name, &model_named(&name, &flags.devices())?),
    }
}

fn main() -> ExitCode {
    gridlark_app::conclude(run(gridlark_app::parse()))
}
