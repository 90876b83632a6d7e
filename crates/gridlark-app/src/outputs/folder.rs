//! The output folder, as the first rank keeps it: locked, cleared of an earlier run, and with a true record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::earlier;
use super::lock::Lock;
use super::pattern::find_all;
use super::record::{self, Leg, Outcome, Record};
use crate::{Case, Console, Error, Result, RunConfig};

/// No other program has such names, so they are Gridlark's even without a record.
const CHECKPOINTS: [&str; 3] = ["checkpoints/step-#.*", "checkpoints/incoming", "checkpoints/incoming*.partial"];
/// What the names of unfinished files end in.
const TEMPORARY: &str = ".#-*.tmp";

/// Readies the folder for a resumed run, given its record and the results that are there.
pub type Prepare<'a> = &'a dyn Fn(&mut Record, BTreeSet<PathBuf>) -> Result<()>;

#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    record: Record,
    /// The step that the run has reached.
    pub step: u64,
    /// Whether the file lacks the outcome.
    is_behind: bool,
    _lock: Lock,
}

impl Folder {
    /// Takes over the folder for `leg`, which follows those of `record` and is to write `files`.
    ///
    /// A fresh run clears the folder. A resumed run has it prepared instead, before the record changes.
    pub fn claim<'a>(
        config: &RunConfig,
        case: &'a Case,
        mut record: Record,
        mut leg: Leg,
        mut files: Vec<String>,
        prepare: Option<Prepare>,
    ) -> Result<Self> {
        let (path, console) = (config.create_out_folder()?, config.console());
        let lock = Lock::take(path, console)?;
        let present = Record::read(path).unwrap_or_default();
        // A resumed run has read the record before it held the lock.
        if prepare.is_some() && present.legs != record.legs {
            let message = format!("another run has just written to {}; resume again", path.display());
            return Err(Error::input(message));
        }
        let recorded = present.files;
        let results = find_all(path, recorded.iter().map(String::as_str).chain(CHECKPOINTS));

        let copy = |(name, bytes): (String, &'a [u8])| {
            let (first, leg) = (format!("inputs/{name}"), record.legs.len() + 1);
            let has_changed = prepare.is_some() && fs::read(path.join(&first)).is_ok_and(|kept| kept != bytes);
            (if has_changed { format!("inputs/leg{leg}-{name}") } else { first }, bytes)
        };
        let inputs: Vec<(String, &[u8])> = named_inputs(case).into_iter().map(copy).collect();
        let copies: Vec<String> = inputs.iter().map(|(name, _)| name.clone()).collect();
        files.extend(copies.iter().chain(&case.own_files).cloned().chain([record::FILE.to_owned()]));
        if let Some(stranger) = find_all(path, &files).difference(&results).next() {
            return Err(Error::input(format!(
                "{} is in the way, and {}; move it, or choose another `--out`",
                path.join(stranger).display(),
                match recorded.is_empty() {
                    true => "there is no whole run.json beside it to say that a run wrote it",
                    false => "no run recorded there wrote it",
                }
            )));
        }

        sweep(path, &recorded);
        if let Some(prepare) = prepare {
            prepare(&mut record, results)?;
        } else if !results.is_empty() {
            let input = case.read_files.iter().find(|input| is_among(input, path, &results));
            if let Some(input) = input {
                console.warn(format_args!("the input {} is an earlier run's result, so it is moved", input.display()));
            }
            clear(path, &results, config.overwrite && input.is_none(), console).map_err(|cause| {
                Error::input(format!("cannot clear an earlier run's results from {}: {cause}", path.display()))
            })?;
        }
        // The record names each file before it exists, so a run that is killed leaves none unaccounted for.
        record.files.extend(files);
        leg.inputs = copies;
        let step = leg.first_step;
        record.legs.iter_mut().for_each(|earlier| earlier.results_until = Some(earlier.results_until().min(step)));
        record.legs.push(leg);
        record.write(path)?;
        for (name, bytes) in inputs {
            // If this fails, writing the file says why.
            let _ = fs::create_dir(path.join("inputs"));
            gridlark_io::write_file(path.join(name), bytes)?;
        }
        Ok(Self { path: path.to_owned(), record, step, is_behind: true, _lock: lock })
    }

    /// Records that this leg may leave results as far as `step`, so that even a kill leaves none unaccounted for.
    pub fn announce(&mut self, step: u64) -> Result<()> {
        self.record.legs.last_mut().into_iter().for_each(|leg| leg.results_until = Some(step));
        self.record.write(&self.path)
    }

    /// Notes that each of `tables` has its row of `step` on disk.
    pub fn note_rows(&mut self, tables: &[String], step: u64) {
        self.record.last_rows.extend(tables.iter().map(|name| (name.clone(), step)));
    }

    /// Notes that this leg has results which the same run would not make again on its way to a later step.
    pub fn note_final_results(&mut self) {
        self.record.legs.last_mut().into_iter().for_each(|leg| leg.fingerprint = None);
    }

    /// Records how this leg ended, unless that has been done. A run may still fail after it has finished.
    pub fn close(&mut self, outcome: Outcome, facts: Value) -> Result<()> {
        let is_news = |old| old == Outcome::Unfinished || (old, outcome) == (Outcome::Finished, Outcome::Failed);
        if let Some(leg) = self.record.legs.last_mut().filter(|leg| is_news(leg.outcome)) {
            (leg.outcome, self.is_behind) = (outcome, true);
            leg.results_until = Some(self.step);
            leg.ending.insert("last_step".to_owned(), self.step.into());
            leg.ending.extend(facts.as_object().cloned().unwrap_or_default());
        }
        if self.is_behind { self.record.write(&self.path).map(|()| self.is_behind = false) } else { Ok(()) }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        sweep(&self.path, &self.record.files);
        // On a full disk, that may have made room. If not, the record says "unfinished", which is true too.
        let _ = self.close(Outcome::Stopped, Value::Null);
    }
}

/// Each under a name that is its alone, and that is no pattern.
fn named_inputs(case: &Case) -> Vec<(String, &[u8])> {
    let mut inputs: Vec<(String, &[u8])> = Vec::new();
    for (path, bytes) in &case.input_files {
        let own = Path::new(path).file_name().unwrap_or("input".as_ref()).to_string_lossy().replace(['*', '#'], "_");
        let mut names = (1..).map(|number| if number == 1 { own.clone() } else { format!("{number}-{own}") });
        let name = names.find(|name| inputs.iter().all(|(taken, _)| taken != name));
        inputs.push((name.unwrap_or_default(), bytes));
    }
    inputs
}

fn is_among(file: &Path, folder: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let is_same = |file: &Path, other: &Path| folder.join(other).canonicalize().is_ok_and(|other| other == file);
    file.canonicalize().is_ok_and(|file| files.iter().any(|other| is_same(&file, other)))
}

/// Removes what is left of files that were never finished. One that stays does no harm.
fn sweep(folder: &Path, patterns: &BTreeSet<String>) {
    let temporary = patterns.iter().map(|pattern| format!("{pattern}{TEMPORARY}"));
    find_all(folder, temporary).iter().for_each(|file| drop(fs::remove_file(folder.join(file))));
}

/// Moves `files` into a new subfolder, or removes them.
fn clear(folder: &Path, files: &BTreeSet<PathBuf>, removes: bool, console: Console) -> io::Result<()> {
    if removes {
        return earlier::remove(folder, files);
    }
    let aside = earlier::move_aside(folder, files)?;
    console.note(format_args!("The last run's results are kept in {}", aside.display()));
    Ok(())
}
