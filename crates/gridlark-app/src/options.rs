//! The flags that every model takes.

use std::num::NonZeroU64;
use std::path::Path;

use crate::flags::{ChoiceFlags, PrecisionFlag};
use crate::outputs::OutputFlags;
use crate::run::CheckpointFlags;
use crate::selection::DeviceFlags;
use crate::{Console, Result};

/// The flags that every model takes. Add them to a clap parser with `#[command(flatten)]`.
#[derive(Clone, Debug, clap::Args)]
// Without these, the comment above would become the help text of a parser that has none.
#[command(about = None, long_about = None)]
// The group would take the name `Options`, and clash with a parser of the same name.
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub(crate) device: DeviceFlags,

    /// Every N steps, move the cuts between blocks if sleeping tiles leave some with much more work
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub(crate) balance_every: Option<NonZeroU64>,

    #[command(flatten)]
    pub(crate) precision: PrecisionFlag,

    /// The step to stop at
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    steps: Option<u64>,

    #[command(flatten)]
    pub(crate) outputs: OutputFlags,

    #[command(flatten)]
    pub(crate) checkpoints: CheckpointFlags,

    #[command(flatten)]
    pub(crate) choices: ChoiceFlags,

    /// Report the time and bandwidth of each kernel; timing them slows the run
    #[arg(long)]
    pub(crate) profile: bool,

    #[command(flatten)]
    pub(crate) console: Console,
}

impl Options {
    /// The step that `--steps` says to stop at.
    pub fn steps(&self) -> Option<u64> {
        self.steps
    }

    /// The folder named by `--out`, created if need be. Ask after the run starts, so bad input leaves no trace.
    pub fn create_out_folder(&self) -> Result<&Path> {
        self.outputs.create_folder()
    }

    /// Where notes and warnings go.
    pub fn console(&self) -> Console {
        self.console
    }
}
