//! The polygons in GeoJSON text.

use std::io;

use serde_json::Value;

use super::{Feature, Ring};
use crate::error::invalid_data;
use crate::text::excerpt;

/// The features that have a polygon, and the name of the coordinate system.
pub fn parse(text: &str, property: Option<&str>) -> io::Result<(Vec<Feature>, Option<String>)> {
    let root: Value = serde_json::from_str(text).map_err(|error| invalid_data(format!("it is not JSON: {error}")))?;
    let members = match root["type"].as_str() {
        Some("FeatureCollection") => list(&root, "features").map_err(|fault| invalid_data(format!("it {fault}")))?,
        Some(_) => std::slice::from_ref(&root),
        None => return Err(invalid_data("it is not GeoJSON, which is an object with a `type`")),
    };
    let mut features = Vec::new();
    for (member, number) in members.iter().zip(1..) {
        let named = |fault: String| invalid_data(format!("feature {number} {fault}"));
        let polygons =
            polygons(if member["type"] == "Feature" { &member["geometry"] } else { member }).map_err(named)?;
        let value = property.map_or(Ok(None), |name| value(&member["properties"], name)).map_err(named)?;
        if polygons.iter().any(|rings| !rings.is_empty()) {
            features.push(Feature { number, polygons, value });
        }
    }
    if features.is_empty() {
        return Err(invalid_data("it has no polygon"));
    }
    Ok((features, root["crs"]["properties"]["name"].as_str().map(str::to_owned)))
}

fn list<'a>(object: &'a Value, name: &str) -> Result<&'a [Value], String> {
    object[name].as_array().map(Vec::as_slice).ok_or_else(|| format!("has no list of `{name}`"))
}

fn polygons(geometry: &Value) -> Result<Vec<Vec<Ring>>, String> {
    match geometry["type"].as_str() {
        Some("Polygon") => Ok(vec![each(&geometry["coordinates"], ring)?]),
        Some("MultiPolygon") => each(&geometry["coordinates"], |rings| each(rings, ring)),
        Some("GeometryCollection") => Ok(each(&geometry["geometries"], polygons)?.concat()),
        Some(other) => {
            Err(format!("has the type {}, and only a Polygon or a MultiPolygon covers cells", excerpt(other)))
        }
        None if geometry.is_null() => Ok(Vec::new()),
        None => Err("has a geometry with no `type`".to_owned()),
    }
}

fn each<T>(items: &Value, read: impl Fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    items
        .as_array()
        .ok_or_else(|| format!("has {} where its geometry needs a list", excerpt(items.to_string())))?
        .iter()
        .map(read)
        .collect()
}

fn ring(points: &Value) -> Result<Ring, String> {
    let point = |point: &Value| match (point[0].as_f64(), point[1].as_f64()) {
        (Some(x), Some(y)) => Ok([x, y]),
        _ => Err(format!("has {} where a point, [x, y], should be", excerpt(point.to_string()))),
    };
    let ring = each(points, point)?;
    if ring.len() < 3 { Err(format!("has a ring of only {} points", ring.len())) } else { Ok(ring) }
}

/// Attribute tables often have names in capitals, and numbers in columns of text.
fn value(properties: &Value, name: &str) -> Result<Option<f64>, String> {
    let in_any_case = || properties.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1);
    let Some(value) = properties.get(name).or_else(in_any_case).filter(|value| !value.is_null()) else {
        return Ok(None);
    };
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite());
    number
        .map(Some)
        .ok_or_else(|| format!("has {:.40} for `{name}`, which must be a number such as 2.5", value.to_string()))
}
