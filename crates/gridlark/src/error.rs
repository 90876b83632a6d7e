//! Everything that can go wrong, sorted by who can put it right.

use itertools::Itertools;

use crate::SourceLocation;

/// The result of a Gridlark call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a Gridlark call failed. The text of each case is written for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model has no meaning as written.
    #[error("{message}\n  --> {location}")]
    #[non_exhaustive]
    Model {
        /// What is wrong, and often what to write instead.
        message: String,
        /// The line of the model that is at fault.
        location: SourceLocation,
    },

    /// An argument names something that does not exist, or does not fit it.
    #[error("{0}")]
    Usage(String),

    /// A compiler, driver or device is missing. The text says what to install.
    #[error("{0}")]
    Unavailable(String),

    /// The simulation does not fit the device. Nothing was allocated.
    #[error("the grid is too large for {device}: it needs {needed} bytes ({:.1} GiB), and {free} bytes are free", *needed as f64 / GIB)]
    #[non_exhaustive]
    OutOfMemory {
        /// The device that was asked.
        device: String,
        /// Bytes that the simulation needs.
        needed: u128,
        /// Bytes that the device can give.
        free: u64,
    },

    /// A step broke one of the model's requirements, or one that every model has: states stay finite, loops converge,
    /// and the indices in a column are in range.
    #[error("step {step}: {message}{}", describe_place(point, *location, *help))]
    #[non_exhaustive]
    Requirement {
        /// The step that failed, counted from 1. For an initial value or an output, the steps that are complete.
        step: u64,
        /// What went wrong, in the model's own words if it has any.
        message: String,
        /// The indices of the first point that failed; empty for a scalar.
        point: Vec<usize>,
        /// The line of the model that is at fault, if that is known.
        location: Option<SourceLocation>,
        /// What may put it right.
        help: Option<&'static str>,
    },

    /// A driver or compiler failed at something that should work.
    #[error("{0}")]
    Device(String),

    /// The system could not read or write a file.
    #[error("{message}")]
    #[non_exhaustive]
    File {
        /// The file's name, and the cause.
        message: String,
    },

    /// A checkpoint has been altered or cut short, or the file never was one.
    #[error("{0}")]
    DamagedCheckpoint(String),

    /// A checkpoint is of another model, grid, precision or setting, or in a later format. The text names the difference.
    #[error("{0}")]
    ForeignCheckpoint(String),
}

const GIB: f64 = (1 << 30) as f64;

fn describe_place(point: &[usize], location: Option<SourceLocation>, help: Option<&str>) -> String {
    let parts = [
        (!point.is_empty()).then(|| format!(" at ({})", point.iter().format(", "))),
        location.map(|location| format!("\n  --> {location}")),
        help.map(|help| format!("\nhelp: {help}")),
    ];
    parts.into_iter().flatten().collect()
}

impl Error {
    pub(crate) fn model(message: impl Into<String>, location: SourceLocation) -> Self {
        Self::Model { message: message.into(), location }
    }

    /// As text, for another rank.
    pub(crate) fn encode(&self) -> String {
        match self {
            Self::OutOfMemory { device, needed, free } => format!("m{needed} {free} {device}"),
            Self::Model { .. } | Self::Usage(_) => format!("u{self}"),
            Self::Unavailable(_) => format!("a{self}"),
            Self::Requirement { .. } | Self::Device(_) => format!("d{self}"),
            Self::File { .. } => format!("f{self}"),
            Self::DamagedCheckpoint(_) => format!("c{self}"),
            Self::ForeignCheckpoint(_) => format!("o{self}"),
        }
    }

    /// Undoes [`Self::encode`]. `place` says where it happened, unless it is empty.
    pub(crate) fn decode(encoded: &str, place: &str) -> Self {
        let (kind, text) = encoded.split_at_checked(1).unwrap_or_default();
        let placed = if place.is_empty() { text.to_owned() } else { format!("{place}: {text}") };
        match (kind, &text.splitn(3, ' ').collect::<Vec<_>>()[..]) {
            ("m", [needed, free, device]) => Self::OutOfMemory {
                device: if place.is_empty() { (*device).to_owned() } else { format!("{device} of {place}") },
                needed: needed.parse().unwrap_or_default(),
                free: free.parse().unwrap_or_default(),
            },
            ("u", _) => Self::Usage(placed),
            ("a", _) => Self::Unavailable(placed),
            ("f", _) => Self::File { message: placed },
            ("c", _) => Self::DamagedCheckpoint(placed),
            ("o", _) => Self::ForeignCheckpoint(placed),
            _ => Self::Device(placed),
        }
    }
}
