//! What the flags choose, and what the real readers find in the files.

use crate::sandbox::{Sandbox, assert_says, expect_status};

const ARRAYS: &str = "--save u,single,corner,flux,profile,count,odd,gauge,late --format vtk,netcdf,npy --every 0.7t";

#[test]
fn python_reads_every_kind_of_value_and_ranks_write_the_same_bytes() {
    let (sandbox, mut checks) = (Sandbox::new(), Vec::new());
    for (axes, folder) in [(1, "line"), (2, "sheet"), (3, "block")] {
        assert_says(
            &sandbox.run(&format!("--axes {axes} --out {folder} {ARRAYS}"), 0),
            "`gauge` is saved in the other",
        );
        checks.push(["series", folder]);
    }
    assert_eq!(sandbox.steps("sheet/diagnostics.csv"), [0, 3, 6, 7]);
    if let Some(command) = sandbox.on_ranks(3, &format!("--axes 3 --blocks 3x1x1 --out shared {ARRAYS}")) {
        expect_status(command, 0);
        sandbox.assert_same_results(["block", "shared"]);
        checks.push(["series", "shared"]);
    }
    sandbox.run("--out pictures --save u,swing,profile --format png,gif --every 4 --range u=30:80", 0);
    checks.push(["pictures", "pictures"]);
    sandbox.read_in_python(&checks);
}

/// Values of each size then lie across the ends of pages, where one rank's share gives way to another's.
#[test]
fn ranks_write_the_same_bytes_of_arrays_that_span_many_pages() {
    let sandbox = Sandbox::new();
    let flags = "--width 45001 --save odd,single,count --format vtk,netcdf,npy --every 1 --checkpoint-every 1";
    for more in ["--steps 1", "--steps 2 --resume"] {
        let Some(command) = sandbox.on_ranks(3, &format!("{flags} --out shared {more}")) else { return };
        expect_status(command, 0);
    }
    sandbox.run(&format!("{flags} --out alone --steps 2"), 0);
    sandbox.assert_same_results(["alone", "shared"]);
    assert!(sandbox.files("alone/checkpoints") == sandbox.files("shared/checkpoints"));
}

#[test]
fn with_no_flags_the_end_is_drawn_and_tabulated() {
    let sandbox = Sandbox::new();
    sandbox.run("", 0);
    let expected = "diagnostics.csv diagnostics.svg inputs/zoo.toml log-1.txt png/u_00000007.png run.json u.png";
    assert_eq!(sandbox.names("gridlark-out").join(" "), expected);
    assert_eq!(sandbox.read("gridlark-out/diagnostics.csv"), format!("step,time,third\n7,1.75,{:?}\n", 66.5 / 3.0));
}

#[test]
fn a_case_may_have_an_interval_which_the_flag_overrides() {
    let sandbox = Sandbox::new();
    for (flags, steps, is_animated) in [("", &[0, 4, 7][..], true), ("--every end", &[7], false)] {
        sandbox.run(&format!("--out out --usually-every 1 {flags}"), 0);
        assert_eq!(sandbox.steps("out/diagnostics.csv"), steps);
        assert_eq!(sandbox.path("out/u.gif").exists(), is_animated);
    }
}

#[test]
fn a_model_with_no_clock_counts_its_time_in_steps() {
    let sandbox = Sandbox::new();
    sandbox.run("--no-clock --every 4 --format csv --save late --out .", 0);
    let table = sandbox.read("diagnostics.csv");
    assert_eq!(Vec::from_iter(table.lines().map(|line| &line[..5])), ["step,", "0,0.0", "4,4.0", "7,7.0"]);
}

#[test]
fn bad_flags_are_refused_and_leave_no_trace() {
    let sandbox = Sandbox::new();
    for (flags, message) in [
        ("--save u,cornre", "no state or output named `cornre`; did you mean `corner`?"),
        ("--save temperature", "it has `u`, `corner`"),
        ("--save gauge --format vtk", "VTK images hold no values on points"),
        ("--save u --format csv", "CSV holds only scalars"),
        ("--save late --format png", "there is no field to save"),
        ("--every 1t --no-clock", "this model has no clock"),
        ("--usually-every 0", "must be positive"),
        ("--every 0.5", "a time such as 0.5t"),
        ("--format hdf5", "netcdf"),
        ("--range flux=0:1", "`flux`, which is not among the fields"),
        ("--range 1:0", "the lower first"),
    ] {
        assert_says(&sandbox.run(flags, 2), message);
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0, "{flags}");
    }
}
