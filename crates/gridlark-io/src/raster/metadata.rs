//! What GDAL says of a raster in XML: in a tag of a TIFF file, or in an `.aux.xml` file beside a raster of any format.

use std::io;
use std::path::Path;

use roxmltree::{Document, Node};

use super::transform::Transform;
use super::{CoordinateSystem, side_files};
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::read_text;
use crate::numbers;
use crate::series::escaped;
use crate::text::excerpt;

pub const AUX_XML: &str = "aux.xml";
/// Histograms and attribute tables make these files larger than the others beside a raster.
const MOST_MEBIBYTES: u32 = 16;
/// What programs write when they were not told a unit.
const NO_UNIT: [&str; 4] = ["unknown", "unspecified", "undefined", "none"];

/// What the numbers of a band mean.
#[derive(Clone, Default)]
pub struct Band {
    pub nodata: Option<f64>,
    /// The scale and the offset. GDAL takes both from one source.
    pub scaling: Option<[f64; 2]>,
    pub unit: Option<String>,
}

impl Band {
    /// Fills in what this one leaves unsaid.
    pub fn or(self, other: Self) -> Self {
        Self {
            nodata: self.nodata.or(other.nodata),
            scaling: self.scaling.or(other.scaling),
            unit: self.unit.or(other.unit),
        }
    }

    /// Reads the items of the first band from the tag `GDAL_METADATA`.
    pub fn from_tag(text: &str) -> io::Result<Self> {
        let Some(document) = parse(text).map_err(|error| invalid_data(format!("GDAL's metadata in it {error}")))?
        else {
            return Ok(Self::default());
        };
        let root = document.root_element();
        let of_first_band = |role: &str| {
            let is_wanted = |item: &Node| item.attribute("sample") == Some("0") && has(*item, "role", role);
            children(root, "Item").find(is_wanted).and_then(content)
        };
        let nodata = children(root, "Item").find(|item| has(*item, "name", "NODATA_VALUES")).and_then(content);
        Self::new(
            nodata.and_then(first_word),
            of_first_band("scale"),
            of_first_band("offset"),
            of_first_band("unittype"),
        )
    }

    fn new(nodata: Option<&str>, scale: Option<&str>, offset: Option<&str>, unit: Option<&str>) -> io::Result<Self> {
        let scaling = [number("scale", scale)?.unwrap_or(1.0), number("offset", offset)?.unwrap_or(0.0)];
        Ok(Self {
            nodata: number("NODATA value", nodata)?,
            scaling: scale.or(offset).map(|_| scaling),
            unit: unit.filter(|unit| !NO_UNIT.contains(&&*unit.to_lowercase())).map(str::to_owned),
        })
    }
}

/// The contents of an `.aux.xml` file, which GDAL calls persistent auxiliary metadata.
#[derive(Default)]
pub struct Auxiliary {
    pub band: Band,
    pub transform: Option<Transform>,
    pub system: Option<CoordinateSystem>,
    pub has_control_points: bool,
}

impl Auxiliary {
    /// It is empty if there is no such file beside the raster at `path`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let Some(side) = side_files::find(path, AUX_XML, side_files::adding_extension) else {
            return Ok(Self::default());
        };
        let cure = "help: it may say which cells have no data, so mend it, or remove it if it holds nothing of use";
        let text = read_text(&side, MOST_MEBIBYTES).reading(&side)?;
        Self::parse(&text).map_err(|error| invalid_data(format!("{error}\n{cure}"))).reading(&side)
    }

    fn parse(text: &str) -> io::Result<Self> {
        let Some(document) = parse(text).map_err(|error| invalid_data(format!("it {error}")))? else {
            return Ok(Self::default());
        };
        let root = document.root_element();
        // ArcGIS keeps its own description of the position in the same file.
        let of_arcgis = children(root, "Metadata").flat_map(|it| children(it, "GeodataXform")).next();
        let system = field(root, "SRS").or_else(|| field(children(of_arcgis?, "SpatialReference").next()?, "WKT"));
        let has_points = |list: Node| list.first_element_child().is_some();
        let arcgis_points = of_arcgis.into_iter().flat_map(|it| children(it, "SourceGCPs"));
        Ok(Self {
            band: first_band(root)?,
            transform: field(root, "GeoTransform").map(transform).transpose()?,
            system: system.map(CoordinateSystem::from_text).transpose()?.flatten(),
            has_control_points: children(root, "GCPList").chain(arcgis_points).any(has_points),
        })
    }
}

fn first_band(root: Node) -> io::Result<Band> {
    let mut items = children(root, "Metadata").flat_map(|it| children(it, "MDI"));
    let of_all_bands = items.find(|item| has(*item, "key", "NODATA_VALUES")).and_then(content).and_then(first_word);
    let band = children(root, "PAMRasterBand").find(|band| band.attribute("band") == Some("1"));
    let [nodata, scale, offset, unit] = ["NoDataValue", "Scale", "Offset", "UnitType"].map(|it| field(band?, it));
    // GDAL adds the marker's bytes when its digits do not read back exactly.
    let hexadecimal = band.and_then(|band| children(band, "NoDataValue").next()?.attribute("le_hex_equiv"));
    let bits = hexadecimal.filter(|it| it.len() == 16).and_then(|it| u64::from_str_radix(it, 16).ok());
    let exact = Band { nodata: bits.map(|bits| f64::from_bits(bits.swap_bytes())), ..Band::default() };
    Ok(exact.or(Band::new(nodata.or(of_all_bands), scale, offset, unit)?))
}

fn transform(text: &str) -> io::Result<Transform> {
    match text.split(',').map(|it| numbers::parse(it.trim())).collect::<Option<Vec<f64>>>().as_deref() {
        Some(&[x, dx, x_skew, y, y_skew, dy]) => Ok(Transform([[dx, x_skew, x], [y_skew, dy, y]])),
        _ => Err(invalid_data("its GeoTransform must hold six numbers")),
    }
}

/// Old releases of GDAL wrote these with the locale's decimal mark.
pub fn number(what: &str, text: Option<&str>) -> io::Result<Option<f64>> {
    let fault = |text| invalid_data(format!("its {what}, {}, is not a number", excerpt(text)));
    text.map(|text| numbers::parse(&text.replace(',', ".")).ok_or_else(|| fault(text))).transpose()
}

/// The `.aux.xml` file that gives the first band this unit.
pub fn auxiliary_with_unit(unit: &str) -> String {
    let band = format!("<PAMRasterBand band=\"1\"><UnitType>{}</UnitType></PAMRasterBand>", escaped(unit));
    format!("<PAMDataset>{band}</PAMDataset>\n")
}

/// The tag `GDAL_METADATA` that gives the first band this unit.
pub fn tag_with_unit(unit: &str) -> String {
    format!(
        "<GDALMetadata><Item name=\"UNITTYPE\" sample=\"0\" role=\"unittype\">{}</Item></GDALMetadata>",
        escaped(unit)
    )
}

/// Blank text is no document, and no error either.
fn parse(text: &str) -> Result<Option<Document<'_>>, String> {
    let parsed = (!text.trim().is_empty()).then(|| Document::parse(text.trim_start()));
    parsed
        .transpose()
        .map_err(|error| format!("is not well-formed XML ({:.200})", error.to_string().escape_debug().to_string()))
}

/// GDAL matches names in any case.
fn children<'a>(parent: Node<'a, 'a>, name: &str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.tag_name().name().eq_ignore_ascii_case(name))
}

fn field<'a>(parent: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    content(children(parent, name).next()?)
}

fn content<'a>(node: Node<'a, 'a>) -> Option<&'a str> {
    node.text().map(str::trim).filter(|text| !text.is_empty())
}

fn has(node: Node, attribute: &str, value: &str) -> bool {
    node.attribute(attribute).is_some_and(|found| found.eq_ignore_ascii_case(value))
}

fn first_word(text: &str) -> Option<&str> {
    text.split_whitespace().next()
}
