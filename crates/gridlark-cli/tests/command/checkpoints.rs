//! `--checkpoint-every` and `--resume`, with sound files and with others.

use std::fs;
use std::process::Command;

use crate::sandbox::{Sandbox, assert_mentions, expect_status, logged_steps};

const RUN: &str = "hydro --device reference --json";
const SHELF: &str = "gridlark-out/checkpoints";

fn path_of(step: u64) -> String {
    format!("{SHELF}/step-{step:09}.ckpt")
}

/// It has checkpoints of steps 5, 10 and 12.
fn finished(keywords: &str) -> Sandbox {
    let sandbox = Sandbox::with_deck(keywords);
    sandbox.run(&format!("{RUN} --checkpoint-every 5"), 0);
    sandbox
}

fn edit_deck(sandbox: &Sandbox, keywords: &str) {
    let deck = sandbox.read("clover.in").replace("*endclover", &format!("{keywords}\n*endclover"));
    fs::write(sandbox.path("clover.in"), deck).unwrap();
}

fn damage(sandbox: &Sandbox, step: u64, change: fn(&mut Vec<u8>)) {
    let mut bytes = fs::read(sandbox.path(&path_of(step))).unwrap();
    change(&mut bytes);
    fs::write(sandbox.path(&path_of(step)), bytes).unwrap();
}

/// The lines of a log that do not depend on timing, or on where the run was broken.
pub fn substance(log: &str) -> Vec<&str> {
    let is_incidental = |line: &&str| ["Wall clock", "per cell", "Resuming"].iter().any(|words| line.contains(words));
    log.lines().filter(|line| !is_incidental(line)).collect()
}

#[test]
fn an_extended_run_is_an_unbroken_one() {
    let sandbox = finished("summary_frequency=4 visit_frequency=6");
    assert_eq!(sandbox.list(SHELF), [5, 10, 12].map(|step| format!("step-{step:09}.ckpt")));
    let resumed = sandbox.run("hydro --device cpu --json --resume --steps 19 --checkpoint-every 5", 0);
    assert_mentions(&resumed.stderr, &["Resuming after step 12"]);
    assert_eq!(sandbox.list(SHELF), [12, 15, 19].map(|step| format!("step-{step:09}.ckpt")));

    let unbroken = sandbox.run(&format!("{RUN} --steps 19 --out unbroken"), 0).json();
    assert_eq!([&resumed.json()["digest"], &resumed.json()["results"]], [&unbroken["digest"], &unbroken["results"]]);
    for file in ["clover.out", "clover.visit", "clover.00000.00001.00018.vtk"] {
        let [resumed, unbroken] = ["gridlark-out", "unbroken"].map(|folder| sandbox.read(&format!("{folder}/{file}")));
        assert_eq!(substance(&resumed), substance(&unbroken));
    }
}

#[test]
fn a_resume_drops_no_results_that_it_will_not_make_again() {
    let sandbox = finished("");
    sandbox.run(&format!("{RUN} --resume --steps 20 --save density --every 4 --format npy"), 0);
    let (saved, back) = (sandbox.list("gridlark-out/npy"), format!("{RUN} --resume-from {}", path_of(12)));
    for end in ["", "--steps 16"] {
        assert_mentions(&sandbox.run(&format!("{back} {end}"), 2).stderr, &["up to step 20", "--overwrite"]);
        assert_eq!(sandbox.list("gridlark-out/npy"), saved);
    }
    sandbox.run(&format!("{back} --steps 16 --overwrite"), 0);
    assert_eq!(sandbox.list("gridlark-out/npy"), saved[..saved.len() - 1]);
    assert!(!sandbox.path("gridlark-out/earlier-2").exists());
}

#[test]
fn a_models_own_files_outlive_a_resume() {
    let sandbox = finished("visit_frequency=4");
    let read = |folder: &str, names: &[&str]| {
        Vec::from_iter(names.iter().map(|name| fs::read(sandbox.path("gridlark-out").join(folder).join(name)).unwrap()))
    };
    let names = ["clover.out", "clover.visit", "density.png", "clover.00000.00001.00012.vtk"];
    let first = read("", &names[..3]);
    sandbox.run(&format!("{RUN} --resume --steps 14"), 0);
    assert!(read("earlier-1", &names[..3]) == first);

    let second = read("", &names);
    edit_deck(&sandbox, "end_time=1.3");
    sandbox.run(&format!("{RUN} --resume-from {} --steps 14", path_of(10)), 0);
    assert!(read("earlier-2", &names) == second && read("", &names) != second);
}

#[test]
fn a_test_problem_keeps_its_verdict() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{RUN} --test-problem 1 --steps 33 --checkpoint-every 100"), 0);
    // The second time, it has already ended.
    for _ in 0..2 {
        let report = sandbox.run(&format!("{RUN} --resume --checkpoint-every 100"), 0).json();
        assert!(report["steps"] == 75 && report["results"]["passed"] == true, "{report}");
        let log = sandbox.read("gridlark-out/clover.out");
        assert_eq!((logged_steps(&log, " Step "), log.matches("PASSED").count()), (Vec::from_iter(1..=75), 1));
    }
}

#[test]
fn the_end_and_the_output_may_change() {
    let sandbox = finished("end_time=0.6");
    for (keywords, steps) in [("", 5), ("end_time=0.3", 5), ("end_time=1.2 end_step=50 visit_frequency=2", 10)] {
        edit_deck(&sandbox, keywords);
        assert_eq!(sandbox.run(&format!("{RUN} --resume"), 0).json()["steps"], steps, "{keywords}");
    }
    let printed = finished("").run(&format!("{RUN} --resume --steps 3"), 0);
    assert_mentions(&printed.stderr, &["warning: the checkpoint is already past step 3"]);
    assert_eq!(printed.json()["steps"], 12);
}

#[test]
fn with_no_checkpoint_nothing_starts() {
    let sandbox = Sandbox::with_deck("");
    assert_mentions(&sandbox.run("hydro --resume", 2).stderr, &["no checkpoint to resume from in gridlark-out"]);
    assert_mentions(&sandbox.run(&format!("{RUN} --resume-from lost"), 2).stderr, &["cannot read the checkpoint lost"]);
    assert_mentions(&sandbox.run("hydro --checkpoint-every 0", 2).stderr, &["--checkpoint-every"]);
    assert_eq!(sandbox.list(""), ["clover.in"]);
}

#[test]
fn damaged_ones_are_passed_over_and_kept() {
    let (sandbox, unbroken) = (finished(""), Sandbox::with_deck("").run(RUN, 0).json());
    damage(&sandbox, 12, |bytes| bytes.truncate(bytes.len() - 1));
    damage(&sandbox, 10, |bytes| *bytes.iter_mut().nth_back(100).unwrap() ^= 1);
    let named = sandbox.run(&format!("{RUN} --resume-from {}", path_of(12)), 2);
    assert_mentions(&named.stderr, &["is cut short", &format!("`--resume-from {}`", path_of(5))]);

    let printed = sandbox.run(&format!("{RUN} --resume --quiet"), 0);
    assert_mentions(&printed.stderr, &["12.ckpt is cut short", "10.ckpt is damaged: `y_vel`", "kept as"]);
    assert_eq!(printed.json()["digest"], unbroken["digest"]);
    assert_eq!(
        sandbox.list(SHELF),
        ["05.ckpt", "10.ckpt", "10.damaged", "12.ckpt", "12.damaged"].map(|end| format!("step-0000000{end}"))
    );

    [5, 10, 12].into_iter().for_each(|step| damage(&sandbox, step, Vec::clear));
    assert_mentions(&sandbox.run(&format!("{RUN} --resume"), 2).stderr, &["cannot resume", "05.ckpt is cut short"]);
}

#[test]
fn one_of_another_problem_is_refused() {
    let sandbox = finished("");
    let (deck, log) = (sandbox.read("clover.in"), sandbox.read("gridlark-out/clover.out"));
    for (keywords, flags, reason) in [
        ("x_cells=9", "", "another grid: `density` has 8×6 values there, and 9×6 values here"),
        ("ymax=12", "", "cells along y, 1.0 apart from 0.0 there, and cells along y, 2.0 apart from 0.0 here"),
        ("max_timestep=0.1", "", "`max_timestep` is `0.125` there, and `0.1` here"),
        ("state 3 density=2 geometry=circle xmin=4 ymin=4 radius=1", "", "`state 3` is not set there"),
        ("", "--precision f32", "another precision"),
    ] {
        edit_deck(&sandbox, keywords);
        let stderr = sandbox.run(&format!("{RUN} --resume {flags}"), 2).stderr;
        assert!(stderr.contains(reason) && !stderr.contains("help:"), "{stderr}");
        fs::write(sandbox.path("clover.in"), &deck).unwrap();
    }
    assert_eq!(sandbox.read("gridlark-out/clover.out"), log);

    fs::copy(finished("x_cells=9").path(&path_of(12)), sandbox.path(&path_of(12))).unwrap();
    let offer = format!("--resume-from {}", path_of(10));
    assert_mentions(&sandbox.run(&format!("{RUN} --resume"), 2).stderr, &["another grid", &offer]);
    assert_mentions(&sandbox.run(&format!("{RUN} {offer}"), 0).stderr, &["12.superseded"]);
}

#[test]
fn a_run_can_branch_into_another_folder() {
    let sandbox = finished("");
    let before = (sandbox.list(SHELF), sandbox.read("gridlark-out/clover.out"));
    sandbox.run(&format!("{RUN} --resume-from {} --out branch", path_of(5)), 0);
    assert_eq!(logged_steps(&sandbox.read("branch/clover.out"), " Step "), Vec::from_iter(6..=12));
    assert_eq!((sandbox.list(SHELF), sandbox.read("gridlark-out/clover.out")), before);
}

#[test]
fn a_fresh_run_moves_the_earlier_one_aside() {
    let sandbox = finished("visit_frequency=6");
    let [files, shelf] = ["gridlark-out", SHELF].map(|folder| sandbox.list(folder));
    sandbox.run(&format!("{RUN} --steps 3"), 0);
    assert_eq!(
        ["", "checkpoints"].map(|folder| sandbox.list(&format!("gridlark-out/earlier-1/{folder}"))),
        [files, shelf]
    );
    assert_mentions(&sandbox.run(&format!("{RUN} --resume"), 2).stderr, &["no checkpoint"]);
}

#[test]
fn running_out_of_room_leaves_the_earlier_ones() {
    let sandbox = finished("x_cells=64 y_cells=64");
    let (shelf, resume) = (sandbox.list(SHELF), format!("{RUN} --resume --steps 16 --checkpoint-every 5"));
    // A checkpoint has 130 kB, and the limit is 32 or 64 KiB, as the shell sees fit.
    let limited = |first: &str| {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("{first}; ulimit -f 64; exec \"$0\" {resume}"));
        command.arg(env!("CARGO_BIN_EXE_gridlark")).current_dir(sandbox.path(""));
        command
    };
    let stderr = expect_status(&mut limited("trap '' XFSZ"), 1).stderr;
    assert_mentions(&stderr, &["cannot write the checkpoint", "File too large", "`--resume` to go on from step 12"]);
    assert_eq!(sandbox.list(SHELF), shelf[1..]);

    // Without the trap, the system kills the process in the middle of the file.
    assert_eq!(limited("ulimit -c 0").output().unwrap().status.code(), None);
    assert!(sandbox.list(SHELF)[0].ends_with(".partial"));
    let resumed = sandbox.run(&resume, 0);
    assert!(!resumed.stderr.contains("warning"), "{resumed:?}");
    assert_eq!(sandbox.list(SHELF), [12, 15, 16].map(|step| format!("step-{step:09}.ckpt")));
    assert_eq!(resumed.json()["digest"], sandbox.run(&format!("{RUN} --steps 16 --out unbroken"), 0).json()["digest"]);
}

#[test]
fn another_number_of_ranks_begins_another_index() {
    let sandbox = finished("visit_frequency=6");
    let index = sandbox.read("gridlark-out/clover.visit");
    let Some(mut command) = sandbox.on_ranks(2, "hydro --device cpu --blocks 1x2 --resume --steps 14") else { return };
    expect_status(&mut command, 0);
    assert_eq!(sandbox.read("gridlark-out/clover.00012.visit"), index);
    let expected = "!NBLOCKS     2\nclover.00000.00001.00014.vtk\nclover.00001.00001.00014.vtk\n";
    assert_eq!(sandbox.read("gridlark-out/clover.visit"), expected);
}
