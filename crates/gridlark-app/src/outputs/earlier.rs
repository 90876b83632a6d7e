//! The subfolders `earlier-N`, which keep the results that a run would otherwise replace.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gridlark_io::PendingFile;

use super::record;

/// Moves `files` of `folder` into a new subfolder, which it returns.
pub fn move_aside(folder: &Path, files: &BTreeSet<PathBuf>) -> io::Result<PathBuf> {
    let aside = next_subfolder(folder)?;
    clear(folder, files, |file| fs::rename(folder.join(file), place(&aside, file)?)).map(|()| aside)
}

pub fn remove(folder: &Path, files: &BTreeSet<PathBuf>) -> io::Result<()> {
    clear(folder, files, |file| fs::remove_file(folder.join(file)))
}

/// Copies `files` of `folder` into a new subfolder, which it returns once that is on disk. A file that is only ever
/// replaced or removed, and never `changed_in_place`, gets a second name instead, which takes no room.
pub fn copy_aside(
    folder: &Path,
    files: &BTreeSet<PathBuf>,
    changed_in_place: impl Fn(&Path) -> bool,
) -> io::Result<PathBuf> {
    let aside = next_subfolder(folder)?;
    let copy = |file: &PathBuf| {
        let (from, to) = (folder.join(file), place(&aside, file)?);
        // Some file systems have no links.
        if !changed_in_place(file) && fs::hard_link(&from, &to).is_ok() {
            return Ok(());
        }
        let mut copy = PendingFile::create(to).map_err(|error| error.cause)?;
        let filled = copy.append(|out| io::copy(&mut File::open(from)?, out).map(drop));
        filled.and_then(|()| copy.commit()).map_err(|error| error.cause)
    };
    // A part of a copy would only take room on a disk that is probably full.
    files.iter().try_for_each(copy).inspect_err(|_| drop(fs::remove_dir_all(&aside)))?;
    for changed in subfolders(files).map(|subfolder| aside.join(subfolder)).chain([aside.clone(), folder.to_owned()]) {
        // Some file systems cannot sync a folder.
        let _ = File::open(changed).and_then(|changed| changed.sync_all());
    }
    Ok(aside)
}

fn next_subfolder(folder: &Path) -> io::Result<PathBuf> {
    let number_of = |name: &str| name.strip_prefix("earlier-")?.parse::<u32>().ok();
    let last = fs::read_dir(folder)?.flatten().filter_map(|entry| number_of(entry.file_name().to_str()?)).max();
    let aside = folder.join(format!("earlier-{}", last.map_or(1, |last| u64::from(last) + 1)));
    fs::create_dir(&aside).map(|()| aside)
}

/// The path of `file` in `aside`, whose folders it creates.
fn place(aside: &Path, file: &Path) -> io::Result<PathBuf> {
    let path = aside.join(file);
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

fn clear(folder: &Path, files: &BTreeSet<PathBuf>, take: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    // The record goes last, so that if this is cut short the next run finishes the job.
    let mut ordered = Vec::from_iter(files);
    ordered.sort_by_key(|file| *file == Path::new(record::FILE));
    ordered.into_iter().try_for_each(|file| take(file))?;
    // This fails, as it should, for a subfolder that holds anything else.
    subfolders(files).for_each(|subfolder| drop(fs::remove_dir(folder.join(subfolder))));
    Ok(())
}

fn subfolders(files: &BTreeSet<PathBuf>) -> impl Iterator<Item = &Path> {
    BTreeSet::from_iter(files.iter().filter_map(|file| file.parent()).filter(|it| *it != Path::new(""))).into_iter()
}
