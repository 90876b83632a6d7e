//! `gridlark landslide`: its results and its files.

use std::fs;

use gridlark_io::Raster;
use serde_json::json;

use crate::expected::{assert_results, reference_data};
use crate::needs::python_packages;
use crate::sandbox::{Sandbox, assert_mentions};

const HILLSIDE: &str = "landslide --dem hillside.asc --source scar.geojson --device cpu";

fn raster(sandbox: &Sandbox, name: &str) -> Raster {
    Raster::read(sandbox.path(name)).unwrap()
}

#[test]
fn tessina_has_the_thickness_that_opencal_finds() {
    let Some((sandbox, expected)) = reference_data("landslide") else { return };
    let dem = raster(&sandbox, "dem.asc");
    for (steps, flags) in [
        (0, "--dem dem.txt --source source.txt --cell-size 10 --steps 0"),
        (100, "--dem dem.asc --source source.asc --steps 100 --checkpoint-every 100"),
        (4000, "--dem dem.asc --source source.asc --resume"),
    ] {
        let report = sandbox.run(&format!("landslide {flags} --device cpu --json"), 0).json();
        let expected = &expected[format!("step_{steps}")];
        assert!(report["steps"] == steps && report["results"]["at_rest"] == false, "{report}");
        assert_results(&report, expected, &["raster"]);
        assert_results(&report, &json!({ "initial_volume_m3": 555_700.0, "lost_volume_m3": 0.0 }), &[]);

        let Some(exact) = expected["raster"].as_str().map(|name| raster(&sandbox, name)) else { continue };
        let found = raster(&sandbox, "gridlark-out/thickness.asc");
        assert_eq!((found.georeference(), found.nodata()), (dem.georeference(), Some(-9999.0)));
        for (cell, (&value, exact)) in found.values().iter().zip(exact.values()).enumerate() {
            assert_eq!(found.is_nodata(value), dem.is_nodata(dem.values()[cell]));
            assert!((value.max(0.0) - exact).abs() <= 1e-9, "step {steps}, cell {cell}: {value}, not {exact}");
        }
    }
}

#[test]
fn with_no_input_the_valley_is_run() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("landslide --device cpu --steps 20", 0);
    assert_mentions(&printed.stdout, &["still moving after step 20", "remaining + 0.0 m³ lost"]);
    assert!(printed.stderr.contains("built-in valley") && !printed.stderr.contains("warning"), "{printed:?}");
    assert_eq!(sandbox.list("gridlark-out"), ["arrival.tif", "landslide.png", "peak.tif", "run.json", "thickness.tif"]);
}

#[test]
fn the_volume_is_accounted_for_and_the_flow_comes_to_rest() {
    let sandbox = Sandbox::with_hillside();
    for (nodata, effect) in [("open", "counted as lost"), ("closed", "piles up")] {
        let printed = sandbox.run(&format!("{HILLSIDE} --nodata {nodata} --steps 100000 --json"), 0);
        assert_mentions(&printed.stderr, &["warning: the flow reached NODATA in step", effect]);
        let (report, arrival) = (printed.json(), raster(&sandbox, "gridlark-out/arrival.asc"));
        let result = |key: &str| report["results"][key].as_f64().unwrap();
        let [initial, remaining, lost] = ["initial_volume_m3", "volume_m3", "lost_volume_m3"].map(result);
        assert!(initial == 41.0 * 25.0 * 3.0 && ((remaining + lost) / initial - 1.0).abs() < 1e-12, "{report}");
        assert_eq!(lost > 0.0, nodata == "open");
        assert!(report["results"]["at_rest"] == true && report["steps"].as_u64() < Some(100_000), "{report}");
        assert_eq!(result("area_m2"), 25.0 * arrival.values().iter().filter(|&&step| step >= 0.0).count() as f64);
    }
}

#[test]
fn gdal_finds_the_maps_where_the_dem_is() {
    let Some(packages) = python_packages() else { return };
    let sandbox = Sandbox::with_hillside();
    let python = |arguments: &str| sandbox.python(&packages, "gdal_maps.py", arguments);
    python("convert");
    for (dem, out) in
        [("asc", "asc"), ("asc --raster-format tif", "asc-tif"), ("tif", "tif"), ("tif --raster-format asc", "tif-asc")]
    {
        sandbox.run(
            &format!("landslide --source scar.geojson --device cpu --steps 200 --out {out} --dem hillside.{dem}"),
            0,
        );
    }
    python("check asc asc-tif tif tif-asc");
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one_and_only_on_its_own_terrain() {
    let sandbox = Sandbox::with_hillside();
    let run = |flags: &str, status| sandbox.run(&format!("{HILLSIDE} --animate 60 --json {flags}"), status);
    let unbroken = run("--steps 150 --out unbroken", 0).json();
    run("--steps 120 --checkpoint-every 60", 0);
    for (flag, phrase) in [("--edge closed", "edge"), ("--nodata closed", "nodata"), ("--r 1", "`r`")] {
        assert_mentions(&run(&format!("--resume {flag}"), 2).stderr, &["cannot resume", phrase]);
    }
    for (file, [old, new], phrase) in
        [("scar.geojson", ["3.0", "3.1"], "source"), ("hillside.asc", [".5 ", ".6 "], "dem")]
    {
        let text = sandbox.read(file);
        sandbox.write(file, text.replacen(old, new, 1));
        assert_mentions(&run("--resume", 2).stderr, &["cannot resume", phrase]);
        sandbox.write(file, text);
    }

    let resumed = run("--steps 150 --resume", 0).json();
    assert_eq!((&resumed["digest"], &resumed["results"]), (&unbroken["digest"], &unbroken["results"]));
    for file in ["thickness.asc", "peak.asc", "arrival.asc", "landslide.png", "landslide.gif"] {
        let [first, second] = ["unbroken", "gridlark-out"].map(|out| fs::read(sandbox.path(out).join(file)).unwrap());
        assert!(first == second, "{file}");
    }
}

#[test]
fn a_resume_names_the_files_that_it_leaves_behind() {
    let sandbox = Sandbox::with_hillside();
    sandbox.run(&format!("{HILLSIDE} --steps 2 --checkpoint-every 2 --animate"), 0);
    let resumed = sandbox.run(&format!("{HILLSIDE} --steps 4 --resume --raster-format tif --colours grey"), 0);
    assert_mentions(&resumed.stderr, &["thickness.asc is not kept up to date", "landslide.gif is not kept up to date"]);
    assert!(!resumed.stderr.contains("do nothing"));
}

#[test]
fn no_input_is_lost_to_the_output() {
    let sandbox = Sandbox::with_hillside();
    sandbox.write("peak.prj", "mine");
    assert_mentions(&sandbox.run(&format!("{HILLSIDE} --out . --overwrite"), 2).stderr, &["peak.prj is in the way"]);
    assert_eq!(sandbox.read("peak.prj"), "mine");

    fs::remove_file(sandbox.path("peak.prj")).unwrap();
    sandbox.run(&format!("{HILLSIDE} --out . --steps 5"), 0);
    let first = sandbox.read("thickness.asc");
    let again = "landslide --dem hillside.asc --source thickness.asc --device cpu --steps 5 --out . --overwrite";
    assert_mentions(&sandbox.run(again, 0).stderr, &["the input thickness.asc is an earlier run's result"]);
    assert!(sandbox.read("earlier-1/thickness.asc") == first && sandbox.read("thickness.asc") != first);
}
