//! Formats that are not read. Each is named, with the command that converts it, and its bytes are never quoted.

use std::io;
use std::path::Path;

use super::{advice, side_files};
use crate::error::invalid_data;
use crate::input::{GZIP, extension, first_bytes};
use crate::text::decode_text;
use crate::tiff_file::is_tiff;

use Cure::{Archive, Container, Download, Header, Layers, PointCloud, Polygons, Rename, Subdatasets, Translate};

#[derive(Clone, Copy, PartialEq)]
enum Cure {
    Translate,
    /// The file may hold several variables.
    Subdatasets,
    /// The file only describes another.
    Header,
    Archive,
    PointCloud,
    Polygons,
    /// The file is GeoJSON, but was not named so.
    Rename,
    /// The file may hold rasters or polygons.
    Layers,
    /// The file is packed in a way that GDAL does not open.
    Container,
    Download,
}

type Format = (&'static str, Cure);

/// By the bytes that their files begin with.
const SIGNATURES: [(&[&[u8]], Format); 24] = [
    (&[b"CDF\x01", b"CDF\x02", b"CDF\x05"], ("a NetCDF file", Subdatasets)),
    (&[b"\x89HDF\r\n"], ("a NetCDF-4 or HDF5 file", Subdatasets)),
    (&[b"\x0E\x03\x13\x01"], ("an HDF4 file", Subdatasets)),
    (&[b"GRIB"], ("a GRIB file", Translate)),
    (&[b"EHFA_HEADER_TAG"], ("an Erdas Imagine file", Translate)),
    (&[b"\0\0\0\x0CjP  ", b"\xFF\x4F\xFF\x51"], ("a JPEG 2000 file", Translate)),
    (&[b"CntZImage", b"Lerc2 "], ("a LERC file", Translate)),
    (&[b"DSAA", b"DSBB", b"DSRB"], ("a Surfer grid", Translate)),
    (&[b"UHL1"], ("a DTED file", Translate)),
    (&[b"RUU CROSS SYSTEM MAP"], ("a PCRaster map", Translate)),
    (&[b"PCIDSK  "], ("a PCIDSK file", Translate)),
    (&[b"msid"], ("a MrSID file", Translate)),
    (&[b"\x89PNG"], ("a PNG image", Translate)),
    (&[b"\xFF\xD8\xFF"], ("a JPEG image", Translate)),
    (&[b"GIF87a", b"GIF89a"], ("a GIF image", Translate)),
    (&[b"%PDF-"], ("a PDF document", Translate)),
    (&[b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"], ("a gzipped TIFF file", Translate)),
    (&[b"PK\x03\x04"], ("a zip archive", Archive)),
    (&[b"7z\xBC\xAF", b"Rar!", b"BZh9", b"\xFD7zXZ", b"\x28\xB5\x2F\xFD"], ("a compressed archive", Container)),
    (&[b"LASF"], ("a LAS or LAZ point cloud", PointCloud)),
    (&[b"\0\0\x27\x0A\0"], SHAPEFILE),
    (&[b"fgb\x03"], ("a FlatGeobuf file", Polygons)),
    (&[b"SQLite format 3"], ("a GeoPackage or another SQLite database", Layers)),
    (&[b"version https://git-lfs"], ("a Git LFS pointer", Download)),
];
const SHAPEFILE: Format = ("a shapefile", Polygons);
const BINARY_GRID: Format = ("an Arc/Info binary grid", Translate);

/// By the word that their text begins with, in lower case.
const FIRST_WORDS: [(&[&str], Format); 9] = [
    (&["!\n"], ("a ZMap grid", Translate)),
    (&["projcs[", "geogcs[", "compd_cs["], ("the coordinate system of a map", Header)),
    (&["north:", "south:", "east:", "west:", "rows:", "cols:", "proj:"], ("a GRASS ASCII grid", Translate)),
    (&["<vrtdataset"], ("a GDAL virtual raster (VRT)", Translate)),
    (&["envi\n"], ("the header of an ENVI raster", Header)),
    (&["byteorder"], ("the header of an ESRI binary raster", Header)),
    (&["<kml"], ("a KML file", Polygons)),
    (&["<!doctype html", "<html"], ("a web page", Download)),
    (&["{"], ("JSON", Rename)),
];

/// By their extensions, for files that have no signature.
const EXTENSIONS: [(&[&str], Format); 12] = [
    (&["hgt"], ("an SRTM tile", Translate)),
    (&["bil", "bip", "bsq", "flt"], ("an ESRI or ENVI binary raster", Translate)),
    (&["adf"], BINARY_GRID),
    (&["sdat"], ("a SAGA grid", Translate)),
    (&["rst"], ("an Idrisi raster", Translate)),
    (&["ecw"], ("an ECW file", Translate)),
    (&["dem"], ("a USGS DEM", Translate)),
    (&["hdr", "sgrd", "rdc"], ("the header of a binary raster", Header)),
    (&["tar", "tgz"], ("a tar archive", Container)),
    (&["dbf"], SHAPEFILE),
    (&["gml"], ("a GML file", Polygons)),
    (&["dxf", "dwg"], ("a CAD drawing", Polygons)),
];

/// Fails if the file, which begins with `start` and is not a TIFF file, cannot be a grid of text.
pub fn check_raster(path: &Path, start: &[u8]) -> io::Result<()> {
    let is_binary = is_binary(start);
    let by_header = || side_files::find(path, "hdr", side_files::replacing_extension);
    let raw = || by_header().map(|_| ("an ENVI or ESRI binary raster", Translate));
    // A grid of text is read whatever its name. But no grid begins as a header or a drawing does.
    let named = by_extension(path).filter(|format| is_binary || matches!(format.1, Header | Polygons));
    match by_contents(start).or(named).or_else(|| raw().filter(|_| is_binary)) {
        Some(format) => Err(refusal(path, format)),
        None if is_binary => Err(invalid_data(format!(
            "it is neither a GeoTIFF nor a grid of text, or is UTF-16 with no byte-order mark\n{}",
            general_cure(path)
        ))),
        None => Ok(()),
    }
}

/// Fails if the file, which begins with `start`, cannot be GeoJSON.
pub fn check_polygons(path: &Path, start: &[u8]) -> io::Result<()> {
    if is_tiff(start) {
        return Err(invalid_data("it is a TIFF file, and not GeoJSON"));
    }
    match by_contents(start).filter(|format| format.1 != Rename) {
        Some((name, Polygons | Layers | Archive)) => Err(refusal(path, (name, Polygons))),
        Some((name, _)) => Err(invalid_data(format!("it is {name}, and not GeoJSON"))),
        None if is_binary(start) => Err(refusal(path, ("a binary file", Polygons))),
        None => Ok(()),
    }
}

/// Fails if GDAL would take something from a file beside the raster that is not read here. Only a raster that has no
/// position of its own is placed by a MapInfo file.
pub fn check_side_files(path: &Path, has_position: bool) -> io::Result<()> {
    let names = [side_files::replacing_extension, side_files::adding_extension];
    let erdas = names.into_iter().filter_map(|name| side_files::find(path, "aux", name));
    let mut erdas = erdas.filter(|side| first_bytes(side).is_ok_and(|start| start.starts_with(b"EHFA")));
    let map_info = || side_files::find(path, "tab", side_files::replacing_extension).filter(|_| !has_position);
    let Some(side) = erdas.next().or_else(map_info) else { return Ok(()) };
    Err(invalid_data(format!(
        "{} may give its position or its NODATA value, in a form that is not read\nhelp: join the two with: {}",
        side.display(),
        translation(path)
    )))
}

/// Fails if the folder is one of the formats that are kept as folders.
pub fn check_folder(path: &Path) -> io::Result<()> {
    let format = match extension(path).as_str() {
        "gdb" => ("an Esri file geodatabase", Layers),
        "zarr" => ("a Zarr store", Subdatasets),
        _ if path.join("hdr.adf").is_file() => BINARY_GRID,
        _ => return Ok(()),
    };
    Err(refusal(path, format))
}

/// The refusal of a text that is no grid, for the reason given. It names the format if the extension does.
pub fn unknown_text(path: &Path, reason: io::Error) -> io::Error {
    match by_extension(path) {
        Some((name, Translate)) => {
            invalid_data(format!("{reason}\nhelp: if it is {name}, convert it with: {}", translation(path)))
        }
        _ => invalid_data(format!("{reason}\n{}", general_cure(path))),
    }
}

fn general_cure(path: &Path) -> String {
    format!("help: if it is a raster that GDAL reads, convert it with: {}", translation(path))
}

fn translation(path: &Path) -> String {
    let is_gzipped = first_bytes(path).is_ok_and(|start| start.starts_with(&GZIP));
    let input =
        if is_gzipped { advice::quoted(&format!("/vsigzip/{}", path.display())) } else { advice::argument(path) };
    format!("gdal_translate {input} {}", advice::converted(path, "tif"))
}

fn by_contents(start: &[u8]) -> Option<Format> {
    let signed = SIGNATURES.iter().find(|(signatures, _)| signatures.iter().any(|it| start.starts_with(it)));
    let text = decode_text(start).to_lowercase();
    let declaration = text.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split_once("?>"));
    let text = declaration.map_or(&*text, |(_, rest)| rest).trim_start();
    let worded = FIRST_WORDS.iter().find(|(words, _)| words.iter().any(|word| text.starts_with(word)));
    signed.map(|it| it.1).or(worded.filter(|_| !is_binary(start)).map(|it| it.1))
}

fn by_extension(path: &Path) -> Option<Format> {
    let name = extension(&side_files::unpacked(path));
    EXTENSIONS.iter().find(|(extensions, _)| extensions.contains(&&*name)).map(|it| it.1)
}

/// Text has no control characters but white space and DOS's end of file, and little that is not valid.
fn is_binary(start: &[u8]) -> bool {
    let text = decode_text(start);
    let is_control = |it: char| it.is_ascii_control() && !it.is_whitespace() && it != '\x1A';
    text.contains(is_control) || 4 * text.matches(char::REPLACEMENT_CHARACTER).count() > text.chars().count()
}

fn refusal(path: &Path, (name, cure): Format) -> io::Error {
    let (input, output) = (advice::argument(path), advice::converted(path, "tif"));
    let translation = translation(path);
    let to_geojson = advice::to_geojson("", path);
    let help = match cure {
        Translate => format!("convert it with: {translation}"),
        Subdatasets => {
            format!("convert it with: {translation}\nhelp: if it has several variables, add -sds for a file of each")
        }
        Header => "give the file that it describes".to_owned(),
        Archive => {
            let inside = advice::quoted(&format!("/vsizip/{}", path.display()));
            format!("unpack it; or if it holds just one raster, convert that with: gdal_translate {inside} {output}")
        }
        PointCloud => format!(
            "put its lowest points on a grid with: pdal translate {input} {output} --writers.gdal.resolution=1 \
             --writers.gdal.output_type=min"
        ),
        Polygons => format!("save its polygons as GeoJSON with: {to_geojson}"),
        Rename => "GeoJSON is read as polygons, from a file named .geojson or .json, and never as a raster".to_owned(),
        Layers => format!("save polygons as GeoJSON with: {to_geojson}\nhelp: or convert a raster with: {translation}"),
        Container => "unpack it first".to_owned(),
        Download => "the download did not fetch the data itself; fetch it again".to_owned(),
    };
    invalid_data(format!("it is {name}, which is not read\nhelp: {help}"))
}
