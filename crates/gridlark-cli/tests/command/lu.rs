use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const CLASS_S: &str = include_str!("../../../gridlark-models/tests/models/lu/inputlu.data");

/// Class S, with these lines in place of its own.
fn with_input(changes: &[(usize, &str)]) -> Sandbox {
    let (sandbox, mut lines) = (Sandbox::new(), Vec::from_iter(CLASS_S.lines()));
    changes.iter().for_each(|&(number, text)| lines[number - 1] = text);
    sandbox.write("inputlu.data", lines.join("\r\n"));
    sandbox
}

#[test]
fn a_class_gets_the_official_report() {
    let printed = Sandbox::new().run("lu --class s --device cpu", 0);
    assert_mentions(
        &printed.stdout,
        &[
            " Size:   12x  12x  12\n Iterations:    50\n",
            " Time step   40\n Time step   50\n",
            " Verification being performed for class S\n",
            " Comparison of RMS-norms of residual\n           1   0.16196343210",
            " Verification Successful\n",
            " Class           =                        S\n",
            " Mop/s total     =",
            " Verification    =               SUCCESSFUL\n",
        ],
    );
}

#[test]
fn a_failed_verification_ends_with_status_1() {
    let printed = with_input(&[(12, "1.1")]).run("lu --device reference --json", 1);
    assert_mentions(&printed.stderr, &["Reading inputlu.data", "verification failed: 11 of the 11"]);
    let results = &printed.json()["results"];
    assert_eq!((results["class"].as_str(), results["verified"].as_bool()), (Some("S"), Some(false)));
}

#[test]
fn a_problem_of_no_class_is_solved_but_not_verified() {
    let printed = with_input(&[(6, "2"), (18, "6 7 8")]).run("lu inputlu.data --device reference", 0);
    assert_mentions(&printed.stdout, &["Unknown class", "No verification performed", "UNSUCCESSFUL"]);
}

#[test]
fn a_run_ends_at_the_first_test_that_its_residual_passes() {
    let sandbox = with_input(&[(3, "1 7"), (6, "500"), (15, "5*1.0"), (18, "6 6 6")]);
    let json = sandbox.run("lu --device reference --json", 0).json();
    let steps = json["steps"].as_u64().unwrap();
    let greatest = |json: &serde_json::Value| {
        json["results"]["residual"].as_array().unwrap().iter().map(|norm| norm.as_f64().unwrap()).fold(0.0, f64::max)
    };
    assert!(steps.is_multiple_of(7) && steps < 500 && greatest(&json) < 1.0, "{json}");
    assert!(greatest(&sandbox.run(&format!("lu --device reference --json --steps {}", steps - 7), 0).json()) >= 1.0);
}

#[test]
fn a_run_that_diverges_says_so() {
    let sandbox = with_input(&[(3, "1 10"), (6, "5000"), (9, "1e6"), (12, "1.99"), (18, "8 8 8")]);
    assert_mentions(
        &sandbox.run("lu --device reference", 1).stderr,
        &["step 63: `density` turns NaN at (0, 0, 0)", "shorter time step"],
    );
}

#[test]
fn a_resumed_class_is_still_verified() {
    let sandbox = Sandbox::new();
    sandbox.run("lu --class S --device cpu --steps 30 --checkpoint-every 30", 0);
    assert_eq!(sandbox.run("lu --class S --device cpu --resume --json", 0).json()["results"]["verified"], true);
}

#[test]
fn bad_input_is_refused_and_leaves_no_trace() {
    let sandbox = with_input(&[(18, "12 12 5")]);
    for (arguments, phrase) in [
        ("", "inputlu.data:18: nz must be at least 6"),
        ("missing.data", "cannot read missing.data"),
        ("--class F", "the classes are S, W, A, B, C, D and E"),
        ("--class S inputlu.data", "cannot be used with"),
    ] {
        assert_mentions(&sandbox.run(&format!("lu {arguments}"), 2).stderr, &[phrase]);
    }
    assert_eq!(sandbox.list("."), ["inputlu.data"]);
}

#[test]
fn a_grid_beyond_the_memory_is_told_how_many_devices_it_needs() {
    for size in ["3*1600", "3*6000", "1000000 1000000 6", "6 6 100000000"] {
        let printed = with_input(&[(18, size)]).run("lu --device cpu --threads 1", 2);
        assert_mentions(&printed.stderr, &["too large", "times as many devices like this one"]);
    }
}

#[test]
fn waiting_for_another_ranks_sweep_is_no_time_in_kernels() {
    let sandbox = Sandbox::new();
    let Some(mut command) = sandbox.on_ranks(2, "lu --class S --device cpu --json --profile") else { return };
    let report = expect_status(&mut command, 0).json();
    assert_eq!(report["results"]["verified"], true);
    assert_mentions(&report["profile"].to_string(), &["sweeps/wait"]);
    let kernels = report["profile"].as_array().unwrap().iter().filter(|it| !it["name"].to_string().contains("/wait"));
    let busy: f64 = kernels.map(|it| it["seconds"].as_f64().unwrap()).sum();
    assert!((busy / report["kernel_seconds_by_rank"][0].as_f64().unwrap() - 1.0).abs() < 1e-9, "{report}");
}
