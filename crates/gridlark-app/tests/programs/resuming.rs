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

const EVERYTHING: &str = "--out out --format vtk,netcdf,npy,png,gif --every 2";

/// The files of `out`, but for earlier results and what a kill leaves.
fn results(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let is_result =
        |name: &str| !name.starts_with("earlier-") && ![".tmp", ".lock"].iter().any(|it| name.ends_with(it));
    sandbox.files("out").into_iter().filter(|(name, _)| is_result(name)).collect()
}

#[test]
fn each_resume_goes_on_from_the_end_of_the_last() {
    let sandbox = Sandbox::new();
    sandbox.run("--out out --format npy --every 2 --checkpoint-every 4 --steps 4", 0);
    sandbox.run("--out out --resume --steps 10 --gain 0.5", 0);
    assert_eq!(sandbox.names("out/checkpoints"), [4, 8, 10].map(|step| format!("step-{step:09}.ckpt")));
    let (table, arrays) = (sandbox.read("out/diagnostics.csv"), sandbox.files("out/npy"));

    assert_says(&sandbox.run("--out out --resume --steps 14 --gain 1", 0), "Resuming after step 10");
    assert!(sandbox.read("out/diagnostics.csv").starts_with(&table));
    assert!(arrays.iter().all(|(name, bytes)| sandbox.files("out/npy")[name] == *bytes));
    assert!(!sandbox.path("out/earlier-1").exists());
}

#[test]
fn a_resumed_run_ends_with_a_checkpoint_even_if_no_interval_was_ever_given() {
    let sandbox = Sandbox::new();
    sandbox.run("--out first --format csv --checkpoint-every 4 --steps 4", 0);
    sandbox.write("out/checkpoints/step-000000004.ckpt", "");
    fs::copy(
        sandbox.path("first/checkpoints/step-000000004.ckpt"),
        sandbox.path("out/checkpoints/step-000000004.ckpt"),
    )
    .unwrap();
    sandbox.run("--out out --format csv --resume --steps 9", 0);
    assert_eq!(sandbox.names("out/checkpoints"), [4, 9].map(|step| format!("step-{step:09}.ckpt")));
}

#[test]
fn going_back_keeps_the_folder_as_it_was() {
    let older = "--resume-from out/checkpoints/step-000000004.ckpt";
    for (first, status, second) in [
        // Even the same run would not save step 7 again, or the state before a failure.
        ("--steps 7", 0, format!("{older} --steps 8")),
        ("--steps 7", 0, format!("{older} --steps 7 --gain 1")),
        ("--steps 8 --fail-at 8", 1, "--resume --steps 5".to_owned()),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("{EVERYTHING} --checkpoint-every 4 {first}"), status);
        let before = results(&sandbox);
        assert_says(&sandbox.run(&format!("--out out {second}"), 0), "the folder as it was is kept in out/earlier-1");
        assert!(sandbox.files("out/earlier-1") == before, "{second}");
    }
}

#[test]
fn after_a_kill_only_the_same_run_needs_no_copy() {
    for (second, is_copied) in [("", false), ("--gain 1", true), ("--every 3", true), ("--steps 9", true)] {
        let (sandbox, flags) = (Sandbox::new(), "--axes 1 --format npy");
        sandbox.run(&format!("--out out {flags} --every 2 --checkpoint-every 4 --steps 4"), 0);
        drop(sandbox.start_endless(&format!("{flags} --resume --checkpoint-every 1000000000"), 8));
        let (before, rows) = (results(&sandbox), sandbox.steps("out/diagnostics.csv").len());
        match second {
            "--steps 9" => drop(sandbox.run(&format!("--out out {flags} --resume {second}"), 0)),
            _ => drop(sandbox.start_endless(&format!("{flags} --resume {second}"), rows + 1)),
        }
        assert_eq!(sandbox.path("out/earlier-1").exists(), is_copied, "{second}");
        assert!(!is_copied || sandbox.files("out/earlier-1") == before, "{second}");
    }
}

#[test]
fn changed_equations_are_refused_unless_they_are_allowed() {
    let sandbox = Sandbox::new();
    sandbox.run("--out out --format csv --checkpoint-every 4 --steps 4", 0);
    let before = sandbox.files("out");
    let refusal = sandbox.run("--out out --resume --factor 0.5", 2);
    assert_says(
        &refusal,
        "was made with other equations for `u`\nhelp: to go on with the new ones, add `--allow-changed",
    );
    assert!(sandbox.files("out") == before);

    let allowed = sandbox.run("--out out --resume --factor 0.5 --allow-changed-equations", 0);
    assert_says(&allowed, "warning: the equations for `u` have changed");
    assert!(!sandbox.run("--out out --resume --factor 0.5 --steps 9", 0).contains("equations"));
}

#[test]
fn a_table_that_has_lost_its_last_rows_is_reported() {
    for (lost_from, is_reported) in [("\n4,", true), ("\n6,", false)] {
        let sandbox = Sandbox::new();
        sandbox.run("--out out --format csv --every 0.5t --checkpoint-every 4 --fail-at 8 --steps 8", 1);
        let table = sandbox.read("out/diagnostics.csv");
        sandbox.write("out/diagnostics.csv", &table[..=table.find(lost_from).unwrap()]);
        let stderr = sandbox.run("--out out --resume --steps 8 --quiet", 0);
        let report = "out/diagnostics.csv has lost rows: they went up to step 7, but it ends at step 2";
        assert_eq!(stderr.contains(report), is_reported, "{stderr}");
        assert!(!sandbox.run("--out out --resume --steps 10", 0).contains("lost"));
    }
}
