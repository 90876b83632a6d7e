//! PNG files.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use png::{BitDepth, Decoder, Transformations};

use super::collector::Collector;
use super::{Channel, GreyImage, Pixels, orientation};
use crate::error::damaged;
use crate::file::Output;
use crate::input::{MOST_CELLS, check_length, promised_cells, reserve};
use crate::png_file::{Packing, PngLayout};

/// Deflate can do no better.
const BEST_COMPRESSION: usize = 1032;

pub fn read(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    let file = File::open(path)?;
    let (length, mut decoder) = (file.metadata()?.len(), Decoder::new(BufReader::with_capacity(1 << 16, file)));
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

pub fn write(image: &GreyImage, out: &mut Output) -> io::Result<()> {
    let pixel_bytes = image.pixels.bytes_each();
    let layout = PngLayout { shape: image.shape, palette: None, pixel_bytes, packing: Packing::Fast };
    if let Pixels::U8(values) = &image.pixels {
        return layout.write_whole(out, values);
    }
    layout.write(out, |rows| {
        let mut bytes = Vec::with_capacity(rows.len() * image.shape[0] * pixel_bytes);
        rows.for_each(|row| image.append_row(row, u16::to_be_bytes, &mut bytes));
        bytes
    })
}
