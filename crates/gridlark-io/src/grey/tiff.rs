//! TIFF files.

use std::io;
use std::path::Path;

use tiff::tags::PhotometricInterpretation::{BlackIsZero, RGB, RGBPalette, WhiteIsZero, YCbCr};
use tiff::tags::{CompressionMethod, SampleFormat, Tag};

use super::collector::Collector;
use super::{Channel, GreyImage};
use crate::error::{damaged, invalid_data};
use crate::file::Output;
use crate::input::MOST_CELLS;
use crate::tiff_file::{Layout, TiffFile, write_tiff};

/// Rewrites a row as the collector takes it.
type Translation = Box<dyn Fn(&[u8], &mut Vec<u8>)>;

pub fn read(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    let mut file = TiffFile::open(path, MOST_CELLS)?;
    if file.format != SampleFormat::Uint || !matches!(file.bits, 1 | 2 | 4 | 8 | 16) {
        return Err(invalid_data("its samples are not unsigned whole numbers of 1, 2, 4, 8 or 16 bits"));
    }
    let ((samples, translate), orientation) = (translation(&mut file)?, file.shorts(Tag::Orientation)?);
    let (mut image, mut translated) = (Collector::new(file.shape, file.bits == 16, channel)?, Vec::new());
    file.read_rows(|row, _| {
        translated.clear();
        translate(row, &mut translated);
        image.add(&translated, samples, u16::from_ne_bytes);
    })?;
    Ok(image.finish()?.upright(orientation.first().map(|&code| code.into())))
}

pub fn write(image: &GreyImage, out: &mut Output) -> io::Result<()> {
    let sample_bytes = image.pixels.bytes_each();
    let layout = Layout { shape: image.shape, format: SampleFormat::Uint, sample_bytes, tags: Vec::new() };
    write_tiff(out, &layout, |row, strip| image.append_row(row, u16::to_ne_bytes, strip))
}

/// Also gives the number of samples in a translated pixel.
fn translation(file: &mut TiffFile) -> io::Result<(usize, Translation)> {
    let (bits, bands) = (file.bits, file.bands);
    Ok(match (file.interpretation, bands) {
        (Some(BlackIsZero), _) | (Some(RGB), 3..) if bits >= 8 => {
            (bands, Box::new(|row, out| out.extend_from_slice(row)))
        }
        (Some(kind @ (BlackIsZero | WhiteIsZero)), 1 | 2) => {
            let stretch = if bits < 8 { u8::MAX / ((1 << bits) - 1) } else { 1 };
            let inversion = if kind == WhiteIsZero { u8::MAX } else { 0 };
            (bands, Box::new(move |row, out| out.extend(row.iter().map(|byte| (byte * stretch) ^ inversion))))
        }
        (Some(RGBPalette), 1 | 2) if bits <= 8 => {
            let table = file.shorts(Tag::ColorMap)?;
            if table.len() != 3 << bits {
                return Err(damaged("its palette has the wrong size"));
            }
            let colour = move |index: u8| [0, 1, 2].map(|part| (table[(part << bits) + usize::from(index)] >> 8) as u8);
            (3, Box::new(move |row, out| out.extend(row.iter().step_by(bands).flat_map(|&index| colour(index)))))
        }
        (Some(YCbCr), 3) if bits == 8 && file.compression == CompressionMethod::ModernJPEG => {
            (3, Box::new(|row, out| out.extend(row.as_chunks().0.iter().flat_map(|&pixel| from_ycbcr(pixel)))))
        }
        _ => return Err(invalid_data("its colours are of a rare kind, such as CMYK; save it again as grey or RGB")),
    })
}

/// By the formulas of JFIF.
fn from_ycbcr([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let [blue, red] = [blue, red].map(|difference| f32::from(difference) - 128.0);
    [1.402 * red, -0.344136 * blue - 0.714136 * red, 1.772 * blue].map(|shift| (f32::from(luma) + shift + 0.5) as u8)
}
