//! Files that grow by a snapshot at a time, written by one process or by many.
//!
//! A snapshot goes in by two stages. Every process writes its share where no reader looks: in a file with a temporary
//! name, or past the last record. Once all have, the first process publishes it by one small act, such as a rename. So
//! whenever a writer dies or the disk fills, readers find every earlier snapshot, and no part of the next.
//!
//! A [`Series`] takes a [`Snapshot`] at a time: [`Vti`], [`NetCdf`], [`Npy`], [`Png`], [`Gif`] and [`Csv`] are series.
//!
//! ```
//! use gridlark_io::series::{Axis, Clock, Element, NetCdf, Series, Snapshot, Values, Variable};
//!
//! let depth = Variable::new("depth", Element::F32, vec![Axis::cells(0, 3, 0.0, 10.0)]).with_unit(Some("m"));
//! let mut series = NetCdf::new("lake", "A lake", &[depth], &Clock::Steps);
//! let folder = tempfile::tempdir()?;
//! series.open(folder.path(), 0)?;
//!
//! let mut snapshot = Snapshot::new(0, 0.0);
//! snapshot.add_share("depth", 0, Values::Real(vec![1.0, 4.5, 2.0]));
//! series.write_share(&snapshot)?;
//! series.publish(&snapshot)?;
//! assert!(folder.path().join("lake.nc").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod animation;
mod netcdf;
pub(crate) mod netcdf_header;
mod npy;
mod numbered;
mod pictures;
mod raw;
mod table;
pub(crate) mod variable;
mod vti;

use std::path::Path;

pub(crate) use animation::Animation;
pub use netcdf::NetCdf;
pub use npy::Npy;
pub use pictures::{Gif, Png};
pub use table::Csv;
pub use variable::{Axis, Clock, Element, Snapshot, Values, Variable};
pub use vti::Vti;

use crate::WriteError;

/// The files of one format, for some variables.
///
/// Making one touches no file. A snapshot whose step a series already has is skipped, or replaces that one.
pub trait Series: Send {
    /// The files that it writes, relative to the folder. `#` stands for a number. Their temporary names add `.tmp` or
    /// `.#-#.tmp`.
    fn files(&self) -> Vec<String>;

    /// Whether every process writes to it. If not, only the first should call the other methods.
    fn is_shared(&self) -> bool {
        false
    }

    /// Fails if [`open`](Self::open) would refuse what is in `folder`, and changes nothing.
    fn check(&self, _folder: &Path, _step: u64) -> Result<(), WriteError> {
        Ok(())
    }

    /// Begins the series in `folder`, or takes up the one that is there and drops whatever it has after `step`.
    ///
    /// The first process must have returned before the others call it. They then find nothing to change.
    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError>;

    /// Writes this process's share, and waits for the disk.
    fn write_share(&mut self, _: &Snapshot) -> Result<(), WriteError> {
        Ok(())
    }

    /// Shows readers a snapshot whose shares have all been written. Only the first process calls this, and the two below.
    fn publish(&mut self, snapshot: &Snapshot) -> Result<(), WriteError>;

    /// Puts on disk whatever was left for later.
    fn flush(&mut self) -> Result<(), WriteError> {
        Ok(())
    }

    /// Flushes, and does what is worth doing only when the last snapshot is in.
    fn finish(&mut self) -> Result<(), WriteError> {
        self.flush()
    }
}

/// Text as it may stand in XML, between tags or quotes. A character that XML cannot hold becomes U+FFFD.
pub(crate) fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '"' => "&quot;".to_owned(),
        // Between quotes, a reader would turn these into spaces.
        '\t' | '\n' | '\r' => format!("&#{};", u32::from(character)),
        '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => char::REPLACEMENT_CHARACTER.to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}
