//! What all readers share: opening a file, telling its format by its first bytes, and distrusting its size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::decode_text;
use crate::error::invalid_data;

/// The most cells or pixels that a file may have, unless the caller says otherwise.
pub const MOST_CELLS: usize = 1 << 30;
/// The first bytes of a gzipped file.
pub const GZIP: [u8; 2] = [0x1F, 0x8B];

/// Reads a whole file or pipe, unless it is larger than so many MiB. The error does not name the path.
pub fn read_file_up_to(path: impl AsRef<Path>, mebibytes: u32) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, u64::from(mebibytes) << 20, Vec::new());
    let length = file.metadata()?.len();
    bytes.try_reserve_exact(if length > limit { 0 } else { length as usize })?;
    if length > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path, mebibytes: u32) -> io::Result<String> {
    read_file_up_to(path, mebibytes).map(|bytes| decode_text(&bytes))
}

/// For a file that is read more than once, or to its end. A pipe would lose its start, and a device may never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)? {
        found if found.is_file() => File::open(path),
        found if found.is_dir() => Err(invalid_data("it is a folder")),
        _ => Err(invalid_data("it is a pipe or a device; save its contents in a file")),
    }
}

/// Enough of a file to tell its format by.
pub fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(8).read_to_end(&mut bytes)?;
    if bytes.is_empty() { Err(invalid_data("it is empty")) } else { Ok(bytes) }
}

/// The file's bytes, unpacked if it is gzipped.
pub fn open_unpacked(path: &Path) -> io::Result<Box<dyn Read>> {
    let (is_gzipped, file) = (first_bytes(path)?.starts_with(&GZIP), File::open(path)?);
    Ok(if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The number of cells that a header promises, if it is within the limit.
pub fn promised_cells([columns, rows]: [usize; 2], most: usize) -> io::Result<usize> {
    let refusal = |why: &str| invalid_data(format!("its header promises {rows} rows of {columns} columns, {why}"));
    match columns.checked_mul(rows) {
        Some(0) => Err(refusal("which is nothing")),
        Some(cells) if cells <= most => Ok(cells),
        _ => Err(refusal(&format!("more than the limit of {most} values"))),
    }
}

/// Refuses a file that is too short for its header at the best that its compression can do.
pub fn check_length([columns, rows]: [usize; 2], least_bytes: u64, bytes: u64) -> io::Result<()> {
    if bytes >= least_bytes {
        return Ok(());
    }
    Err(invalid_data(format!("its header promises {rows} rows of {columns} columns, more than {bytes} bytes can hold")))
}

/// Makes room without touching it, so that a damaged file fails before it has cost much memory.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> io::Result<()> {
    values.try_reserve_exact(more).map_err(|_| {
        let message = format!("there is not enough memory for {} values", values.len().saturating_add(more));
        io::Error::new(io::ErrorKind::OutOfMemory, message)
    })
}

/// Grows `values` by doubling, but never beyond `most`.
pub fn push<T>(values: &mut Vec<T>, value: T, most: usize) -> io::Result<()> {
    if values.len() == values.capacity() {
        reserve(values, (values.len() + 1).min(most - values.len()))?;
    }
    values.push(value);
    Ok(())
}
