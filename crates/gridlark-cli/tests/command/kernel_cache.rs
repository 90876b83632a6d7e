//! Whatever state the kernel cache and the temporary folder are in, a run gives the right bits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const JULIA: &str = "julia --width 16 --height 8 --json --quiet";

fn expected_digest(sandbox: &Sandbox) -> Value {
    sandbox.run(&format!("{JULIA} --device reference --out expected"), 0).json()["digest"].take()
}

fn on_cpu(sandbox: &Sandbox, out: &str) -> Command {
    let mut command = sandbox.command(&format!("{JULIA} --device cpu --threads 1 --overwrite --out {out}"));
    command.env("GRIDLARK_CACHE", sandbox.path("cache"));
    command
}

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(mode)).unwrap();
}

/// A compiler at `name`, which leaves a file `compiled` in the working folder whenever it builds a library.
fn install_telltale(sandbox: &Sandbox, name: &str) {
    sandbox.write("script", "#!/bin/sh\ncase \"$*\" in *-shared*) touch compiled;; esac\nexec cc \"$@\"\n");
    // A file that this process has written may still be open in another test's child, and could then not be run.
    expect_status(Command::new("install").arg(sandbox.path("script")).arg(sandbox.path(name)), 0);
}

#[test]
fn sixteen_processes_fill_an_empty_cache_at_once() {
    let sandbox = &Sandbox::unoptimised();
    let expected = &expected_digest(sandbox);
    thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || {
                assert_eq!(expect_status(&mut on_cpu(sandbox, &format!("out{number}")), 0).json()["digest"], *expected);
            });
        }
    });
    let entries = sandbox.list("cache");
    assert!(!entries.is_empty() && entries.iter().all(|name| name.len() == 64), "{entries:?}");
}

#[test]
fn only_a_sound_and_private_cache_spares_the_compiler() {
    let sandbox = Sandbox::new();
    let expected = expected_digest(&sandbox);
    install_telltale(&sandbox, "telltale");
    let compiles = |warning: &str| {
        let printed = expect_status(on_cpu(&sandbox, "out").env("CC", sandbox.path("telltale")), 0);
        assert_eq!((&printed.json()["digest"], printed.stderr.is_empty()), (&expected, warning.is_empty()));
        assert_mentions(&printed.stderr, &[warning]);
        fs::remove_file(sandbox.path("compiled")).is_ok()
    };
    assert!(compiles("") && !compiles(""));

    for name in sandbox.list("cache") {
        let mut entry = fs::read(sandbox.path("cache").join(&name)).unwrap();
        entry[64] ^= 1;
        sandbox.write(&format!("cache/{name}"), entry);
    }
    assert!(compiles("") && !compiles(""));

    set_mode(&sandbox, "cache", 0o500);
    assert!(!compiles(""));
    set_mode(&sandbox, "cache", 0o777);
    assert!(compiles("other users can write to it"));

    // Unlike a mode, this stops root from writing too.
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    sandbox.write("cache", "");
    set_mode(&sandbox, "cache", 0o600);
    assert!(compiles("") && compiles(""));
}

#[test]
fn another_size_of_a_model_needs_no_compiler() {
    let sandbox = Sandbox::new();
    install_telltale(&sandbox, "telltale");
    let compiles = |[width, height]: [usize; 2]| {
        let states =
            "state 1 density=0.2 energy=1\nstate 2 density=1 energy=2.5 geometry=circle xmin=4 ymin=3 radius=1.5";
        sandbox.write(
            "deck.in",
            format!("*clover\n{states}\nx_cells={width} y_cells={height} xmax=13 ymax=9 end_step=2\n*endclover"),
        );
        let mut command = sandbox.command("hydro deck.in --device cpu --overwrite --out out");
        expect_status(command.env("GRIDLARK_CACHE", sandbox.path("cache")).env("CC", sandbox.path("telltale")), 0);
        fs::remove_file(sandbox.path("compiled")).is_ok()
    };
    assert_eq!([[60, 60], [128, 128], [151, 77], [200, 200]].map(compiles), [true, false, false, false]);
}

#[test]
fn odd_paths_reach_the_compiler_as_they_are() {
    const ODD: &str = "l'été \"$(touch injected)\"; -x, y";
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path(ODD)).unwrap();
    set_mode(&sandbox, ODD, 0o700);
    install_telltale(&sandbox, &format!("{ODD}/c c"));
    let mut command = on_cpu(&sandbox, "out");
    command.env("CC", sandbox.path(ODD).join("c c")).env("TMPDIR", sandbox.path(ODD));
    command.env("GRIDLARK_CACHE", sandbox.path(ODD).join("cache"));
    assert_eq!(expect_status(&mut command, 0).json()["digest"], expected_digest(&sandbox));
    assert_eq!(sandbox.list(ODD), ["c c", "cache"]);
    assert_eq!(sandbox.list("."), ["compiled", "expected", ODD, "out", "script"]);
}

#[test]
fn the_limit_drops_old_kernels_and_spares_what_was_precompiled() {
    let sandbox = Sandbox::new();
    let with_limit = |command: &mut Command, limit: &str| {
        expect_status(command.env("GRIDLARK_CACHE", sandbox.path("cache")).env("GRIDLARK_CACHE_MIB", limit), 0)
    };
    let other = "julia --width 24 --height 8 --device cpu --threads 1";
    with_limit(&mut sandbox.command(&format!("precompile {other}")), "0");
    let precompiled = sandbox.list("cache");

    assert_mentions(&with_limit(&mut on_cpu(&sandbox, "out"), "lots").stderr, &["GRIDLARK_CACHE_MIB", "`lots`"]);
    assert!(sandbox.list("cache").len() > precompiled.len());
    with_limit(on_cpu(&sandbox, "out").args(["--precision", "f32"]), "0.001");
    assert_eq!(sandbox.list("cache"), precompiled);
    with_limit(&mut sandbox.without_compiler(other), "0");
}
