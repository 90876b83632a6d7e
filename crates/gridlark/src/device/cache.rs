//! Compiled kernels and notes about devices, kept between runs.
//!
//! An entry is one file, named after a hash of everything that went into it, and holding the binary followed by a
//! checksum. It appears by an atomic rename, so processes need no lock: those that race compile the same thing twice.
//! The cache only saves time. Whatever goes wrong with it, the kernel is compiled afresh.
//!
//! Entries that a run could not make again have a suffix, which exempts them from `eviction`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::eviction::{Limit, note_use};
use super::privacy::{create_private, is_private, open_private, sheltered_folder_in};

use crate::{Error, Result};

const CHECKSUM_BYTES: usize = 32;
const KEPT_SUFFIX: &str = ".keep";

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

    fn is_name(name: &str) -> bool {
        name.len() == 2 * CHECKSUM_BYTES && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    fn kept_name(&self) -> String {
        self.0.clone() + KEPT_SUFFIX
    }

    /// A hash is as good as a random number. This one is from 0 to 1.
    fn lot(&self) -> f64 {
        u32::from_str_radix(&self.0[..8], 16).map_or(0.0, |number| f64::from(number) / f64::from(u32::MAX))
    }

    /// The contents of an entry, if it is intact.
    fn read(&self, mut entry: &File) -> Option<Vec<u8>> {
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
    folder: Option<PathBuf>,
    limit: Limit,
    is_keeping: bool,
}

impl Cache {
    pub fn for_user() -> Self {
        let chosen = env::var_os("GRIDLARK_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("gridlark")));
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        Self { folder, limit: Limit::for_user().unwrap_or_default(), is_keeping: false }
    }

    #[cfg(test)]
    pub fn at(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), limit: Limit::default(), is_keeping: false }
    }

    /// The same cache. Whatever is read or written through it is never evicted.
    pub fn keeping(&self) -> Self {
        Self { is_keeping: true, ..self.clone() }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.problem().into_iter().chain(Limit::for_user().err()).collect()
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
        let folder = self.folder.as_ref()?;
        let read = |name: &str| {
            let entry = open_private(folder, name)?;
            note_use(&entry);
            key.read(&entry)
        };
        read(&key.kept_name()).or_else(|| {
            let binary = read(&key.0)?;
            if self.is_keeping {
                // A folder that cannot be written loses nothing either.
                let _ = fs::rename(folder.join(&key.0), folder.join(key.kept_name()));
            }
            Some(binary)
        })
    }

    pub fn put(&self, key: &Key, binary: &[u8]) {
        let _ = self.write(key, binary);
    }

    /// A few words, kept with [`Self::try_put`].
    pub fn text(&self, key: &Key) -> Option<String> {
        String::from_utf8(self.keeping().get(key)?).ok()
    }

    /// For an entry that the user would miss. It is never evicted.
    pub fn try_put(&self, key: &Key, contents: &[u8]) -> Result<()> {
        self.keeping().write(key, contents)
    }

    fn write(&self, key: &Key, contents: &[u8]) -> Result<()> {
        let failed = |why: String| Error::Usage(format!("{why}: set GRIDLARK_CACHE to a writable folder"));
        let folder = self.folder.as_ref().ok_or_else(|| failed("there is no cache folder".to_owned()))?;
        self.problem().map_or(Ok(()), |problem| Err(Error::Usage(problem)))?;
        // No sync before the rename: the checksum catches what a crash tears.
        let write = || -> io::Result<()> {
            create_private(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(contents)?;
            file.write_all(&key.checksum(contents))?;
            file.persist(folder.join(if self.is_keeping { key.kept_name() } else { key.0.clone() }))?;
            Ok(())
        };
        write().map_err(|error| failed(format!("cannot write to {} ({error})", folder.display())))?;
        if self.limit.is_trim_due(contents.len(), key.lot()) {
            self.limit.trim(folder, Key::is_name, |name| evict(folder, name));
        }
        Ok(())
    }

    /// Does `work` in a fresh private folder, under the first of these places where it succeeds. Any of them may be
    /// full, forbid running code, or be open to other users.
    pub fn in_workspace<T>(&self, mut work: impl FnMut(&Path) -> io::Result<T>) -> io::Result<T> {
        let mut attempt = |parent: &Path| work(sheltered_folder_in(parent, "gridlark-")?.path());
        let mut others = self.folder.as_deref().into_iter().chain([Path::new("/tmp")]);
        attempt(&env::temp_dir()).or_else(|error| others.find_map(|parent| attempt(parent).ok()).ok_or(error))
    }

    /// The error for generated code that does not compile.
    pub fn rejection(&self, compiler: impl fmt::Display, file_name: &str, source: &str, log: &str) -> Error {
        let evidence = self.save_evidence(file_name, source, log);
        Error::Device(format!("{compiler} could not compile a generated kernel. This is a bug in Gridlark. {evidence}"))
    }

    /// A compiler's messages would mean nothing to the user, so they are saved with the source. The result says where.
    pub fn save_evidence(&self, file_name: &str, source: &str, log: &str) -> String {
        let save = |parent: PathBuf| -> io::Result<PathBuf> {
            let folder = sheltered_folder_in(&parent, "gridlark-failure-")?;
            fs::write(folder.path().join(file_name), source)?;
            fs::write(folder.path().join("log.txt"), log)?;
            Ok(folder.keep())
        };
        match self.folder.clone().into_iter().chain([env::temp_dir()]).find_map(|to| save(to).ok()) {
            Some(folder) => format!("Please report it with the source and log saved in {}", folder.display()),
            None => "The source and log could not be saved: set GRIDLARK_CACHE to a writable folder".to_owned(),
        }
    }
}

/// The user may have chosen a folder that holds other files, so only one that proves to be an entry is removed.
fn evict(folder: &Path, name: &str) {
    if open_private(folder, name).is_some_and(|entry| Key(name.to_owned()).read(&entry).is_some()) {
        // Another process may have been quicker.
        let _ = fs::remove_file(folder.join(name));
    }
}

/// The error for code that is not in the cache, on a machine that lacks the compiler for the reason `absence`.
pub(crate) fn not_precompiled(absence: &Error) -> Error {
    Error::Unavailable(format!(
        "these kernels were not precompiled: run `precompile` with this job's input, flags, ranks and threads, and \
         with the same GRIDLARK_CACHE. They cannot be compiled here: {absence}"
    ))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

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
        for (mode, is_used) in
            [(0o755, true), (0o775, false), (0o757, false), (0o1777, false), (0o500, true), (0o700, true)]
        {
            set_mode(&folder, mode);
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
        let cache = Cache { limit: Limit { bytes: 3500.0 }, ..Cache::at(folder.path()) };
        let keys = ["note", "precompiled", "stranger", "used", "unused", "recent", "new"].map(|it| Key::new(&[it]));
        let [note, precompiled, stranger, used, unused, recent, new] = &keys;
        cache.try_put(note, &[1; 1000]).unwrap();
        cache.put(precompiled, &[2; 1000]);
        cache.keeping().get(precompiled).unwrap();
        fs::write(folder.path().join(&stranger.0), "a file of the user's").unwrap();
        [used, unused, recent].into_iter().for_each(|key| cache.put(key, &[3; 1000]));
        for (key, seconds) in [(stranger, 1), (used, 2), (unused, 3), (recent, 4)] {
            let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            File::open(folder.path().join(&key.0)).unwrap().set_times(fs::FileTimes::new().set_accessed(time)).unwrap();
        }
        cache.get(used).unwrap();
        cache.put(new, &[4; 1000]);
        assert_eq!(keys.each_ref().map(|key| cache.get(key).is_some()), [true, true, false, true, false, true, true]);
        assert!(folder.path().join(&stranger.0).exists());
    }

    #[test]
    fn racing_writers_keep_to_the_limit_and_never_read_the_wrong_thing() {
        let folder = tempfile::tempdir().unwrap();
        let cache = &Cache { limit: Limit { bytes: 10_000.0 }, ..Cache::at(folder.path()) };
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
