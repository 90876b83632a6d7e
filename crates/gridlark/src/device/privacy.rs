//! Which files and folders may hold code that this process will run: those that no other user can change.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags, openat};
use rustix::process::geteuid;
use tempfile::TempDir;

const OWNER_ONLY: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;
/// In such a folder, only an entry's owner can rename or remove it.
const STICKY: u32 = 0o1000;
/// Root, and what root is called inside a user namespace.
const ADMINISTRATORS: [u32; 2] = [0, 65534];

pub(super) fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == geteuid().as_raw() && metadata.mode() & WRITABLE_BY_OTHERS == 0
}

/// The folder is checked once it is open, so it does not matter who could swap it for another.
pub(super) fn open_private(folder: &Path, name: &str) -> Option<File> {
    let if_private = |file: File| file.metadata().is_ok_and(|metadata| is_private(&metadata)).then_some(file);
    // A pipe in the place of either must not make this wait.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let folder = if_private(rustix::fs::open(folder, flags | OFlags::DIRECTORY, Mode::empty()).ok()?.into())?;
    if_private(openat(folder, name, flags | OFlags::NOFOLLOW, Mode::empty()).ok()?.into())
}

pub(super) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(OWNER_ONLY).recursive(true).create(folder)
}

/// A fresh folder that programs can be given by its path, since no other user can swap any folder on the way to it.
pub(super) fn sheltered_folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    create_private(parent)?;
    let parent = parent.canonicalize()?;
    for folder in parent.ancestors() {
        let metadata = folder.metadata()?;
        let is_trusted = metadata.uid() == geteuid().as_raw() || ADMINISTRATORS.contains(&metadata.uid());
        if !is_trusted || metadata.mode() & WRITABLE_BY_OTHERS != 0 && metadata.mode() & STICKY == 0 {
            return Err(io::Error::other(format!("other users can write to {}", folder.display())));
        }
    }
    tempfile::Builder::new().permissions(PermissionsExt::from_mode(OWNER_ONLY)).prefix(prefix).tempdir_in(parent)
}
