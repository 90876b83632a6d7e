//! Reading, comparing and writing sound rasters.

use std::fs;

use gridlark_io::{Georeference, Raster};

use crate::{Folder, assert_says, gzipped, raster_of, utf16};

pub const GRID: &str =
    "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -9999\n1 2.5 3\n4 -9999 6\n";
const DEGREES: &str = r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],
    PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#;

#[test]
fn every_spelling_of_a_grid_reads_alike_with_the_southern_row_first() {
    let centred = GRID.replace("xllcorner 100\nyllcorner 200", "YLLCENTER\t205\nxllCenter 105");
    let texts = [
        GRID.to_owned(),
        centred,
        format!("\u{FEFF}{GRID}"),
        GRID.replace('\n', "\r\n\r\n") + "\x1A",
        GRID.replace('\n', "\r"),
        GRID.replace("2.5", "2,5"),
        GRID.replace("2.5", ".25D+01").replace("3\n4", "3 4").replace("value -9999", "value -9999.00"),
        GRID.replace("cellsize 10", "dx 10\ndy 10").trim().to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(GRID), gzipped(GRID)]) {
        let raster = Folder::new().raster("misnamed.tif", bytes);
        assert_eq!(raster.values(), [4.0, -9999.0, 6.0, 1.0, 2.5, 3.0]);
        assert_eq!(raster.georeference(), &Georeference::new([3, 2], [100.0, 200.0], [10.0; 2]).unwrap());
        assert_eq!([-9999.0, f64::NAN, 0.0].map(|value| raster.is_nodata(value)), [true, true, false]);
        assert_eq!(raster.georeference().describe_cell(1), "row 1, column 1 (x = 115, y = 205)");
    }
}

#[test]
fn a_huge_marker_is_recognised_with_fewer_digits() {
    let text = GRID.replace("value -9999", "value -3.4028234663852886e+38").replace("-9999", "-3.40282e+38");
    let raster = Folder::new().raster("a.asc", text);
    assert!(raster.is_nodata(raster.values()[1]));
}

#[test]
fn bare_text_has_no_position_until_it_is_given_one() {
    let folder = Folder::new();
    let bare = folder.raster("a.txt", "1 2 3 \n\n4 5 6");
    assert_eq!((bare.values(), bare.nodata()), (&[4.0, 5.0, 6.0, 1.0, 2.0, 3.0][..], None));
    assert_eq!((bare.georeference().has_position(), bare.georeference().north()), (false, 2.0));
    bare.check_same_grid(&folder.raster("b.asc", GRID)).unwrap();
    bare.write(folder.path("a.tif")).unwrap();
    let again = Raster::read(folder.path("a.tif")).unwrap();
    assert_eq!((again.values(), again.georeference()), (bare.values(), bare.georeference()));

    assert_says(&bare.clone().placed_at([0.0; 2], [0.0; 2]).unwrap_err().to_string(), "must be positive");
    let placed = bare.placed_at([7.0, 8.0], [5.0, 4.0]).unwrap();
    let place = placed.georeference();
    assert_eq!(
        (place.has_position(), place.has_square_cells(), place.east(), place.north()),
        (true, false, 22.0, 16.0)
    );
}

#[test]
fn grids_that_differ_are_named_with_their_difference() {
    let folder = Folder::new();
    let dem = folder.raster("dem.asc", GRID);
    let compared = |text: String| dem.check_same_grid(&folder.raster("b.asc", text)).map_err(|it| folder.shortened(it));
    compared(GRID.replace("100", "100.004")).unwrap();
    assert_eq!(
        compared(GRID.replace("xllcorner", "xllcenter")).unwrap_err(),
        "dem.asc and b.asc are not on the same grid: their south-western corners are (100, 200) and (95, 200)"
    );
    assert_says(&compared(GRID.replace("size 10", "size 10.005")).unwrap_err(), "are 10 × 10 and 10.005 × 10.005");
    assert_says(&compared("1 2\n3 4\n5 6".into()).unwrap_err(), "are 2 rows of 3 columns and 3 rows of 2 columns");
}

#[test]
fn every_format_gives_back_the_same_bits() {
    let odd = [0.1 + 0.2, -0.0, 5e-324, f64::MAX, 3e9, -7.0, f64::INFINITY, -9999.0];
    // Enough for several strips, and for words that straddle the reader's buffer.
    let raster = raster_of([301, 400], |x, y| odd.get(x).copied().unwrap_or((x * y) as f64 / 7.0));
    let (folder, bits) = (Folder::new(), |it: &Raster| it.values().iter().map(|it| it.to_bits()).collect::<Vec<_>>());
    for name in ["a.tif", "a.ASC", "a.asc.gz"] {
        assert_eq!(raster.write(folder.path(name)).unwrap().warnings.first(), None);
        let again = Raster::read(folder.path(name)).unwrap();
        assert_eq!((again.georeference(), again.nodata()), (raster.georeference(), raster.nodata()));
        assert!(bits(&again) == bits(&raster), "{name}");
    }
    assert_says(&raster.write(folder.path("a.png")).unwrap_err().to_string(), "must end in .tif");
}

#[test]
fn integers_are_written_only_if_they_are_whole() {
    let folder = Folder::new();
    raster_of([2, 1], |x, _| [-5.0, f64::NAN][x]).write_integers(folder.path("a.tif")).unwrap();
    assert_eq!(Raster::read(folder.path("a.tif")).unwrap().values(), [-5.0, -9999.0]);
    let error = raster_of([2, 1], |x, _| x as f64 / 2.0).write_integers(folder.path("a.tif")).unwrap_err();
    assert_says(&error.to_string(), "0.5 at row 0, column 1 (x = 500015, y = 4000005) is not a 32-bit integer");
}

#[test]
fn a_side_file_gives_the_system_and_goes_with_its_grid() {
    let folder = Folder::new();
    folder.put("a.prj", DEGREES);
    folder.raster("a.asc.gz", gzipped(GRID)).write(folder.path("b.tif")).unwrap();
    let raster = Raster::read(folder.path("b.tif")).unwrap();
    assert!(raster.georeference().is_in_degrees());
    assert_eq!(raster.georeference().system().unwrap().to_string(), "GCS_WGS_1984");
    raster.write(folder.path("c.asc")).unwrap();
    assert_eq!(fs::read_to_string(folder.path("c.prj")).unwrap(), DEGREES);
    raster_of([1, 1], |_, _| 0.0).write(folder.path("c.asc")).unwrap();
    assert!(!folder.path("c.prj").exists());
}

#[test]
fn a_system_that_a_format_cannot_hold_is_reported() {
    let folder = Folder::new();
    folder.put("a.PRJ", "Projection    UTM\r\nZone          10\r\nUnits         FEET\r\nParameters\r\n");
    let raster = folder.raster("a.asc", GRID);
    assert_eq!(raster.georeference().system().unwrap().metres_per_unit(), Some(1200.0 / 3937.0));
    assert_eq!(raster.write(folder.path("b.asc")).unwrap().warnings.first(), None);
    assert_says(
        &raster.write(folder.path("b.tif")).unwrap().warnings.concat(),
        "does not record the coordinate system",
    );
}

#[test]
fn a_grid_of_many_bands_reads_back_from_every_format() {
    let folder = Folder::new();
    // The first decimal point comes late, and the rows of text straddle its blocks.
    let raster = raster_of([301, 450], |x, y| (7 * x + y) as f64 / if y < 99 { 8.0 } else { 1.0 });
    for name in ["a.tif", "a.asc", "a.asc.gz"] {
        raster.write(folder.path(name)).unwrap();
        assert!(Raster::read(folder.path(name)).unwrap().values() == raster.values(), "{name}");
    }
    let text = std::fs::read_to_string(folder.path("a.asc")).unwrap().replacen(" 456 ", " 45,6 ", 1);
    let message = Raster::read(folder.put("b.asc", text)).unwrap_err().to_string();
    assert_says(&message, "line 7: `45,6` has a comma");
    assert_says(&message, "as line 358 of the file does");
}
