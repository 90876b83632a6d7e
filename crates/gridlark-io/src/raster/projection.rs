//! Takes coordinates to points on the globe, so that a map's cells can be measured on the ground.
//!
//! The method and its parameters come from well-known text or from a GeoTIFF's keys, and `proj4rs` does the arithmetic.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proj4rs::Proj;
use proj4rs::adaptors::transform_xyz;

use super::CoordinateSystem;
use super::geo_keys::{self as key, GeoKeys};
use super::units::plain;
use super::wkt::Node;

/// The semi-major axis in metres, and the flattening.
const WGS_84: [f64; 2] = [6_378_137.0, 1.0 / 298.257_223_563];
/// Stands for the methods that only national and local surveys use, whose grids are made to be true to scale.
const SURVEY: &str = "survey";
const POLAR: &str = "polar";

/// PROJ's name for each method, its codes in a GeoTIFF, and how its plain names in well-known text begin. The first
/// match counts.
#[rustfmt::skip]
const METHODS: [(&str, &[u16], &[&str]); 15] = [
    (SURVEY, &[2, 3, 4, 5, 6, 18, 26, 27, 9815], &[
        "hotine", "obliquemercator", "rectifiedskew", "swiss", "laborde", "krovak", "newzealand", "tunisia", "colombia",
        "igac", "local", "bonnesouth", "hyperboliccassini", "modifiedazimuthal", "guam", "transversemercatorsouth",
        "transversemercatorzoned", "lambertconicnear", "lambertconicconformalwest", "lambertconicconformal1spvariantb",
        "cassini",
    ]),
    ("tmerc", &[1], &["transversemercator", "gausskruger"]),
    ("webmerc", &[], &["mercatorauxiliarysphere", "popularvisualisation"]),
    ("merc", &[7], &["mercator"]),
    ("lcc", &[8, 9], &["lambertconformalconic", "lambertconicconformal"]),
    ("laea", &[10], &["lambertazimuthal"]),
    ("aea", &[11], &["albers"]),
    ("aeqd", &[12], &["azimuthalequidistant"]),
    (POLAR, &[15], &["polarstereographic", "stereographicnorthpole", "stereographicsouthpole"]),
    ("stere", &[14], &["stereographic"]),
    ("sterea", &[16], &["obliquestereographic", "doublestereographic"]),
    ("eqc", &[17], &["equirectangular", "equidistantcylindrical", "platecarree"]),
    ("mill", &[20], &["miller"]),
    ("cea", &[28], &["cylindricalequalarea", "lambertcylindricalequalarea", "behrmann"]),
    ("moll", &[], &["mollweide"]),
];

/// The same for each parameter, with the keys that may hold it.
const PARAMETERS: [(&str, &[u16], &[&str]); 7] = [
    ("lat_1", &[3078], &["standardparallel1", "latitudeof1st", "latitudeofstandardparallel"]),
    ("lat_2", &[3079], &["standardparallel2", "latitudeof2nd"]),
    ("lat_0", &[3081, 3085, 3089], &["latitudeof"]),
    ("lon_0", &[3080, 3084, 3088, 3095], &["centralmeridian", "longitudeof"]),
    ("k_0", &[3092, 3093], &["scalefactor"]),
    ("x_0", &[3082, 3086, 3090], &["falseeasting", "eastingat"]),
    ("y_0", &[3083, 3087, 3091], &["falsenorthing", "northingat"]),
];

/// The systems of continents and of the world, in version 12.029 of the EPSG registry, that the built-in table lacks.
/// The others that it lacks are the grids of surveys, or keep areas and nearly keep shapes.
const CONTINENTAL: [RangeInclusive<u16>; 5] = [8857..=8859, 9040..=9040, 9354..=9354, 10592..=10603, 27701..=27707];
/// The table lacks this national grid too, which has one zone so wide that its areas are up to 2 % off.
const COLOMBIA: u16 = 9377;
/// The projections that Arc/Info's older `.prj` files name, and that are true to scale or keep areas.
const ARC_INFO_SURVEYS: [&str; 6] = ["UTM", "STATEPLANE", "TRANSVERSE", "GREATBRITAIN_GRID", "ALBERS", "UNKNOWN"];

/// What a map's coordinates are measured on.
pub enum Surface {
    /// A plane, on which a unit is so many metres.
    Plane(f64),
    Globe(Box<Projection>),
}

impl Surface {
    /// It is `None` if the system says too little, or has a method that is not known.
    pub fn of(system: &CoordinateSystem) -> Option<Self> {
        let node = system.node().or_else(|| Node::horizontal(system.registered_base()?));
        if system.is_in_degrees() {
            let figure = node.as_ref().and_then(ellipsoid).or_else(|| system.keys().and_then(ellipsoid_in_keys));
            return Projection::geographic(figure.unwrap_or(WGS_84), system.degrees_per_unit()?);
        }
        let keys = system.keys();
        let has_strange_unit = keys.is_some_and(|keys| keys.short(key::LINEAR_UNIT).is_some());
        let unit = system.metres_per_unit().or((!has_strange_unit).then_some(1.0))?;
        let own_method = keys.filter(|keys| keys.wkt().is_none() && keys.short(key::PROJECTION_METHOD).is_some());
        let is_plane = match (own_method, node, keys) {
            (Some(keys), ..) => return Definition::from_keys(keys, unit)?.surface(),
            (_, Some(node), _) if !node.is_local() => return Definition::from_wkt(&node, unit)?.surface(),
            (_, Some(_), _) => true,
            (_, None, Some(keys)) if keys.short(key::PROJECTED_TYPE) == Some(COLOMBIA) => {
                return Definition::colombia().surface();
            }
            (_, None, Some(keys)) => {
                keys.short(key::PROJECTED_TYPE).is_none_or(|code| !CONTINENTAL.iter().any(|it| it.contains(&code)))
            }
            (_, None, None) => system.arc_info("Projection").is_some_and(|name| ARC_INFO_SURVEYS.contains(&&*name)),
        };
        is_plane.then_some(Self::Plane(unit))
    }
}

struct Definition {
    method: &'static str,
    /// By PROJ's names, in degrees and metres.
    parameters: BTreeMap<&'static str, f64>,
    ellipsoid: [f64; 2],
    /// In degrees east of Greenwich.
    prime_meridian: f64,
    metres_per_unit: f64,
}

impl Definition {
    fn colombia() -> Self {
        let parameters = [("lat_0", 4.0), ("lon_0", -73.0), ("k_0", 0.9992), ("x_0", 5e6), ("y_0", 2e6)].into();
        Self { method: "tmerc", parameters, ellipsoid: WGS_84, prime_meridian: 0.0, metres_per_unit: 1.0 }
    }

    fn from_keys(keys: &GeoKeys, metres_per_unit: f64) -> Option<Self> {
        let code = keys.short(key::PROJECTION_METHOD)?;
        let method = METHODS.iter().find(|method| method.1.contains(&code))?.0;
        let units = [keys.degrees_per_unit()?, metres_per_unit];
        let parameter = |&(name, holders, _): &(&'static str, &[u16], _)| {
            Some((name, holders.iter().find_map(|&it| keys.double(it))? * unit_of(name, units)))
        };
        Some(Self {
            method,
            parameters: PARAMETERS.iter().filter_map(parameter).collect(),
            ellipsoid: ellipsoid_in_keys(keys).unwrap_or(WGS_84),
            prime_meridian: keys.double(key::PRIME_MERIDIAN).unwrap_or(0.0),
            metres_per_unit,
        })
    }

    fn from_wkt(system: &Node, metres_per_unit: f64) -> Option<Self> {
        let named = |table: &[(&'static str, &[u16], &[&str])], node: &Node| {
            let name = plain(node.name()?);
            table.iter().find(|row| row.2.iter().any(|start| name.starts_with(start))).map(|row| row.0)
        };
        // Version 2 gathers the method and its parameters in a node, and gives each parameter a unit.
        let conversion = system.child(&["CONVERSION"]).unwrap_or_else(|| system.clone());
        let method = named(&METHODS, &conversion.child(&["PROJECTION", "METHOD"])?)?;
        let radians = system.child(&["GEOGCS"]).and_then(|base| base.unit()).unwrap_or(1_f64.to_radians());
        let parameter = |node: Node| {
            let (name, [radians, metres]) =
                (named(&PARAMETERS, &node)?, [radians, metres_per_unit].map(|it| node.unit().unwrap_or(it)));
            Some((name, node.number(1)? * unit_of(name, [radians.to_degrees(), metres])))
        };
        // Version 1 has no name for Web Mercator's method, so GDAL describes it in an extension.
        let is_web = system.child(&["EXTENSION"]).is_some_and(|it| it.text().contains("+a=6378137 +b=6378137"));
        Some(Self {
            method: if is_web && method == "merc" { "webmerc" } else { method },
            parameters: conversion.children().filter(|it| it.is(&["PARAMETER"])).filter_map(parameter).collect(),
            ellipsoid: ellipsoid(system).unwrap_or(WGS_84),
            prime_meridian: system.find(&|it| it.is(&["PRIMEM"])).and_then(|it| it.number(1)).unwrap_or(0.0),
            metres_per_unit,
        })
    }

    fn surface(mut self) -> Option<Surface> {
        let origin = self.parameters.get("lat_0").copied().unwrap_or(0.0);
        let parallel = self.parameters.get("lat_1").copied().unwrap_or(origin);
        match self.method {
            SURVEY => return Some(Surface::Plane(self.metres_per_unit)),
            "webmerc" => (self.method, self.ellipsoid[1]) = ("merc", 0.0),
            POLAR => {
                self.method = "stere";
                self.parameters.extend([("lat_ts", parallel), ("lat_0", 90_f64.copysign(parallel))]);
            }
            "lcc" => self.parameters.extend([("lat_1", parallel), ("lat_0", origin)]),
            "merc" | "cea" => self.parameters.extend((parallel != 0.0).then_some(("lat_ts", parallel))),
            "eqc" => self.parameters.extend(self.parameters.get("lat_1").map(|&parallel| ("lat_ts", parallel))),
            _ => {}
        }
        *self.parameters.entry("lon_0").or_default() += self.prime_meridian;
        let parameters: String = self.parameters.iter().map(|(name, value)| format!(" +{name}={value:?}")).collect();
        Projection::surface(&format!("{}{parameters}", self.method), self.ellipsoid, self.metres_per_unit)
    }
}

/// What a parameter is multiplied by, given the degrees in a unit of angle and the metres in a unit of length.
fn unit_of(parameter: &str, [degrees, metres]: [f64; 2]) -> f64 {
    match parameter {
        "k_0" => 1.0,
        "x_0" | "y_0" => metres,
        _ => degrees,
    }
}

fn ellipsoid(system: &Node) -> Option<[f64; 2]> {
    let node = system.find(&|it| it.is(&["SPHEROID", "ELLIPSOID"]))?;
    Some([node.number(1)? * node.unit().unwrap_or(1.0), flattening(node.number(2)?)])
}

fn ellipsoid_in_keys(keys: &GeoKeys) -> Option<[f64; 2]> {
    let major = keys.double(key::SEMI_MAJOR_AXIS)?;
    let of_axes = || Some(1.0 - keys.double(key::SEMI_MINOR_AXIS)? / major);
    Some([major, keys.double(key::INVERSE_FLATTENING).map(flattening).or_else(of_axes).unwrap_or(0.0)])
}

/// Files give a sphere an inverse flattening of 0.
fn flattening(inverse: f64) -> f64 {
    if inverse == 0.0 { 0.0 } else { 1.0 / inverse }
}

pub struct Projection {
    map: Proj,
    geocentric: Proj,
    /// The metres, or else the radians, in a unit of the map.
    unit: f64,
    /// The semi-major axis of the globe, in metres.
    pub radius: f64,
}

impl Projection {
    /// Longitude and latitude on the Earth.
    pub fn degrees() -> Option<Surface> {
        Self::geographic(WGS_84, 1.0)
    }

    fn geographic(ellipsoid: [f64; 2], degrees_per_unit: f64) -> Option<Surface> {
        Self::surface("longlat", ellipsoid, degrees_per_unit.to_radians())
    }

    fn surface(definition: &str, [radius, flattening]: [f64; 2], unit: f64) -> Option<Surface> {
        let minor = radius * (1.0 - flattening);
        let on_globe = |it: &str| Proj::from_proj_string(&format!("+proj={it} +a={radius:?} +b={minor:?}")).ok();
        Some(Surface::Globe(Box::new(Self {
            map: on_globe(definition)?,
            geocentric: on_globe("geocent")?,
            unit,
            radius,
        })))
    }

    /// About how many metres a unit of the map is, where the map is true to scale.
    pub fn metres_per_unit(&self) -> f64 {
        if self.map.is_latlong() { self.unit * self.radius } else { self.unit }
    }

    /// The point on the globe, in metres from its centre, with z towards the north pole and x towards Greenwich.
    pub fn locate(&self, point: [f64; 2]) -> Option<[f64; 3]> {
        let [x, y] = point.map(|it| it * self.unit);
        let found: [f64; 3] = transform_xyz(&self.map, &self.geocentric, x, y, 0.0).ok()?.into();
        found.iter().all(|it| it.is_finite()).then_some(found)
    }
}
