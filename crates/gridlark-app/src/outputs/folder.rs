//! The output folder, as the first rank keeps it: locked, cleared of an earlier run, and with a true record.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::flags::OutputFlags;
use super::lock::Lock;
use super::pattern;
use super::record::{self, Outcome, Record};
use crate::{Case, Console, Error, Result};

/// No other program has such names, so they are Gridlark's even without a record.
const CHECKPOINTS: [&str; 3] = ["checkpoints/step-#.*", "checkpoints/incoming", "checkpoints/incoming.partial"];
/// What the names of unfinished files end in.
const TEMPORARY: [&str; 2] = [".tmp", ".#-#.tmp"];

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
    /// Takes over the folder for the last leg of `record`, which is to write `files`.
    pub fn claim<'a>(
        flags: &OutputFlags,
        case: &'a Case,
        mut record: Record,
        mut files: Vec<String>,
        is_resumed: bool,
        console: Console,
    ) -> Result<Self> {
        let path = flags.create_folder()?;
        let lock = Lock::take(path, console)?;
        let recorded = Record::read(path).map(|earlier| earlier.files).unwrap_or_default();
        let earlier = find(path, recorded.iter().map(String::as_str).chain(CHECKPOINTS));

        let copy = |(name, bytes): (String, &'a [u8])| {
            let (first, leg) = (format!("inputs/{name}"), record.legs.len());
            let has_changed = is_resumed && fs::read(path.join(&first)).is_ok_and(|kept| kept != bytes);
            (if has_changed { format!("inputs/leg{leg}-{name}") } else { first }, bytes)
        };
        let inputs: Vec<(String, &[u8])> = named_inputs(case).into_iter().map(copy).collect();
        let copies: Vec<String> = inputs.iter().map(|(name, _)| name.clone()).collect();
        files.extend(copies.iter().chain(&case.own_files).cloned().chain([record::FILE.to_owned()]));
        if let Some(stranger) = find(path, files.iter().map(String::as_str)).difference(&earlier).next() {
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
        if !is_resumed && !earlier.is_empty() {
            let input = case.read_files.iter().find(|input| is_among(input, path, &earlier));
            if let Some(input) = input {
                console.warn(format_args!("the input {} is an earlier run's result, so it is moved", input.display()));
            }
            clear(path, earlier, flags.overwrite && input.is_none(), console).map_err(|cause| {
                Error::input(format!("cannot clear an earlier run's results from {}: {cause}", path.display()))
            })?;
        }
        // The record names each file before it exists, so a run that is killed leaves none unaccounted for.
        record.files.extend(files);
        record.legs.last_mut().into_iter().for_each(|leg| leg.inputs.clone_from(&copies));
        record.write(path)?;
        for (name, bytes) in inputs {
            // If this fails, writing the file says why.
            let _ = fs::create_dir(path.join("inputs"));
            gridlark_io::write_file(path.join(name), bytes)?;
        }
        Ok(Self { path: path.to_owned(), record, step: 0, is_behind: true, _lock: lock })
    }

    /// Records how this leg ended, unless that has been done. A run may still fail after it has finished.
    pub fn close(&mut self, outcome: Outcome, facts: Value) -> Result<()> {
        let is_news = |old| old == Outcome::Unfinished || (old, outcome) == (Outcome::Finished, Outcome::Failed);
        if let Some(leg) = self.record.legs.last_mut().filter(|leg| is_news(leg.outcome)) {
            (leg.outcome, self.is_behind) = (outcome, true);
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

fn find(folder: &Path, patterns: impl IntoIterator<Item: AsRef<str>>) -> BTreeSet<PathBuf> {
    patterns.into_iter().flat_map(|it| pattern::find(folder, it.as_ref())).collect()
}

fn is_among(file: &Path, folder: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let is_same = |file: &Path, other: &Path| folder.join(other).canonicalize().is_ok_and(|other| other == file);
    file.canonicalize().is_ok_and(|file| files.iter().any(|other| is_same(&file, other)))
}

/// Removes what is left of files that were never finished. One that stays does no harm.
fn sweep(folder: &Path, patterns: &BTreeSet<String>) {
    let temporary = patterns.iter().flat_map(|pattern| TEMPORARY.map(|ending| format!("{pattern}{ending}")));
    find(folder, temporary).iter().for_each(|file| drop(fs::remove_file(folder.join(file))));
}

/// Moves `files` into a new subfolder, or removes them.
fn clear(folder: &Path, files: BTreeSet<PathBuf>, removes: bool, console: Console) -> io::Result<()> {
    let number_of = |name: &str| name.strip_prefix("earlier-")?.parse::<u32>().ok();
    let last = fs::read_dir(folder)?.flatten().filter_map(|entry| number_of(entry.file_name().to_str()?)).max();
    let aside = folder.join(format!("earlier-{}", last.map_or(1, |last| u64::from(last) + 1)));
    // The record goes last, so that if this is cut short the next run finishes the job.
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| file == Path::new(record::FILE));
    for file in &files {
        let (from, to) = (folder.join(file), aside.join(file));
        if removes {
            fs::remove_file(from)?;
        } else {
            to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to))?;
        }
    }
    // This fails, as it should, for a subfolder that holds anything else.
    let subfolders: BTreeSet<&Path> =
        files.iter().filter_map(|it| it.parent()).filter(|it| *it != Path::new("")).collect();
    subfolders.iter().for_each(|subfolder| drop(fs::remove_dir(folder.join(subfolder))));
    if !removes {
        console.note(format_args!("The last run's results are kept in {}", aside.display()));
    }
    Ok(())
}
