//! Starts programs under Open MPI.

#![allow(dead_code, reason = "each test program uses a different part")]

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::needs::lacks;

/// `mpirun` for any number of ranks on this machine, or `None` if it is not installed and may be skipped. A job that
/// hangs is ended, and so fails.
pub fn mpirun(ranks: usize) -> Option<Command> {
    let is_open_mpi = |name: &&str| {
        let version = Command::new(name).arg("--version").output();
        version.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains("open-mpi.org"))
    };
    let Some(launcher) = ["mpirun.openmpi", "mpirun"].into_iter().find(is_open_mpi) else {
        lacks("Open MPI", false);
        return None;
    };
    let mut command = Command::new(launcher);
    command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "900"]);
    // Shared memory is all that one machine needs, and looking for networks takes seconds.
    command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]);
    // Fresh memory is then not zero by luck.
    command.env("MALLOC_PERTURB_", "165");
    command.env("LD_PRELOAD", sleeping_yield());
    command.args(["-n", &ranks.to_string()]).stdin(Stdio::null());
    Some(command)
}

/// A library in which `sched_yield` sleeps. A rank that waits calls it without pause, and would take as much of the
/// processor as the compiler that it waits for.
fn sleeping_yield() -> PathBuf {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sleeping_yield.so");
    if !library.exists() {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let source = "#include <unistd.h>\nint sched_yield(void) { return usleep(300); }\n";
        fs::write(folder.path().join("yield.c"), source).unwrap();
        let built = Command::new("cc").args(["-shared", "-fPIC", "yield.c"]).current_dir(&folder).status();
        assert!(built.unwrap().success());
        // Other tests may be building it too.
        fs::rename(folder.path().join("a.out"), &library).unwrap();
    }
    library
}

/// Has the calling test run `body` on each of these numbers of ranks, by starting this program again.
pub fn on_ranks(counts: &[usize], body: impl FnOnce(gridlark::Ranks)) {
    const MARK: &str = "GRIDLARK_TEST_IS_A_RANK";
    if std::env::var_os(MARK).is_some() {
        return body(gridlark::Ranks::world().unwrap());
    }
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    for &count in counts {
        let Some(mut command) = mpirun(count) else { return };
        command.arg(std::env::current_exe().unwrap()).args([&test, "--exact", "--nocapture"]).env(MARK, "1");
        let output = command.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "on {count} ranks:\n{stdout}{stderr}");
        assert_eq!(stdout.matches("1 passed").count(), count, "{stdout}");
    }
}

/// Every rank must have found the same, but only the first works out what is `expected`, which takes as long again.
/// The others do not wait for it, so this should be the last thing that they do.
#[track_caller]
pub fn assert_all_found<T: Debug + PartialEq>(ranks: &gridlark::Ranks, found: T, expected: impl FnOnce() -> T) {
    ranks.require_same("what they found", format!("{found:?}")).unwrap();
    if ranks.is_first() {
        assert_eq!(found, expected());
    }
}
