//! `gridlark tune`, and what later commands make of it.

use std::fs;

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

#[test]
fn tuned_choices_are_used_unless_overridden_or_ignored() {
    let sandbox = Sandbox::with_deck("");
    let run = |arguments: &str| {
        let mut command = sandbox.command(&format!("{arguments} --device cpu"));
        expect_status(command.env("GRIDLARK_CACHE", sandbox.path("cache")), 0)
    };
    assert!(!run("explain hydro").stderr.contains("tuned"));

    // Which candidate wins is a matter of timing, but a forced choice is a part of all of them.
    let printed = run("tune hydro --budget 0.01 --choose prefetch=off --json");
    let tuning = printed.json();
    assert!(tuning["best_seconds_per_step"].as_f64().unwrap() <= tuning["default_seconds_per_step"].as_f64().unwrap());
    assert_eq!(printed.stderr.matches("ms a step").count(), tuning["trials"].as_array().unwrap().len());
    assert_eq!(sandbox.list(""), ["cache", "clover.in"]);

    assert_mentions(&run("hydro").stderr, &["Using tuned choices", tuning["best"].as_str().unwrap()]);
    let overridden = run("explain hydro --json --choose prefetch=on").json();
    assert_mentions(overridden["choices"].as_str().unwrap(), &["prefetch=on"]);
    for unaffected in ["explain hydro --untuned", "explain hydro --precision f32", "explain hydro-small"] {
        assert!(!run(unaffected).stderr.contains("tuned"), "{unaffected}");
    }

    // When a run ends is no part of the model, so CloverLeaf's decks share the tuning of the benchmarks.
    fs::write(sandbox.path("sooner.in"), sandbox.read("clover.in").replace("end_step=12", "end_time=0.5")).unwrap();
    assert_mentions(&run("explain hydro sooner.in").stderr, &["Using tuned choices"]);
}

#[test]
fn bad_arguments_are_named() {
    let sandbox = Sandbox::new();
    for (arguments, phrase) in [
        ("nothing", "'nothing'"),
        ("heat --budget 0", "seconds, above 0"),
        ("heat --budget -1", "seconds, above 0"),
        ("heat --budget nan", "seconds, above 0"),
        ("heat --budget 1e30", "at most"),
        ("heat --choose colour=red", "`colour`"),
        ("heat --device reference", "interpreter"),
    ] {
        assert_mentions(&sandbox.run(&format!("tune {arguments}"), 2).stderr, &[phrase]);
    }
}
