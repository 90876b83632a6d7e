//! Files that grow by a snapshot at a time, written by one process or by many.
//!
//! A snapshot goes in by two stages. Every process writes its share where no reader looks: in a file with a temporary
//! name, or past the last record. Once all have, the first process publishes it by one small act, such as a rename. So
//! whenever a writer dies or the disk fills, readers find every earlier snapshot, and no part of the next.
//!
//! Processes on several machines may share a file over NFS. So each writes only the bytes that its snapshot's [`Sharing`]
//! gives it, no temporary name is used twice, and a [`Mark`] shows that all see the same files.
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
mod index;
mod mark;
mod netcdf;
pub(crate) mod netcdf_header;
mod npy;
mod numbered;
mod pictures;
mod raw;
mod snapshot;
mod table;
pub(crate) mod variable;
mod vti;

use std::path::Path;

pub(crate) use animation::Animation;
pub use mark::Mark;
pub use netcdf::NetCdf;
pub use npy::Npy;
pub use pictures::{Gif, Png};
pub use snapshot::{Sharing, Snapshot};
pub use table::Csv;
pub use variable::{Axis, Clock, Element, Values, Variable};
pub use vti::Vti;

use crate::WriteError;

/// The files of one format, for some variables.
///
/// Making one touches no file. A snapshot whose step a series already has is skipped, or replaces that one.
pub trait Series: Send {
    /// The files that it writes, relative to the folder. `#` stands for a number. Their temporary names add `.#-*.tmp`.
    fn files(&self) -> Vec<String>;

    /// Whether every process writes to it. If not, only the first should call the other methods.
    fn is_shared(&self) -> bool {
        false
    }

    /// Fails if [`open`](Self::open) would refuse what is in `folder`, and changes nothing.
    fn check(&self, _folder: &Path, _step: u64) -> Result<(), WriteError> {
        Ok(())
    }

    /// If the first of its [`files`](Self::files) has a row or a record for each snapshot, the steps that it has in `folder`.
    fn steps(&self, _folder: &Path) -> Option<Vec<u64>> {
        None
    }

    /// Begins the series in `folder`, or takes up the one that is there and drops whatever it has after `step`. Only the
    /// first process calls this.
    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError>;

    /// Takes part in a shared series that the first process has opened, and changes no file.
    fn join(&mut self, _folder: &Path) -> Result<(), WriteError> {
        Ok(())
    }

    /// Where a shared series that has been opened or joined has room for `number`.
    fn mark(&self, _number: u64) -> Option<Mark> {
        None
    }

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
