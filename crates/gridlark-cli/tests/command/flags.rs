//! The flags and subcommands that belong to no model.

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

#[test]
fn help_and_version() {
    let sandbox = Sandbox::new();
    assert_mentions(&sandbox.run("--help", 0).stdout, &["hydro", "bench", "explain", "tune", "devices", "Exit status"]);
    assert_mentions(
        &sandbox.run("hydro --help", 0).stdout,
        &["CloverLeaf", "[DECK]", "--device", "cuda[:N]", "steps_per_pass"],
    );
    assert_eq!(sandbox.run("--version", 0).stdout, format!("gridlark {}\n", env!("CARGO_PKG_VERSION")));
    assert_mentions(&sandbox.run("", 2).stderr, &["Usage"]);
}

#[test]
fn bash_completes_subcommands_flags_and_their_values() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash", 0).stdout);
    for (words, completed) in
        [("conv", "convection"), ("hydro --checkp", "--checkpoint-every"), ("lu --format net", "netcdf")]
    {
        let last = words.split(' ').count();
        let ask = format!(
            ". ./script; COMP_WORDS=(gridlark {words}) COMP_CWORD={last}
            _gridlark gridlark ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        let mut bash = std::process::Command::new("bash");
        assert_eq!(
            crate::sandbox::expect_status(bash.args(["-c", &ask]).current_dir(sandbox.path("")), 0).stdout.trim(),
            completed
        );
    }
}

#[test]
fn devices_lists_what_is_usable_and_what_the_rest_need() {
    let sandbox = Sandbox::new();
    assert_mentions(&sandbox.run("devices", 0).stdout, &["\ncpu ", "\ncuda", "\nopencl", "\nreference ", "default"]);

    let listing = expect_status(&mut sandbox.without_compiler("devices --json"), 0).json();
    let cpu = listing["devices"].as_array().unwrap().iter().find(|device| device["name"] == "cpu").unwrap();
    assert_eq!(cpu["usable"], false);
    assert_mentions(cpu["problem"].as_str().unwrap(), &["install gcc or clang"]);
}

#[test]
fn quiet_leaves_only_warnings_and_json() {
    let printed = Sandbox::with_deck("").run("hydro --device reference --quiet", 0);
    assert_eq!([printed.stdout, printed.stderr], ["", ""]);

    let printed = Sandbox::with_deck("").run("hydro --device reference --quiet --json --profile", 0);
    assert_eq!(printed.json()["steps"], 12);
    assert_mentions(&printed.stderr, &["warning: the profile is empty"]);
    assert_eq!(printed.stderr.lines().count(), 1);
}

#[test]
fn threads_change_the_cpu_and_not_the_digest() {
    let sandbox = Sandbox::with_deck("");
    let interpreted = sandbox.run("hydro --json --device reference --threads 3", 0);
    assert_mentions(&interpreted.stderr, &["`--threads` has no effect on reference"]);

    let compiled = sandbox.run("hydro --json --device cpu --threads 3", 0).json();
    assert_mentions(compiled["device"].as_str().unwrap(), &["3 threads"]);
    assert_eq!(compiled["digest"], interpreted.json()["digest"]);

    let automatic = sandbox.run("hydro --threads 3", 0).stderr;
    assert_ne!(automatic.contains("3 threads"), automatic.contains("has no effect"), "{automatic}");
}

#[test]
fn a_profile_accounts_for_the_steps_and_leaves_the_digest() {
    let plain = Sandbox::with_deck("").run("hydro --device reference --json", 0).json();
    let profiled = Sandbox::with_deck("").run("hydro --device cpu --json --profile", 0).json();
    assert!(plain.get("profile").is_none() && profiled["digest"] == plain["digest"], "{profiled}");
    let kernels = profiled["profile"].as_array().unwrap();
    let total = |key: &str| kernels.iter().map(|kernel| kernel[key].as_f64().unwrap()).sum::<f64>();
    assert!((total("share") - 1.0).abs() < 1e-9 && total("launches") >= 12.0 && total("bytes") > 0.0, "{profiled}");

    let sandbox = Sandbox::with_deck("profiler_on");
    let table = ["SHARE", "LAUNCHES", "GB/s", kernels[0]["name"].as_str().unwrap()];
    assert_mentions(&sandbox.run("hydro --device cpu", 0).stdout, &table);
    assert_mentions(&sandbox.read("gridlark-out/clover.out"), &table);
}

#[test]
fn choices_reach_the_run_and_leave_the_digest() {
    let sandbox = Sandbox::with_deck("");
    let interpreted = sandbox.run("hydro --json --device reference --choose group_cost=0", 0);
    assert_mentions(&interpreted.stderr, &["`--choose` has no effect on reference"]);

    let [fused, unfused] = ["", "--choose group_cost=0"]
        .map(|flag| sandbox.run(&format!("hydro --json --device cpu --profile {flag}"), 0).json());
    assert_eq!(unfused["digest"], interpreted.json()["digest"]);
    assert!(unfused["profile"].as_array().unwrap().len() > fused["profile"].as_array().unwrap().len());
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = Sandbox::with_deck("");
    for arguments in ["hydro --device reference", "hydro --device reference --json", "devices", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        expect_status(sandbox.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer), 0);
    }
}

#[test]
fn colours_for_no_field_earn_a_warning() {
    let printed = Sandbox::new().run("lu --steps 1 --device reference --colours grey", 0);
    assert_mentions(&printed.stderr, &["`--colours` do nothing"]);
}

#[test]
fn the_models_run_in_turn_with_no_input_and_no_warning_and_keep_their_results() {
    let sandbox = Sandbox::new();
    let models = [
        ("hydro --steps 1 --device reference", "density.png"),
        ("convection --steps 1 --device reference", "temperature.png"),
        ("lu --steps 1 --device reference", "run.json"),
        ("solar --device cpu", "levels.csv"),
        ("landslide --steps 1 --device reference", "landslide.png"),
        ("sobel --device reference", "sobel.png"),
        ("julia --device cpu", "julia.png"),
    ];
    for (command, _) in models {
        let printed = sandbox.run(command, 0);
        assert!(!printed.stderr.contains("warning"), "{command}: {printed:?}");
    }
    for (number, (_, file)) in (1..).zip(models) {
        let folder =
            if number < models.len() { format!("gridlark-out/earlier-{number}") } else { "gridlark-out".into() };
        assert!(sandbox.path(&folder).join(file).is_file(), "{folder} lacks {file}");
    }
}
