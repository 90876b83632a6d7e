//! Units of length, as files name them and as the EPSG registry numbers them.

pub const FOOT: f64 = 0.3048;
pub const SURVEY_FOOT: f64 = 1200.0 / 3937.0;
pub const BRITISH_FOOT: f64 = 0.304_800_749_1;
pub const METRE_NAME: &str = "metre";

/// The EPSG code if there is one, the length in metres, and the names, of which GDAL's is the first.
const UNITS: [(Option<u16>, f64, &[&str]); 13] = [
    (Some(9001), 1.0, &[METRE_NAME, "m", "meter"]),
    (Some(9002), FOOT, &["foot", "ft", "feet", "international foot", "international feet", "foot intl", "ift"]),
    (
        Some(9003),
        SURVEY_FOOT,
        &["US survey foot", "US survey feet", "ftUS", "us-ft", "Foot_US", "US foot", "US feet", "sft"],
    ),
    (Some(9005), 0.304_797_265_4, &["Clarke's foot"]),
    (Some(9095), BRITISH_FOOT, &["British foot (1936)"]),
    (Some(9096), 0.9144, &["yard", "yd"]),
    (Some(9098), 0.201_168, &["link"]),
    (Some(9014), 1.8288, &["fathom"]),
    (Some(9036), 1000.0, &["kilometre", "km", "kilometer"]),
    (None, 0.1, &["decimetre", "dm", "decimeter"]),
    (Some(1033), 0.01, &["centimetre", "cm", "centimeter"]),
    (Some(1025), 0.001, &["millimetre", "mm", "millimeter"]),
    (None, 0.0254, &["inch", "in", "inches"]),
];

pub fn metres_in_code(code: u16) -> Option<f64> {
    UNITS.iter().find(|unit| unit.0 == Some(code)).map(|unit| unit.1)
}

/// Case, punctuation and a plural's s do not count, nor does a remark on the datum, as in `m a.s.l.`.
pub fn metres_in(name: &str) -> Option<f64> {
    let name = plain(name);
    let datums = ["asl", "amsl", "abovesealevel", "abovemeansealevel"];
    let name = datums.iter().find_map(|datum| name.strip_suffix(datum)).unwrap_or(&name);
    let is_named =
        |known: &&str| name == plain(known) || (known.len() > 3 && name.strip_suffix('s') == Some(&plain(known)));
    UNITS.iter().find(|unit| unit.2.iter().any(is_named)).map(|unit| unit.1)
}

/// GDAL's name for the unit of this length.
pub fn name_of(metres: f64) -> Option<&'static str> {
    UNITS.iter().find(|unit| (unit.1 / metres - 1.0).abs() < 1e-8).map(|unit| unit.2[0])
}

/// The letters and digits of a name, in lower case. Programs differ in all else.
pub fn plain(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
