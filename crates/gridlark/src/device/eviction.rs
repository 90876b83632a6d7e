//! Keeps the kernel cache within its limit, by dropping the entries that were used longest ago.
//!
//! An entry's time of last use is its file's time of access. There is no index and no lock: a process that loses an entry
//! to another compiles it again, and one that is reading it reads on.

use std::fs::{self, File, FileTimes};
use std::path::Path;
use std::time::{Duration, SystemTime};

const VARIABLE: &str = "GRIDLARK_CACHE_MIB";
const DEFAULT_MIB: f64 = 1024.0;
/// A trim leaves this share of the limit free, as room for what is written until the next.
const ROOM: f64 = 1.0 / 16.0;
/// Listing a full cache is slow on a network. It is done this often, on average, while that room fills.
const TRIMS_PER_ROOM: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Limit {
    pub bytes: f64,
}

impl Default for Limit {
    fn default() -> Self {
        Self::of_mebibytes(DEFAULT_MIB)
    }
}

impl Limit {
    fn of_mebibytes(size: f64) -> Self {
        Self { bytes: size * f64::from(1 << 20) }
    }

    /// The error is a warning, after which the default holds.
    pub fn for_user() -> Result<Self, String> {
        Self::parse(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())
    }

    fn parse(setting: &str) -> Result<Self, String> {
        match setting.trim().parse::<f64>() {
            Ok(size) if size >= 0.0 => Ok(Self::of_mebibytes(size)),
            _ if setting.is_empty() => Ok(Self::default()),
            _ => Err(format!("{VARIABLE} must be a number of mebibytes, not `{setting}`; the limit is {DEFAULT_MIB}")),
        }
    }

    /// Whether to trim after writing an entry. `lot` is a random number from 0 to 1, so processes need share no count.
    pub fn is_trim_due(self, entry_bytes: usize, lot: f64) -> bool {
        lot * self.bytes * ROOM / TRIMS_PER_ROOM <= entry_bytes as f64
    }

    /// Counts the files whose names satisfy `is_counted`, and passes the name of each that does not fit to `evict`.
    pub fn trim(self, folder: &Path, is_counted: impl Fn(&str) -> bool, evict: impl Fn(&str)) {
        let describe = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|name| is_counted(name))?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.accessed().ok()?, metadata.len(), name))
        };
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
        entries.sort_unstable();
        let mut newer_bytes = 0;
        for (_, bytes, name) in entries.iter().rev() {
            newer_bytes += bytes;
            if newer_bytes as f64 > (1.0 - ROOM) * self.bytes {
                evict(name);
            }
        }
    }
}

/// Most file systems record a read only once a day, or never. Of many ranks that start together, few have to write.
pub(super) fn note_use(entry: &File) {
    let age = entry.metadata().and_then(|it| it.accessed()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age > Duration::from_secs(1)) {
        // A cache that cannot be written is not trimmed either.
        let _ = entry.set_times(FileTimes::new().set_accessed(SystemTime::now()));
    }
}

#[test]
fn a_limit_is_a_number_of_mebibytes() {
    assert_eq!(["", "0.5", "0"].map(|text| Limit::parse(text).unwrap().bytes), [1073741824.0, 524288.0, 0.0]);
    for text in ["2G", "-1", "nan"] {
        assert!(Limit::parse(text).unwrap_err().contains(text));
    }
}
