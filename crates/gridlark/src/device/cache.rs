//! Compiled kernels and notes about devices, kept between runs.
//!
//! An entry is one file, named after a hash of everything that went into it, and holding the binary followed by a
//! checksum. It appears by an atomic rename, so processes need no lock: those that race compile the same thing twice.
//! The cache only saves time. Whatever goes wrong with it, the kernel is compiled afresh.
//!
//! To keep within a limit, the entries that were used longest ago are evicted. An entry's time of last use is its file's
//! time of access, so there is no index. Entries that a run could not make again have a suffix, which exempts them.

use std::env;
use std::fs::{self, File, FileTimes};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::privacy::{create_private, is_private, open_private};
use crate::{Error, Result};

const CHECKSUM_BYTES: usize = 32;
const KEPT_SUFFIX: &str = ".keep";

const LIMIT: &str = "GRIDLARK_CACHE_MIB";
const DEFAULT_MIB: f64 = 1024.0;
/// A trim leaves this share of the limit free, as room for what is written until the next.
const ROOM: f64 = 1.0 / 16.0;
/// Listing a full cache is slow on a network. It is done this often, on average, while that room fills.
const TRIMS_PER_ROOM: f64 = 16.0;

/// The name of an entry.
pub(crate) struct Key(String);

impl Key {
    /// `ingredients` must hold all that can change the binary: source, flags, compiler and processor.
    pub fn new(ingredients: &[&str]) -> Self {
        let mut hash = Sha256::new();
        for ingredient in ingredients {
            hash.update((ingredient.len() as u64).to_le_bytes());
            hash.update(ingredient);
        }
        Self(format!("{:x}", hash.finalize()))
    }

    /// The contents of an entry, if it is intact.
    fn read(&self, mut entry: File) -> Option<Vec<u8>> {
        let mut binary = Vec::new();
        entry.read_to_end(&mut binary).ok()?;
        let checksum = binary.split_off(binary.len().checked_sub(CHECKSUM_BYTES)?);
        (checksum == self.checksum(&binary)).then_some(binary)
    }

    /// Covers the key too, so that a sound entry under the wrong name is refused.
    fn checksum(&self, binary: &[u8]) -> [u8; CHECKSUM_BYTES] {
        Sha256::new().chain_update(&self.0).chain_update(binary).finalize().into()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    /// `None` for a user with no home.
    pub(super) folder: Option<PathBuf>,
    limit_bytes: f64,
    is_keeping: bool,
}

impl Cache {
    pub fn for_user() -> Self {
        let chosen = env::var_os("GRIDLARK_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("gridlark")));
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        Self { folder, limit_bytes: users_limit().unwrap_or(DEFAULT_MIB) * f64::from(1 << 20), is_keeping: false }
    }

    #[cfg(test)]
    pub fn at(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), limit_bytes: f64::INFINITY, is_keeping: false }
    }

    /// The same cache. Whatever is read or written through it is never evicted.
    pub fn keeping(&self) -> Self {
        Self { is_keeping: true, ..self.clone() }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.problem().into_iter().chain(users_limit().err()).collect()
    }

    pub fn get_or_build(&self, key: &Key, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        self.get(key).map_or_else(|| build().inspect(|binary| self.put(key, binary)), Ok)
    }

    /// Why a folder that exists is not used.
    fn problem(&self) -> Option<String> {
        let folder = self.folder.as_ref().filter(|folder| folder.metadata().is_ok_and(|it| !is_private(&it)))?;
        Some(format!(
            "the kernel cache {} is not used, since other users can write to it: `chmod go-w` it, or set \
             GRIDLARK_CACHE to a folder of your own",
            folder.display()
        ))
    }

    /// The binary, if it is there and intact, and no other user can have written it.
    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let (folder, kept_name) = (self.folder.as_ref()?, key.0.clone() + KEPT_SUFFIX);
        let read = |name: &str| key.read(open_private(folder, name).inspect(note_use)?);
        read(&kept_name).or_else(|| {
            let binary = read(&key.0)?;
            if self.is_keeping {
                // A folder that cannot be written loses nothing either.
                let _ = fs::rename(folder.join(&key.0), folder.join(&kept_name));
            }
            Some(binary)
        })
    }

    pub fn put(&self, key: &Key, binary: &[u8]) {
        let _ = self.try_put(key, binary);
    }

    /// Keeps a note for good.
    pub fn remember(&self, key: &Key, note: &impl Serialize) -> Result<()> {
        self.keeping().try_put(key, &serde_json::to_vec(note).expect("a note is plain data"))
    }

    pub fn recall<Note: DeserializeOwned>(&self, key: &Key) -> Option<Note> {
        serde_json::from_slice(&self.get(key)?).ok()
    }

    /// For an entry that the user would miss.
    pub fn try_put(&self, key: &Key, contents: &[u8]) -> Result<()> {
        let failed = |why: String| Error::Usage(format!("{why}: set GRIDLARK_CACHE to a writable folder"));
        let folder = self.folder.as_ref().ok_or_else(|| failed("there is no cache folder".to_owned()))?;
        self.problem().map_or(Ok(()), |problem| Err(Error::Usage(problem)))?;
        // No sync before the rename: the checksum catches what a crash tears.
        let write = || -> io::Result<()> {
            create_private(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(contents)?;
            file.write_all(&key.checksum(contents))?;
            file.persist(folder.join(key.0.clone() + if self.is_keeping { KEPT_SUFFIX } else { "" }))?;
            Ok(())
        };
        write().map_err(|error| failed(format!("cannot write to {} ({error})", folder.display())))?;
        // The key is as good as a random number, so processes need share no count of what they have written.
        let lot = u32::from_str_radix(&key.0[..8], 16).map_or(0.0, f64::from) / f64::from(u32::MAX);
        if lot * self.limit_bytes * ROOM / TRIMS_PER_ROOM <= contents.len() as f64 {
            trim(folder, (1.0 - ROOM) * self.limit_bytes);
        }
        Ok(())
    }
}

/// In mebibytes. The error is a warning, after which the default holds.
fn users_limit() -> Result<f64, String> {
    parse_limit(&env::var_os(LIMIT).unwrap_or_default().to_string_lossy())
}

fn parse_limit(setting: &str) -> Result<f64, String> {
    match setting.trim().parse() {
        Ok(size) if size >= 0.0 => Ok(size),
        _ if setting.is_empty() => Ok(DEFAULT_MIB),
        _ => Err(format!("{LIMIT} must be a number of mebibytes, not `{setting}`; the limit is {DEFAULT_MIB}")),
    }
}

/// Most file systems record a read only once a day, or never. Of many ranks that start together, few have to write.
fn note_use(entry: &File) {
    let age = entry.metadata().and_then(|it| it.accessed()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age > Duration::from_secs(1)) {
        // A cache that cannot be written is not trimmed either.
        let _ = entry.set_times(FileTimes::new().set_accessed(SystemTime::now()));
    }
}

/// Evicts all but the newest entries. A process that loses one compiles it again, and one that is reading it reads on.
fn trim(folder: &Path, kept_bytes: f64) {
    let is_key = |name: &String| name.len() == 2 * CHECKSUM_BYTES && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let describe = |entry: fs::DirEntry| {
        let (name, metadata) = (entry.file_name().into_string().ok().filter(is_key)?, entry.metadata().ok()?);
        Some((metadata.accessed().ok()?, metadata.len(), name))
    };
    let mut entries = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe));
    entries.sort_unstable();
    // The user may have chosen a folder that holds other files, so only one that proves to be an entry is removed.
    let is_entry = |name: &str| open_private(folder, name).and_then(|file| Key(name.to_owned()).read(file)).is_some();
    let mut newer_bytes = 0;
    for (_, bytes, name) in entries.iter().rev() {
        newer_bytes += bytes;
        if newer_bytes as f64 > kept_bytes && is_entry(name) {
            // Another process may have been quicker.
            let _ = fs::remove_file(folder.join(name));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::device::privacy::sheltered_folder_in;

    #[test]
    fn a_limit_is_a_number_of_mebibytes() {
        assert_eq!(["", "0.5", "0"].map(parse_limit), [1024.0, 0.5, 0.0].map(Ok));
        assert!(["2G", "-1", "nan"].iter().all(|text| parse_limit(text).unwrap_err().contains(text)));
    }

    #[test]
    fn ingredients_do_not_run_together() {
        assert_ne!(Key::new(&["ab", "c"]).0, Key::new(&["a", "bc"]).0);
    }

    #[test]
    fn a_damaged_entry_is_rebuilt_and_a_sound_one_is_not() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("cache");
        let (cache, key, other) = (Cache::at(&folder), Key::new(&["one"]), Key::new(&["two"]));
        cache.put(&key, &[7; 100]);
        cache.put(&other, &[8; 100]);
        let path = folder.join(&key.0);
        let sound = fs::read(&path).unwrap();
        let mut flipped = sound.clone();
        flipped[50] ^= 1;
        let misplaced = fs::read(folder.join(&other.0)).unwrap();

        for damaged in [&[], &sound[..10], &sound[..sound.len() - 1], &flipped, &misplaced] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get(&key), None);
            assert_eq!(cache.get_or_build(&key, || Ok(vec![7; 100])).unwrap(), [7; 100]);
            assert_eq!(cache.get_or_build(&key, || unreachable!()).unwrap(), [7; 100]);
        }
    }

    #[test]
    fn nothing_is_read_or_run_where_others_can_write() {
        let set_mode = |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        let parent = tempfile::tempdir().unwrap();
        let (folder, key) = (parent.path().join("cache"), Key::new(&["one"]));
        let cache = Cache::at(&folder);
        cache.put(&key, &[7]);
        for mode in [0o755, 0o775, 0o757, 0o1777, 0o500, 0o700] {
            set_mode(&folder, mode);
            let is_used = [0o755, 0o500, 0o700].contains(&mode);
            assert_eq!([cache.get(&key).is_some(), cache.problem().is_none()], [is_used; 2], "{mode:o}");
        }
        set_mode(&folder.join(&key.0), 0o646);
        assert_eq!(cache.get(&key), None);

        for (mode, is_used) in [(0o755, true), (0o775, false), (0o777, false), (0o1777, true)] {
            set_mode(parent.path(), mode);
            assert_eq!(sheltered_folder_in(&folder, "work").is_ok(), is_used, "{mode:o}");
        }
    }

    #[test]
    fn what_was_used_longest_ago_is_evicted_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { limit_bytes: 3500.0, ..Cache::at(folder.path()) };
        let keys = ["note", "precompiled", "stranger", "used", "unused", "recent", "new"].map(|it| Key::new(&[it]));
        let [note, precompiled, stranger, used, unused, recent, new] = &keys;
        cache.remember(note, &"1".repeat(1000)).unwrap();
        cache.put(precompiled, &[2; 1000]);
        cache.keeping().get(precompiled).unwrap();
        fs::write(folder.path().join(&stranger.0), "a file of the user's").unwrap();
        [used, unused, recent].into_iter().for_each(|key| cache.put(key, &[3; 1000]));
        for (key, seconds) in [(stranger, 1), (used, 2), (unused, 3), (recent, 4)] {
            let time = std::time::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(folder.path().join(&key.0)).unwrap().set_times(FileTimes::new().set_accessed(time)).unwrap();
        }
        cache.get(used).unwrap();
        cache.put(new, &[4; 1000]);
        assert_eq!(keys.each_ref().map(|key| cache.get(key).is_some()), [true, true, false, true, false, true, true]);
        assert!(folder.path().join(&stranger.0).exists());
    }

    #[test]
    fn racing_writers_keep_to_the_limit_and_never_read_the_wrong_thing() {
        let folder = tempfile::tempdir().unwrap();
        let cache = &Cache { limit_bytes: 10_000.0, ..Cache::at(folder.path()) };
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for number in (0..100_u8).map(|count| (count + writer) % 30) {
                        let found = cache.get_or_build(&Key::new(&[&number.to_string()]), || Ok(vec![number; 1000]));
                        assert_eq!(found.unwrap(), [number; 1000]);
                    }
                });
            }
        });
        assert!((1..10).contains(&fs::read_dir(folder.path()).unwrap().count()));
    }

    #[test]
    fn racing_writers_never_hide_or_tear_an_entry() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("not/yet/made");
        let (cache, key) = (&Cache::at(&folder), &Key::new(&["contested"]));
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.put(key, &[writer; 20_000]);
                        assert_eq!(cache.get(key).map(|binary| binary.len()), Some(20_000));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o077, 0);
    }
}
