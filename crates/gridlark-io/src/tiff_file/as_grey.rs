//! Shows the decoder one image of a TIFF file, as the first and as plain grey samples.
//!
//! It refuses palettes and masks, and inverts files in which white is zero, which would falsify a raster. So the one
//! value that says how to interpret samples is replaced as it is read, and the interpreting is left to us.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use tiff::TiffResult;
use tiff::decoder::Decoder;
use tiff::tags::PhotometricInterpretation;

use super::directory::Directory;

pub type GreyDecoder = Decoder<BufReader<AsGrey>>;

/// Each copy has a position of its own, so that several decoders can share the file.
#[derive(Clone)]
pub struct AsGrey {
    file: Arc<File>,
    position: u64,
    /// Offsets, and the bytes that are shown there.
    replaced: Vec<(u64, u8)>,
}

impl AsGrey {
    pub fn new(file: File, image: &Directory) -> Self {
        let grey =
            image.interpretation.map(|(offset, _)| (offset, PhotometricInterpretation::BlackIsZero.to_u16() as u8));
        Self { file: Arc::new(file), position: 0, replaced: image.header_bytes.iter().copied().chain(grey).collect() }
    }

    pub fn decoder(&self) -> TiffResult<GreyDecoder> {
        Decoder::new(BufReader::new(self.clone()))
    }
}

impl Read for AsGrey {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.position)?;
        for &(offset, shown) in &self.replaced {
            let ahead = offset.checked_sub(self.position);
            if let Some(byte) = ahead.and_then(|ahead| buffer[..count].get_mut(ahead as usize)) {
                *byte = shown;
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for AsGrey {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(shift) => self.position.checked_add_signed(shift),
            SeekFrom::End(shift) => self.file.metadata()?.len().checked_add_signed(shift),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
