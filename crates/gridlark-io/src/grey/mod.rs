//! Photographs and other images, as one channel of whole numbers. Unlike arrays elsewhere, they have the top row first.
//!
//! The decoders are called directly, and not through the `image` crate. That would hold a colour image whole, which
//! takes four times the memory, and would stretch the values of a PGM file to the full range.

mod collector;
mod jpeg;
mod orientation;
mod pgm;
mod pixels;
mod png;
mod tiff;

use std::path::Path;

use self::pixels::MOST_MEBIBYTES;
pub use self::pixels::{Channel, GreyImage, Pixels};
use crate::error::{Context, invalid_data, invalid_input};
use crate::file::PendingFile;
use crate::input::{extension, first_bytes};
use crate::tiff_file::is_tiff;
use crate::{ReadError, WriteError};

impl GreyImage {
    /// Reads a PNG, JPEG, PGM, PPM or TIFF file, whichever its contents say it is, and turns it as its EXIF data asks.
    /// Alpha, gamma and colour profiles are ignored. More than 2³⁰ pixels are refused.
    pub fn read(path: impl AsRef<Path>, channel: Channel) -> Result<Self, ReadError> {
        let path = path.as_ref();
        match &first_bytes(path).reading(path)?[..] {
            [0x89, b'P', b'N', b'G', ..] => png::read(path, channel),
            [0xFF, 0xD8, ..] => jpeg::read(path, channel),
            [b'P', b'5' | b'6', ..] => pgm::read_binary(path, channel),
            [b'P', b'2' | b'3', ..]
            | [0xEF, 0xBB, 0xBF, b'P', ..]
            | [0xFF, 0xFE, b'P', ..]
            | [0xFE, 0xFF, 0, b'P', ..] => pgm::read_plain(path, channel),
            start if is_tiff(start) => tiff::read(path, channel),
            _ => Err(invalid_data("it is not a PNG, JPEG, PGM, PPM or TIFF image")),
        }
        .reading(path)
    }

    /// Saves it by the extension: `.png`, `.pgm`, `.tif` or `.tiff`. Speed is preferred to a small file.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), WriteError> {
        let path = path.as_ref();
        let encode = match extension(path).as_str() {
            "png" => png::write,
            "pgm" => pgm::write,
            "tif" | "tiff" => tiff::write,
            _ => return Err(invalid_input("its name must end in .png, .pgm, .tif or .tiff".to_owned())).at(path),
        };
        let mut file = PendingFile::create(path)?;
        file.append(|out| encode(self, out))?;
        file.commit()
    }
}
