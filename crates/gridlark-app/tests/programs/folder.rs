//! The record of a run, and what becomes of files that are there before it.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_says};

#[test]
fn the_record_says_how_the_results_were_made() {
    let sandbox = Sandbox::new();
    sandbox.run("--out out --format csv --input chosen", 0);
    let leg = &sandbox.legs("out")[0];
    let keys = ["model", "version", "ranks", "settings", "inputs", "outcome", "last_step"];
    let version = env!("CARGO_PKG_VERSION");
    let expected = json!(["zoo", version, 1, { "axes": "2" }, ["inputs/zoo.toml"], "finished", 7]);
    assert_eq!(json!(keys.map(|key| &leg[key])), expected);
    assert_says(leg["device"].as_str().unwrap(), "reference");
    assert_eq!(leg["command"][0], std::env::current_exe().unwrap().to_str().unwrap());
    assert_eq!(sandbox.read("out/inputs/zoo.toml"), "chosen");
}

#[test]
fn earlier_results_are_moved_aside_or_deleted_and_other_files_stay() {
    let sandbox = Sandbox::new();
    let strangers = ["checkpoints/weights.pt", "log-mine.txt", "notes.txt", "npy/u_mine.npy", "v.png"];
    sandbox.run("--out . --format npy,vtk --every 4 --checkpoint-every 4", 0);
    let first = sandbox.files("");
    assert!(first.contains_key("log-1.txt") && first.keys().any(|name| name.starts_with("checkpoints/")));
    strangers.iter().for_each(|name| sandbox.write(name, "mine"));

    assert_says(&sandbox.run("--out . --format csv", 0), "The last run's results are kept in ./earlier-1");
    assert!(sandbox.files("earlier-1") == first);
    assert!(!sandbox.path("vti").exists());
    assert_says(&sandbox.run("--out . --format npy", 0), "earlier-2");

    assert_eq!(sandbox.run("--out . --format csv --overwrite --quiet", 0), "");
    assert!(!sandbox.path("earlier-3").exists() && !sandbox.path("npy/u_00000007.npy").exists());
    assert_eq!(strangers.map(|name| sandbox.read(name)), ["mine"; 5]);
}

#[test]
fn a_file_in_the_way_that_no_run_wrote_is_never_replaced() {
    for name in ["run.json", "diagnostics.csv", "log-7.txt"] {
        let sandbox = Sandbox::new();
        sandbox.write(name, r#"{"legs": [], "series": {}, "files": ["*"]}"#);
        let before = sandbox.files("");
        assert_says(&sandbox.run("--out . --overwrite", 2), &format!("{name} is in the way"));
        assert!(sandbox.files("") == before);
    }
}

#[test]
fn a_folder_has_one_run_at_a_time_until_that_dies() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_endless("--format csv --every 1000", 1);
    assert_says(&sandbox.run("--out out --overwrite", 2), "another run is writing to out");
    drop(running);
    sandbox.run("--out out --format csv", 0);
    assert_eq!(sandbox.legs("out/earlier-1")[0]["outcome"], "unfinished");
}
