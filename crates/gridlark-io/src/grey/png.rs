//! PNG files.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::Path;

use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Transformations};

use super::collector::Collector;
use super::{Channel, GreyImage, orientation};
use crate::error::{damaged, invalid_input};
use crate::input::{MOST_CELLS, check_length, promised_cells, reserve};

/// Deflate can do no better.
const BEST_COMPRESSION: usize = 1032;
const CHUNK_BYTES: usize = 1 << 20;

pub fn read(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    let file = File::open(path)?;
    let (length, mut decoder) = (file.metadata()?.len(), Decoder::new(BufReader::new(file)));
    decoder.set_transformations(Transformations::EXPAND);
    let header = decoder.read_header_info().map_err(damaged)?;
    let shape = [header.width, header.height].map(|length| length as usize);
    let bytes = promised_cells(shape, MOST_CELLS)? * header.bits_per_pixel() / 8;
    check_length(shape, (bytes / BEST_COMPRESSION) as u64, length)?;

    let mut reader = decoder.read_info().map_err(damaged)?;
    let (colour, depth) = reader.output_color_type();
    let mut image = Collector::new(shape, depth == BitDepth::Sixteen, channel)?;
    let mut add = |rows: &[u8]| image.add(rows, colour.samples(), u16::from_be_bytes);
    if reader.info().interlaced {
        let (mut whole, size) = (Vec::new(), reader.output_buffer_size().unwrap_or(usize::MAX));
        reserve(&mut whole, size)?;
        whole.resize(size, 0);
        reader.next_frame(&mut whole).map_err(damaged)?;
        add(&whole);
    } else {
        while let Some(row) = reader.next_row().map_err(damaged)? {
            add(row.data());
        }
    }
    Ok(image.finish()?.upright(orientation::from_exif(reader.info().exif_metadata.as_deref())))
}

pub fn write(image: &GreyImage, out: &mut BufWriter<File>) -> io::Result<()> {
    let too_large = |_| invalid_input("the image is too large for a PNG file".to_owned());
    let [columns, rows] = image.shape.map(|length| u32::try_from(length).map_err(too_large));
    let mut encoder = Encoder::new(out, columns?, rows?);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(if image.pixels.bytes_each() == 1 { BitDepth::Eight } else { BitDepth::Sixteen });
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header()?;
    let mut rows = writer.stream_writer_with_size(CHUNK_BYTES)?;
    image.write_big_endian_rows(&mut rows)?;
    rows.finish()?;
    Ok(writer.finish()?)
}
