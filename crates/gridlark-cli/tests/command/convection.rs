use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions};

fn with_case(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("case.toml"), keys.replace("; ", "\n")).unwrap();
    sandbox
}

#[test]
fn a_run_reports_its_diagnostics_and_leaves_a_picture_and_its_input() {
    let sandbox =
        with_case("kind = 'rayleigh_benard'; nx = 40; ny = 24; tau = 0.55; gravity = 0.0025; side_walls = true");
    let json = sandbox.run("convection case.toml --steps 1 --device reference --json", 0).json();
    assert_eq!((json["model"].as_str(), json["steps"].as_u64()), (Some("convection"), Some(1)));
    for (name, expected) in [("nusselt_bottom", 1.9166161900627385), ("heat_in_top", -0.015549838114064933)] {
        assert!((json["results"][name].as_f64().unwrap() - expected).abs() < 1e-10, "{json}");
    }
    assert!(sandbox.path("gridlark-out/temperature.png").is_file());
    assert_mentions(&sandbox.read("gridlark-out/diagnostics.csv"), &["step,time,mass,", "\n1,1"]);
    assert_eq!(sandbox.read("gridlark-out/inputs/case.toml"), sandbox.read("case.toml"));
}

#[test]
fn a_bad_case_is_refused_and_leaves_no_trace() {
    let sandbox = with_case("kind = 'rayleigh_taylor'; nx = 32; tua = 0.6");
    assert_mentions(&sandbox.run("convection case.toml", 2).stderr, &["case.toml:3:", "did you mean `tau`?"]);
    assert_mentions(&sandbox.run("convection missing.toml", 2).stderr, &["cannot read the case file missing.toml"]);
    assert_eq!(sandbox.list("."), ["case.toml"]);
}

#[test]
fn a_run_that_diverges_says_so_and_keeps_its_sound_checkpoints() {
    let sandbox =
        with_case("kind = 'rayleigh_taylor'; nx = 48; ny = 96; theta_bottom = 1.3; theta_top = 0.7; steps = 500");
    let printed = sandbox.run("convection case.toml --device cpu --checkpoint-every 20", 1);
    assert_mentions(&printed.stderr, &["warning: case.toml:5: `theta_top`", "the run diverged in step", "at (20, 68)"]);
    let record: Value = serde_json::from_str(&sandbox.read("gridlark-out/run.json")).unwrap();
    assert_eq!(record["legs"][0]["outcome"], "failed");
    assert!(sandbox.path("gridlark-out/temperature.png").is_file());

    let resumed = sandbox.run("convection case.toml --device cpu --resume --steps 0 --json", 0).json();
    let [sound, diverged] = [&resumed["steps"], &record["legs"][0]["last_step"]].map(|step| step.as_u64().unwrap());
    assert!(sound < diverged && diverged <= sound + 40, "{sound} and {diverged}");
    assert!(resumed["results"]["min_temperature"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_checkpoint_of_another_case_is_refused() {
    let sandbox = with_case("kind = 'periodic_box'; nx = 4; ny = 3; steps = 2");
    sandbox.run("convection case.toml --device reference --checkpoint-every 1", 0);
    fs::write(sandbox.path("case.toml"), sandbox.read("case.toml") + "\ntau = 0.7").unwrap();
    assert_mentions(&sandbox.run("convection case.toml --device reference --resume", 2).stderr, &["tau", "0.6", "0.7"]);
}

#[test]
fn a_failure_at_the_very_end_or_of_a_checkpoint_is_recorded() {
    let outcome = |sandbox: &Sandbox| {
        serde_json::from_str::<Value>(&sandbox.read("gridlark-out/run.json")).unwrap()["legs"][0]["outcome"].take()
    };
    let sandbox = with_case("kind = 'rayleigh_taylor'; nx = 4; ny = 6; width = 1e-320");
    assert_mentions(
        &sandbox.run("convection case.toml --device reference --steps 0", 1).stderr,
        &["the density falls to 0"],
    );
    assert_eq!(outcome(&sandbox), "failed");

    let sandbox = with_case("kind = 'periodic_box'; nx = 4; ny = 3; steps = 2");
    fs::create_dir(sandbox.path("gridlark-out")).unwrap();
    fs::write(sandbox.path("gridlark-out/checkpoints"), "not a folder").unwrap();
    sandbox.run("convection case.toml --device reference --checkpoint-every 1", 1);
    assert_eq!(outcome(&sandbox), "failed");
    sandbox.run("convection case.toml --resume --resume-from some.ckpt", 2);
}
