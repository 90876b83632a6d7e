//! The `gridlark` command: a list of the models.

use std::process::ExitCode;

use clap::Parser;
use gridlark_models::hydro;

const EXAMPLES: &str = "\
Examples:
  gridlark hydro                              Run ./clover.in, or else a small built-in problem
  gridlark hydro big.in --device cuda --json  Run a deck on the GPU and print the results as JSON
  gridlark devices                            See what this machine can run on

Exit status: 0 success, 1 the run or its verification failed, 2 bad input or usage.";

/// Run structured-grid models on any CPU or GPU, with the same bits
#[derive(Parser)]
#[command(name = "gridlark", version, after_help = EXAMPLES)]
enum Command {
    /// Compressible gas dynamics in 2-D, from a CloverLeaf input deck
    Hydro(hydro::Command),
    /// List this machine's devices, and what any unusable one needs
    Devices {
        /// Print the list as one JSON object
        #[arg(long)]
        json: bool,
    },
}

fn main() -> ExitCode {
    gridlark_app::conclude(match Command::parse() {
        Command::Hydro(command) => command.run(),
        Command::Devices { json } => gridlark_app::list_devices(json),
    })
}
