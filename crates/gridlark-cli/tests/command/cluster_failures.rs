//! A failure on any rank ends the job, with one message. `mpirun` has a time limit, so a hang would fail too.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const RUN: &str = "hydro --device cpu --blocks 1x2";

#[track_caller]
fn assert_fails_once(command: Option<Command>, status: i32, phrases: &[&str]) {
    let Some(mut command) = command else { return };
    let stderr = expect_status(&mut command, status).stderr;
    assert_eq!(stderr.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{stderr}");
    assert_mentions(&stderr, phrases);
}

#[test]
fn bad_input_everywhere() {
    let sandbox = Sandbox::with_deck("x_cels=3");
    assert_fails_once(sandbox.on_ranks(3, "hydro --threds 2"), 2, &["--threds"]);
    assert_fails_once(sandbox.on_ranks(3, "hydro missing.in"), 2, &["missing.in"]);
    assert_fails_once(Sandbox::with_deck("").on_ranks(3, "tune hydro --device cpu"), 2, &["only one device"]);
}

#[test]
fn bad_input_on_some_ranks() {
    let sandbox = Sandbox::with_deck("");
    let with_others = |arguments: &str| {
        let mut command = sandbox.on_ranks(1, "hydro --device cpu")?;
        command.args([":", "-n", "2", env!("CARGO_BIN_EXE_gridlark")]).args(arguments.split(' '));
        Some(command)
    };
    assert_fails_once(with_others("hydro missing.in"), 2, &["error: rank 1: cannot read the deck"]);
    assert_fails_once(with_others("hydro --device cuda:99"), 2, &["error: rank 1: "]);
    fs::write(sandbox.path("other.in"), sandbox.read("clover.in").replace("end_step", "profiler_on end_step")).unwrap();
    assert_fails_once(with_others("hydro other.in --device cpu"), 2, &["the ranks differ in their deck"]);
    assert_fails_once(with_others("hydro --device cpu --steps 1"), 2, &["the ranks differ in the step to stop at"]);
}

#[test]
fn too_little_memory() {
    let sandbox = Sandbox::with_deck("x_cells=1000000 y_cells=1000000");
    assert_fails_once(sandbox.on_ranks(2, RUN), 2, &["too large for cpu"]);
}

#[test]
fn a_broken_requirement_in_one_block() {
    let sandbox = Sandbox::with_deck("state 3 density=1 energy=1e300 geometry=rectangle xmin=5 ymin=5 xmax=6 ymax=6");
    let alone = sandbox.run("hydro --device reference --quiet --out alone", 1).stderr;
    let Some(command) = sandbox.on_ranks(2, RUN) else { return };
    assert_fails_once(Some(command), 1, &[&alone]);
    assert_eq!(sandbox.list("gridlark-out"), ["clover.out", "density.png", "inputs", "run.json"]);
}

#[test]
fn a_full_disk_on_the_first_rank() {
    let sandbox = Sandbox::with_deck("");
    fs::create_dir(sandbox.path("gridlark-out")).unwrap();
    std::os::unix::fs::symlink("/dev/full", sandbox.path("gridlark-out/clover.out")).unwrap();
    assert_fails_once(sandbox.on_ranks(2, RUN), 1, &["No space left"]);
}

#[test]
fn a_file_that_another_rank_cannot_write() {
    let sandbox = Sandbox::with_deck("visit_frequency=4");
    fs::create_dir_all(sandbox.path("gridlark-out/clover.00001.00001.00004.vtk")).unwrap();
    let Some(command) = sandbox.on_ranks(2, RUN) else { return };
    assert_fails_once(Some(command), 1, &["error: rank 1: cannot write"]);
    assert!(!sandbox.read("gridlark-out/clover.visit").contains("00004"));
}

#[test]
fn a_killed_rank() {
    let sandbox = Sandbox::with_deck("end_time=1e30");
    let Some(mut command) = sandbox.on_ranks(2, &format!("{RUN} --steps 1000000000")) else { return };
    let mut job = command.stderr(Stdio::null()).spawn().unwrap();
    while !fs::read_to_string(sandbox.path("gridlark-out/clover.out")).is_ok_and(|log| log.contains(" Step ")) {
        assert_eq!(job.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    let ranks = fs::read_to_string(format!("/proc/{0}/task/{0}/children", job.id())).unwrap();
    let victim = ranks.split_whitespace().last().unwrap();
    expect_status(Command::new("sh").args(["-c", "kill -KILL $0", victim]), 0);
    assert_eq!(job.wait().unwrap().code(), Some(128 + 9));
}

#[test]
fn a_launcher_that_does_not_match_the_library() {
    let sandbox = Sandbox::with_deck("");
    if sandbox.on_ranks(1, "").is_none() {
        return;
    }
    // To Open MPI, a process that another launcher started is on its own.
    let launched = || {
        let mut command = sandbox.command("hydro --device reference");
        command.env("PMI_RANK", "0").env("PMI_SIZE", "4").env("OMPI_MCA_ess_singleton_isolated", "1");
        command.env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self");
        command
    };
    assert_fails_once(Some(launched()), 2, &["each would run the whole grid", "MPICC"]);
    let mut without_mpi = launched();
    without_mpi.env("MPICC", "no-such-mpicc").env("GRIDLARK_CACHE", sandbox.path("cache"));
    assert_fails_once(Some(without_mpi), 2, &["`no-such-mpicc` was not found"]);
    assert_eq!(sandbox.list(""), ["clover.in"]);
    expect_status(launched().env("GRIDLARK_MPI", "off"), 0);
}
