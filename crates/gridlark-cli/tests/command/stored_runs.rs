//! The runs in `stored`, which release 1.0 wrote, still resume. Their files are never replaced.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

/// Each folder in `stored` has the input and the results of its command, with `--steps 5 --checkpoint-every 5`.
pub const STORED: [&str; 4] =
    ["hydro", "convection case.toml", "landslide --dem dem.asc --source source.asc", "lu inputlu.data"];

pub fn stored(model: &str) -> Sandbox {
    let (sandbox, all) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/stored"));
    expect_status(Command::new("cp").arg("-R").arg(all.join(model).join(".")).arg(sandbox.path("")), 0);
    sandbox
}

pub fn first_word(command: &str) -> &str {
    command.split(' ').next().unwrap()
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
