//! Spares the default seeds of some tests the optimisers, which take most of their time and which other tests cover.

use std::process::Command;
use std::{env, thread};

#[derive(PartialEq)]
pub enum Compilers {
    /// It also compiles only one kernel at a time in a process.
    Pocl,
    All,
}

/// Runs the calling test in a process in which `compilers` do not optimise, unless this is that process.
pub fn has_run_unoptimised(compilers: Compilers) -> bool {
    const POCL_FLAGS: &str = "POCL_EXTRA_BUILD_FLAGS";
    if env::var_os(POCL_FLAGS).is_some() || compilers == Compilers::Pocl && env::var_os("GRIDLARK_SEEDS").is_some() {
        return false;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().expect("a test's thread has its name"), "--exact"]);
    if compilers == Compilers::All {
        let compiler = env::var("CC").ok().filter(|it| !it.trim().is_empty()).unwrap_or("cc".to_owned());
        command.env("CC", format!("sh tests/library/random_models/unoptimised.sh {compiler}"));
    }
    let output = command.env(POCL_FLAGS, "-cl-opt-disable").current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    true
}
