//! What all readers share: telling a format by its first bytes, decoding text, and distrusting a header's size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::invalid_data;

/// The most cells or pixels that a file may have, unless the caller says otherwise.
pub const MOST_CELLS: usize = 1 << 30;

/// Enough of a file to tell its format by.
pub fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut bytes)?;
    if bytes.is_empty() { Err(invalid_data("it is empty")) } else { Ok(bytes) }
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoded(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
