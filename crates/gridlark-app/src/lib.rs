//! What makes a model a program: the common flags, the choice of device, a progress bar, and a report in words or JSON.
//!
//! [`main()`] does all of it in one line. A program with flags of its own flattens an [`App`] into its parser:
//!
//! ```
//! use gridlark::prelude::*;
//! use gridlark_app::clap::{self, Parser};
//! use gridlark_app::{App, Case};
//!
//! #[derive(Parser)]
//! struct Arguments {
//!     /// The share that is left after each step
//!     #[arg(long, default_value_t = 0.5)]
//!     rate: f64,
//!     #[command(flatten)]
//!     app: App,
//! }
//!
//! fn main() -> std::process::ExitCode {
//! #   // A run leaves its record in the working folder.
//! #   let folder = tempfile::tempdir().unwrap();
//! #   std::env::set_current_dir(&folder).unwrap();
//!     let Arguments { rate, app } = gridlark_app::parse();
//!     let model = Model::new(Grid::new([100]));
//!     let [x] = model.position();
//!     let amount = model.state("amount", x);
//!     model.update(amount, model.parameter("rate", rate) * amount);
//!     model.output("total", amount.sum());
//!     gridlark_app::conclude(app.run(Case::new("decay").steps(10).diagnostics(&["total"]), &model))
//! }
//! ```
//!
//! One that does more than step, such as writing files of its own, drives a [`Run`] inside [`App::run_with`].
//! One that has no command line fills in a [`RunConfig`], and starts its run from that.
//!
//! Under `mpirun` the same program shares its grid among the ranks, and only the first prints.
//!
//! [`Explain`], [`Tune`] and [`Precompile`] are those subcommands by themselves, and [`Bench`] times a list of [`Benchmark`]s.

mod bench;
mod case;
mod cluster_file;
mod command_line;
mod config;
mod console;
mod devices;
mod entry;
mod error;
mod exit;
mod explain;
mod flags;
#[cfg(test)]
#[path = "../../../tests/support/fuzz.rs"]
mod fuzz;
mod gather;
mod job;
mod layout;
mod one_step;
mod options;
mod outputs;
mod picture;
mod precompile;
mod profile;
mod progress;
mod report;
mod rows;
mod run;
mod selection;
mod tune;

pub use bench::{Bench, Benchmark, Work};
pub use case::Case;
/// The parser that the flags are written for. With `use gridlark_app::clap`, a program needs no copy of its own.
pub use clap;
pub use config::{CheckpointConfig, Resume, RunConfig};
pub use console::Console;
pub use devices::list_devices;
pub use entry::{App, main};
pub use error::{Error, Result};
pub use exit::{conclude, parse};
pub use explain::Explain;
pub use gridlark_io::Colours;
pub use one_step::OneStep;
pub use options::Options;
pub use outputs::{Every, FixedRange, Format, SaveConfig, agree};
pub use picture::{draw, plot};
pub use precompile::Precompile;
pub use report::Report;
pub use rows::{for_each_row, for_each_run};
pub use run::Run;
pub use selection::DeviceConfig;
pub use tune::Tune;
#[doc(hidden)]
pub use {
    command_line::CommandLine,
    console::{Message, redirected},
    entry::report_on,
    exit::{status_of, try_parse},
    profile::describe_profile,
};
