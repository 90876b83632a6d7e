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

    // Timing must not decide a test, so there is time for one candidate only. The library tests the search.
    let printed = run("tune hydro --budget 0.000001 --choose prefetch=off --json");
    let tuning = printed.json();
    assert_eq!(tuning["default_seconds_per_step"], tuning["trials"][0]["seconds_per_step"]);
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
fn an_unwritable_cache_is_refused_before_any_search() {
    let sandbox = Sandbox::with_deck("");
    let printed =
        expect_status(sandbox.command("tune hydro").env("GRIDLARK_CACHE", sandbox.path("clover.in/cache")), 2);
    assert_mentions(&printed.stderr, &["GRIDLARK_CACHE"]);
    assert!(!printed.stderr.contains("ms a step") && !printed.stderr.contains("trying"), "{}", printed.stderr);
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
