//! Each fault is named, with its file and its place.

use std::fs;

use gridlark_io::Raster;

use crate::rasters::GRID;
use crate::{Folder, assert_says, gzipped, raster_of, utf16};

#[track_caller]
pub fn refusal(contents: impl AsRef<[u8]>) -> String {
    let folder = Folder::new();
    let message = folder.shortened(Raster::read(folder.put("bad", contents)).unwrap_err());
    message.strip_prefix("cannot read bad: ").unwrap().to_owned()
}

#[test]
fn faults_in_a_grid() {
    for (sound, faulty, message) in [
        (" 6\n", "", "it ends before row 1, column 2, after 5 values of the 2 rows of 3 columns"),
        (" 6\n", " 6\n7", "line 9: `7` comes after the 2 rows of 3 columns"),
        ("2.5", "two", "line 7: `two` is not a number (row 0, column 1)"),
        ("2.5", "2,500", "line 7: `2,500` has a comma, which in this file may be decimal or mark thousands"),
        ("2.5 3", "2,5 3.5", "line 7: `2,5` has a comma"),
        ("1 2.5 3", "1,2.5,3", "line 7: `1,2.5,3` has a comma or a semicolon"),
        ("size 10", "size 0", "the cell size must be positive, but is 0 × 0"),
        ("size 10", "size nan", "the cell size must be positive"),
        ("size 10", "size", "line 5: `cellsize` has no value"),
        ("cellsize 10\n", "", "its header has no `cellsize`"),
        ("cellsize", "cell_size", "line 5: `cell_size` is neither a number nor a key"),
        ("nrows 2", "ncols 2", "line 2: `ncols` is given twice"),
        ("nrows 2", "nrows -2", "`nrows` must be a positive whole number, but is -2"),
        ("corner 100", "corner inf", "the corners must be finite"),
        ("corner 100", "corner 100\nxllcenter 105", "both `xllcorner` and `xllcenter`"),
        ("nrows 2", "nrows 300000000", "it ends before row 2, column 0"),
        ("nrows 2", "nrows 9000000000000000000", "more than the limit of 1073741824 values"),
    ] {
        assert_says(&refusal(GRID.replace(sound, faulty)), message);
        assert_says(&refusal(gzipped(&GRID.replace(sound, faulty))), message);
    }
}

#[test]
fn faults_in_bare_text() {
    assert_says(&refusal("1 2 3\n4 5\n6 7 8\n"), "line 2 has 2 values, but line 1 has 3");
    assert_says(&refusal("\r\n1 2\r\n3 4 5"), "line 3 has 3 values, but line 2 has 2");
    assert_says(&refusal("1 2\n3,5 4\n"), "line 2: `3,5` has a comma");
    assert_says(&refusal(&utf16("1 2\n3 4\n")[2..]), "UTF-16 with no byte-order mark");
    assert_eq!([refusal(""), refusal(" \n")], ["it is empty"; 2]);
}

#[test]
fn a_cut_archive_is_not_taken_for_a_smaller_raster() {
    let packed = gzipped("1 2\n3 4\n");
    assert_says(&refusal(&packed[..packed.len() - 6]), "damaged or cut short");
}

#[test]
fn the_callers_limit_holds_for_every_format() {
    let folder = Folder::new();
    raster_of([3, 2], |_, _| 0.0).write(folder.path("a.tif")).unwrap();
    for path in [folder.path("a.tif"), folder.put("a.asc", GRID), folder.put("a.txt", "1 2 3\n4 5 6")] {
        Raster::read_at_most(&path, 6).unwrap();
        assert_says(&Raster::read_at_most(&path, 5).unwrap_err().to_string(), "the limit of 5 values");
    }
}

#[test]
fn a_cut_or_damaged_geotiff_is_an_error_and_never_a_panic() {
    let folder = Folder::new();
    raster_of([5, 4], |x, y| (x * y) as f64).write(folder.path("a.tif")).unwrap();
    let sound = fs::read(folder.path("a.tif")).unwrap();
    for length in 4..sound.len() {
        assert_says(&refusal(&sound[..length]), "damaged or cut short");
    }
    let is_refused = |&(at, byte): &(usize, u8)| {
        Raster::read(folder.put("b.tif", [&sound[..at], &[byte], &sound[at + 1..]].concat())).is_err()
    };
    let changes = (0..sound.len()).flat_map(|at| [0, 1, 3, 0x7F, 0xFF].map(|byte| (at, byte)));
    assert!(changes.filter(is_refused).count() > sound.len());
}
