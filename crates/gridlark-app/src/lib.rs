//! What makes a model a program: the common flags, the choice of device, a progress bar, and a report in words or JSON.
//!
//! [`main()`] does all of it in one line. A program with flags or output of its own flattens [`Options`] into its
//! parser and drives a [`Run`]:
//!
//! ```
//! use clap::Parser;
//! use gridlark::prelude::*;
//! use gridlark_app::{Options, Result, Run};
//!
//! #[derive(Parser)]
//! struct Arguments {
//!     /// The share that is left after each step
//!     #[arg(long, default_value_t = 0.5)]
//!     rate: f64,
//!     #[command(flatten)]
//!     options: Options,
//! }
//!
//! fn decay(Arguments { rate, options }: Arguments) -> Result<()> {
//!     let model = Model::new(Grid::new([100]));
//!     let [x] = model.position();
//!     let amount = model.state("amount", x);
//!     model.update(amount, rate * amount);
//!     model.output("total", amount.sum());
//!
//!     let last_step = options.steps().unwrap_or(10);
//!     let mut run = Run::start("decay", &model, &options)?;
//!     run.begin_steps(last_step, None);
//!     run.advance_to(last_step)?;
//!     let mut report = run.finish()?;
//!     report.real("total", run.simulation().get("total")?).cells(100).print()
//! }
//!
//! fn main() -> std::process::ExitCode {
//! #   // A run leaves its record in the working folder.
//! #   let folder = tempfile::tempdir().unwrap();
//! #   std::env::set_current_dir(&folder).unwrap();
//!     gridlark_app::conclude(decay(gridlark_app::parse()))
//! }
//! ```
//!
//! Under `mpirun` the same program shares its grid among the ranks, and only the first prints.
//!
//! [`Explain`], [`Tune`] and [`Precompile`] are subcommands for such a parser, and [`Bench`] times a list of [`Benchmark`]s.

mod bench;
mod case;
mod cluster_file;
mod console;
mod devices;
mod entry;
mod error;
mod explain;
mod flags;
#[cfg(test)]
#[path = "../../../tests/support/fuzz.rs"]
mod fuzz;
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
pub use console::Console;
pub use devices::list_devices;
pub use entry::main;
pub use error::{Error, Result, conclude, parse};
pub use explain::Explain;
pub use one_step::OneStep;
pub use options::Options;
pub use outputs::agree;
pub use picture::draw;
pub use precompile::Precompile;
pub use report::Report;
pub use rows::for_each_row;
pub use run::Run;
pub use tune::Tune;
