//! The flags that every model takes.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;

use crate::{Error, Result, console};

/// The flags that every model takes. Add them to a clap parser with `#[command(flatten)]`.
#[derive(Clone, Debug, clap::Args)]
// Without these, the comment above would become the help text of a parser that has none.
#[command(about = None, long_about = None)]
// The group would take the name `Options`, and clash with a parser of the same name.
#[group(skip)]
pub struct Options {
    #[arg(long, value_name = "NAME", default_value = "auto")]
    #[arg(help = "Where to run: auto, cpu, cuda[:N], opencl[:N] or reference")]
    pub(crate) device: String,

    /// Threads of the cpu device; one for each core if left out
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    pub(crate) threads: Option<usize>,

    /// The step to stop at
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    steps: Option<u64>,

    /// The folder for output files
    #[arg(long, value_name = "DIR", default_value = "gridlark-out")]
    out: PathBuf,

    /// Print the results as one JSON object, in place of the summary
    #[arg(long)]
    pub(crate) json: bool,

    /// Print only warnings, errors and what --json asks for
    #[arg(long, short)]
    pub(crate) quiet: bool,
}

impl Options {
    /// The step that `--steps` says to stop at.
    pub fn steps(&self) -> Option<u64> {
        self.steps
    }

    /// The folder named by `--out`, created if need be. Ask after the run starts, so bad input leaves no trace.
    pub fn create_out_folder(&self) -> Result<&Path> {
        let refusal = |cause| Error::input(format!("cannot create the output folder {}: {cause}", self.out.display()));
        fs::create_dir_all(&self.out).map_err(refusal)?;
        Ok(&self.out)
    }

    /// Tells the user what is going on, on standard error, unless `--quiet` was given.
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            console::remark(message);
        }
    }

    /// Warns the user, on standard error, even under `--quiet`.
    pub fn warn(&self, message: impl Display) {
        console::remark(format_args!("warning: {message}"));
    }
}
