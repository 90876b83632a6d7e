//! `gridlark landslide`: one slide, saved in the many ways of a GIS, has one result.
//!
//! GDAL wrote the files in `rasters/`. They hold a valley of 30 × 24 cells of 10 m, with 2 m of material on 12 cells.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use gridlark_io::Raster;

use crate::sandbox::{Sandbox, assert_mentions};

/// The volume at first, the volume lost, the area, the run-out and the greatest thickness.
const WHOLE_VALLEY: [f64; 5] = [2400.0, 0.0, 14200.0, 240.83, 0.5435];
const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

fn with_rasters() -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/rasters"));
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    sandbox
}

fn raster(sandbox: &Sandbox, name: &str) -> Raster {
    Raster::read(sandbox.path(name)).unwrap()
}

#[track_caller]
fn assert_gives(sandbox: &Sandbox, flags: &str, expected: [f64; 5]) {
    let report =
        sandbox.run(&format!("landslide {flags} --edge closed --steps 300 --device cpu --overwrite --json"), 0).json();
    for (key, expected) in
        ["initial_volume_m3", "lost_volume_m3", "area_m2", "runout_m", "max_h"].into_iter().zip(expected)
    {
        let found = report["results"][key].as_f64().unwrap();
        assert!((found - expected).abs() <= 1e-4 * expected, "{flags}: `{key}` is {found}, not {expected}");
    }
}

#[test]
fn the_slide_is_the_same_in_any_unit_and_projection() {
    let sandbox = with_rasters();
    for (dem, source) in [
        ("plain", "source"),
        ("feet-by-system", "source-nad83"),
        ("feet-by-band", "source"),
        ("mercator", "source-mercator"),
        ("alpha", "source"),
        ("plain", "source-marked"),
    ] {
        assert_gives(&sandbox, &format!("--dem {dem}.tif --source {source}.tif"), WHOLE_VALLEY);
        let (map, input) = (raster(&sandbox, "gridlark-out/peak.tif"), raster(&sandbox, &format!("{dem}.tif")));
        input.check_same_grid(&map).unwrap();
        let [code, of_input] = [&map, &input].map(|it| it.georeference().system().unwrap().epsg());
        assert_eq!((code, map.unit()), (of_input, Some("metre")));
        assert_eq!(raster(&sandbox, "gridlark-out/arrival.tif").unit(), None);
    }
}

#[test]
fn cells_that_a_mask_hides_are_no_pit() {
    assert_gives(&with_rasters(), "--dem masked.tif --source source.tif", [2400.0, 1661.97, 10700.0, 240.21, 0.24707]);
}

#[test]
fn the_slide_is_the_same_as_lists_of_points() {
    let sandbox = with_rasters();
    for name in ["plain", "source"] {
        let mut text = String::new();
        for (index, z) in raster(&sandbox, &format!("{name}.tif")).values().iter().enumerate() {
            writeln!(text, "{} {} {z}", 500_005 + index % 24 * 10, 5_200_005 + index / 24 * 10).unwrap();
        }
        sandbox.write(&format!("{name}.xyz"), text);
    }
    assert_gives(&sandbox, "--dem plain.xyz --source source.xyz", WHOLE_VALLEY);
    raster(&sandbox, "plain.tif").check_same_grid(&raster(&sandbox, "gridlark-out/peak.tif")).unwrap();
}

/// Saves the DEM and the source as `dem.asc` and `source.asc` in another system, with their values in another unit.
fn move_to(sandbox: &Sandbox, system: &str, corner: [f64; 2], cell_size: [f64; 2], metres: f64) {
    for (from, to) in [("plain", "dem"), ("source", "source")] {
        let old = raster(sandbox, &format!("{from}.tif")).placed_at(corner, cell_size).unwrap();
        let new = Raster::new(old.georeference().clone(), old.values().iter().map(|it| it / metres).collect(), None);
        new.unwrap().write(sandbox.path(&format!("{to}.asc"))).unwrap();
        sandbox.write(&format!("{to}.prj"), system);
    }
}

#[test]
fn a_map_in_feet_must_say_what_its_heights_are_in() {
    let (sandbox, files) = (with_rasters(), "--dem dem.asc --source source.asc");
    let in_feet = |system| move_to(&sandbox, system, [1e6, 2e5], [10.0 / SURVEY_FOOT; 2], SURVEY_FOOT);
    in_feet("EPSG:2263+6360");
    assert_gives(&sandbox, files, WHOLE_VALLEY);

    in_feet("EPSG:2263");
    assert_mentions(
        &sandbox.run(&format!("landslide {files}"), 2).stderr,
        &["dem.asc has coordinates in", "--dem-unit"],
    );
    assert_mentions(&sandbox.run(&format!("landslide {files} --dem-unit us-ft"), 2).stderr, &["--source-unit"]);
    assert_gives(&sandbox, &format!("{files} --dem-unit us-ft --source-unit us-ft"), WHOLE_VALLEY);
    let map = raster(&sandbox, "gridlark-out/thickness.asc");
    raster(&sandbox, "dem.asc").check_same_grid(&map).unwrap();
    assert_eq!(map.unit(), Some("metre"));

    in_feet("EPSG:2263+6358");
    assert_mentions(&sandbox.run(&format!("landslide {files}"), 2).stderr, &["a vertical system of depths"]);
}

#[test]
fn degrees_are_converted_only_if_the_cells_are_square() {
    let (sandbox, files) = (with_rasters(), "--dem dem.asc --source source.asc");
    // A degree of WGS 84 at 60° is 55800 m wide and 111412 m high.
    move_to(&sandbox, "EPSG:4326", [9.0, 59.99865], [10.0 / 55_800.0, 10.0 / 111_412.0], 1.0);
    assert_gives(&sandbox, files, WHOLE_VALLEY);
    move_to(&sandbox, "EPSG:4326", [9.0, 60.0], [1.0 / 3600.0; 2], 1.0);
    let cure =
        "gdalwarp -t_srs EPSG:32632 -tr 22 22 -r bilinear -ot Float32 -dstnodata -9999 dem.asc dem-converted.tif";
    assert_mentions(&sandbox.run(&format!("landslide {files}"), 2).stderr, &["15.50 × 30.95 m on the ground", cure]);
}

#[test]
fn a_format_that_is_not_read_is_named_with_its_cure() {
    let sandbox = with_rasters();
    sandbox.write("scar.shp", b"\0\0\x27\x0A\0\0\0\0");
    for (files, phrases) in [
        ("lerc.tif --source source.tif", ["LERC", "gdal_translate -co COMPRESS=DEFLATE lerc.tif lerc-converted.tif"]),
        (
            "plain.tif --source scar.shp --thickness 2",
            ["shapefile", "ogr2ogr -f GeoJSON scar-converted.geojson scar.shp"],
        ),
    ] {
        assert_mentions(&sandbox.run(&format!("landslide --dem {files}"), 2).stderr, &phrases);
    }
}
