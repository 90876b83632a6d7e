//! Reads decks and case files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Far more than any needs. It keeps a data file, named by mistake, from filling the memory.
const MAX_MEBIBYTES: u64 = 16;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut text, limit) = (Vec::new(), MAX_MEBIBYTES << 20);
    if File::open(path)?.take(limit + 1).read_to_end(&mut text)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {MAX_MEBIBYTES} MiB")));
    }
    Ok(text)
}
