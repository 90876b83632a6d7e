//! Files that once took a reader beyond its means, or were misread at the edge of their format.

use std::fs;
use std::path::Path;

use gridlark_io::series::{Axis, Clock, Element, Gif, NetCdf, Series, Snapshot, Values, Variable, Vti};
use gridlark_io::{Channel, GreyImage, NetCdfReader, Pixels, Polygons, Raster, SheetReader, Style};

use crate::rasters::GRID;
use crate::{Folder, assert_says, raster_of};

#[track_caller]
fn refusal(path: &Path) -> String {
    Raster::read(path).unwrap_err().to_string()
}

#[test]
fn an_endless_number_is_not_taken_for_two() {
    let digits = "0".repeat(1 << 20) + "7";
    assert_says(&refusal(&Folder::new().put("a", digits)), "goes on for 1 MiB with no space");
}

#[test]
fn cells_too_small_to_compute_with_are_refused() {
    assert_says(&refusal(&Folder::new().put("a", GRID.replace("size 10", "size 5e-324"))), "too small to compute");
}

#[test]
fn a_geotiff_with_a_senseless_tag_is_refused() {
    let folder = Folder::new();
    let path = folder.put("a.tif", include_bytes!("samples/map-lzw.tif"));
    overwrite(&path, b">0.5<", b">nan<");
    assert_says(&refusal(&path), "its scale, NaN, and its offset, 100.0, leave no values");
    // The tag of the strips' offsets, which are longs, and their count.
    let path = folder.put("a.tif", include_bytes!("samples/map-bits.tif"));
    overwrite(&path, &[0x11, 1, 4, 0], &[0x11, 1, 4, 0, 0, 0, 0x70, 0]);
    assert_says(&refusal(&path), "its tag 273 has 7340032 values");
}

#[test]
fn well_known_text_may_not_nest_without_end() {
    let folder = Folder::new();
    let nested = |depth: usize| format!("{}GEOGCS[\"[[[\"]{}", "COMPD_CS[".repeat(depth), "]".repeat(depth));
    folder.put("a.prj", nested(31));
    assert!(folder.raster("a.asc", GRID).georeference().is_in_degrees());
    folder.put("a.prj", nested(32));
    assert_says(&refusal(&folder.path("a.asc")), "a.prj: its brackets are nested more than 32 deep");
}

#[test]
fn a_zigzag_may_not_cross_rows_without_end() {
    let (folder, points) = (Folder::new(), "[500001, 0], [500002, 5e6], ".repeat(2000));
    let path = folder.put("a.json", format!(r#"{{"type": "Polygon", "coordinates": [[{points} [0, 0]]]}}"#));
    let laid = Polygons::read(&path, None).unwrap().rasterise(&raster_of([1, 10_000], |_, _| 0.0), Some(1.0));
    assert_says(&laid.unwrap_err().to_string(), "40000000 times, more than the limit");
}

#[test]
fn a_header_of_a_sheet_has_a_limit() {
    let headings: String = (0..20_000).map(|number| format!(",c{number}")).collect();
    let folder = Folder::new();
    let opened = SheetReader::open(folder.put("a.csv", format!("name{headings}")), &["name"]);
    assert_says(&opened.err().unwrap().to_string(), "is longer than 64 KiB");
}

#[test]
fn the_edges_of_pgm() {
    let folder = Folder::new();
    let read = |text: &str| GreyImage::read(folder.put("a", text), Channel::Luma).map_err(|it| it.to_string());
    assert_eq!(read("P2 2 1 999 5 6").unwrap().into_pixels(), Pixels::U16(vec![5, 6]));
    assert_says(&read("P2\r2 1\r9\r5 x").unwrap_err(), "line 4: a pixel is `x`");
    assert_says(&read("P5 2 1 255#c\nab").unwrap_err(), "a comment follows the greatest value");
}

#[test]
fn a_netcdf_variable_has_all_that_its_dimensions_say_or_is_refused() {
    let folder = Folder::new();
    let with_lengths = |lengths: [u32; 2]| {
        let mut bytes = include_bytes!("samples/records-classic.nc").to_vec();
        (0..2).for_each(|it| bytes[[24, 40][it]..][..4].copy_from_slice(&lengths[it].to_be_bytes()));
        NetCdfReader::open(folder.put("a.nc", bytes)).unwrap()
    };
    let refusal = |lengths, ranges| with_lengths(lengths).read("depth", ranges).unwrap_err().to_string();
    assert_says(&refusal([3, 1 << 20], &[0..3, 0..4]), "promises 3145728 values of `depth`");
    assert_says(&refusal([3, 4], &[0..4, 0..4]), "`depth` is smaller than the part");
    // A length of 0 stands for the number of records, which only the first dimension may count.
    assert_says(&refusal([4, 0], &[0..4, 0..3]), "`depth` has fewer values than its dimensions say");
}

fn depth() -> Variable {
    Variable::new("u", Element::F64, vec![Axis::cells(0, 2, 0.0, 1.0), Axis::cells(1, 1, 0.0, 1.0)])
}

/// Goes on from step `from`, and adds these `steps`.
fn extend(mut series: impl Series, folder: &Folder, from: u64, steps: &[u64]) -> Result<(), gridlark_io::WriteError> {
    series.open(&folder.path(""), from)?;
    steps.iter().try_for_each(|&step| {
        let mut snapshot = Snapshot::new(step, step as f64);
        snapshot.add_share("u", 0, Values::Real(vec![0.0, 1.0]));
        snapshot.add_plane("u", [2, 1], vec![0.0, 1.0]);
        series.write_share(&snapshot).and_then(|()| series.publish(&snapshot))
    })?;
    series.finish()
}

/// Puts `new` where the first `old` begins.
fn overwrite(path: &Path, old: &[u8], new: &[u8]) {
    let mut bytes = fs::read(path).unwrap();
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..][..new.len()].copy_from_slice(new);
    fs::write(path, bytes).unwrap();
}

#[test]
fn records_whose_steps_are_out_of_order_are_not_resumed() {
    let (folder, series) = (Folder::new(), || NetCdf::new("a", "", &[depth()], &Clock::Steps));
    extend(series(), &folder, 0, &[0, 1111, 2222, 3333]).unwrap();
    overwrite(&folder.path("a.nc"), &1111_u64.to_be_bytes(), &9999_u64.to_be_bytes());
    assert_says(&extend(series(), &folder, 2222, &[]).unwrap_err().to_string(), "it is damaged");
}

#[test]
fn an_animation_with_a_frame_of_another_size_is_not_resumed() {
    let (folder, series) = (Folder::new(), || Gif::new(&depth(), &Clock::Steps, Style::default()));
    extend(series(), &folder, 0, &[0]).unwrap();
    overwrite(&folder.path("u.gif"), b"\0,\0\0\0\0", b"\0,\0\0\0\0\x01\0");
    assert_says(&extend(series(), &folder, 0, &[]).unwrap_err().to_string(), "it is damaged");
}

#[test]
fn an_index_escapes_its_names_and_keeps_no_garbled_line() {
    let (folder, series) = (Folder::new(), || Vti::group(&[depth()], |_| "a&\"b".to_owned()).remove(0));
    extend(series(), &folder, 0, &[0, 1]).unwrap();
    overwrite(&folder.path("a&\"b.pvd"), b"<DataSet", b"<<<");
    extend(series(), &folder, 0, &[2]).unwrap();
    let line = |step| format!("    <DataSet timestep=\"{step}.0\" file=\"vti/a&amp;&quot;b_0000000{step}.vti\"/>\n");
    assert_says(&fs::read_to_string(folder.path("a&\"b.pvd")).unwrap(), &format!("n>\n{}{}  </", line(0), line(2)));
}
