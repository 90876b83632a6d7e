//! Lists of x, y and z.

use gridlark_io::{Georeference, Raster};

use crate::bad_rasters::refusal;
use crate::{Folder, assert_says, gzipped, utf16};

pub const POINTS: &str = "105 215 1\n115 215 2.5\n125 215 3\n105 205 4\n115 205 5\n125 205 6\n";

/// `POINTS` under a header, with each line made from its x, y and z.
fn respelled(header: &str, line: impl Fn(&str, &str, &str) -> String) -> String {
    let words = Vec::from_iter(POINTS.split_whitespace());
    words.as_chunks().0.iter().fold(header.to_owned(), |text, [x, y, z]| text + &line(x, y, z) + "\n")
}

#[test]
fn every_spelling_of_a_list_reads_alike_whatever_its_name() {
    let texts = [
        POINTS.to_owned(),
        POINTS.lines().rev().collect::<Vec<_>>().join("\r\n"),
        "105 205 4\n105 215 1\n115 205 5\n115 215 2.5\n125 205 6\n125 215 3".to_owned(),
        POINTS.replace(' ', ", "),
        POINTS.replace("115 205", "115.00000000001 205"),
        respelled("", |x, y, z| format!("  {x}\t{y}\t{z}\t255")),
        respelled("Survey of 2020\n\nX Y Z\n", |x, y, z| format!("{x} {y} {z}")),
        respelled("//X,Y,Z\n", |x, y, z| format!("{x},{y},{z}")) + ",,\n",
        respelled("\"Northing\";\"Easting\";\"DEM\"\n", |x, y, z| format!("{y};{x};{}", z.replace('.', ","))),
        respelled("x,y,z\n", |x, y, z| format!("{x},{y},\"{}\"", z.replace('.', ","))),
        respelled("name,elevation,x,y\n", |x, y, z| format!("p,{z},{x},{y}")),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(POINTS), gzipped(POINTS)]) {
        for name in ["a.xyz", "a.txt"] {
            let raster = Folder::new().raster(name, &bytes);
            assert_eq!(raster.values(), [4.0, 5.0, 6.0, 1.0, 2.5, 3.0], "{}", String::from_utf8_lossy(&bytes));
            assert_eq!(raster.georeference(), &Georeference::new([3, 2], [100.0, 200.0], [10.0; 2]).unwrap());
        }
    }
}

#[test]
fn missing_points_have_no_data() {
    for text in [POINTS.replace("115 205 5\n", ""), POINTS.replace(' ', ",").replace(",5\n", ",\n")] {
        let raster = Folder::new().raster("a.xyz", text);
        assert_eq!([105.0, 115.0, 125.0].map(|x| raster.value_at([x, 205.0])), [Some(4.0), None, Some(6.0)]);
    }
}

#[test]
fn rounded_coordinates_find_their_cells_across_a_wide_gap() {
    let columns = (0..100).chain(900..1000);
    let points = columns.flat_map(|x| [0, 1].map(|y| format!("{:.2} {y} {x}\n", f64::from(x) / 1.2)));
    let raster = Folder::new().raster("a.xyz", points.collect::<String>());
    assert_eq!((raster.georeference().shape(), raster.values()[900]), ([1000, 2], 900.0));
}

#[test]
fn headings_give_units() {
    let raster = Folder::new().raster("a.txt", format!("X (ft)\tY (ft)\tHeight (ft)\n{POINTS}"));
    assert_eq!((raster.unit(), raster.georeference().cell_size_in_metres()), (Some("ft"), [3.048; 2]));
    let raster = Folder::new().raster("a.csv", "lat,lon,z\n0,9,1\n0,10,2\n1,9,3\n1,10,4\n");
    assert_eq!((raster.georeference().is_in_degrees(), raster.value_at([10.0, 0.0])), (true, Some(2.0)));
}

#[test]
fn a_small_grid_of_three_columns_is_not_taken_for_points() {
    let raster = Folder::new().raster("a.txt", "1 2 3\n4 5 6\n7 8 9\n10 11 12\n");
    assert_eq!((raster.georeference().shape(), raster.georeference().has_position()), ([3, 4], false));
}

#[test]
fn faults_in_a_list() {
    let mut random = fastrand::Rng::with_seed(1);
    for most in [100, 100_000] {
        let scattered: String = (0..50).map(|it| format!("{} {} 5\n", random.u32(..most), 2 * it + it % 2)).collect();
        assert_says(&refusal(scattered), "its points are not on a regular grid");
    }
    for (sound, faulty, message) in [
        ("125 205", "129 205", "its points are not on a regular grid"),
        ("125 205", "115 205", "it has two points at x = 115.0, y = 205.0"),
        ("125 205 6", "125 205", "line 7 has 2 fields, and should have 3"),
        ("215 1", "215 N/A", "line 2: `N/A` is not a number"),
        (" 6", " six", "line 7: `six` is not a number"),
        ("125 205", "nan 205", "it has a point at x = NaN"),
        (" 205", " 215", "all of its points have one y"),
    ] {
        assert_says(&refusal(format!("x y z\n{}", POINTS.replace(sound, faulty))), message);
    }
    assert_says(&refusal(respelled("id x y dem\n", |x, y, z| format!("7 {x} {y} {z}"))), "does not say which columns");
    for (z, message) in [("2,5", "line 2 has 4 fields, and should have 3"), ("\"1,004.25\"", "has a comma")] {
        assert_says(&refusal(respelled("x,y,z\n", |x, y, _| format!("{x},{y},{z}"))), message);
    }
    let folder = Folder::new();
    for text in [POINTS, "0 0 1\n1 0 1\n0 1 1\n1 1 1\n1 2 1\n"] {
        assert_says(
            &Raster::read_at_most(folder.put("a.xyz", text), 5).unwrap_err().to_string(),
            "the limit of 5 values",
        );
    }
}

#[test]
fn a_long_list_is_one_file_though_it_is_read_in_parts() {
    let line = |at: usize| format!("{:60};{:60};{at}\n", at % 100, at / 100);
    let text: String = (0..5000).map(line).collect();
    let folder = Folder::new();
    assert_eq!(folder.raster("a.xyz", &text).values(), Vec::from_iter((0..5000).map(f64::from)));
    let fault = |text: String| Raster::read(folder.put("b.xyz", text)).unwrap_err().to_string();
    assert_says(&fault(text.replace(";4321\n", ";x\n")), "line 4322: `x` is not a number");
    let both_marks = fault(text.replace(";7\n", ";7,5\n").replace(";4999\n", ";4.5\n"));
    assert_says(&both_marks, "line 8: `7,5` has a comma");
    assert_says(&both_marks, "as line 5000 of the file does");
}
