//! Compiled kernels and notes about devices, kept between runs.
//!
//! An entry is one file, named after a hash of everything that went into it, and holding the binary followed by a
//! checksum. It appears by an atomic rename, so processes need no lock: those that race compile the same thing twice.
//! The cache only saves time. Whatever goes wrong with it, the kernel is compiled afresh.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::privacy::{create_private, is_private, open_private, sheltered_folder_in};

use crate::{Error, Result};

const CHECKSUM_BYTES: usize = 32;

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

    /// Covers the key too, so that a sound entry under the wrong name is refused.
    fn checksum(&self, binary: &[u8]) -> [u8; CHECKSUM_BYTES] {
        Sha256::new().chain_update(&self.0).chain_update(binary).finalize().into()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    /// `None` for a user with no home.
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn for_user() -> Self {
        let chosen = env::var_os("GRIDLARK_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("gridlark")));
        Self { folder: folder.and_then(|folder| std::path::absolute(folder).ok()) }
    }

    #[cfg(test)]
    pub fn at(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()) }
    }

    pub fn get_or_build(&self, key: &Key, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        self.get(key).map_or_else(|| build().inspect(|binary| self.put(key, binary)), Ok)
    }

    /// Why a folder that exists is not used.
    pub fn problem(&self) -> Option<String> {
        let folder = self.folder.as_ref().filter(|folder| folder.metadata().is_ok_and(|it| !is_private(&it)))?;
        Some(format!(
            "the kernel cache {} is not used, since other users can write to it: `chmod go-w` it, or set \
             GRIDLARK_CACHE to a folder of your own",
            folder.display()
        ))
    }

    /// The binary, if it is there and intact, and no other user can have written it.
    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = open_private(self.folder.as_ref()?, &key.0)?;
        let mut binary = Vec::new();
        file.read_to_end(&mut binary).ok()?;
        let checksum = binary.split_off(binary.len().checked_sub(CHECKSUM_BYTES)?);
        (checksum == key.checksum(&binary)).then_some(binary)
    }

    pub fn put(&self, key: &Key, binary: &[u8]) {
        let _ = self.try_put(key, binary);
    }

    /// A few words, kept with [`Self::try_put`].
    pub fn text(&self, key: &Key) -> Option<String> {
        String::from_utf8(self.get(key)?).ok()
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
            file.persist(folder.join(&key.0))?;
            Ok(())
        };
        write().map_err(|error| failed(format!("cannot write to {} ({error})", folder.display())))
    }

    /// Does `work` in a fresh private folder, under the first of these places where it succeeds. Any of them may be
    /// full, forbid running code, or be open to other users.
    pub fn in_workspace<T>(&self, mut work: impl FnMut(&Path) -> io::Result<T>) -> io::Result<T> {
        let mut attempt = |parent: &Path| work(sheltered_folder_in(parent, "gridlark-")?.path());
        let mut others = self.folder.as_deref().into_iter().chain([Path::new("/tmp")]);
        attempt(&env::temp_dir()).or_else(|error| others.find_map(|parent| attempt(parent).ok()).ok_or(error))
    }

    /// The error for generated code that does not compile. The messages would mean nothing to the user, so they are
    /// saved with the source for a bug report.
    pub fn rejection(&self, compiler: impl fmt::Display, file_name: &str, source: &str, log: &str) -> Error {
        let save = |parent: PathBuf| -> io::Result<PathBuf> {
            let folder = sheltered_folder_in(&parent, "gridlark-failure-")?;
            fs::write(folder.path().join(file_name), source)?;
            fs::write(folder.path().join("log.txt"), log)?;
            Ok(folder.keep())
        };
        let evidence = match self.folder.clone().into_iter().chain([env::temp_dir()]).find_map(|to| save(to).ok()) {
            Some(folder) => format!("Please report it with the source and log saved in {}", folder.display()),
            None => "The source and log could not be saved: set GRIDLARK_CACHE to a writable folder".to_owned(),
        };
        Error::Device(format!("{compiler} could not compile a generated kernel. This is a bug in Gridlark. {evidence}"))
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
