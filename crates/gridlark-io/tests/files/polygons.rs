//! GeoJSON on a grid of 6 × 4 cells.

use gridlark_io::Polygons;
use serde_json::{Value, json};

use crate::{Folder, assert_says, raster_of, utf16};

/// Its sides are counted in cells from the south-western corner.
fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2]) -> Value {
    let corners = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]];
    json!(corners.map(|[x, y]| [5e5 + 10.0 * x, 4e6 + 10.0 * y, 812.0]))
}

fn feature(rings: &[Value], properties: Value) -> Value {
    json!({"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": rings}})
}

/// The rows from the north, and then the warnings.
fn drawn(contents: impl AsRef<[u8]>, default: Option<f64>) -> Result<String, String> {
    let folder = Folder::new();
    let polygons =
        Polygons::read(folder.put("a.json", contents), Some("thickness")).map_err(|it| folder.shortened(it))?;
    let found = polygons.rasterise(&raster_of([6, 4], |_, _| 0.0), default).map_err(|it| folder.shortened(it))?;
    let cell = |&value: &f64| if found.raster.is_nodata(value) { ".".to_owned() } else { value.to_string() };
    let rows = found.raster.values().chunks(6).rev().map(|row| row.iter().map(cell).collect());
    Ok(folder.shortened(rows.chain(found.warnings.clone()).collect::<Vec<String>>().join(" ")))
}

#[test]
fn holes_are_empty_and_the_last_feature_wins() {
    let features = [
        feature(&[rectangle([0.0, 3.4], [0.2, 3.0]), rectangle([1.0, 2.0], [1.0, 2.0])], json!({"thickness": 1})),
        json!({"type": "Feature", "geometry": null}),
        feature(&[rectangle([2.4, 4.0], [2.0, 4.0])], json!({"THICKNESS": "2"})),
        feature(&[rectangle([5.0, 9.0], [0.0, 1.0])], json!({"thickness": null})),
    ];
    let text = json!({"type": "FeatureCollection", "features": features}).to_string();
    let expected =
        "..22.. 1122.. 1.1... 111..3 feature 4 of a.json reaches beyond the raster, and that part is left out";
    for bytes in [utf16(&text), format!("\u{FEFF}{text}").into_bytes()] {
        assert_eq!(drawn(bytes, Some(3.0)).unwrap(), expected);
    }
    assert_eq!(drawn(text, None).unwrap_err(), "feature 4 of a.json has no property `thickness`");
}

#[test]
fn null_heights_and_an_empty_list_of_properties_are_taken() {
    let text = feature(&[rectangle([0.0, 6.0], [0.0, 1.0])], json!([])).to_string().replace("812.0", "0,null");
    assert_eq!(drawn(text, Some(1.0)).unwrap(), "...... ...... ...... 111111");
}

#[test]
fn polygons_that_cover_nothing_say_why() {
    let refusal = |ring| drawn(json!({"type": "Polygon", "coordinates": [ring]}).to_string(), Some(1.0)).unwrap_err();
    assert_eq!(
        refusal(json!([[12.4, 46.1], [12.5, 46.1], [12.5, 46.2]])),
        "feature 1 of a.json lies outside the raster: it spans x = 12.4 to 12.5, y = 46.1 to 46.2, and the map \
         x = 500000 to 500060, y = 4000000 to 4000040. Its coordinates look like longitude and latitude, and the map's \
         are not; save the polygons in the map's coordinate system"
    );
    assert_says(&refusal(rectangle([1.0, 1.4], [0.0, 4.0])), "holds the centre of no cell");
}

#[test]
fn another_coordinate_system_is_named() {
    let folder = Folder::new();
    folder.put("dem.prj", r#"PROJCS["UTM 32",UNIT["metre",1],AUTHORITY["EPSG","32632"]]"#);
    let dem = folder.raster("dem.asc", crate::rasters::GRID);
    let mut area = feature(&[rectangle([0.0, 1.0], [0.0, 1.0])], Value::Null);
    area["crs"] = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3003"}});
    let polygons = Polygons::read(folder.put("a.json", area.to_string()), None).unwrap();
    let message = folder.shortened(polygons.rasterise(&dem, Some(1.0)).unwrap_err());
    assert_says(&message, "a.json is in EPSG:3003, and dem.asc in UTM 32 (EPSG:32632)");
}

#[test]
fn faults_are_named() {
    let worded = feature(&[rectangle([0.0, 1.0], [0.0, 1.0])], json!({"thickness": "2,5"})).to_string();
    for (text, message) in [
        ("{\n\"type\": ", "it is not JSON: EOF while parsing a value at line 2"),
        ("[1, 2]", "it is not GeoJSON"),
        (r#"{"type": "FeatureCollection", "features": []}"#, "it has no polygon"),
        (r#"{"type": "LineString", "coordinates": [[0, 0], [1, 1]]}"#, "feature 1 has the type `LineString`"),
        (r#"{"type": "Polygon", "coordinates": [[0, 0], [1, 1], [1, 0]]}"#, "feature 1 has a faulty geometry"),
        (r#"{"type": "Polygon", "coordinates": [[[0, 0], [1], [1, 0]]]}"#, "has a point that lacks x or y"),
        (&worded, r#"feature 1 has "2,5" for `thickness`, which must be a number"#),
    ] {
        assert_says(&drawn(text, None).unwrap_err(), message);
    }
}
