//! How a program ends after an error or a mistake on its command line. With several ranks, only one prints it.

use std::process::{self, ExitCode};

use gridlark::Ranks;

use crate::{Result, console};

/// Prints the error, if there is one, and gives the status for `main` to return.
///
/// With several ranks, an error on any ends them all, and is printed once.
pub fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let heading = if error.is_interruption() { "" } else { "error: " };
    end_job(error.exit_status(), |place| console::remark(format_args!("{heading}{place}{error}")));
    ExitCode::from(error.exit_status())
}

/// Parses the command line as clap does, except that only one rank prints help or a mistake.
pub fn parse<Arguments: clap::Parser>() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        // There is nowhere left to report a failure.
        let print = |_: &str| drop(error.print());
        match Ranks::launched_rank() {
            _ if error.use_stderr() => end_job(2, print),
            None | Some(0) => print(""),
            Some(_) => {}
        }
        process::exit(error.exit_code())
    })
}

/// `report` is given the rank to name, if that is not the first.
fn end_job(status: u8, report: impl FnOnce(&str)) {
    let rank = Ranks::launched_rank().filter(|&rank| rank > 0);
    Ranks::fail_world(status, || report(&rank.map_or_else(String::new, |rank| format!("rank {rank}: "))));
}
