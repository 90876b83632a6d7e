//! The polygons in GeoJSON text.

use std::io;

use geojson::{Geometry, GeometryValue, PolygonType, Position};
use serde_json::Value;

use super::fill::Ring;
use crate::error::invalid_data;

#[derive(Clone, Debug)]
pub struct Feature {
    /// Its place in the file, from 1.
    pub number: usize,
    /// Each is an outline and its holes.
    pub polygons: Vec<Vec<Ring>>,
    pub value: Option<f64>,
}

/// The features that have a polygon, and the name of the coordinate system.
pub fn parse(text: &str, property: Option<&str>) -> io::Result<(Vec<Feature>, Option<String>)> {
    let mut root: Value =
        serde_json::from_str(text).map_err(|error| invalid_data(format!("it is not JSON: {error}")))?;
    let system = root["crs"]["properties"]["name"].as_str().map(str::to_owned);
    let members = match root["type"].as_str() {
        Some("FeatureCollection") => {
            root["features"].as_array_mut().ok_or_else(|| invalid_data("it has no list of `features`"))?
        }
        Some(_) => std::slice::from_mut(&mut root),
        None => return Err(invalid_data("it is not GeoJSON, which is an object with a `type`")),
    };
    let mut features = Vec::new();
    for (member, number) in members.iter_mut().zip(1..) {
        let named = |fault: String| invalid_data(format!("feature {number} {fault}"));
        let value = property.map_or(Ok(None), |name| value(&member["properties"], name)).map_err(named)?;
        let mut geometry = if member["type"] == "Feature" { member["geometry"].take() } else { member.take() };
        drop_heights(&mut geometry);
        let geometry: Option<Geometry> = serde_json::from_value(geometry)
            .map_err(|error| named(format!("has a faulty geometry ({:.200})", error.to_string())))?;
        let polygons = geometry.map_or(Ok(Vec::new()), polygons).map_err(named)?;
        if polygons.iter().any(|rings| !rings.is_empty()) {
            features.push(Feature { number, polygons, value });
        }
    }
    if features.is_empty() {
        return Err(invalid_data("it has no polygon"));
    }
    Ok((features, system))
}

/// Only x and y are used, and some programs write `null` for a height or a measure, which the standard forbids.
fn drop_heights(part: &mut Value) {
    match part {
        Value::Array(point) if point.first().is_some_and(Value::is_number) => point.truncate(2),
        Value::Array(parts) => parts.iter_mut().for_each(drop_heights),
        Value::Object(parts) => parts.values_mut().for_each(drop_heights),
        _ => {}
    }
}

fn polygons(geometry: Geometry) -> Result<Vec<Vec<Ring>>, String> {
    let rings = |polygon: PolygonType| polygon.iter().map(|points| ring(points)).collect::<Result<Vec<_>, _>>();
    match geometry.value {
        GeometryValue::Polygon { coordinates } => Ok(vec![rings(coordinates)?]),
        GeometryValue::MultiPolygon { coordinates } => coordinates.into_iter().map(rings).collect(),
        GeometryValue::GeometryCollection { geometries } => {
            Ok(geometries.into_iter().map(polygons).collect::<Result<Vec<_>, _>>()?.concat())
        }
        other => {
            Err(format!("has the type `{}`, and only a Polygon or a MultiPolygon covers cells", other.type_name()))
        }
    }
}

fn ring(points: &[Position]) -> Result<Ring, String> {
    if points.len() < 3 {
        return Err(format!("has a ring of only {} points", points.len()));
    }
    let point = |point: &Position| point.as_slice().first_chunk().copied();
    points.iter().map(point).collect::<Option<_>>().ok_or_else(|| "has a point that lacks x or y".to_owned())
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
