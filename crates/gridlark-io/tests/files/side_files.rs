//! Masks, and what an `.aux.xml` file says.

use std::fs;

use gridlark_io::Raster;

use crate::rasters::GRID;
use crate::{Folder, assert_says, raster_of, utf16};

pub const AUXILIARY: &str = r#"<PAMDataset>
  <SRS>EPSG:32632</SRS>
  <GeoTransform> 1.0e+02, 2, 0, 300, 0, -2</GeoTransform>
  <PAMRasterBand band="2"><NoDataValue>0</NoDataValue></PAMRasterBand>
  <PAMRasterBand band="1">
    <NoDataValue>1.00000000000000E+00</NoDataValue><Scale>0.5</Scale><Offset>10</Offset><UnitType>ft</UnitType>
  </PAMRasterBand>
</PAMDataset>"#;
const MASK: &[u8] = include_bytes!("samples/mask-side.msk");

fn voids(raster: &Raster) -> Vec<usize> {
    (0..raster.values().len()).filter(|&index| raster.is_nodata(raster.values()[index])).collect()
}

#[test]
fn an_auxiliary_file_overrules_a_geotiff() {
    let folder = Folder::new();
    raster_of([3, 1], |x, _| x as f64).write(folder.path("a.tif")).unwrap();
    for contents in [AUXILIARY.into(), format!("\u{FEFF}\r\n{AUXILIARY}").into(), utf16(AUXILIARY)] {
        folder.put("a.tif.aux.xml", contents);
        let raster = Raster::read(folder.path("a.tif")).unwrap();
        let cells = [101.0, 103.0, 105.0].map(|x| raster.value_at([x, 299.0]));
        assert_eq!((cells, raster.unit()), ([Some(10.0), None, Some(11.0)], Some("ft")));
        assert_eq!(raster.georeference().system().unwrap().epsg(), Some(32632));
    }
}

#[test]
fn an_undeclared_marker_is_found_behind_a_scale() {
    let folder = Folder::new();
    folder
        .put("a.txt.aux.xml", r#"<PAMDataset><PAMRasterBand band="1"><Scale>0.1</Scale></PAMRasterBand></PAMDataset>"#);
    let verdicts = ["8000 -9999\n8010 8020", "8000 -32768\n8010 8020", "9990 9999\n10004 10020"].map(|text| {
        folder.put("a.txt", text);
        Raster::read(folder.path("a.txt")).unwrap().check_markers().is_ok()
    });
    assert_eq!(verdicts, [false, false, true]);
}

#[test]
fn a_side_file_that_gdal_obeys_and_that_is_not_read_is_refused() {
    let folder = Folder::new();
    folder.put("a.asc", GRID);
    folder.put("a.tab", "!table");
    folder.put("a.aux", "\\relax");
    assert!(Raster::read(folder.path("a.asc")).is_ok());
    folder.put("a.txt", "1 2\n3 4");
    folder.put("a.asc.aux", "EHFA_HEADER_TAG");
    for (raster, side) in [("a.txt", "a.tab may give"), ("a.asc", "a.asc.aux may give")] {
        let error = Raster::read(folder.path(raster)).unwrap_err().to_string();
        assert!(error.contains(side) && error.contains("gdal_translate"), "{error}");
    }
}

#[test]
fn an_auxiliary_file_fills_in_what_an_ascii_grid_leaves_unsaid() {
    let folder = Folder::new();
    folder.put("a.asc.aux.xml", AUXILIARY);
    let raster = folder.raster("a.asc", GRID);
    assert_eq!((voids(&raster), raster.values()[0], raster.georeference().south()), (vec![1], 12.0, 200.0));
    assert_eq!(voids(&folder.raster("a.asc", GRID.replace("NODATA_value -9999\n", ""))), [3]);
}

#[test]
fn a_faulty_auxiliary_file_is_named() {
    let folder = Folder::new();
    for (contents, message) in [
        (AUXILIARY[..150].to_owned(), "it is not well-formed XML"),
        ("<a>".repeat(100_000), "it is not well-formed XML"),
        (AUXILIARY.replace(">0.5<", ">half<"), "its scale, `half`, is not a number"),
        (AUXILIARY.replace(", -2", ""), "its GeoTransform must hold six numbers"),
        (" ".repeat(17 << 20), "it is larger than 16 MiB"),
    ] {
        folder.put("a.asc.aux.xml", contents);
        let refusal = folder.shortened(Raster::read(folder.put("a.asc", GRID)).unwrap_err());
        assert_says(&refusal, &format!("cannot read a.asc.aux.xml: {message}"));
    }
}

#[test]
fn masks_and_alpha_bands_hide_cells() {
    let folder = Folder::new();
    raster_of([20, 18], |_, _| 1.0).write(folder.path("c.tif")).unwrap();
    folder.put("c.tif.msk", MASK);
    let masked = folder.put("a.tif", include_bytes!("samples/map-masked.tif"));
    for path in [masked, folder.put("b.tif", include_bytes!("samples/map-alpha.tif")), folder.path("c.tif")] {
        // The first twelve of the northern row.
        assert_eq!(voids(&Raster::read(path).unwrap()), Vec::from_iter(340..352));
    }
    folder.put("d.asc.msk", MASK);
    let refusal = Raster::read(folder.put("d.asc", GRID)).unwrap_err().to_string();
    assert_says(&refusal, "d.asc.msk: it has 18 rows of 20 columns, and its raster 2 of 3");
}

#[test]
fn a_new_raster_does_not_inherit_the_side_files_of_an_old_one() {
    let (folder, raster) = (Folder::new(), raster_of([20, 18], |x, _| x as f64));
    for name in ["a.tif", "a.asc"] {
        folder.put(&format!("{name}.aux.xml"), AUXILIARY);
        folder.put(&format!("{name}.msk"), MASK);
        raster.write(folder.path(name)).unwrap();
        assert_eq!(Raster::read(folder.path(name)).unwrap().values(), raster.values());
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn gdalwarp_is_told_a_system_that_it_would_not_find() {
    let folder = Folder::new();
    raster_of([3, 2], |_, _| 0.0).placed_at([9.0, 60.0], [1e-4; 2]).unwrap().write(folder.path("a.tif")).unwrap();
    folder.put("a.prj", "Projection GEOGRAPHIC\n");
    let refusal = folder.shortened(Raster::read(folder.path("a.tif")).unwrap().check_square_cells().unwrap_err());
    assert_says(&refusal, "gdalwarp -s_srs a.prj -t_srs EPSG:32632");
}
