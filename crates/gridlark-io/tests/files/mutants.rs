//! Every reader meets damaged files. What it accepts must be fit to use, and read back the same when it is written.

use std::fs;
use std::path::Path;

use gridlark_io::series::{Axis, Clock, Csv, Element, Gif, NetCdf, Series, Snapshot, Values, Variable, Vti};
use gridlark_io::{
    Channel, GreyImage, NetCdfReader, NetCdfWriter, Pixels, Polygons, Raster, RecordLayout, SheetReader, SheetWriter,
    Style,
};

use crate::fuzz::{Answer, fuzz};
use crate::rasters::GRID;
use crate::side_files::AUXILIARY;
use crate::xyz::POINTS;
use crate::{Folder, gzipped, raster_of};

const PRJ: &str = include_str!("../../../../examples/hillside.prj");
/// Writing waits for the disk, so only one mutant in about so many is written.
const ROUND_TRIP_INTERVAL: usize = 8;

/// Those that `samples/make.py` has made.
fn samples(prefix: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/samples").read_dir().unwrap();
    let mut entries = Vec::from_iter(folder.map(Result::unwrap));
    entries.retain(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    entries.sort_by_key(fs::DirEntry::file_name);
    entries.iter().map(|entry| fs::read(entry.path()).unwrap()).collect()
}

fn is_due_a_round_trip(bytes: &[u8]) -> bool {
    bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>().is_multiple_of(ROUND_TRIP_INTERVAL)
}

fn use_raster(bytes: &[u8], path: &Path) -> Answer {
    let raster = Raster::read_at_most(path, 1 << 16)?;
    let place = raster.georeference();
    assert_eq!(raster.values().len(), place.shape().iter().product::<usize>());
    assert!(place.describe_cell(0).starts_with("row ") && raster.check_same_grid(&raster).is_ok());
    assert!(place.cell_size_in_metres().iter().all(|side| *side >= 0.0));
    for fault in [raster.check_square_cells().err(), raster.check_markers().err(), raster.clone().into_metres().err()] {
        assert!(fault.is_none_or(|it| it.to_string().len() < 2000 + bytes.len()));
    }
    if let Some(system) = place.system() {
        assert!(system.to_string().len() < 1000 && system.metres_per_unit().is_none_or(f64::is_normal));
    }
    let cells = |it: &Raster| Vec::from_iter(it.values().iter().map(|&value| (!it.is_nodata(value)).then_some(value)));
    for copy in ["copy.tif", "copy.asc"].iter().filter(|_| is_due_a_round_trip(bytes)) {
        let folder = Folder::new();
        let written = raster.write(folder.path(copy)).unwrap();
        let again = Raster::read(folder.path(copy)).unwrap();
        assert_eq!((cells(&again), again.georeference().shape()), (cells(&raster), place.shape()));
        assert_eq!(again.georeference().west(), place.west());
        if written.warnings.is_empty() {
            assert_eq!(again.georeference().is_in_degrees(), place.is_in_degrees());
        }
    }
    Ok(())
}

#[test]
fn grids_of_text() {
    let centred = "NCOLS 2\nNROWS 1\nxllcenter 0,5\nyllcenter 7\ndx 2\ndy 3\nnodata_value -34e37\n1,25 -34e37\n";
    fuzz("a.asc", 1500, &[GRID.into(), centred.into(), "1 2 3\n4 NA 6d1\n".into(), gzipped(GRID)], use_raster);
}

#[test]
fn lists_of_points() {
    let table = "# survey\nEasting;Northing;Height (ft)\n0,5;10;1\n1,5;10;\n0,5;11;3\n1,5;11;4,25\n";
    fuzz("a.xyz", 1000, &[POINTS.into(), table.into(), gzipped(&POINTS.replace(' ', ","))], use_raster);
    fuzz("a.txt", 300, &[POINTS], use_raster);
}

#[test]
fn files_beside_a_raster() {
    let compound = format!(r#"COMPD_CS["both",{PRJ},VERT_CS["height",UNIT["metre",1]]]"#);
    let second = r#"GEOGCRS["WGS 84",AXIS["x",east,LENGTHUNIT["foot",0.3048]],ID["EPSG",4326]]"#;
    let vertical = r#"VERTCS["d",UNIT["e",0.3048]]"#;
    let [conic, polar] = ["Lambert_Conformal_Conic", "Stereographic_North_Pole"].map(|method| {
        let parameters = r#"PARAMETER["Standard_Parallel_1",60],PARAMETER["False_Northing",1000],UNIT["Foot",0.3048]"#;
        format!(r#"PROJCS["a",GEOGCS["b",SPHEROID["c",6378137,298]],PROJECTION["{method}"],{parameters}],{vertical}"#)
    });
    let older = "Projection UTM\nZone 32\nUnits METERS\nZunits FEET\n";
    fuzz("a.prj", 1500, &[PRJ, &compound, second, &conic, &polar, older, "EPSG:3857+6360"], |bytes, path| {
        fs::write(path.with_extension("asc"), GRID)?;
        use_raster(bytes, &path.with_extension("asc"))
    });
    let beside_a_tiff = |bytes: &[u8], path: &Path| {
        let tiff = path.with_file_name("a.tif");
        if !tiff.exists() {
            GreyImage::new([20, 18], Pixels::U8(vec![7; 360]))?.write(path.with_file_name("b.tif"))?;
            fs::rename(path.with_file_name("b.tif"), &tiff)?;
        }
        use_raster(bytes, &tiff)
    };
    fuzz("a.tfw", 300, &["10\n0\n0\n-10\n500005\n4000005\n"], beside_a_tiff);
    fuzz("a.tif.aux.xml", 1000, &[AUXILIARY], beside_a_tiff);
    fuzz("a.tif.msk", 300, &samples("mask-"), beside_a_tiff);
}

#[test]
fn geotiffs() {
    let folder = Folder::new();
    folder.put("a.prj", PRJ);
    folder.raster("a.asc", GRID).write(folder.path("a.tif")).unwrap();
    fuzz("map.tif", 2000, &[samples("map-"), vec![fs::read(folder.path("a.tif")).unwrap()]].concat(), use_raster);
}

fn use_image(bytes: &[u8], path: &Path) -> Answer {
    let image = GreyImage::read(path, Channel::Luma)?;
    for copy in ["copy.png", "copy.pgm", "copy.tif"].iter().filter(|_| is_due_a_round_trip(bytes)) {
        image.write(path.with_file_name(copy)).unwrap();
        assert_eq!(GreyImage::read(path.with_file_name(copy), Channel::Red).unwrap(), image);
    }
    Ok(())
}

#[test]
fn images() {
    let netpbm =
        ["P2\n# a\n3 2\n255\n0 1 2\n3 4 250\n", "P3 1 2 999 1 2 3 4 5 6", "P5 2 1 65535\nabcd", "P6 1 1 255\nabc"];
    fuzz("a.pgm", 1000, &netpbm, use_image);
    fuzz("image", 1500, &samples("image-"), |bytes, path| {
        if bytes.starts_with(b"\x89PNG") {
            fs::write(path, with_right_checksums(bytes))?;
        }
        use_image(bytes, path)
    });
}

fn with_right_checksums(png: &[u8]) -> Vec<u8> {
    let (mut png, mut at) = (png.to_vec(), 8);
    while let Some(&length) = png.get(at..).and_then(<[u8]>::first_chunk)
        && let Some(chunk) = png.get_mut(at + 4..at + 12 + u32::from_be_bytes(length) as usize)
    {
        at += 4 + chunk.len();
        let ((contents, checksum), mut crc) = (chunk.split_last_chunk_mut().unwrap(), flate2::Crc::new());
        crc.update(contents);
        *checksum = crc.sum().to_be_bytes();
    }
    png
}

#[test]
fn polygons() {
    let ring = "[[500001, 4000001], [500055, 4000005], [500055, 4000035], [500005, 4000035]]";
    let hole = "[[500020, 4000010], [500040, 4000010], [500030, 4000030]]";
    let polygon = format!(r#"{{"type": "Polygon", "coordinates": [{ring}, {hole}]}}"#);
    let several = format!(r#"{{"type": "MultiPolygon", "coordinates": [[{hole}], [{ring}]]}}"#);
    let collection = format!(
        r#"{{"type": "FeatureCollection", "crs": {{"properties": {{"name": "EPSG:32632"}}}}, "features": [
        {{"type": "Feature", "properties": {{"depth": "2"}}, "geometry": {polygon}}},
        {{"type": "GeometryCollection", "geometries": [{several}]}}]}}"#
    );
    let map = raster_of([6, 4], |_, _| 0.0);
    fuzz("a.geojson", 1500, &[polygon, collection], |_, path| {
        let laid = Polygons::read(path, Some("depth"))?.rasterise(&map, Some(1.0))?.raster;
        assert!(laid.values().iter().any(|value| value.is_finite()));
        Ok(())
    });
}

fn rows_of(path: &Path) -> Result<Vec<(String, f64)>, gridlark_io::ReadError> {
    let (mut sheet, mut rows) = (SheetReader::open(path, &["name", "depth"])?, Vec::new());
    let [name, depth] = ["name", "depth"].map(|heading| sheet.column(heading).unwrap());
    while sheet.advance()? {
        rows.extend(sheet.number(depth)?.map(|number| (sheet.text(name), number)));
    }
    Ok(rows)
}

#[test]
fn sheets() {
    let samples = ["name,depth,x\na,1.5,\n\"b,\"\"c\n\",2e3,7\n", "Title\n\nDepth;Name\n0,25;é\n;\nDepth;Name\n3;=1\n"];
    fuzz("a.csv", 1000, &samples, |bytes, path| {
        let (mut rows, copy) = (rows_of(path)?, path.with_file_name("copy.csv"));
        assert!(rows.iter().all(|(_, number)| number.is_finite()));
        if is_due_a_round_trip(bytes) {
            // A line break in a name may be taken for a quote that was left open.
            rows.retain(|(name, _)| !name.contains('\n'));
            let mut writer = SheetWriter::create(&copy, &["name", "depth"]).unwrap();
            rows.iter().for_each(|(name, number)| writer.add_row(name, &[], &[*number]).unwrap());
            writer.finish().unwrap();
            let again = rows_of(&copy).unwrap();
            assert_eq!(again.len(), rows.len());
            for ((name, number), (found, its_number)) in rows.iter().zip(again) {
                assert!((*name == found || format!("'{name}") == found) && *number == its_number, "{found}");
            }
        }
        Ok(())
    });
}

#[test]
fn netcdf_files() {
    let (folder, layout) =
        (Folder::new(), RecordLayout::new("site", 4).variable("depth", "m", "deep", &[("layer", 2)]));
    let mut own = NetCdfWriter::create(folder.path("a.nc"), &layout).unwrap();
    own.add("a", &[1.0, 2.0]).and_then(|()| own.finish()).unwrap();
    let samples = [samples("records-"), vec![fs::read(folder.path("a.nc")).unwrap()]].concat();
    fuzz("a.nc", 1000, &samples, |_, path| {
        let file = NetCdfReader::open(path)?;
        let ranges = Vec::from_iter(file.dimensions("depth")?.into_iter().map(|(_, length)| 0..length));
        assert_eq!(file.read("depth", &ranges)?.len(), ranges.iter().map(|it| it.len()).product::<usize>());
        Ok(file.unit("depth").map(drop).ok_or("it has no unit")?)
    });
}

/// Damages the first file of a series with three snapshots, and goes on from the second.
fn resume(cases: u64, axes: Vec<Axis>, series: impl Fn(&[Variable]) -> Box<dyn Series>) {
    let (count, variables) = (if axes.is_empty() { 1 } else { 4 }, [Variable::new("u", Element::F64, axes)]);
    let run = |folder: &Path, from: u64, steps: &[u64]| -> Answer {
        let mut series = series(&variables);
        series.check(folder, from)?;
        series.open(folder, from).unwrap();
        for &step in steps {
            let (mut snapshot, values) = (Snapshot::new(step, 0.5), vec![0.0, 1.0, 2.0, step as f64]);
            snapshot.add_share("u", 0, Values::Real(values[..count].to_vec()));
            snapshot.add_plane("u", [2, 2], values);
            series.write_share(&snapshot).and_then(|()| series.publish(&snapshot)).unwrap();
        }
        series.finish()?;
        series.check(folder, u64::MAX).unwrap();
        Ok(())
    };
    let (folder, name) = (Folder::new(), series(&variables).files().remove(0));
    run(&folder.path(""), 0, &[0, 10, 20]).unwrap();
    fuzz(&name, cases, &[fs::read(folder.path(&name)).unwrap()], |_, path| run(path.parent().unwrap(), 10, &[30]));
}

fn square() -> Vec<Axis> {
    vec![Axis::cells(0, 2, 0.0, 1.0), Axis::cells(1, 2, 0.0, 0.1)]
}

#[test]
fn a_table_to_resume() {
    resume(150, Vec::new(), |all| Box::new(Csv::new("a", all, &Clock::Time(None))));
}

#[test]
fn records_to_resume() {
    resume(300, square(), |all| Box::new(NetCdf::new("a", "", all, &Clock::Steps)));
}

#[test]
fn an_index_to_resume() {
    resume(60, square(), |all| Box::new(Vti::group(all, |_| "a".to_owned()).remove(0)));
}

#[test]
fn an_animation_to_resume() {
    resume(12, square(), |all| Box::new(Gif::new(&all[0], &Clock::Steps, Style::default())));
}
