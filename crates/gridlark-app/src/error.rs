//! Why a program ends badly, and its exit status.

use std::fmt::Display;
use std::process::ExitCode;

use crate::console;

/// The result of a program, or of a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, and the exit status that goes with it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    exit_status: u8,
}

impl Error {
    /// The run cannot start as asked: bad input or usage, a missing device, or too large a grid. Exit status 2.
    pub fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 2 }
    }

    /// The run or its verification failed. Exit status 1.
    pub fn failure(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 1 }
    }

    /// 1 or 2.
    pub fn exit_status(&self) -> u8 {
        self.exit_status
    }
}

impl From<gridlark::Error> for Error {
    fn from(error: gridlark::Error) -> Self {
        use gridlark::Error::{Model, OutOfMemory, Unavailable, Usage};
        match error {
            Model { .. } | Usage(_) | Unavailable(_) | OutOfMemory { .. } => Self::input(error),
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
pub fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    console::remark(format_args!("error: {error}"));
    ExitCode::from(error.exit_status)
}
