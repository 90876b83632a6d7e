//! TIFF files as rows of samples and a few tags, for both rasters and images.

mod as_grey;
mod directory;
mod read;
mod write;

use std::io;

pub use read::TiffFile;
use tiff::TiffError;
pub use write::{Field, Layout, write_tiff};

use crate::error::{damaged, invalid_data};

pub fn is_tiff(first_bytes: &[u8]) -> bool {
    matches!(first_bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

fn explained(error: TiffError) -> io::Error {
    match error {
        TiffError::UnsupportedError(what) => invalid_data(format!(
            "this kind of TIFF is not supported ({:.200}); save it again with deflate, LZW or no compression",
            what.to_string()
        )),
        error => damaged(error),
    }
}
