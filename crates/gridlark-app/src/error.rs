//! Why a program ends badly, and its exit status.

use std::fmt::Display;
use std::process::{self, ExitCode};

use gridlark::Ranks;

use crate::console;

/// The result of a program, or of a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, and the exit status that goes with it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    exit_status: u8,
    is_broken_requirement: bool,
}

impl Error {
    /// The run cannot start as asked: bad input or usage, a missing device, or too large a grid. Exit status 2.
    pub fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 2, is_broken_requirement: false }
    }

    /// The run or its verification failed. Exit status 1.
    pub fn failure(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 1, is_broken_requirement: false }
    }

    /// 1 or 2.
    pub fn exit_status(&self) -> u8 {
        self.exit_status
    }

    /// Whether a step broke one of the model's requirements. All ranks then have this error, and can still work
    /// together. After any other, a rank should make no more collective calls.
    pub fn is_broken_requirement(&self) -> bool {
        self.is_broken_requirement
    }
}

impl From<gridlark::Error> for Error {
    fn from(error: gridlark::Error) -> Self {
        use gridlark::Error::{Model, OutOfMemory, Requirement, Unavailable, Usage};
        match error {
            Model { .. } | Usage(_) | Unavailable(_) | OutOfMemory { .. } => Self::input(error),
            Requirement { .. } => Self { is_broken_requirement: true, ..Self::failure(error) },
            _ => Self::failure(error),
        }
    }
}

impl From<gridlark_io::Error> for Error {
    fn from(error: gridlark_io::Error) -> Self {
        Self::failure(error)
    }
}

/// Prints the error, if there is one, and gives the status for `main` to return.
///
/// With several ranks, an error on any ends them all, and is printed once.
pub fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    end_job(error.exit_status, |place| console::remark(format_args!("error: {place}{error}")));
    ExitCode::from(error.exit_status)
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
