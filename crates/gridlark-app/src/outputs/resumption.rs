//! What a resumed run does to the results that are in its folder, so that none is lost.
//!
//! It drops all that lies beyond its checkpoint. That is harmless only if it is going to make the same again, as it is
//! when the same command follows a crash. In any other case the folder is copied first.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use gridlark::Simulation;
use gridlark_io::series::Series;

use super::contents::Contents;
use super::record::{Leg, Outcome, Record};
use super::{earlier, pattern};
use crate::command_line::CommandLine;
use crate::{Case, Console, Error, Result};

/// How a run goes on from a checkpoint in its own folder.
pub struct Resumption<'a> {
    /// Whether the checkpoint had been set aside or renamed, so that the results there need not follow from it.
    pub is_set_aside: bool,
    /// Whether a parameter or an equation is not the checkpoint's.
    pub has_changed: bool,
    /// Renames the later checkpoints.
    pub make_way: &'a dyn Fn() -> Result<()>,
}

/// The results that a leg would replace with others.
#[derive(Clone, Copy, Debug)]
pub enum Replaced {
    Nothing,
    /// Those that the program itself wrote when the last leg finished.
    FinalFiles,
    /// Some of those from the checkpoint on.
    LaterResults,
}

impl Resumption<'_> {
    /// For the leg `next`, which follows those of `record` and stops at the step `end`.
    pub fn replaces(&self, record: &Record, next: &Leg, end: u64) -> Replaced {
        let step = next.first_step;
        let is_redone =
            |leg: &Leg| leg.fingerprint.is_some() && leg.fingerprint == next.fingerprint && leg.results_until() <= end;
        // With no step to take, the state of the checkpoint is saved again.
        let changes_own_step = self.has_changed && end == step;
        let mut later = record.legs.iter().filter(|leg| leg.results_until() > step);
        if self.is_set_aside || changes_own_step || !later.all(is_redone) {
            Replaced::LaterResults
        } else if record.legs.last().is_some_and(|leg| leg.outcome == Outcome::Finished) {
            Replaced::FinalFiles
        } else {
            Replaced::Nothing
        }
    }
}

impl Replaced {
    /// Copies them aside, if they are among the `results` in `folder`.
    pub fn keep(
        self,
        folder: &Path,
        mut results: BTreeSet<PathBuf>,
        case: &Case,
        step: u64,
        console: Console,
    ) -> Result<()> {
        match self {
            Self::Nothing => results.clear(),
            // A name with a wildcard stands for a series of files, which a longer run only adds to.
            Self::FinalFiles => results.retain(|file| case.own_files.iter().any(|name| file == Path::new(name))),
            Self::LaterResults => {}
        }
        if results.is_empty() {
            return Ok(());
        }
        let own = pattern::find_all(folder, &case.own_files);
        let changed_in_place = |file: &Path| own.contains(file) || file.parent() == Some(Path::new(""));
        let aside = earlier::copy_aside(folder, &results, changed_in_place).map_err(|cause| {
            Error::input(format!(
                "cannot copy the results in {} that this run would replace: {cause}",
                folder.display()
            ))
            .with_help("make room, or give `--overwrite` to drop them, or `--resume-from` with another `--out`")
        })?;
        let aside = aside.display();
        match self {
            Self::FinalFiles => console.note(format_args!("The final files of step {step} are kept in {aside}")),
            _ => console.warn(format_args!(
                "this run replaces the results from step {step} on, so the folder as it was is kept in {aside} \
                 (`--overwrite` keeps no copy)"
            )),
        }
        Ok(())
    }
}

/// Warns of each file that ends sooner than `record` says, and brings that up to date for a run that goes on from `step`.
pub fn report_lost_rows(series: &[Box<dyn Series>], folder: &Path, step: u64, record: &mut Record, console: Console) {
    for (name, steps) in series.iter().filter_map(|series| Some((series.files().remove(0), series.steps(folder)?))) {
        // The run makes those after `step` again.
        let last = steps.last().copied();
        if let Some(written) = record.last_rows.get(&name).filter(|&&written| last < Some(written.min(step))) {
            let left = last.map_or("none is left".to_owned(), |last| format!("it ends at step {last}"));
            console.warn(format_args!(
                "{} has lost rows: they went up to step {written}, but {left}. This run adds only those after step {step}; \
                 to fill the gap, resume from an earlier checkpoint",
                folder.join(&name).display()
            ));
        }
        match steps.into_iter().rfind(|&found| found <= step) {
            Some(kept) => record.last_rows.insert(name, kept),
            None => record.last_rows.remove(&name),
        };
    }
}

/// Two legs that have the same, and that start from the same state, write the same results on any devices.
///
/// It errs on the side of differing, which only costs a copy. In particular it covers the program's file, since the code
/// that writes a program's own results can be compared in no other way.
pub fn fingerprint(
    arguments: &[OsString],
    case: &Case,
    contents: &Contents,
    parameters: &dyn fmt::Debug,
    simulation: &Simulation,
) -> String {
    let program = CommandLine::get()
        .program
        .and_then(|path| fs::metadata(path).ok())
        .map(|file| (file.len(), file.modified().ok()));
    let mut hasher = DefaultHasher::new();
    (program, arguments, &case.input_files, simulation.equation_fingerprints()).hash(&mut hasher);
    format!("{contents:?}{parameters:?}").hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
