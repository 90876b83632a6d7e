//! `gridlark bench`, short of running anything: the harness has its own tests, with benchmarks that take no time.

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const NAMES: [&str; 22] = [
    "landslide-small",
    "julia-small",
    "sobel",
    "solar",
    "lu-small",
    "hydro-small",
    "heat-small",
    "ensemble",
    "cahn-hilliard",
    "life",
    "shot",
    "channel-stats",
    "elastic3d",
    "euler3d",
    "heat",
    "wave",
    "convection",
    "sobel-large",
    "hydro",
    "lu",
    "landslide",
    "julia",
];

#[test]
fn with_no_name_every_benchmark_gets_a_row() {
    let sandbox = Sandbox::new();
    let report = sandbox.run("bench --device cpu --budget 1e-9 --json", 0).json();
    let rows = report["benchmarks"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>(), NAMES);
    assert!(rows.iter().all(|row| row["skipped"] == true && row["verified"] == false), "{report}");
    assert_mentions(&sandbox.run("bench --device cpu --budget 1e-9", 0).stdout, &["wave: the time budget is spent"]);
    assert!(sandbox.list("").is_empty());
}

#[test]
fn the_landslide_says_when_it_lacks_its_data() {
    let sandbox = Sandbox::new();
    let bench = || sandbox.command("bench --device cpu --budget 1e-9");
    let without = expect_status(bench().env_remove("GRIDLARK_REFERENCE_DATA"), 0);
    assert_mentions(&without.stdout, &["landslide: the time budget is spent; it uses the built-in valley"]);
    let misplaced = expect_status(bench().env("GRIDLARK_REFERENCE_DATA", "nowhere"), 1);
    assert_mentions(&misplaced.stderr, &["cannot read nowhere/landslide/dem.asc"]);
}

#[test]
fn bad_arguments_are_named() {
    let sandbox = Sandbox::new();
    for (arguments, phrase) in [
        ("heat heet", &*format!("unknown benchmark `heet`: the names are {}", NAMES.join(", "))),
        ("--runs 0", "--runs"),
        ("--budget soon", "--budget"),
        ("--device reference", "too slow"),
        ("--precision f32", "--precision"),
        ("heat --device cpu --choose lanes=3", "lanes"),
        ("heat --device cpu --budget 1e-9", "heat did not run"),
    ] {
        assert_mentions(&sandbox.run(&format!("bench {arguments}"), 2).stderr, &[phrase]);
    }
}
