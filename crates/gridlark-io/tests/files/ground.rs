//! Cells and values in metres, whatever the units and the projection of their file.

use gridlark_io::Raster;

use crate::rasters::GRID;
use crate::{Folder, assert_says};

fn in_system(folder: &Folder, system: &str, [west, south, side]: [f64; 3]) -> Raster {
    folder.put("a.prj", system);
    let place = format!("xllcorner {west}\nyllcorner {south}\ncellsize {side}");
    folder.raster("a.asc", GRID.replace("xllcorner 100\nyllcorner 200\ncellsize 10", &place))
}

#[test]
fn cells_have_their_size_on_the_ground() {
    for (system, place, expected) in [
        ("EPSG:32632", [5e5, 5.2e6, 10.0], [10.0; 2]),
        ("EPSG:3857", [1e6, 8_399_718.0, 20.0], [10.0; 2]),
        ("EPSG:2263", [1e6, 2e5, 10.0], [3.048006; 2]),
        ("EPSG:4326", [9.0, -1e-4, 1e-4], [11.13195, 11.05743]),
        ("Projection GEOGRAPHIC\nUnits DS", [36000.0, -1.0, 1.0], [30.92208, 30.71508]),
        (r#"LOCAL_CS["site",UNIT["foot",0.3048]]"#, [0.0, 0.0, 10.0], [3.048; 2]),
    ] {
        let raster = in_system(&Folder::new(), system, place);
        raster.check_square_cells().unwrap();
        let size = raster.georeference().cell_size_in_metres();
        assert!((0..2).all(|axis| (size[axis] - expected[axis]).abs() < 1e-5), "{system}: {size:?}");
    }
}

#[test]
fn cells_that_are_not_squares_of_one_size_are_refused() {
    let unknown = r#"PROJCS["world",PROJECTION["Eckert_IV"],UNIT["metre",1]]"#;
    for (system, place, cause, cure) in [
        ("EPSG:4326", [9.0, 60.0, 1e-4], "they are 5.58 × 11.14 m on the ground", "-t_srs EPSG:32632 -tr 7.9 7.9"),
        ("EPSG:3857", [1e6, 8.3e6, 2e5], "their area changes by 2.8 %", "-t_srs EPSG:32632"),
        ("EPSG:4326", [5e5, 5.2e6, 10.0], "outside the part of the world", "if that system is the right one"),
        (unknown, [0.0, 0.0, 10.0], "its scale on the ground is not known", "gdalwarp -t_srs EPSG:CODE"),
        ("", [9.0, -40.0, 1.0 / 60.0], "look like degrees", "-s_srs EPSG:4326 -t_srs EPSG:32732"),
    ] {
        let message = in_system(&Folder::new(), system, place).check_square_cells().unwrap_err().to_string();
        [cause, cure].iter().for_each(|part| assert_says(&message, part));
    }
}

#[test]
fn values_are_converted_from_the_unit_of_the_vertical_system() {
    let (plane, foot) = (r#"LOCAL_CS["site",UNIT["metre",1]]"#, r#"UNIT["foot",0.3048]"#);
    for (system, metres) in [
        ("EPSG:26910".to_owned(), 1.0),
        ("EPSG:26910+5703".to_owned(), 1.0),
        ("EPSG:26910+6360".to_owned(), 1200.0 / 3937.0),
        ("EPSG:7407".to_owned(), 1200.0 / 3937.0),
        ("Projection UTM\nZunits FEET\nUnits METERS".to_owned(), 1200.0 / 3937.0),
        (format!(r#"COMPD_CS["both",{plane},VERT_CS["height",{foot}]]"#), 0.3048),
        (format!(r#"{plane},VERTCS["height",PARAMETER["Direction",1.0],{foot}]"#), 0.3048),
        (
            r#"ENGCRS["site",AXIS["x",east,LENGTHUNIT["metre",1]],AXIS["h",up,LENGTHUNIT["foot",0.3048]]]"#.to_owned(),
            0.3048,
        ),
    ] {
        let folder = Folder::new();
        let raster = in_system(&folder, &system, [0.0, 0.0, 10.0]).into_metres().unwrap();
        assert_eq!((&raster.values()[..2], raster.nodata()), (&[4.0 * metres, -9999.0][..], Some(-9999.0)), "{system}");
        // A copy is not converted a second time.
        for name in ["b.tif", "b.asc"] {
            raster.write(folder.path(name)).unwrap();
            let again = Raster::read(folder.path(name)).unwrap().into_metres().unwrap();
            assert_eq!(again.values(), raster.values(), "{system} in {name}");
        }
    }
}

#[test]
fn a_unit_is_known_by_many_names_or_refused() {
    let in_metres = |raster: Raster| raster.into_metres().map(|it| it.values()[3]).map_err(|it| it.to_string());
    let raster = Folder::new().raster("a.asc", GRID);
    for (unit, metres) in
        [("Meters", 1.0), ("m a.s.l.", 1.0), ("FEET", 0.3048), ("Foot_US", 1200.0 / 3937.0), ("cm", 0.01)]
    {
        assert_eq!(in_metres(raster.clone().with_unit(unit)), Ok(metres));
    }
    assert_says(&in_metres(raster.with_unit("m/s")).unwrap_err(), "`m/s`, which is not a known unit of length");
    let in_feet = in_system(&Folder::new(), "EPSG:2263", [1e6, 2e5, 10.0]);
    assert_says(&in_metres(in_feet.clone()).unwrap_err(), "does not say whether its values are in those too");
    assert_eq!(in_metres(in_feet.with_unit("m")), Ok(1.0));
}

#[test]
fn no_converted_value_is_taken_for_the_marker() {
    let text = GRID.replace("-9999", "1").replace("\n1 2.5", "\n100 2.5");
    let raster = Folder::new().raster("a.asc", text).with_unit("cm").into_metres().unwrap();
    assert_eq!([[105.0, 215.0], [115.0, 205.0]].map(|point| raster.value_at(point)), [Some(1.0), None]);
}

#[test]
fn a_system_of_depths_is_told_from_one_of_heights() {
    let esri = r#"LOCAL_CS["site"],VERTCS["depth",PARAMETER["Direction",-1.0],UNIT["Meter",1.0]]"#;
    let is_of_depths =
        |system| in_system(&Folder::new(), system, [0.0, 0.0, 10.0]).georeference().system().unwrap().is_of_depths();
    assert_eq!(["EPSG:32632+5715", esri, "EPSG:32632+5714"].map(is_of_depths), [true, true, false]);
}
