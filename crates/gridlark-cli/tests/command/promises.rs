//! The JSON keys that a release has had are still there, and what it stored still resumes.

#[path = "../../../../promises/keep.rs"]
mod keep;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

/// Each folder in `promises/stored` has the input and the results of its command, with `--steps 5 --checkpoint-every 5`.
const STORED: [&str; 4] =
    ["hydro", "convection case.toml", "landslide --dem dem.asc --source source.asc", "lu inputlu.data"];

fn stored(model: &str) -> Sandbox {
    let (sandbox, all) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../promises/stored"));
    expect_status(Command::new("cp").arg("-R").arg(all.join(model).join(".")).arg(sandbox.path("")), 0);
    sandbox
}

fn first_word(command: &str) -> &str {
    command.split(' ').next().unwrap()
}

/// The keys of `series` and `last_rows` are the names of files.
fn keys(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(object) if ![".series", ".last_rows"].iter().any(|key| path.ends_with(key)) => {
            object.iter().flat_map(|(key, value)| keys(&format!("{path}.{key}"), value)).collect()
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().flat_map(|item| keys(&format!("{path}[]"), item)).collect()
        }
        _ => vec![path.to_owned()],
    }
}

#[test]
fn stored_runs_resume_as_if_they_had_never_stopped() {
    for command in STORED {
        let sandbox = stored(first_word(command));
        let run = |flags: &str| sandbox.run(&format!("{command} --device reference --json {flags}"), 0);
        let record: Value = serde_json::from_str(&sandbox.read("gridlark-out/run.json")).unwrap();
        assert_eq!(run("--resume --steps 5").json()["digest"], record["legs"][0]["digest"], "{command}");

        let (resumed, unbroken) = (run("--resume --steps 8"), run("--out unbroken --steps 8"));
        assert!(resumed.stderr.contains("step 5"), "{resumed:?}");
        assert_eq!(resumed.json()["digest"], unbroken.json()["digest"], "{command}");
    }
}

#[test]
fn a_stored_run_hands_on_its_checkpointing_and_knows_its_last_row() {
    let sandbox = stored("convection");
    let table = sandbox.read("gridlark-out/diagnostics.csv");
    sandbox.write("gridlark-out/diagnostics.csv", table.split_inclusive('\n').next().unwrap());
    let stderr = sandbox.run("convection case.toml --device reference --resume --steps 11", 0).stderr;
    assert_mentions(&stderr, &["diagnostics.csv has lost rows: they went up to step 5, but none is left"]);
    assert_eq!(sandbox.list("gridlark-out/checkpoints"), [5, 10, 11].map(|step| format!("step-{step:09}.ckpt")));
}

/// The second resume is from this release's own checkpoint, which knows its equations.
#[test]
fn a_stored_run_can_be_extended_twice() {
    for command in STORED {
        let sandbox = stored(first_word(command));
        for steps in [6, 7] {
            let stderr = sandbox.run(&format!("{command} --device reference --resume --steps {steps}"), 0).stderr;
            assert_mentions(&stderr, &[&format!("Resuming after step {}", steps - 1)]);
        }
    }
}

#[test]
fn the_json_keys_are_as_promised() {
    let mut offered = Vec::new();
    let mut note = |sandbox: &Sandbox, command: &str, device: &str| {
        let mut run = sandbox.command(&format!("{command} {device} --json"));
        let printed = expect_status(run.env("GRIDLARK_CACHE", sandbox.path("cache")), 0);
        offered.extend(keys(&format!("{} ", first_word(command)), &printed.json()));
    };
    let (sandbox, reference, cpu) = (stored("convection"), "--device reference", "--device cpu");
    for command in STORED {
        note(&stored(first_word(command)), &format!("{command} --steps 2"), reference);
    }
    for kind in ["rayleigh_taylor", "rayleigh_benard", "sound_wave"] {
        sandbox.write("other.toml", format!("kind = '{kind}'\nnx = 8\nny = 8\nsteps = 1"));
        note(&sandbox, "convection other.toml", reference);
    }
    note(&Sandbox::new(), "hydro --test-problem 1", reference);
    sandbox.write("image.pgm", "P2 2 2 255 0 1 2 3");
    note(&sandbox, "sobel image.pgm", reference);
    note(&Sandbox::with_columns(), "solar columns.csv", reference);
    for command in ["julia", "explain julia --code", "tune julia --budget 0.001", "precompile julia"] {
        note(&sandbox, &format!("{command} --width 8{}", if command == "julia" { " --profile" } else { "" }), cpu);
    }
    note(&sandbox, "bench julia-small --runs 1", cpu);
    note(&sandbox, "devices", "");
    offered.extend(keys("run.json ", &serde_json::from_str(&sandbox.read("gridlark-out/run.json")).unwrap()));
    keep::assert_kept("json.txt", offered);
}
