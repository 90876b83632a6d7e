//! `gridlark explain`.

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_mentions};

fn plan(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.run(&format!("explain {arguments} --device cpu --untuned --json"), 0).json()
}

#[test]
fn a_deck_is_explained_with_its_source_and_no_output() {
    let sandbox = Sandbox::with_deck("");
    let (brief, full) = (plan(&sandbox, "hydro"), plan(&sandbox, "hydro clover.in --source"));
    assert!(brief["model"] == "hydro" && brief["cells"] == 48 && brief.get("source").is_none(), "{brief}");
    assert_eq!(brief["kernels"], full["kernels"]);

    let (kernel, source) = (full["kernels"][0]["name"].as_str().unwrap(), full["source"].as_str().unwrap().trim_end());
    let table = sandbox.run("explain hydro --device cpu", 0).stdout;
    assert!(table.contains(kernel) && !table.contains(source), "{table}");
    assert!(sandbox.run("explain hydro --device cpu --source", 0).stdout.contains(source));
    assert_eq!(sandbox.list(""), ["clover.in"]);
}

#[test]
fn each_benchmark_is_a_model_of_its_own_size_and_precision() {
    let sandbox = Sandbox::new();
    for (name, cells, precision) in [
        ("hydro", 3840 * 3840, "f64"),
        ("hydro-small", 960 * 960, "f64"),
        ("heat", 4096 * 4096, "f64"),
        ("wave", 384 * 384 * 384, "f32"),
        ("elastic3d", 192 * 192 * 192, "f32"),
        ("landslide", 3730 * 3593, "f64"),
        ("sobel", 8192 * 8192, "f64"),
        ("julia", 15000 * 15000, "f64"),
    ] {
        let plan = plan(&sandbox, name);
        assert!(plan["model"] == name && plan["cells"] == cells && plan["precision"] == precision, "{plan}");
    }
}

#[test]
fn the_landslide_keeps_its_own_source_flag() {
    let plan = plan(&Sandbox::with_hillside(), "landslide --dem hillside.asc --source scar.geojson --code");
    assert!(plan["cells"] == 48 * 40 && plan["source"].is_string(), "{plan}");
}

#[test]
fn the_model_is_shown_after_each_pass() {
    let sandbox = Sandbox::new();
    let passes = |flag| plan(&sandbox, &format!("heat {flag}"))["passes"].as_array().unwrap().clone();
    let all = passes("--ir");
    let names = Vec::from_iter(all.iter().map(|it| it["pass"].as_str().unwrap()));
    assert!(names.starts_with(&["lower", "expand_math"]) && names.ends_with(&["plan", "kernels", "host"]), "{names:?}");
    assert_eq!(passes("--ir=host"), all[all.len() - 1..]);
}

#[test]
fn precision_and_choices_change_the_plan() {
    let sandbox = Sandbox::new();
    let [double, single] = ["f64", "f32"].map(|precision| {
        let plan = plan(&sandbox, &format!("heat --precision {precision} --choose steps_per_pass=1"));
        plan["bytes_per_step"].as_f64().unwrap()
    });
    assert!((double / single - 2.0).abs() < 0.2, "{double} and {single}");

    let repeated = plan(&sandbox, "heat --choose steps_per_pass=4,prefetch=off --choose steps_per_pass=2");
    assert_eq!(repeated["steps_per_pass"], 2);
    assert_mentions(repeated["choices"].as_str().unwrap(), &["prefetch=off"]);
}

#[test]
fn bad_arguments_are_named() {
    let sandbox = Sandbox::new();
    for (arguments, phrase) in [
        ("", "hydro-small"),
        ("heet", "'heat'"),
        ("heat plate.in", "plate.in"),
        ("hydro missing.in", "cannot read the deck missing.in"),
        ("heat --device reference", "interpreter"),
        ("heat --steps 3", "--steps"),
    ] {
        assert_mentions(&sandbox.run(&format!("explain {arguments}"), 2).stderr, &[phrase]);
    }
}
