//! Mistakes get a message and exit status 2, and leave the output folder alone.

use std::fs;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const HUGE_GRID: &str = "x_cells=3000000 y_cells=3000000";

#[test]
fn a_bad_deck_is_blamed_by_file_line_and_word() {
    for (line, word) in [
        ("state 3 density=1 geometry=rectangle xmin=0 ymin=0 xmax=1", "`ymax`"),
        ("state 3 density=1 geometry=circle xmin=1 ymin=1", "`radius`"),
        ("end_time=soon", "`soon`"),
        ("x_cells=0", "`x_cells`"),
        ("xmax=-1", "`xmax`"),
        ("state 3 density=-2 geometry=point xmin=1 ymin=1", "`density`"),
    ] {
        let sandbox = Sandbox::with_deck(line);
        let printed = sandbox.run("hydro --json", 2);
        assert_mentions(&printed.stderr, &["error: clover.in:5: ", word]);
        assert_eq!(printed.stdout, "");
        assert_eq!(sandbox.list(""), ["clover.in"]);
    }
}

#[test]
fn an_unknown_word_gets_a_suggestion_and_the_deck_runs() {
    let printed = Sandbox::with_deck("end_stpe=3").run("hydro --device reference --json", 0);
    assert_mentions(&printed.stderr, &["warning: clover.in:5: ", "`end_stpe`", "did you mean `end_step`?"]);
    assert_eq!(printed.json()["steps"], 12);
}

#[test]
fn bad_arguments_are_named() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("noise"), Vec::from_iter(0..=u8::MAX)).unwrap();
    for (arguments, phrase) in [
        ("missing.in", "cannot read the deck missing.in"),
        (".", "cannot read the deck ."),
        ("noise", "`*clover`"),
        ("--device gpu", "unknown device `gpu`"),
        ("--device opencl:99", "opencl:99"),
        ("--threads 0", "--threads"),
        ("--steps -1", "--steps"),
        ("--precision f16", "f32"),
        ("--choose colour=red", "`colour`"),
        ("--choose group_cost=much", "much"),
        ("--choose group_cost", "--choose"),
        ("--device cpu --choose lanes=3", "lanes"),
        ("--device reference --out noise/out", "cannot create the output folder noise/out"),
    ] {
        assert_mentions(&sandbox.run(&format!("hydro {arguments}"), 2).stderr, &[phrase]);
        assert_eq!(sandbox.list(""), ["noise"]);
    }
}

#[test]
fn a_missing_gpu_says_what_to_install_or_what_there_is() {
    let message = Sandbox::new().run("hydro --device cuda:99", 2).stderr;
    assert!(message.contains("driver") || message.contains("there is no cuda:99"), "{message}");
}

#[test]
fn a_missing_compiler_says_what_to_install() {
    // The grid is too large, so that `auto` compiles nothing on whichever device it turns to.
    let sandbox = Sandbox::with_deck(HUGE_GRID);
    for device in ["cpu", "auto"] {
        let printed = expect_status(&mut sandbox.without_compiler(&format!("hydro -q --device {device}")), 2);
        assert_mentions(&printed.stderr, &["`nonexistent`", "install gcc or clang"]);
    }
}

#[test]
fn too_large_a_grid_is_refused_with_the_bytes_and_spares_earlier_output() {
    let sandbox = Sandbox::with_deck(HUGE_GRID);
    fs::create_dir(sandbox.path("gridlark-out")).unwrap();
    fs::write(sandbox.path("gridlark-out/clover.out"), "earlier").unwrap();
    for device in ["cpu", "reference"] {
        let message = sandbox.run(&format!("hydro --quiet --device {device}"), 2).stderr;
        assert_mentions(&message, &[&format!("too large for {device}"), "bytes are free"]);
        let bytes: Vec<u64> = message.split(' ').filter_map(|word| word.parse().ok()).collect();
        let four_fields = 4 * 8 * 3_000_000_u64.pow(2);
        let [needed, free, devices] = bytes[..] else { panic!("{message}") };
        assert!(needed >= four_fields && free < needed, "{message}");
        assert!((needed..2 * needed).contains(&(devices * free)), "{message}");
    }
    assert_eq!(sandbox.list("gridlark-out"), ["clover.out"]);
    assert_eq!(sandbox.read("gridlark-out/clover.out"), "earlier");
}

#[test]
fn auto_tries_each_usable_device_in_turn_when_memory_is_short() {
    let sandbox = Sandbox::with_deck(HUGE_GRID);
    let listing = sandbox.run("devices --json", 0).json();
    let usable = listing["devices"].as_array().unwrap().iter().filter(|device| device["usable"] == true);
    let usable: Vec<&str> = usable.map(|device| device["name"].as_str().unwrap()).collect();

    let message = sandbox.run("hydro --quiet", 2).stderr;
    let refused = message.lines().filter_map(|line| Some(line.split_once("too large for ")?.1.split_once(": ")?.0));
    assert_eq!(refused.collect::<Vec<_>>(), usable, "{message}");
    assert_eq!(message.matches("; trying ").count(), usable.len() - 1, "{message}");
}

#[test]
fn an_unwritable_file_is_named() {
    for (file, status) in [("clover.out", 2), ("density.png", 1)] {
        let sandbox = Sandbox::with_deck("");
        // Permissions would not stop the superuser, but a folder in the way does.
        fs::create_dir_all(sandbox.path("gridlark-out").join(file)).unwrap();
        assert_mentions(&sandbox.run("hydro --device reference", status).stderr, &["cannot write", file]);
    }
}
