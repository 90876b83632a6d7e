//! Keeps two runs from sharing a folder. The system lifts the lock when its process ends, however that happens.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gridlark::Ranks;
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use crate::{Console, Error, Result};

/// A file and not the folder itself, since only a file's lock reaches other machines over NFS.
const FILE: &str = ".gridlark.lock";

#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    pub fn take(folder: &Path, console: Console) -> Result<Self> {
        let (path, shown) = (folder.join(FILE), folder.display());
        loop {
            let file = File::options().append(true).create(true).open(&path);
            let file =
                file.map_err(|cause| Error::input(format!("cannot write in the output folder {shown}: {cause}")))?;
            match flock(&file, FlockOperation::NonBlockingLockExclusive) {
                // The last holder removed this file after we had opened it.
                Ok(()) if !is_at(&file, &path) => continue,
                Ok(()) => {}
                Err(Errno::WOULDBLOCK) => {
                    return Err(Error::input(format!(
                        "another run is writing to {shown}; give this one its own `--out`"
                    )));
                }
                Err(cause) => {
                    let cause = io::Error::from(cause);
                    console.warn(format_args!("cannot lock {shown}, so start no other run there: {cause}"));
                }
            }
            return Ok(Self { path, file });
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // If the file stays, it does no harm.
        let _ = is_at(&self.file, &self.path).then(|| fs::remove_file(&self.path));
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    // The holder that removed it may have been on another machine.
    Ranks::revalidate(path);
    matches!([file.metadata(), fs::metadata(path)], [Ok(open), Ok(named)] if open.ino() == named.ino())
}
