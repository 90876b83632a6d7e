//! Command lines that messages suggest. They can be pasted into a shell, whatever the files are named.

use std::path::Path;

/// Such as `gdal_translate -b 1 dem.tif dem-converted.tif`, for the `options` `-b 1`.
pub fn translate(options: &str, path: &Path) -> String {
    format!("{} {} {}", format!("gdal_translate {options}").trim_end(), argument(path), converted(path, "tif"))
}

/// Resampling leaves cells with no value at the edges, which would be 0 if they were not given a marker.
pub fn warp(options: &str, path: &Path) -> String {
    let start = format!("gdalwarp {options}");
    format!(
        "{} -r bilinear -ot Float32 -dstnodata -9999 {} {}",
        start.trim_end(),
        argument(path),
        converted(path, "tif")
    )
}

/// Saves polygons as GeoJSON.
pub fn to_geojson(options: &str, path: &Path) -> String {
    let start = format!("ogr2ogr -f GeoJSON {options}");
    format!("{} {} {}", start.trim_end(), converted(path, "geojson"), argument(path))
}

/// GDAL's tools overwrite without asking, so this is a name that the user is unlikely to have given to anything else.
pub fn converted(path: &Path, extension: &str) -> String {
    let stem = path.file_stem().unwrap_or("map".as_ref()).display();
    argument(&path.with_file_name(format!("{stem}-converted.{extension}")))
}

pub fn argument(path: &Path) -> String {
    let text = path.to_string_lossy();
    quoted(&if text.starts_with('-') { format!("./{text}") } else { text.into_owned() })
}

pub fn quoted(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("every character is allowed").into_owned()
}
