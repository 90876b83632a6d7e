//! Finds the copies of its input files that a run has kept, so that it can be resumed without naming them again.

use std::path::{Path, PathBuf};

use super::record::Record;
use crate::{Resume, RunConfig};

impl RunConfig {
    /// If the run is to resume, the latest copy of this [input file](crate::Case::input_file) that the run has kept.
    pub fn resumed_input(&self, name: &str) -> Option<PathBuf> {
        let folder = match self.checkpoints.resume.as_ref()? {
            Resume::Newest => self.out.clone(),
            Resume::From(file) => file.with_file_name(".."),
        };
        let record = Record::read(&folder)?;
        let mut copies = record.legs.last()?.inputs.iter().filter_map(|copy| Path::new(copy).file_name()?.to_str());
        // The name of a copy that has changed begins with its leg, as in `leg2-clover.in`.
        let copy = copies.find(|copy| *copy == name || copy.split_once('-').is_some_and(|(_, own)| own == name))?;
        Some(folder.join("inputs").join(copy)).filter(|path| path.is_file())
    }
}
