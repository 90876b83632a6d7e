//! Proof that a process sees the same folder or file as the first does.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::raw;
use crate::WriteError;
use crate::error::Context;

/// A number that the first process writes where no reader looks, and that the others then read.
///
/// A process that misses it has a folder of its own, or remembers a file that had the same name before.
#[derive(Debug)]
pub struct Mark {
    pub(super) path: PathBuf,
    /// The length of the file without it. At 0, it has a file to itself.
    pub(super) offset: u64,
    pub(super) number: u64,
}

impl Mark {
    /// Returns when other machines can see it.
    pub fn leave(&self) -> Result<(), WriteError> {
        let write =
            |file: File| file.write_all_at(&self.number.to_le_bytes(), self.offset).and_then(|()| file.sync_data());
        raw::open_in_place(&self.path).and_then(write).at(&self.path)
    }

    /// Fails unless this process can read it.
    pub fn find(&self) -> Result<(), WriteError> {
        let mut found = [0; 8];
        File::open(&self.path).and_then(|file| file.read_exact_at(&mut found, self.offset)).at(&self.path)?;
        let other = || io::Error::other("it is not the file that the first process sees");
        if found == self.number.to_le_bytes() { Ok(()) } else { Err(other()).at(&self.path) }
    }

    /// Leaves things as they were before it.
    pub fn erase(&self) -> Result<(), WriteError> {
        match self.offset {
            0 => fs::remove_file(&self.path),
            length => raw::open_in_place(&self.path).and_then(|file| raw::shorten(&file, length)),
        }
        .at(&self.path)
    }
}
