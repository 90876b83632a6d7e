//! Formats that are not read are named, with the command that converts them.

use std::fs;

use gridlark_io::{Polygons, Raster};

use crate::rasters::GRID;
use crate::{Folder, assert_says, gzipped};

const NOISE: &[u8] = b"\x03\x84\x03\x85\0\xFF\x01\x02";
const SHAPEFILE: &[u8] = b"\0\0\x27\x0A\0\0\0\0";

#[test]
fn a_format_is_named_and_its_bytes_are_not_quoted() {
    let folder = Folder::new();
    folder.put("raw.hdr", "ENVI\nsamples = 2\n");
    let packed = gzipped("II*\0\x08\0\0\0");
    for (name, contents, format, cure) in [
        ("a.asc", &b"north: 30\nsouth: 0\n"[..], "a GRASS ASCII grid", "gdal_translate a.asc a-converted.tif"),
        ("a", b"<?xml version=\"1.0\"?>\r\n<VRTDataset>", "a GDAL virtual raster", "gdal_translate a a-converted.tif"),
        ("a.nc", include_bytes!("samples/records-classic.nc"), "a NetCDF file", "gdal_translate a.nc"),
        ("a.nc", include_bytes!("samples/records-hdf.nc"), "a NetCDF-4 or HDF5 file", "-sds"),
        ("a.img", b"EHFA_HEADER_TAG\0", "an Erdas Imagine file", "gdal_translate a.img"),
        ("a.jp2", b"\0\0\0\x0CjP  \r\n", "a JPEG 2000 file", "gdal_translate a.jp2"),
        ("a.grd", b"DSAA\r\n3 2\r\n0 1\r\n", "a Surfer grid", "gdal_translate a.grd"),
        ("a.tif", include_bytes!("samples/image-palette.png"), "a PNG image", "gdal_translate a.tif a-converted.tif"),
        ("a.zip", b"PK\x03\x04\x14\0", "a zip archive", "gdal_translate /vsizip/a.zip"),
        ("a.tif.gz", &packed, "a gzipped TIFF file", "gdal_translate /vsigzip/a.tif.gz"),
        ("a.laz", b"LASF\0\0", "a LAS or LAZ point cloud", "pdal translate a.laz"),
        ("N46E012.hgt", NOISE, "an SRTM tile", "gdal_translate N46E012.hgt"),
        ("raw.dat", NOISE, "an ENVI or ESRI binary raster", "gdal_translate raw.dat"),
        ("a.bt", NOISE, "neither a GeoTIFF nor a grid of text", "gdal_translate a.bt"),
        ("a.shp", SHAPEFILE, "a shapefile", "ogr2ogr -f GeoJSON a-converted.geojson a.shp"),
        ("a.gpkg", b"SQLite format 3\0", "a GeoPackage", "ogr2ogr -f GeoJSON a-converted.geojson a.gpkg"),
        ("a.tif", b"<!DOCTYPE html>\n<html>", "a web page", "fetch it again"),
    ] {
        let message = folder.shortened(Raster::read(folder.put(name, contents)).unwrap_err());
        [&format!("it is {format}"), cure].iter().for_each(|part| assert_says(&message, part));
        assert!(!message.contains(['`', '\\', '\u{FFFD}']), "{message}");
    }
    fs::create_dir(folder.path("grid")).unwrap();
    folder.put("grid/hdr.adf", NOISE);
    assert_says(&Raster::read(folder.path("grid")).unwrap_err().to_string(), "an Arc/Info binary grid");
}

#[test]
fn a_grid_of_text_is_read_under_the_name_of_another_format() {
    assert_eq!(Folder::new().raster("a.dem", GRID).values()[0], 4.0);
}

#[test]
fn polygons_in_another_format_are_named() {
    let folder = Folder::new();
    let message = folder.shortened(Polygons::read(folder.put("a.json", SHAPEFILE), None).unwrap_err());
    assert_says(&message, "it is a shapefile, which is not read\nhelp: save its polygons as GeoJSON with: ogr2ogr");
}

#[test]
fn a_suggested_command_quotes_its_paths() {
    let folder = Folder::new();
    let path = folder.put("it's $(a) map.hgt", NOISE);
    let message = Raster::read(&path).unwrap_err().to_string();
    let words = shlex::split(message.split_once("with: ").unwrap().1).unwrap();
    let output = folder.path("it's $(a) map-converted.tif");
    assert_eq!(words, ["gdal_translate", path.to_str().unwrap(), output.to_str().unwrap()]);
}
