//! A scratch folder in which a test starts its own executable again, to be the program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, process, thread};

use clap::Parser;
use serde_json::Value;
use tempfile::TempDir;

use crate::needs::python_packages;
use crate::{mpi, program};

const ARGUMENTS: &str = "GRIDLARK_TEST_ARGUMENTS";

pub struct Sandbox(TempDir);

impl Sandbox {
    /// In a process that a test has started, this runs the program and does not return.
    pub fn new() -> Self {
        let Ok(line) = env::var(ARGUMENTS) else { return Self(tempfile::tempdir().unwrap()) };
        let outcome = program::Arguments::try_parse_from(line.split_whitespace()).map(program::run);
        let outcome = outcome.unwrap_or_else(|error| error.exit());
        let status = outcome.as_ref().map_or_else(gridlark_app::Error::exit_status, |()| 0);
        let _ = gridlark_app::conclude(outcome);
        process::exit(status.into())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn legs(&self, folder: &str) -> Value {
        serde_json::from_str::<Value>(&self.read(&format!("{folder}/run.json"))).unwrap()["legs"].take()
    }

    /// The first column of a table.
    pub fn steps(&self, table: &str) -> Vec<u64> {
        self.read(table).lines().filter_map(|line| line.split(',').next()?.parse().ok()).collect()
    }

    /// Every file below `folder`, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let (root, mut files) = (self.path(folder), BTreeMap::new());
        let mut unlisted = vec![root.clone()];
        while let Some(path) = unlisted.pop() {
            if path.is_dir() {
                unlisted.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else {
                files.insert(path.strip_prefix(&root).unwrap().display().to_string(), fs::read(path).unwrap());
            }
        }
        files
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }

    #[track_caller]
    pub fn assert_same_results(&self, folders: [&str; 2]) {
        let [mut one, mut other] = folders.map(|folder| self.files(folder));
        for files in [&mut one, &mut other] {
            files.retain(|name, _| {
                !["run.json", "checkpoints/", "earlier-"].iter().any(|start| name.starts_with(start))
            });
        }
        assert_eq!(Vec::from_iter(one.keys()), Vec::from_iter(other.keys()));
        one.iter().for_each(|(name, bytes)| assert!(other[name] == *bytes, "{name} differs"));
    }

    /// The program on the interpreter.
    pub fn command(&self, flags: &str) -> Command {
        self.under(Command::new("env"), &format!("--device reference {flags}"))
    }

    /// `None` if there is no MPI to test with.
    pub fn on_ranks(&self, count: usize, flags: &str) -> Option<Command> {
        Some(self.under(mpi::mpirun(count)?, &format!("--device cpu --threads 1 {flags}")))
    }

    pub fn under(&self, mut launcher: Command, flags: &str) -> Command {
        let test = thread::current().name().expect("a test's thread has its name").to_owned();
        launcher.arg(env::current_exe().unwrap()).args([&test, "--exact", "--nocapture"]);
        launcher.env(ARGUMENTS, format!("zoo {flags}")).current_dir(&self.0);
        launcher
    }

    /// Returns standard error.
    #[track_caller]
    pub fn run(&self, flags: &str, status: i32) -> String {
        expect_status(self.command(flags), status)
    }

    /// Starts a run with no end, and returns once it has saved `rows` rows of `out/diagnostics.csv`.
    pub fn start_endless(&self, flags: &str, rows: usize) -> Running {
        let mut command = self.command(&format!("--out out --steps 1000000000 {flags}"));
        let mut running = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while self.steps("out/diagnostics.csv").len() < rows {
            assert_eq!(running.0.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(2));
        }
        running
    }

    /// Has Python's readers do each check, such as `["series", "out"]`. `scripts/test` installs them.
    #[track_caller]
    pub fn read_in_python(&self, checks: &[[&str; 2]]) {
        let Some(packages) = python_packages() else { return };
        let mut python = Command::new("python3");
        python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/readers.py")).args(checks.as_flattened());
        python.env("PYTHONPATH", packages).current_dir(&self.0);
        expect_status(python, 0);
    }
}

/// Dropping it sends SIGKILL.
pub struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[track_caller]
pub fn expect_status(mut command: Command, status: i32) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stderr}");
    stderr
}

#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
}
