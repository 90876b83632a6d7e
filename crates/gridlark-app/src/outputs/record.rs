//! `run.json`: how the results in a folder were made, and which files they are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use gridlark::{Cluster, Ranks};
use gridlark_io::series::Variable;
use gridlark_io::{decode_text, read_file_up_to};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::config::SaveConfig;
use crate::command_line::CommandLine;
use crate::{Case, Error, Result};

pub const FILE: &str = "run.json";
/// Enough for thousands of legs. A larger file is another program's.
const MAX_MEBIBYTES: u32 = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// The version of this layout. Its key tells the file from another program's of the same name.
    gridlark_record: u32,
    /// One for each process that has continued the run.
    pub legs: Vec<Leg>,
    /// The names in each file that holds several.
    series: BTreeMap<String, Vec<String>>,
    /// For each file that has a row for each snapshot, the step of the last that is known to have reached the disk.
    #[serde(default)]
    pub last_rows: BTreeMap<String, u64>,
    /// Patterns of all that the run may have written. Nothing else is ever moved or removed.
    pub files: BTreeSet<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leg {
    model: String,
    version: String,
    command: Vec<String>,
    started: String,
    device: String,
    ranks: usize,
    blocks: usize,
    settings: Map<String, Value>,
    pub inputs: Vec<String>,
    pub outputs: SaveConfig,
    pub checkpoint_every: Option<u64>,
    /// A hash of all that decides its results. It has none once it has saved a state that a longer run would not save.
    pub fingerprint: Option<String>,
    pub first_step: u64,
    /// The folder has no result of this leg from a later step. It is raised before the steps are taken.
    pub results_until: Option<u64>,
    pub outcome: Outcome,
    /// The last step, and what else is known at the end.
    #[serde(flatten)]
    pub ending: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It is still running, or it died with no time to say so.
    #[default]
    Unfinished,
    Finished,
    /// A signal or the program ended it early.
    Stopped,
    Failed,
}

impl Record {
    /// `None` unless the folder has a record that is Gridlark's.
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_str(&decode_text(&read_file_up_to(folder.join(FILE), MAX_MEBIBYTES).ok()?)).ok()
    }

    /// The first rank's, or an empty one. Collective.
    pub fn share(folder: &Path, ranks: &Ranks) -> Self {
        let own = ranks.is_first().then(|| Self::read(folder)).flatten().map(|record| record.to_json());
        serde_json::from_str(&ranks.broadcast(own.as_deref())).map(Self::infer_last_rows).unwrap_or_default()
    }

    fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record has only text for keys") + "\n"
    }

    pub fn write(&mut self, folder: &Path) -> Result<()> {
        self.gridlark_record = 1;
        Ok(gridlark_io::write_file(folder.join(FILE), self.to_json().as_bytes())?)
    }

    /// The interval between checkpoints that was given last.
    pub fn checkpoint_every(&self) -> Option<u64> {
        // Release 1.0 kept it only in the command.
        let given = |leg: &Leg| leg.checkpoint_every.or_else(|| leg.flag("--checkpoint-every")?.parse().ok());
        self.legs.iter().rev().find_map(given).filter(|&every| every > 0)
    }

    /// Release 1.0 kept no `last_rows`. But a leg that finishes saves its last step, and so has a row in every table if all
    /// legs have saved the same.
    fn infer_last_rows(mut self) -> Self {
        let saves_the_same = |one: &Leg, other: &Leg| {
            (&one.outputs.names, &one.outputs.format) == (&other.outputs.names, &other.outputs.format)
        };
        let last = self.legs.last().filter(|last| last.results_until.is_none() && last.outcome == Outcome::Finished);
        let last = last.filter(|last| self.legs.iter().all(|leg| saves_the_same(leg, last)));
        if let Some(step) = last.and_then(Leg::last_step) {
            let tables = self.series.keys().filter(|name| !name.ends_with(".pvd"));
            self.last_rows = tables.map(|name| (name.clone(), step)).collect();
        }
        self
    }

    /// A resumed run drops what lies beyond its checkpoint, and makes it again only as far as its own `end`.
    pub fn require_nothing_after(&self, end: u64, folder: &Path) -> Result<()> {
        let sound = self.legs.last().filter(|leg| leg.outcome != Outcome::Failed);
        match sound.and_then(Leg::last_step).filter(|&reached| reached > end) {
            Some(reached) => Err(Error::input(format!(
                "the results in {} go up to step {reached}, and this run would drop those after step {end}",
                folder.display()
            ))
            .with_help(format!("give `--steps {reached}`, or `--overwrite`, or `--resume-from` with another `--out`"))),
            None => Ok(()),
        }
    }

    /// The stem for a file that holds `variables`. A leg that saves others than the last begins `STEM-2`, and so on.
    pub fn stem(&mut self, stem: &str, extension: &str, variables: &[Variable]) -> String {
        let names: Vec<String> = variables.iter().map(Variable::plain_name).collect();
        let mut stems = (1..).map(|number| if number == 1 { stem.to_owned() } else { format!("{stem}-{number}") });
        let fits = |stem: &String| *self.series.entry(format!("{stem}.{extension}")).or_insert(names.clone()) == names;
        stems.find(fits).unwrap_or_default()
    }
}

impl Leg {
    pub fn new(case: &Case, outputs: SaveConfig, cluster: &Cluster, first_step: u64) -> Self {
        Self {
            model: case.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: CommandLine::get().words.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            device: cluster.to_string(),
            ranks: cluster.ranks().count(),
            blocks: cluster.block_count(),
            settings: case.settings.clone(),
            outputs,
            first_step,
            ..Self::default()
        }
    }

    /// Release 1.0 noted only the last step, and of a leg that was killed not even that.
    pub fn results_until(&self) -> u64 {
        self.results_until.or(self.last_step()).unwrap_or(u64::MAX)
    }

    fn last_step(&self) -> Option<u64> {
        self.ending.get("last_step")?.as_u64()
    }

    /// The value of a flag in its command.
    fn flag(&self, name: &str) -> Option<&str> {
        let mut words = self.command.iter().flat_map(|word| word.splitn(2, '='));
        words.find(|&word| word == name).and_then(|_| words.next())
    }
}

#[test]
fn a_damaged_record_is_passed_over_or_reads_back() {
    let sample = r#"{"gridlark_record": 1, "series": {"fields.nc": ["u"]}, "files": ["run.json", "png/u_#.png", "*.*"],
        "last_rows": {"fields.nc": 7},
        "legs": [{"model": "a", "command": ["a"], "ranks": 2, "settings": {"b": "1"}, "first_step": 0, "last_step": 7,
        "checkpoint_every": 5, "results_until": 7, "fingerprint": "00",
        "outputs": {"save": ["u"], "every": {"time": 0.5}, "format": ["gif"], "range": [{"name": "u", "ends": [0, 1]}]},
        "outcome": "finished", "seconds": 0.25}]}"#;
    crate::fuzz::fuzz(FILE, 1000, &[sample], |_, path| {
        let folder = path.parent().unwrap();
        let mut record = Record::read(folder).ok_or("it is no record")?;
        let found = record.files.iter().flat_map(|pattern| super::pattern::find(folder, pattern));
        assert!(found.into_iter().all(|file| file == Path::new(FILE)));
        assert!(record.stem("fields", "nc", &[]).starts_with("fields"));
        let text = serde_json::to_string(&record).unwrap();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Record>(&text).unwrap()).unwrap(), text);
        Ok(())
    });
}
