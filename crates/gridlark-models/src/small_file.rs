//! Reads decks and case files.

use std::io;
use std::path::Path;

/// Far more than any needs. It keeps a data file, named by mistake, from filling the memory.
const MAX_MEBIBYTES: u32 = 1;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    gridlark_io::read_file_up_to(path, MAX_MEBIBYTES)
}
