//! `gridlark landslide`: what it refuses, and what it warns of.

use serde_json::json;

use crate::expected::assert_results;
use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const DEM: &str = "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -9999\n9 8 -9999\n7 6 5\n";
const SOURCE: &str = "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -1\n2 0 -1\n0 0 0\n";
const SQUARE: &str = r#"{"type": "Polygon", "coordinates": [[[100, 200], [120, 200], [120, 220], [100, 220]]]}"#;
const FILES: &str = "--dem dem.asc --source source.asc";

fn with_files(dem: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    [("dem.asc", dem), ("source.asc", source), ("square.geojson", SQUARE)]
        .iter()
        .for_each(|it| sandbox.write(it.0, it.1));
    sandbox
}

/// With no compiler, a refusal that came after compiling would have another message.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, flags: &str, phrases: &[&str]) {
    let printed = expect_status(&mut sandbox.without_compiler(&format!("landslide {flags} --device cpu")), 2);
    assert_mentions(&printed.stderr, phrases);
    assert_eq!(sandbox.list(""), ["dem.asc", "source.asc", "square.geojson"]);
}

#[test]
fn a_bad_source_is_named_with_its_cell_or_line() {
    for (old, new, phrase) in [
        ("ncols 3\nnrows 2", "ncols 2\nnrows 3", "their sizes are 2 rows of 3 columns and 3 rows of 2"),
        ("xllcorner", "xllcenter", "corners are (100, 200) and (95, 200)"),
        ("cellsize 10", "cellsize 5", "cells are 10 × 10 and 5 × 5"),
        ("0 0 0", "0 -2 0", "row 1, column 1 (x = 115, y = 205): -2.0 is a negative thickness"),
        ("0 0 0", "0 0 inf", "inf"),
        ("0 0 0", "0 0 -9999", "-9999.0 looks like a marker, but is not the file's NODATA value"),
        ("2 0 -1", "2 0 3", "row 0, column 2 (x = 125, y = 215): 3.0 m of material lies on NODATA in dem.asc"),
        ("2 0 -1", "0 nan -1", "has no material"),
        ("0 0 0", "0 0", "it ends before row 1, column 2"),
        ("0 0 0", "0 0 0 0", "line 8"),
        ("0 0 0", "0 zero 0", "line 8"),
        ("ncols 3\nnrows 2", "ncols 30000\nnrows 20000", "the header promises"),
        ("ncols 3\nnrows 2", "ncols 3000000\nnrows 2000000", "its header promises"),
    ] {
        assert_refused(&with_files(DEM, &SOURCE.replace(old, new)), FILES, &["source.asc", phrase]);
    }
}

#[test]
fn a_bad_altitude_is_named_with_its_cell() {
    for (altitude, flags, phrase) in [
        ("-inf", "", "inf"),
        ("-3.4e38", "", "row 1, column 1 (x = 115, y = 205): -3.4e38 looks like a marker"),
        ("-32768", "", "-a_nodata -32768.0 dem.asc dem-converted.tif"),
        ("2e7", "", "20000000.0 is not an altitude"),
        ("nan", "--nodata value", "row 1, column 1 (x = 115, y = 205): NaN is not an altitude"),
    ] {
        let sandbox = with_files(&DEM.replace(" 6 ", &format!(" {altitude} ")), SOURCE);
        assert_refused(&sandbox, &format!("{FILES} {flags}"), &["dem.asc", phrase]);
    }
}

#[test]
fn bad_flags_are_named() {
    let sandbox = with_files(DEM, SOURCE);
    for flag in
        ["--epsilon -1e-3", "--epsilon nan", "--r 0", "--r 1.1", "--r nan", "--rest inf", "--edge value", "--animate 0"]
    {
        assert_refused(&sandbox, &format!("{FILES} {flag}"), &["invalid value", flag.split(' ').next().unwrap()]);
    }
    for (flags, phrase) in [
        ("--dem dem.asc", "--source"),
        ("--source source.asc", "--dem"),
        ("--dem missing.tif --source source.asc", "cannot read missing.tif"),
        ("--dem dem.asc --source source.asc --thickness 2", "`--thickness` is for polygons"),
        ("--dem dem.asc --source source.asc --cell-size 5", "dem.asc has cells of 10 × 10"),
        ("--dem dem.asc --source source.asc --negate-source", "row 0, column 0"),
        ("--dem dem.asc --source square.geojson", "give a thickness with `--thickness`"),
        ("--dem dem.asc --source square.geojson --source-unit ft", "`--source-unit` is for rasters"),
        ("--dem dem.asc --source square.geojson --thickness 0", "above 0"),
    ] {
        assert_refused(&sandbox, flags, &[phrase]);
    }
}

#[test]
fn sources_of_every_kind_give_their_volume() {
    for (dem, source, flags, volume) in [
        (DEM, SOURCE, "source.asc", 200.0),
        (DEM, &SOURCE.replace("2 0 -1", "-2 0 -1"), "source.asc --negate-source", 200.0),
        (DEM, &format!("\u{FEFF}{}", SOURCE.replace("2 0 -1", "2,5 0 -1")), "source.asc", 250.0),
        (DEM, SOURCE, "source.asc --source-unit cm", 2.0),
        (
            &DEM.replace("size 10", "size 0.005").replace("200", "0"),
            "2 0 0\n0 0 0",
            "source.asc --cell-size 0.005",
            5e-5,
        ),
        (DEM, SOURCE, "square.geojson --thickness 1.5", 600.0),
        ("9 8 7\n7 6 5", "2 0 0\n0 0 0", "source.asc --cell-size 3", 18.0),
    ] {
        let line = format!("landslide --dem dem.asc --source {flags} --steps 0 --device reference --json");
        let report = with_files(dem, source).run(&line, 0).json();
        assert_results(&report, &json!({ "initial_volume_m3": volume, "volume_m3": volume, "runout_m": 0.0 }), &[]);
    }
}

#[test]
fn a_dem_whose_cells_are_not_known_squares_is_refused_with_the_cure() {
    let edited = |old, new| with_files(&DEM.replace(old, new), &SOURCE.replace(old, new));
    let in_degrees = edited("yllcorner 200\ncellsize 10", "yllcorner 60\ncellsize 0.001");
    let cure = "gdalwarp -s_srs EPSG:4326 -t_srs EPSG:32647 -tr 79 79 -r bilinear";
    assert_refused(&in_degrees, FILES, &["its cells of 0.001 look like degrees", cure, "`--cell-size 0.001`"]);
    assert_refused(&edited("yllcorner 200\ncellsize 10", "yllcorner 47\ncellsize 0.05"), FILES, &["look like degrees"]);
    assert_refused(
        &edited("cellsize 10", "dx 10\ndy 20"),
        FILES,
        &["10.00 × 20.00 m on the ground", "gdalwarp -tr 10 10"],
    );
}

#[test]
fn a_dem_with_no_cell_size_has_cells_of_one_metre_and_says_so() {
    let printed =
        with_files("9 8\n7 6", "3 0\n0 0").run(&format!("landslide {FILES} --steps 0 --device reference --json"), 0);
    assert!(printed.stderr.contains("for cells of 1 m; set it with `--cell-size`"), "{}", printed.stderr);
    assert_eq!(printed.json()["results"]["volume_m3"], 3.0);
}

#[test]
fn flows_that_reach_their_limits_are_warned_of() {
    let flags = "--steps 3 --device reference --quiet --edge closed --nodata closed --epsilon 0.01";
    let closed = with_files(DEM, SOURCE).run(&format!("landslide {FILES} {flags}"), 0).stderr;
    assert_mentions(&closed, &["the edge of the map in step 0, at row 0, column 0", "reached NODATA", "piles up"]);
}
