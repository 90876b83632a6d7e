//! The vertical part of a coordinate system, which gives the unit and the direction of a raster's values.

use std::ops::RangeInclusive;

use super::geo_keys::{self as key, GeoKeys};
use super::system::{CoordinateSystem, Form};
use super::units::{self, BRITISH_FOOT, FOOT, METRE_NAME, SURVEY_FOOT};
use super::wkt::Node;

/// The vertical systems that are not in metres, as of version 12.029 of the EPSG registry. GDAL writes only their code.
const NOT_IN_METRES: [(f64, &[u16]); 3] = [
    (FOOT, &[5614, 6130, 6131, 6132, 8050, 8051, 8228, 8897]),
    (SURVEY_FOOT, &[5702, 6358, 6359, 6360, 8052, 8053, 10919]),
    (BRITISH_FOOT, &[5754]),
];
/// The vertical systems of that registry whose axis points down.
#[rustfmt::skip]
const OF_DEPTHS: [RangeInclusive<u16>; 27] = [
    5336..=5336, 5612..=5612, 5614..=5614, 5706..=5706, 5715..=5715, 5734..=5734, 5739..=5739, 5789..=5789, 5831..=5831,
    5861..=5867, 5873..=5873, 6357..=6359, 7976..=7976, 8051..=8051, 8053..=8053, 8358..=8358, 8378..=8378, 8897..=8897,
    9287..=9288, 9672..=9672, 10150..=10151, 10349..=10349, 10364..=10364, 10370..=10379, 10547..=10552, 10649..=10650,
    10678..=10678,
];

pub struct Vertical {
    pub unit: &'static str,
    is_downward: bool,
}

impl CoordinateSystem {
    /// Whether it has a vertical axis that points down, as on a nautical chart.
    pub fn is_of_depths(&self) -> bool {
        self.vertical().is_some_and(|vertical| vertical.is_downward)
    }

    pub(super) fn vertical(&self) -> Option<Vertical> {
        let of_arc_info = || {
            let name = self.arc_info("Zunits").filter(|name| *name != "NO")?;
            Some(Vertical { unit: named(Self::arc_info_unit(&name)), is_downward: false })
        };
        self.keys().and_then(from_keys).or_else(|| from_wkt(self.text()?)).or_else(of_arc_info)
    }

    /// Itself, without any vertical part that is in another unit or points down. It is `None` if nothing is left.
    pub(super) fn for_values_in_metres(&self) -> Option<Self> {
        let is_fit = |it: &Self| it.vertical().is_none_or(|it| it.unit == METRE_NAME && !it.is_downward);
        let system = match self.keys() {
            Some(keys) if !is_fit(self) => Self::from_keys(keys.clone().without(key::VERTICAL_KEYS))?,
            _ => self.clone(),
        };
        let Some(text) = system.text().filter(|_| !is_fit(&system)) else { return Some(system) };
        let other_lines = || text.lines().filter(|line| !units::plain(line).starts_with("zunits")).collect::<Vec<_>>();
        Some(Self(Form::Prj(
            Node::horizontal(text).map_or_else(|| other_lines().join("\n"), |it| it.text().to_owned()),
        )))
    }
}

fn from_keys(keys: &GeoKeys) -> Option<Vertical> {
    let code = keys.short(key::VERTICAL_TYPE).filter(|code| (1..key::USER_DEFINED).contains(code));
    let of_code = code.map(|code| NOT_IN_METRES.iter().find(|it| it.1.contains(&code)).map_or(1.0, |it| it.0));
    // Lidar software often gives the code of a system in metres, and then feet as its unit.
    let metres =
        keys.short(key::VERTICAL_UNIT).filter(|&it| it != 0).map(units::metres_in_code).or(of_code.map(Some))?;
    let is_downward = code.is_some_and(|code| OF_DEPTHS.iter().any(|codes| codes.contains(&code)));
    Some(Vertical { unit: named(metres), is_downward })
}

/// It is a system of its own, or the third axis of another.
fn from_wkt(text: &str) -> Option<Vertical> {
    let points =
        |axis: &Node, way: &str| axis.is(&["AXIS"]) && axis.item(1).is_some_and(|it| it.eq_ignore_ascii_case(way));
    let is_system = |node: &Node| node.is(&["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"]);
    let is_third_axis = |node: &Node| (points(node, "up") || points(node, "down")) && node.unit().is_some();
    let node = Node::all(text).find_map(|node| node.find(&|it| is_system(it) || is_third_axis(it)))?;
    let is_reversed = |it: &Node| it.name() == Some("Direction") && it.number(1).is_some_and(|sign| sign < 0.0);
    let unit = named(node.unit());
    Some(Vertical { unit, is_downward: node.find(&|it| points(it, "down") || is_reversed(it)).is_some() })
}

fn named(metres: Option<f64>) -> &'static str {
    metres.and_then(units::name_of).unwrap_or("the unit of its vertical system")
}
