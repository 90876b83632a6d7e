//! The files beside a raster that add to it.

use std::io;
use std::path::{Path, PathBuf};

use crate::ReadError;
use crate::error::Context;
use crate::input::{extension, read_text};

const MOST_MEBIBYTES: u32 = 1;

/// Such as `x.prj`, for `x.asc` and for `x.asc.gz`.
pub fn replacing_extension(path: &Path, side: &str) -> PathBuf {
    unpacked(path).with_extension(side)
}

/// The name without any `.gz`.
pub fn unpacked(path: &Path) -> PathBuf {
    if extension(path) == "gz" { path.with_extension("") } else { path.to_owned() }
}

/// Such as `x.tif.msk`, for `x.tif`.
pub fn adding_extension(path: &Path, side: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{side}"));
    name.into()
}

/// The file that `name` makes of `path` and `side`, whose extension may be in either case.
pub fn find(path: &Path, side: &str, name: fn(&Path, &str) -> PathBuf) -> Option<PathBuf> {
    [side, &side.to_uppercase()].map(|side| name(path, side)).into_iter().find(|it| it.is_file())
}

/// What `parse` makes of the small text file that has `side` in place of this one's extension.
pub fn read<T>(path: &Path, side: &str, parse: impl Fn(&str) -> io::Result<T>) -> Result<Option<T>, ReadError> {
    let found = find(path, side, replacing_extension);
    found.map(|path| read_text(&path, MOST_MEBIBYTES).and_then(|text| parse(&text)).reading(&path)).transpose()
}
