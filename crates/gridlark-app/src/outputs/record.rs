//! `run.json`: how the results in a folder were made, and which files they are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use gridlark::Cluster;
use gridlark_io::series::Variable;
use gridlark_io::{decode_text, read_file_up_to};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::flags::Wishes;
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
    /// Patterns of all that the run may have written. Nothing else is ever moved or removed.
    pub files: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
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
    pub outputs: Wishes,
    first_step: u64,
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

    pub fn write(&mut self, folder: &Path) -> Result<()> {
        self.gridlark_record = 1;
        let text = serde_json::to_string_pretty(self).expect("a record has only text for keys") + "\n";
        Ok(gridlark_io::write_file(folder.join(FILE), text.as_bytes())?)
    }

    /// A resumed run drops what lies beyond its checkpoint, and makes it again only as far as its own `end`.
    pub fn require_nothing_after(&self, end: u64, folder: &Path) -> Result<()> {
        let sound = self.legs.last().filter(|leg| leg.outcome != Outcome::Failed);
        match sound.and_then(|leg| leg.ending.get("last_step")?.as_u64()).filter(|&reached| reached > end) {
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
    pub fn new(case: &Case, outputs: Wishes, cluster: &Cluster, first_step: u64) -> Self {
        Self {
            model: case.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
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
}

#[test]
fn a_damaged_record_is_passed_over_or_reads_back() {
    let sample = r#"{"gridlark_record": 1, "series": {"fields.nc": ["u"]}, "files": ["run.json", "png/u_#.png", "*.*"],
        "legs": [{"model": "a", "command": ["a"], "ranks": 2, "settings": {"b": "1"}, "first_step": 0, "last_step": 7,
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
