//! Series go on across a resume, with nothing lost or repeated.

use std::collections::BTreeMap;
use std::fs;

use crate::sandbox::{Sandbox, assert_says, expect_status};

#[test]
fn a_killed_run_is_readable_and_resumes_to_the_files_of_an_unbroken_one() {
    let sandbox = Sandbox::new();
    let flags = "--axes 1 --save u,flux --format vtk,netcdf,npy --every 0.5t --checkpoint-every 5";
    let mut checks = Vec::new();
    for (more, resume, copy) in [(6, "", "first"), (5, "--resume", "second"), (2, "--resume", "third")] {
        let rows = sandbox.steps("out/diagnostics.csv").len() + more;
        drop(sandbox.start_endless(&format!("{flags} {resume}"), rows));
        for (name, bytes) in sandbox.files("out") {
            sandbox.write(&format!("{copy}/{name}"), "");
            fs::write(sandbox.path(copy).join(name), bytes).unwrap();
        }
        checks.push(["series", copy]);
    }
    let flags = format!("{flags} --steps {}", sandbox.steps("out/diagnostics.csv").last().unwrap() + 9);
    let last = format!("{flags} --out out --resume");
    expect_status(sandbox.on_ranks(2, &last).unwrap_or_else(|| sandbox.command(&last)), 0);
    sandbox.run(&format!("{flags} --out unbroken"), 0);
    sandbox.assert_same_results(["out", "unbroken"]);
    assert_eq!(sandbox.legs("out").as_array().unwrap().len(), 4);
    sandbox.read_in_python(&checks);
}

#[test]
fn what_came_after_the_checkpoint_is_dropped_and_redone() {
    let sandbox = Sandbox::new();
    let flags = "--save swing --format vtk,netcdf,npy,png,gif --every 2 --checkpoint-every 3";
    sandbox.run(&format!("{flags} --out out --fail-at 6"), 1);
    assert_eq!(sandbox.steps("out/diagnostics.csv"), [0, 2, 4, 5]);
    // The flags for outputs are inherited.
    let last = "--out out --resume-from out/checkpoints/step-000000003.ckpt";
    expect_status(sandbox.on_ranks(2, last).unwrap_or_else(|| sandbox.command(last)), 0);
    sandbox.run(&format!("{flags} --out unbroken"), 0);
    sandbox.assert_same_results(["out", "unbroken"]);
    let legs = sandbox.legs("out");
    assert_eq!([&legs[0]["outcome"], &legs[1]["outcome"]], ["failed", "finished"]);
    assert_says(legs[0]["error"].as_str().unwrap(), "step 6: it was told to fail");

    sandbox.run("--out unbroken --resume", 0);
    sandbox.assert_same_results(["out", "unbroken"]);
}

#[test]
fn other_contents_begin_other_files_and_the_old_are_kept() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| sandbox.run(&format!("--out out --every 2 --checkpoint-every 2 {flags}"), 0);
    run("--save u --format vtk,netcdf,npy --steps 4");
    let first = sandbox.files("out");
    run("--save flux,late --format vtk,netcdf --steps 8 --resume --input changed");
    let second = sandbox.files("out");
    for name in ["diagnostics.csv", "fields.nc", "fields.pvd", "npy/u_00000004.npy", "inputs/zoo.toml"] {
        assert!(first[name] == second[name], "{name}");
    }
    assert!(second.contains_key("fields-2.nc") && second.contains_key("vti/fields-2_00000008.vti"));
    assert_eq!(sandbox.read("out/inputs/leg2-zoo.toml"), "changed");

    run("--save u --steps 10 --resume");
    assert_eq!(sandbox.steps("out/diagnostics.csv"), [0, 2, 4, 10]);
    assert_eq!(sandbox.steps("out/diagnostics-2.csv"), [6, 8]);
}

#[test]
fn a_damaged_series_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.run("--out out --format netcdf,gif --checkpoint-every 7", 0);
    for name in ["out/fields.nc", "out/u.gif", "out/diagnostics.csv"] {
        sandbox.write(name, "not what was written");
        assert_says(&sandbox.run("--out out --resume", 2), &format!("{name}: it is damaged"));
        assert_eq!(sandbox.read(name), "not what was written");
        fs::remove_file(sandbox.path(name)).unwrap();
    }
    sandbox.run("--out out --resume", 0);
}

#[test]
fn a_resume_that_is_refused_drops_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("--out out --format vtk,netcdf,npy,png,gif --every 2 --checkpoint-every 4 --steps 8", 0);
    let results = || BTreeMap::from_iter(sandbox.files("out").into_iter().filter(|(name, _)| name != "run.json"));
    let whole = results();
    for name in ["u.gif", "fields.nc", "diagnostics.csv"] {
        let path = sandbox.path("out").join(name);
        let kept = if name.ends_with("csv") {
            sandbox.read("out/diagnostics.csv").find("\n4,").unwrap() + 4
        } else {
            whole[name].len() / 3
        };
        fs::write(&path, &whole[name][..kept]).unwrap();
        let refusal = sandbox.run("--out out --resume-from out/checkpoints/step-000000004.ckpt --steps 8", 2);
        assert_says(&refusal, &format!("{name}: it is damaged"));
        fs::write(&path, &whole[name]).unwrap();
        assert!(results() == whole, "{name}");
    }
}
