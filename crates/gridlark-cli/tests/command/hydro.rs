//! What `gridlark hydro` reads, writes and reports.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions, logged_steps};

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn with_no_deck_the_built_in_one_runs() {
    let printed = Sandbox::new().run("hydro --steps 1 --device reference", 0);
    assert_mentions(&printed.stderr, &["built-in deck"]);
    assert_mentions(&printed.stdout, &["480 × 240 cells, spanning 6 × 3", "The picture is gridlark-out/density.png"]);
}

#[test]
fn test_problem_1_runs_and_passes() {
    let sandbox = Sandbox::with_deck("");
    let printed = sandbox.run("hydro --test-problem 1", 0);
    assert_mentions(&printed.stderr, &["test problem 1", "Running on", "auto"]);
    assert_mentions(&printed.stdout, &["75 steps", "MLUPS", "kinetic energy   1.8228\n", "is considered PASSED"]);
    assert!(!printed.stderr.contains(['\r', '\x1b']), "a progress bar went into a pipe: {printed:?}");
    assert_eq!(sandbox.list("gridlark-out"), ["clover.out", "density.png", "inputs", "run.json"]);
    assert_mentions(&sandbox.read("gridlark-out/clover.out"), &["is considered PASSED", "Calculation complete"]);
}

#[test]
fn the_picture_is_labelled_as_a_saved_field_is() {
    let sandbox = Sandbox::with_deck("y_cells=2");
    let flags = "--device reference --colours grey --range 0:2";
    assert!(!sandbox.run(&format!("hydro {flags}"), 0).stderr.contains("warning"));
    sandbox.run(&format!("hydro {flags} --save density --format png --out saved"), 0);
    let [own, saved] = ["gridlark-out/density.png", "saved/png/density_00000012.png"].map(|it| sandbox.path(it));
    assert!(fs::read(own).unwrap() == fs::read(saved).unwrap());
}

#[test]
fn a_run_that_is_resumed_with_no_deck_goes_on_with_its_own() {
    let sandbox = Sandbox::with_deck("");
    let run = |flags: &str| sandbox.run(&format!("hydro --device reference --json {flags}"), 0).json();
    let (deck, unbroken) = (sandbox.read("clover.in"), run("--steps 20 --out unbroken"));
    run("--checkpoint-every 100");
    sandbox.write("clover.in", deck.replace("end_step=12", "end_step=20"));
    run("--resume --steps 14 --checkpoint-every 100");
    fs::remove_file(sandbox.path("clover.in")).unwrap();
    for flags in ["--resume-from gridlark-out/checkpoints/step-000000014.ckpt --out branch", "--resume"] {
        assert_eq!(run(flags)["digest"], unbroken["digest"], "{flags}");
    }
}

#[test]
fn one_of_bristols_problems_gets_a_verdict() {
    let results = Sandbox::new().run("hydro --test-problem 287 --device cpu --json", 0).json()["results"].take();
    assert!(results["test_problem"] == 287 && results["passed"] == true, "{results}");

    let printed = Sandbox::with_deck("test_problem 287").run("hydro --device reference", 1);
    assert_mentions(&printed.stdout, &["NOT PASSED", "1920 × 960 cells", "remove its `test_problem`"]);
    assert_mentions(&Sandbox::new().run("hydro --test-problem 6", 2).stderr, &["5, 168, 287, 487"]);
}

#[test]
fn the_report_says_when_end_time_ended_the_run() {
    let sandbox = Sandbox::with_deck("end_time=0.3");
    for (flags, line, ended_by) in [
        ("--steps 15", Some("end_time of 0.3 in step 3, and so did not go on to `--steps 15`\n"), "end_time"),
        ("--precision f32", Some("end_time of 0.3 in step 3\n"), "end_time"),
        ("--steps 2", None, "steps"),
    ] {
        let summary = sandbox.run(&format!("hydro --device reference {flags}"), 0).stdout;
        assert!(line.map_or(!summary.contains("end_time"), |line| summary.contains(line)), "{summary}");
        assert_eq!(sandbox.run(&format!("hydro --device reference --json {flags}"), 0).json()["ended_by"], ended_by);
    }
}

#[test]
fn json_has_the_documented_keys_and_full_precision() {
    let report = Sandbox::new().run("hydro --test-problem 1 --device reference --json", 0).json();
    assert_eq!(
        keys(&report),
        "model device precision ranks blocks steps ended_by setup_seconds seconds wall_seconds cells rate digest results"
    );
    assert!(report["model"] == "hydro" && report["ranks"] == 1 && report["steps"] == 75, "{report}");
    assert!(report["setup_seconds"].is_f64() && report["seconds"].is_f64());
    let digest = report["digest"].as_str().unwrap();
    assert!(digest.len() == 16 && u64::from_str_radix(digest, 16).is_ok(), "{digest}");

    let results = &report["results"];
    let totals = "time dt volume mass pressure internal_energy kinetic_energy";
    assert_eq!(keys(results), format!("{totals} test_problem percent_error passed"));
    assert_eq!(results["passed"], true);
    let recorded: Value =
        serde_json::from_str(include_str!("../../../gridlark-models/tests/models/hydro/expected.json")).unwrap();
    let expected = recorded["decks"]["clover_10x2.in"]["summaries"].as_array().unwrap().last().unwrap();
    for key in totals.split(' ') {
        let ratio = results[key].as_f64().unwrap() / expected[key].as_f64().unwrap();
        assert!((ratio - 1.0).abs() < 1e-11, "{key} is {}", results[key]);
    }
}

#[test]
fn clover_in_is_picked_up_unless_a_deck_is_named() {
    let sandbox = Sandbox::with_deck("");
    fs::write(sandbox.path("other.in"), "*clover\nstate 1 density=1 energy=1\nend_step=3").unwrap();
    for (argument, deck, steps) in [("", "clover.in", 12), ("other.in", "other.in", 3)] {
        let printed = sandbox.run(&format!("hydro {argument} --device reference --json"), 0);
        assert_mentions(&printed.stderr, &[&format!("Reading {deck}")]);
        assert_eq!(printed.json()["steps"], steps);
    }
}

#[test]
fn output_follows_the_decks_frequencies() {
    let sandbox = Sandbox::with_deck("summary_frequency=4 visit_frequency=5");
    sandbox.run("hydro --device reference --out deep/er", 0);
    let log = sandbox.read("deep/er/clover.out");
    assert_eq!(logged_steps(&log, " Step "), Vec::from_iter(1..=12));
    assert_eq!(logged_steps(&log, " step:"), [0, 4, 8, 12, 12]);
    assert_mentions(&log, &[" Step       6 time   0.6250000 control    sound    timestep   1.25E-01"]);

    let snapshots = [0, 5, 10, 12].map(|step| format!("clover.00000.00001.{step:05}.vtk"));
    assert_eq!(sandbox.list("deep/er")[..4], snapshots);
    assert_eq!(sandbox.list("deep/er")[4..], ["clover.out", "clover.visit", "density.png", "inputs", "run.json"]);
    assert_eq!(sandbox.read("deep/er/clover.visit").lines().skip(1).collect::<Vec<_>>(), snapshots);
    assert_eq!(sandbox.list(""), ["clover.in", "deep"]);
}

#[test]
fn steps_replaces_end_step_but_not_end_time() {
    for (keywords, flag, steps) in [
        ("", "--steps 5", 5),
        ("", "--steps 15", 15),
        ("end_time=0.3", "--steps 15", 3),
        ("end_step=0", "", 1),
        ("end_time=-1", "", 1),
        ("", "--steps 0", 0),
    ] {
        let sandbox = Sandbox::with_deck(keywords);
        let report = sandbox.run(&format!("hydro --device reference --json {flag}"), 0).json();
        assert_eq!(report["steps"], steps, "{keywords} {flag}");
        assert_eq!(report["results"].get("dt").is_some(), steps > 0);
        assert_eq!(logged_steps(&sandbox.read("gridlark-out/clover.out"), " step:").last(), Some(&steps));
    }
}

#[test]
fn a_test_problem_is_judged_only_at_its_own_end() {
    for (steps, is_judged) in [(74, false), (75, true), (1000, true)] {
        let sandbox = Sandbox::new();
        let printed = sandbox.run(&format!("hydro --test-problem 1 --device reference --json -q --steps {steps}"), 0);
        assert_eq!(printed.json()["results"].get("passed").is_some(), is_judged, "{steps}");
        assert_eq!(printed.stderr.contains("test problem 1 is not checked"), !is_judged, "{steps}");
        assert_eq!(sandbox.read("gridlark-out/clover.out").contains("PASSED"), is_judged, "{steps}");
    }
}

#[test]
fn a_failed_test_problem_is_reported_and_exits_with_1() {
    let sandbox = Sandbox::with_deck("test_problem=1");
    let printed = sandbox.run("hydro --device reference --json", 1);
    assert_eq!(printed.json()["results"]["passed"], false);
    assert_mentions(&printed.stderr, &["error: test problem 1 is NOT PASSED"]);
    assert_mentions(&sandbox.read("gridlark-out/clover.out"), &["NOT PASSED"]);
}

#[test]
fn single_precision_is_judged_by_the_same_tolerance() {
    let sandbox = Sandbox::new();
    // In f32, 75 steps of 0.04 fall just short of the end time.
    let report = sandbox.run("hydro --test-problem 1 --device reference --precision f32 --json", 1).json();
    assert!(report["precision"] == "f32" && report["steps"] == 76 && report["results"]["passed"] == false, "{report}");
    let printed = sandbox.run("hydro --test-problem 1 --device reference --precision f32", 1);
    assert_mentions(&printed.stdout, &["NOT PASSED", "This run was in f32"]);
}

#[test]
fn a_run_that_goes_to_nan_names_the_step_field_and_cell() {
    let sandbox =
        Sandbox::with_deck("state 3 density=1e308 energy=100 geometry=circle xmin=6 ymin=4 radius=1").optimised();
    let [interpreted, compiled] = ["reference", "cpu"].map(|device| {
        let printed = sandbox.run(&format!("hydro --device {device} --json --quiet --overwrite"), 1);
        assert_eq!(printed.stdout, "");
        let message = printed.stderr.strip_prefix("error: ").unwrap().to_owned();
        assert_mentions(&sandbox.read("gridlark-out/clover.out"), &[&message]);
        message
    });
    assert_mentions(&interpreted, &["step 1: `density` becomes NaN or infinite at ("]);
    assert_eq!(compiled, interpreted);
}

#[test]
fn the_log_of_a_failed_run_holds_every_step_before_the_failure() {
    // The steps last 2e-2, 4e-3, and so on; the ninth would be 5.12e-8.
    let sandbox = Sandbox::with_deck("timestep_rise=0.2 summary_frequency=5");
    assert_mentions(&sandbox.run("hydro --device reference", 1).stderr, &["step 9: small timestep"]);
    let log = sandbox.read("gridlark-out/clover.out");
    assert_eq!(logged_steps(&log, " Step "), Vec::from_iter(1..=8));
    assert_mentions(&log, &["step 9: small timestep"]);
    assert!(!log.contains("Calculation complete"));
}
