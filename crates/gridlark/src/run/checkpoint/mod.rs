//! A simulation in one file, whose bytes do not depend on the devices or ranks that wrote it.
//!
//! The file is a `header` in its `envelope`, and then each state and parameter as a plain array.
//! `save` and `restore` move those in `chunks`, and `fit` says whether a file belongs to a model and its `equations`.
//! `docs/checkpoints.md` defines the format, which every later release must read.

mod chunks;
mod envelope;
mod equations;
mod fit;
mod header;
mod restore;
mod save;

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use self::envelope::{cannot, cut_short, damaged};
pub use self::header::Label;
use self::header::{Header, NUMERICS_VERSION};
use crate::{Ranks, Result};

/// A file that holds a [`Simulation`](crate::Simulation): its states, its clock and its parameters.
///
/// Any devices and any number of ranks can go on from it, with the bits of a run that never stopped. All ranks must
/// see the same file.
///
/// ```
/// use gridlark::prelude::*;
/// use gridlark::{Checkpoint, Label};
///
/// let model = Model::new(Grid::new([100]));
/// let amount = model.state("amount", model.position::<1>()[0]);
/// model.update(amount, 0.9 * amount);
/// let (program, label) = (Program::compile(&model, Cluster::best()?)?, Label::new("decay").setting("rate", 0.9));
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("decay.ckpt");
///
/// let mut first = program.start()?;
/// first.run(10)?;
/// first.save(&path, &label)?;
///
/// let checkpoint = Checkpoint::open(&path, program.cluster().ranks())?;
/// let mut second = program.start()?.restore(&checkpoint, &label)?;
/// assert_eq!((second.step(), second.digest()?), (10, first.digest()?));
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoint {
    path: PathBuf,
    ranks: Ranks,
    header: Header,
    /// Where the arrays begin.
    data_start: u64,
}

impl Checkpoint {
    /// Reads the header, and checks it and the file's length. The arrays are checked as they are restored. Collective,
    /// and an error on any rank is an error on all.
    pub fn open(path: impl AsRef<Path>, ranks: &Ranks) -> Result<Self> {
        let path = path.as_ref();
        Ranks::revalidate(path);
        let (header, data_start) = ranks.agree(read_header(path))?;
        let checksums = header.arrays.iter().map(|array| &array.checksum).collect_vec();
        ranks.require_same(&format!("what they find in {}", path.display()), checksums)?;
        Ok(Self { path: path.to_owned(), ranks: ranks.clone(), header, data_start })
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of steps that had been completed.
    pub fn step(&self) -> u64 {
        self.header.step
    }

    /// What [`Label::note`] put there.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.header.label.notes.get(key).map(String::as_str)
    }

    /// Whether the release that wrote it rounds as this one does. If not, a run can still go on from it, but may differ
    /// in its last bits from one that never stopped.
    pub fn has_same_numerics(&self) -> bool {
        self.header.numerics == NUMERICS_VERSION
    }

    /// Renames the file, in place of any that has the name, and returns when that would survive a power cut. Collective.
    #[doc(hidden)]
    pub fn move_to(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let rename = || fs::rename(&self.path, path).and_then(|()| sync_entry(path)).map_err(cannot("write", path));
        self.ranks.agree(if self.ranks.is_first() { rename() } else { Ok(()) })?;
        path.clone_into(&mut self.path);
        Ok(())
    }
}

/// Also returns its length.
fn read_header(path: &Path) -> Result<(Header, u64)> {
    let file = File::open(path).map_err(cannot("read", path))?;
    let length = file.metadata().map_err(cannot("read", path))?.len();
    let (text, data_start) = envelope::unwrap(BufReader::new(file), path)?;
    let header: Header = serde_json::from_slice(&text)
        .map_err(|why| damaged(path, format!("its header makes no sense ({:.200})", why.to_string())))?;
    if let Some(again) = header.arrays.iter().duplicates_by(|array| (&array.name, &array.role)).next() {
        return Err(damaged(path, format!("its header lists `{:.200}` twice", again.name)));
    }
    if let Some(array) = header.arrays.iter().find(|array| u64::from_str_radix(&array.checksum, 16).is_err()) {
        return Err(damaged(path, format!("the checksum of `{:.200}` is no number", array.name)));
    }
    let expected = data_start.saturating_add(header.data_bytes);
    if length < expected {
        Err(cut_short(path, format!("it has {length} of its {expected} bytes")))
    } else if length > expected {
        Err(damaged(path, format!("it has {length} bytes, and should have {expected}")))
    } else {
        Ok((header, data_start))
    }
}

/// Makes the name of a file or a folder durable, by syncing the folder that holds it.
fn sync_entry(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match File::open(folder)?.sync_all() {
        // Some network file systems cannot sync a folder.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        outcome => outcome,
    }
}
