//! A file for each step, such as `npy/density_00000200.npy`.

use std::fs;
use std::path::Path;

use super::Mark;
use crate::WriteError;
use crate::error::Context;
use crate::file::temporary_name;

pub struct Numbered {
    /// Also the name of their folder.
    extension: &'static str,
    stem: String,
}

impl Numbered {
    pub fn new(stem: &str, extension: &'static str) -> Self {
        Self { extension, stem: stem.to_owned() }
    }

    pub fn pattern(&self) -> String {
        format!("{0}/{1}_#.{0}", self.extension, self.stem)
    }

    pub fn name(&self, step: u64) -> String {
        format!("{0}/{1}_{step:08}.{0}", self.extension, self.stem)
    }

    /// The step in the name of any such file.
    pub fn number_in(name: &str) -> Option<u64> {
        name.rsplit_once('_')?.1.split_once('.')?.0.parse().ok()
    }

    fn step_of(&self, name: &str) -> Option<u64> {
        Self::number_in(name).filter(|&step| self.name(step) == name)
    }

    /// A temporary file among them.
    pub fn mark(&self, folder: &Path, number: u64) -> Mark {
        Mark { path: temporary_name(&folder.join(self.name(0)), [number, 1]), offset: 0, number }
    }

    /// Creates their folder within `folder`, and removes those that come after `step`.
    pub fn open(&self, folder: &Path, step: u64) -> Result<(), WriteError> {
        let own = folder.join(self.extension);
        fs::create_dir_all(&own).at(&own)?;
        for entry in fs::read_dir(&own).at(&own)? {
            let name = format!("{}/{}", self.extension, entry.at(&own)?.file_name().display());
            if self.step_of(&name).is_some_and(|found| found > step) {
                fs::remove_file(folder.join(&name)).at(&folder.join(&name))?;
            }
        }
        Ok(())
    }
}

#[test]
fn only_its_own_names_have_a_step() {
    let files = Numbered::new("u", "npy");
    assert_eq!(files.step_of(&files.name(1_234_567_890)), Some(1_234_567_890));
    for name in ["npy/u_2_00000010.npy", "npy/u_10.npy", "npy/u_00000010.npy.tmp", "npy/v_00000010.npy"] {
        assert_eq!(files.step_of(name), None, "{name}");
    }
}
