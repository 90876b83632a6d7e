//! A scratch folder to run the command in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::unoptimised::{Compilers, stop_optimising};

pub struct Sandbox {
    folder: TempDir,
    is_optimised: bool,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), is_optimised: true }
    }

    /// For a test of what surrounds the kernels, which then compile sooner.
    pub fn unoptimised() -> Self {
        Self { is_optimised: false, ..Self::new() }
    }

    /// Has the kernels compiled as a user's are.
    pub fn optimised(self) -> Self {
        Self { is_optimised: true, ..self }
    }

    /// With a small `clover.in`, whose fifth line is `extra`. Its kernels are not optimised.
    pub fn with_deck(extra: &str) -> Self {
        let deck = format!(
            "*clover
            state 1 density=0.5 energy=1
            state 2 density=1 energy=2 geometry=rectangle xmin=0 ymin=0 xmax=3 ymax=2
            x_cells=8 y_cells=6 xmax=8 ymax=6 max_timestep=0.125 end_step=12
            {extra}
            *endclover"
        );
        let sandbox = Self::unoptimised();
        fs::write(sandbox.path("clover.in"), deck).unwrap();
        sandbox
    }

    /// With the example of a landslide.
    pub fn with_hillside() -> Self {
        Self::with_examples("", &["hillside.asc", "hillside.prj", "scar.geojson"])
    }

    /// With the example of the solar scheme.
    pub fn with_columns() -> Self {
        Self::with_examples("solar", &["columns.csv", "layers.csv"])
    }

    fn with_examples(folder: &str, names: &[&str]) -> Self {
        let (sandbox, examples) = (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"));
        for name in names {
            fs::copy(examples.join(folder).join(name), sandbox.path(name)).unwrap();
        }
        sandbox
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(env!("CARGO_BIN_EXE_gridlark")), arguments)
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split_whitespace()).current_dir(&self.folder);
        if !self.is_optimised {
            stop_optimising(Compilers::All, &mut command);
        }
        command
    }

    /// Runs one of the scripts beside these tests, with the libraries in `packages`.
    #[track_caller]
    pub fn python(&self, packages: &Path, script: &str, arguments: &str) {
        let mut python = Command::new("python3");
        python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command").join(script)).args(arguments.split(' '));
        expect_status(python.env("PYTHONPATH", packages).current_dir(&self.folder), 0);
    }

    /// As on a machine with no C compiler, and no kernels that another has precompiled.
    pub fn without_compiler(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command.env("CC", "nonexistent").env("GRIDLARK_CACHE", self.path("cache"));
        command
    }

    /// `None` if there is no MPI to test with.
    pub fn on_ranks(&self, count: usize, arguments: &str) -> Option<Command> {
        let mut command = crate::mpi::mpirun(count)?;
        command.arg(env!("CARGO_BIN_EXE_gridlark"));
        Some(self.prepare(command, arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Printed {
        expect_status(&mut self.command(arguments), status)
    }
}

#[derive(Debug)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    /// Fails unless standard output is one JSON value and nothing else.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
pub fn expect_status(command: &mut Command, status: i32) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
    Printed { stdout, stderr }
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}

/// The step numbers on the log's lines that begin with `label`.
pub fn logged_steps(log: &str, label: &str) -> Vec<u64> {
    log.lines().filter_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok()).collect()
}
