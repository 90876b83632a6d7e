//! Why a program ends badly, and its exit status.

use std::fmt::Display;

/// Smaller blocks take more memory in all, for their halos and padding.
const HALO_ALLOWANCE: f64 = 1.1;

/// The result of a program, or of a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, and the exit status that goes with it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    cause: Cause,
    of_library: Option<Box<gridlark::Error>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Input,
    Failure,
    /// Either one that the model has declared, or one that every model has.
    BrokenRequirement {
        is_declared: bool,
    },
    Interruption {
        exit_status: u8,
    },
}

impl Error {
    /// The run cannot start as asked: bad input or usage, a missing device, or too large a grid. Exit status 2.
    pub fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), cause: Cause::Input, of_library: None }
    }

    /// The run or its verification failed. Exit status 1.
    pub fn failure(message: impl Display) -> Self {
        Self { message: message.to_string(), cause: Cause::Failure, of_library: None }
    }

    pub(crate) fn interruption(message: String, exit_status: u8) -> Self {
        Self { message, cause: Cause::Interruption { exit_status }, of_library: None }
    }

    pub(crate) fn with_help(self, help: impl Display) -> Self {
        Self { message: format!("{}\nhelp: {help}", self.message), ..self }
    }

    /// The library's error, if this stands for one. The message then begins with its own.
    #[doc(hidden)]
    pub fn of_library(&self) -> Option<&gridlark::Error> {
        self.of_library.as_deref()
    }

    /// 1 or 2, or for an interruption 128 plus the signal's number.
    pub fn exit_status(&self) -> u8 {
        match self.cause {
            Cause::Failure | Cause::BrokenRequirement { .. } => 1,
            Cause::Input => 2,
            Cause::Interruption { exit_status } => exit_status,
        }
    }

    /// Whether a signal stopped the run, which has saved a checkpoint. All ranks then have this error. The job may be
    /// killed at any moment, so do little before passing it on.
    pub fn is_interruption(&self) -> bool {
        matches!(self.cause, Cause::Interruption { .. })
    }

    /// Whether a step broke a requirement, as one does that makes a NaN. All ranks then have this error, and can still work
    /// together. After any other, a rank should make no more collective calls.
    pub fn is_broken_requirement(&self) -> bool {
        matches!(self.cause, Cause::BrokenRequirement { .. })
    }

    /// A model's own requirement may be about the state that the step began with. A NaN is made by the step.
    pub(crate) fn may_blame_the_state(&self) -> bool {
        self.cause == Cause::BrokenRequirement { is_declared: true }
    }
}

impl From<gridlark::Error> for Error {
    fn from(error: gridlark::Error) -> Self {
        use gridlark::Error::{
            DamagedCheckpoint, ForeignCheckpoint, Model, OutOfMemory, Requirement, Unavailable, Usage,
        };
        let of_library = Some(Box::new(error.clone()));
        let converted = match error {
            Model { .. } | Usage(_) | Unavailable(_) => Self::input(error),
            OutOfMemory { needed, free, .. } => {
                let count = (HALO_ALLOWANCE * needed as f64 / free.max(1) as f64).ceil();
                let help = format!(
                    "it needs about {count} times as many devices like this one, in one machine or under `mpirun`"
                );
                Self::input(error).with_help(help)
            }
            DamagedCheckpoint(_) | ForeignCheckpoint(_) => Self::input(error),
            Requirement { location, help, .. } => {
                let is_declared = location.is_none() && help.is_none();
                Self { cause: Cause::BrokenRequirement { is_declared }, ..Self::failure(error) }
            }
            _ => Self::failure(error),
        };
        Self { of_library, ..converted }
    }
}

impl From<gridlark_io::WriteError> for Error {
    fn from(error: gridlark_io::WriteError) -> Self {
        Self::failure(error)
    }
}

impl From<gridlark_io::ReadError> for Error {
    fn from(error: gridlark_io::ReadError) -> Self {
        Self::input(error)
    }
}

impl From<gridlark_io::Mismatch> for Error {
    fn from(error: gridlark_io::Mismatch) -> Self {
        Self::input(error)
    }
}
