//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{mem, process};

use tempfile::TempPath;

use crate::WriteError;
use crate::error::Context;

/// The disk is asked to begin after so many bytes.
const WRITE_BACK_BYTES: u64 = 1 << 23;

/// Writes `contents` to `path`, replacing any file there in one step, and waits for the disk.
pub fn write_file(path: impl AsRef<Path>, contents: &[u8]) -> Result<(), WriteError> {
    let path = path.as_ref();
    let mut file = PendingFile::create(path)?;
    file.append(|out| out.write_all(contents))?;
    file.commit()
}

/// A file that is written in parts under a temporary name, and is removed unless it is committed.
#[derive(Debug)]
pub struct PendingFile {
    path: PathBuf,
    out: Output,
    temporary: TempPath,
}

impl PendingFile {
    /// Any file at `path` stays as it is for now.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let path = path.as_ref();
        let mut prefix = path.file_name().unwrap_or_default().to_owned();
        prefix.push(format!(".{}-", process::id()));
        // It lies beside `path`, because a rename cannot cross file systems. `tempfile` would make it private.
        let file = (tempfile::Builder::new().prefix(&prefix).rand_bytes(12).suffix(".tmp"))
            .make_in(path.parent().unwrap_or(path), |temporary| File::create_new(temporary));
        let (file, temporary) = file.at(path)?.into_parts();
        Ok(Self {
            path: path.to_owned(),
            out: BufWriter::with_capacity(1 << 16, EagerFile { file, unsent: 0 }),
            temporary,
        })
    }

    /// Runs `write` on the file and attaches the path to its error.
    pub fn append(&mut self, write: impl FnOnce(&mut Output) -> io::Result<()>) -> Result<(), WriteError> {
        write(&mut self.out).at(&self.path)
    }

    /// Puts it in its place in one step, and waits for the disk.
    pub fn commit(mut self) -> Result<(), WriteError> {
        self.append(|out| out.flush().and_then(|()| out.get_ref().file.sync_data()))?;
        drop(self.out);
        rename_durably(&self.temporary, &self.path).at(&self.path)
    }
}

/// What a [`PendingFile`] is written through.
pub type Output = BufWriter<EagerFile>;

/// A file that goes to the disk while the rest of it is being encoded, so that little is left to wait for at the end.
#[derive(Debug)]
pub struct EagerFile {
    file: File,
    unsent: u64,
}

impl Write for EagerFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsent >= WRITE_BACK_BYTES {
            let end = self.file.stream_position()?;
            begin_write_back(&self.file, end.saturating_sub(mem::take(&mut self.unsent))..end);
        }
        self.file.write(bytes).inspect(|&count| self.unsent += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for EagerFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// Linux takes this advice as a reason to write the bytes out, and does not wait for that. It is only a hint.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn begin_write_back(file: &File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ =
        rustix::fs::fadvise(file, bytes.start, (bytes.end - bytes.start).try_into().ok(), rustix::fs::Advice::DontNeed);
}

/// For a file that several ranks write, and so must all be able to name. It has the form of a [`PendingFile`]'s name.
pub(crate) fn temporary_name(path: &Path, [first, second]: [u64; 2]) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{first}-{second}.tmp"));
    name.into()
}

/// Keeps a temporary name unique, which a process's number does not if several machines share the folder.
pub(crate) fn random_number() -> u64 {
    RandomState::new().hash_one(())
}

/// Renames a file whose contents are on disk, so that it outlives a loss of power under its new name.
pub(crate) fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    // Some file systems cannot sync a folder, and the file is whole either way.
    let _ = File::open(to.with_file_name(".")).and_then(|folder| folder.sync_all());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_committed_file_replaces_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        write_file(&path, b"old").unwrap();

        let mut abandoned = PendingFile::create(&path).unwrap();
        abandoned.append(|out| out.write_all(b"half")).unwrap();
        drop(abandoned);
        assert_eq!(fs::read(&path).unwrap(), b"old");

        write_file(&path, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        let usual = File::create(folder.path().join("usual")).unwrap();
        assert_eq!(path.metadata().unwrap().permissions(), usual.metadata().unwrap().permissions());
    }

    #[test]
    fn errors_name_the_path() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("missing/index");
        let error = write_file(&path, b"").unwrap_err();
        assert_eq!(error.cause.kind(), io::ErrorKind::NotFound);
        assert_eq!(error.to_string(), format!("cannot write {}: {}", path.display(), error.cause));
    }
}
