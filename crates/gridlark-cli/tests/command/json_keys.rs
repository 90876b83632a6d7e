//! `--json` and `run.json` have every key that `json_keys.txt` lists. A release may add more.

use std::collections::HashSet;

use serde_json::Value;

use crate::sandbox::{Sandbox, expect_status};
use crate::stored_runs::{STORED, first_word, stored};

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
fn no_key_is_lost() {
    let mut offered = HashSet::new();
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

    let lost = Vec::from_iter(include_str!("json_keys.txt").lines().filter(|&key| !offered.contains(key)));
    assert!(lost.is_empty(), "programs may read these keys, but they are gone: {lost:#?}");
}
