//! Writes a checkpoint so that it is whole and durable, or not there at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::chunks::{chunks, encoding, swap_if_big_endian};
use super::envelope::{self, cannot};
use super::header::{Header, hexadecimal};
use super::{Checkpoint, Label, sync_entry};
use crate::graph::{IeeeMode, count_non_finite};
use crate::host::Combine;
use crate::run::digest::checksum;
use crate::run::{Array, GlobalArrays};
use crate::{Error, Ranks, Result, Simulation};

const DRAFT_ENDING: &str = ".partial";

impl Simulation {
    /// Writes the states, the clock and the parameters to a [`Checkpoint`], and returns when it would survive a power
    /// cut. Records that have yet to be taken are left out. Collective, and an error of the file system on any rank is
    /// an error on all. So is a state that has turned NaN or infinite.
    ///
    /// The file grows under the name `path` with a random number and `.partial` added, so any file at `path` stays whole
    /// until this one is. Missing folders are created, and what a killed save to `path` has left is removed.
    pub fn save(&mut self, path: impl AsRef<Path>, label: &Label) -> Result<Checkpoint> {
        let _mode = IeeeMode::enter();
        self.require_sound()?;
        let (path, ranks, mut header) = (path.as_ref(), self.ranks().clone(), Header::plan(self, label));
        let outline = header.to_json();
        ranks.require_same("the label of their checkpoint", &outline)?;
        let room = envelope::room_for(&outline)?;

        let draft = Draft::create(path, &ranks)?;
        for ((name, array), saved) in self.routines.stored().zip(&mut header.arrays) {
            let [sum, nans, infinities] =
                draft.write_array(&mut self.arrays, name, array, room as u64 + saved.offset)?;
            (saved.checksum, saved.nans, saved.infinities) = (hexadecimal(sum), nans, infinities);
        }
        let text = if ranks.is_first() { envelope::wrap(&header.to_json(), room) } else { Vec::new() };
        draft.agree(draft.file.write_all_at(&text, 0).and_then(|()| draft.file.sync_all()))?;

        let mut saved = Checkpoint { path: draft.path.clone(), ranks: ranks.clone(), header, data_start: room as u64 };
        saved.move_to(path).map(|()| saved)
    }
}

/// A file that all ranks have open. It is removed if it still has its name when this is dropped.
struct Draft<'a> {
    file: File,
    path: PathBuf,
    ranks: &'a Ranks,
}

impl<'a> Draft<'a> {
    /// Collective.
    fn create(target: &Path, ranks: &'a Ranks) -> Result<Self> {
        let mut path = target.to_owned();
        // Another machine may remember a name that has been used before, and write to the file that had it then.
        path.as_mut_os_string().push(format!("~{}{DRAFT_ENDING}", ranks.unique_number()));
        let draft = |file| Self { file, path: path.clone(), ranks };
        let created = ranks.is_first().then(|| create_afresh(&path, target).map(draft)).transpose();
        let created = ranks.agree(created.map_err(cannot("write", &path)))?;

        let open = || File::options().write(true).open(&path);
        let join = || match open().inspect_err(|_| Ranks::revalidate(&path)).or_else(|_| open()) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(Error::File {
                message: format!(
                    "cannot find {}, which rank 0 has just created; checkpoints need a folder that all ranks share",
                    path.display()
                ),
            }),
            opened => opened.map(draft).map_err(cannot("write", &path)),
        };
        ranks.agree(created.map_or_else(join, Ok))
    }

    /// Returns the whole array's checksum, and its numbers of NaNs and of infinities. Collective.
    fn write_array(&self, arrays: &mut GlobalArrays, name: &str, array: Array, offset: u64) -> Result<[u64; 3]> {
        let ((_, width), mut totals) = (encoding(array.ty), [0_u64; 3]);
        for chunk in chunks(array, offset, self.ranks) {
            let (mut words, mut bytes) = (vec![0; chunk.bounds.count()], vec![0; chunk.bounds.count() * width]);
            arrays.read(array, chunk.bounds, &mut words, |word| array.ty.observable(word))?;
            let (position, own) = chunk.counted(&words, width);
            let [nans, infinities] = if array.ty.is_float() { count_non_finite(own) } else { [0; 2] };
            Combine::Sum.merge(&mut totals, &[checksum(name, position, own.iter().copied()), nans, infinities]);
            array.ty.encode(&words, &mut bytes);
            swap_if_big_endian(&mut bytes, width);
            let (start, bytes) =
                (offset + (chunk.start * width + chunk.own_bytes.start) as u64, &bytes[chunk.own_bytes]);
            self.agree(self.file.write_all_at(bytes, start))?;
            #[cfg(target_os = "linux")]
            start_writing_back(&self.file, start, bytes.len());
        }
        self.ranks.all_reduce(&mut totals, Combine::Sum);
        Ok(totals)
    }

    fn agree(&self, outcome: io::Result<()>) -> Result<()> {
        self.ranks.agree(outcome.map_err(cannot("write", &self.path)))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.ranks.is_first() {
            // Either the file has its final name, or a more useful error is on its way.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Also removes the drafts of `target` that killed jobs have left.
fn create_afresh(path: &Path, target: &Path) -> io::Result<File> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing: Vec<&Path> = path.ancestors().skip(1).take_while(is_missing).collect();
    missing.iter().rev().try_for_each(|folder| fs::create_dir_all(folder).and_then(|()| sync_entry(folder)))?;
    let is_draft = |name: &[u8]| {
        let number =
            name.strip_prefix(target.file_name()?.as_encoded_bytes())?.strip_suffix(DRAFT_ENDING.as_bytes())?;
        Some(number.is_empty() || number.strip_prefix(b"~")?.iter().all(u8::is_ascii_digit))
    };
    for entry in fs::read_dir(path.with_file_name("."))?.flatten() {
        if is_draft(entry.file_name().as_encoded_bytes()) == Some(true) {
            fs::remove_file(entry.path())?;
        }
    }
    File::options().write(true).create_new(true).open(path)
}

/// Keeps the disk busy while the next chunk is fetched. Otherwise it would have all its work to do in the final sync,
/// which is also where any error comes to light.
#[cfg(target_os = "linux")]
fn start_writing_back(file: &File, start: u64, length: usize) {
    use std::os::fd::AsRawFd;
    /// A short chunk would cost a trip to the disk, for a page that the next chunk changes again.
    const WORTHWHILE_BYTES: usize = 1 << 16;
    if length >= WORTHWHILE_BYTES {
        // SAFETY: the file is open, and the call touches no memory.
        unsafe { libc::sync_file_range(file.as_raw_fd(), start as _, length as _, libc::SYNC_FILE_RANGE_WRITE) };
    }
}
