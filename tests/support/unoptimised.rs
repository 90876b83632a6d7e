//! Spares some tests the optimisers of the C compiler and of PoCL, which take much of their time and which other tests
//! cover.

#![allow(dead_code, reason = "each test program uses a different part")]

use std::process::Command;
use std::{env, thread};

const POCL_FLAGS: &str = "POCL_EXTRA_BUILD_FLAGS";

/// Runs a C compiler's command line without optimising or inlining. The last -O holds, so CC alone cannot ask for that.
/// Unless it optimises, gcc 12 crashes on one conversion in AVX-512.
const WRAPPER: &str = r#"sh -c '"$@" -O0 -Dalways_inline=unused 2> /dev/null || exec "$@"' sh"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Compilers {
    /// It also compiles only one kernel at a time in a process.
    Pocl,
    All,
}

/// Stops `compilers` from optimising the kernels that `command` builds.
pub fn stop_optimising(compilers: Compilers, command: &mut Command) {
    command.env(POCL_FLAGS, "-cl-opt-disable");
    if compilers == Compilers::All {
        let compiler = env::var("CC").ok().filter(|it| !it.trim().is_empty()).unwrap_or("cc".to_owned());
        command.env("CC", format!("{WRAPPER} {compiler}"));
    }
}

/// Runs the calling test in a process in which `compilers` do not optimise, unless this is that process. Whoever names
/// seeds is looking for faults, and gets the compilers that users get.
pub fn has_run_unoptimised(compilers: Compilers) -> bool {
    if env::var_os(POCL_FLAGS).is_some() || env::var_os("GRIDLARK_SEEDS").is_some() {
        return false;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().expect("a test's thread has its name"), "--exact"]);
    stop_optimising(compilers, &mut command);
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    true
}
