//! The folder of a run's checkpoints, in which a file's name says whether it can be resumed from.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const FOLDER: &str = "checkpoints";

#[derive(Debug)]
pub struct CheckpointStore(PathBuf);

/// Why `--resume` is not to take a file.
#[derive(Clone, Copy, Debug)]
pub enum Rejection {
    Damaged,
    Diverged,
    /// The run went back to an earlier one.
    Superseded,
}

impl CheckpointStore {
    pub fn in_folder(out: &Path) -> Self {
        Self(out.join(FOLDER))
    }

    /// The one that `file` lies in.
    pub fn under(file: &Path) -> Self {
        Self(file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned())
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        matches!([self, other].map(|store| store.0.canonicalize()), [Ok(one), Ok(other)] if one == other)
    }

    pub fn path(&self, step: u64) -> PathBuf {
        self.0.join(file_name(step))
    }

    /// Where a new checkpoint waits to be judged. The name is always the same, so killed runs leave no more than one.
    pub fn incoming(&self) -> PathBuf {
        self.0.join("incoming")
    }

    /// The steps that have a checkpoint, newest first.
    pub fn steps(&self) -> Result<Vec<u64>> {
        let names = fs::read_dir(&self.0).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let names: Vec<_> = match names {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            names => names.map_err(|cause| Error::input(format!("cannot list {}: {cause}", self.0.display())))?,
        };
        let mut steps: Vec<u64> = names.iter().filter_map(|name| step_of(Path::new(name))).collect();
        steps.sort_unstable_by(|a, b| b.cmp(a));
        Ok(steps)
    }

    /// The name that the checkpoint of `step` has once it is set aside.
    pub fn rejected_path(&self, step: u64, rejection: Rejection) -> PathBuf {
        self.path(step).with_extension(match rejection {
            Rejection::Damaged => "damaged",
            Rejection::Diverged => "diverged",
            Rejection::Superseded => "superseded",
        })
    }

    /// Returns the new name, which no other file had. One rank should do this.
    pub fn set_aside(&self, step: u64, rejection: Rejection) -> Result<PathBuf> {
        let (old, mut new) = (self.path(step), self.rejected_path(step, rejection));
        while new.exists() {
            new.as_mut_os_string().push("~");
        }
        fs::rename(&old, &new).map_err(|cause| Error::failure(format!("cannot rename {}: {cause}", old.display())))?;
        Ok(new)
    }

    /// Of the checkpoints up to `step`, removes all but the newest `kept`. One rank should do this.
    pub fn prune(&self, step: u64, kept: usize) -> Result<()> {
        self.steps()?.into_iter().filter(|&old| old <= step).skip(kept).try_for_each(|old| remove(&self.path(old)))
    }
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|cause| Error::failure(format!("cannot remove {}: {cause}", path.display())))
}

fn file_name(step: u64) -> String {
    format!("step-{step:09}.ckpt")
}

/// The step that a checkpoint is named for.
pub fn step_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok().filter(|&step| file_name(step) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exact_names_count_and_none_is_lost() {
        let out = tempfile::tempdir().unwrap();
        let store = CheckpointStore::in_folder(out.path());
        assert!(store.steps().unwrap().is_empty());
        fs::create_dir(store.folder()).unwrap();
        let strays = ["step-7.ckpt", "step-000000008.ckpt~7.partial", "incoming"].map(|name| store.folder().join(name));
        for path in [999_999_999, 1_000_000_000, 5].map(|step| store.path(step)).into_iter().chain(strays) {
            fs::write(path, "first").unwrap();
        }
        assert_eq!(store.steps().unwrap(), [1_000_000_000, 999_999_999, 5]);

        let first = store.set_aside(5, Rejection::Damaged).unwrap();
        fs::write(store.path(5), "second").unwrap();
        let second = store.set_aside(5, Rejection::Damaged).unwrap();
        assert_eq!([first, second].map(|path| fs::read_to_string(path).unwrap()), ["first", "second"]);
        assert_eq!(store.steps().unwrap().len(), 2);
    }
}
