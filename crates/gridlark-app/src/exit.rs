//! How a program ends after an error or a mistake on its command line. With several ranks, only one prints it.

use std::process::{self, ExitCode};

use gridlark::Ranks;

use crate::command_line::CommandLine;
use crate::{Result, console};

/// Prints the error, if there is one, and gives the status for `main` to return.
///
/// With several ranks, an error on any ends them all, and is printed once.
pub fn conclude(outcome: Result<()>) -> ExitCode {
    status_of(outcome).into()
}

/// As [`conclude`], for a host that needs the number.
#[doc(hidden)]
pub fn status_of(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    let heading = if error.is_interruption() { "" } else { "error: " };
    end_job(error.exit_status(), |place| console::remark(format_args!("{heading}{place}{error}")));
    error.exit_status()
}

/// Parses the command line as clap does, except that only one rank prints help or a mistake.
pub fn parse<Arguments: clap::Parser>() -> Arguments {
    try_parse().unwrap_or_else(|status| process::exit(status.into()))
}

/// As [`parse`], but it returns the status in place of exiting.
#[doc(hidden)]
pub fn try_parse<Arguments: clap::Parser>() -> Result<Arguments, u8> {
    Arguments::try_parse_from(CommandLine::get().words).map_err(|error| {
        // There is nowhere left to report a failure.
        let print = |_: &str| drop(error.print());
        match Ranks::launched_rank() {
            _ if error.use_stderr() => end_job(2, print),
            None | Some(0) => print(""),
            Some(_) => {}
        }
        error.exit_code() as u8
    })
}

/// `report` is given the rank to name, if that is not the first.
fn end_job(status: u8, report: impl FnOnce(&str)) {
    let rank = Ranks::launched_rank().filter(|&rank| rank > 0);
    Ranks::fail_world(status, || report(&rank.map_or_else(String::new, |rank| format!("rank {rank}: "))));
}
