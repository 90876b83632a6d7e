//! JPEG files.

use std::io;
use std::path::Path;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::collector::Collector;
use super::{Channel, GreyImage, MOST_MEBIBYTES, orientation};
use crate::error::invalid_data;
use crate::input::{check_length, read_file_up_to};

/// Each block of 8 × 8 pixels takes at least a bit.
const MOST_PIXELS_IN_A_BYTE: usize = 512;

pub fn read(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    let refusal = |cause| invalid_data(format!("it is damaged, cut short, or a rare kind of JPEG ({cause})"));
    let (bytes, longest) = (read_file_up_to(path, MOST_MEBIBYTES)?, u16::MAX.into());
    // Unless it is strict, the decoder fills whatever is missing with grey.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(longest).set_max_height(longest);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    decoder.decode_headers().map_err(refusal)?;
    let shape = decoder.info().map_or([0; 2], |info| [info.width, info.height].map(usize::from));
    check_length(shape, (shape[0] * shape[1] / MOST_PIXELS_IN_A_BYTE) as u64, bytes.len() as u64)?;
    let mut image = Collector::new(shape, false, channel)?;
    let colours = if decoder.input_colorspace() == Some(ColorSpace::Luma) { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    image.add(&decoder.decode().map_err(refusal)?, colours.num_components(), u16::from_ne_bytes);
    Ok(image.finish()?.upright(orientation::from_exif(decoder.exif().map(Vec::as_slice))))
}
