//! The two standard streams, on which only the first rank prints. `println!` is avoided because it panics when the reader has gone.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use gridlark::Ranks;
use serde_json::Value;

use crate::{Error, Result};

/// The launcher is asked, since there may be something to say before MPI has started.
static IS_FIRST_RANK: LazyLock<bool> = LazyLock::new(|| Ranks::launched_rank().is_none_or(|rank| rank == 0));

/// The flags `--json` and `--quiet`, and the printing that obeys them.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Console {
    /// Print the results as one JSON object, in place of the summary
    #[arg(long)]
    pub(crate) json: bool,

    /// Print only warnings, errors and what --json asks for
    #[arg(long, short)]
    pub(crate) quiet: bool,
}

impl Console {
    /// Tells the user what is going on, on standard error, unless `--quiet` was given.
    pub fn note(self, message: impl Display) {
        if !self.quiet && *IS_FIRST_RANK {
            remark(message);
        }
    }

    /// Warns the user, on standard error, even under `--quiet`.
    pub fn warn(self, message: impl Display) {
        if *IS_FIRST_RANK {
            remark(format_args!("warning: {message}"));
        }
    }

    /// Prints `object` under `--json`, else nothing under `--quiet`, else `summary`.
    pub(crate) fn results(self, object: Value, summary: impl Display) -> Result<()> {
        match (self.json, self.quiet) {
            (true, _) => print(object),
            (false, true) => Ok(()),
            (false, false) => print(summary),
        }
    }
}

/// Writes a line to standard output. A reader that has stopped listening, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    if !*IS_FIRST_RANK {
        return Ok(());
    }
    let mut out = io::stdout().lock();
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error, on any rank.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
