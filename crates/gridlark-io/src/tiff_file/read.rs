//! The first image of a TIFF file or its mask, a row at a time, whatever its strips, tiles and planes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use tiff::decoder::ifd::Value;
use tiff::decoder::{ChunkType, Limits};
use tiff::tags::{CompressionMethod as Method, PhotometricInterpretation, PlanarConfiguration, SampleFormat, Tag};

use super::as_grey::{AsGrey, GreyDecoder};
use super::directory::Directory;
use super::explained;
use crate::error::{damaged, invalid_data};
use crate::input::{check_length, promised_cells, reserve};
use crate::parallel::map_large_in_order;

/// Tiles may overhang a small image, but a tile larger than both this and the image is damage.
const LARGEST_TILE_SIDE: usize = 1 << 14;
/// More than Zstandard achieves on a constant, and the most samples that a sparse file may have for each of its bytes.
const BEST_COMPRESSION: u64 = 1 << 16;
/// More than the older methods achieve.
const BEST_OLD_COMPRESSION: u64 = 1 << 12;
/// A thread decodes about this much at a time, or else one row of tiles.
const JOB_BYTES: usize = 1 << 20;

pub struct TiffFile {
    source: AsGrey,
    decoder: GreyDecoder,
    file_length: u64,
    /// Which strips or tiles a sparse file leaves out.
    is_absent: Vec<bool>,
    pub shape: [usize; 2],
    pub bands: usize,
    pub bits: usize,
    pub format: SampleFormat,
    pub compression: Method,
    pub interpretation: Option<PhotometricInterpretation>,
}

impl TiffFile {
    /// Fails unless the file is long enough for what its header promises, so callers may make room for that.
    pub fn open(path: &Path, most_cells: usize) -> io::Result<Self> {
        let file = File::open(path)?;
        let first = Directory::first(&file).map_err(damaged)?;
        Self::open_image(file, &first, most_cells)
    }

    /// The image that masks the first one, whose `shape` it has, if the file holds one.
    pub fn open_mask(path: &Path, shape: [usize; 2]) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        let mask = Directory::find_mask(&file, shape).map_err(damaged)?;
        mask.map(|mask| Self::open_image(file, &mask, shape[0] * shape[1])).transpose()
    }

    fn open_image(file: File, directory: &Directory, most_cells: usize) -> io::Result<Self> {
        let (file_length, interpretation) = (file.metadata()?.len(), directory.interpretation());
        let source = AsGrey::new(file, directory);
        let mut decoder = source.decoder().map_err(explained)?;
        let shape = <[u32; 2]>::from(decoder.dimensions().map_err(explained)?).map(|length| length as usize);
        promised_cells(shape, most_cells)?;
        let mut first = |tag| {
            let values = decoder.find_tag_unsigned_vec::<u16>(tag).map_err(explained)?;
            io::Result::Ok(values.and_then(|values| values.first().copied()).unwrap_or(1))
        };
        let (bands, bits) = (first(Tag::SamplesPerPixel)?.into(), first(Tag::BitsPerSample)?.into());
        let format = SampleFormat::from_u16_exhaustive(first(Tag::SampleFormat)?);
        let compression = Method::from_u16_exhaustive(first(Tag::Compression)?);
        let is_absent = Vec::new();
        let mut file =
            Self { source, decoder, file_length, is_absent, shape, bands, bits, format, compression, interpretation };
        file.is_absent = file.absent_chunks()?;
        Ok(file)
    }

    pub fn shorts(&mut self, tag: Tag) -> io::Result<Vec<u16>> {
        Ok(self.decoder.find_tag_unsigned_vec(tag).map_err(explained)?.unwrap_or_default())
    }

    pub fn doubles(&mut self, tag: Tag) -> io::Result<Vec<f64>> {
        let value = self.decoder.find_tag(tag).map_err(explained)?;
        value.map_or(Ok(Vec::new()), Value::into_f64_vec).map_err(explained)
    }

    /// As bytes, because files have text in many encodings.
    pub fn text(&mut self, tag: Tag) -> io::Result<Vec<u8>> {
        let mut directory = self.decoder.image_ifd();
        let Some(entry) = directory.find_entry(tag) else { return Ok(Vec::new()) };
        let mut text = vec![0; entry.count().min(self.file_length) as usize];
        directory.find_tag_bytes(tag, &mut text, 0).map_err(explained)?;
        text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(text)
    }

    /// Gives `visit` each row from the top, and the columns of it that a sparse file leaves out.
    ///
    /// Bands are interleaved, and samples are in this machine's byte order. One of under eight bits gets a whole byte.
    pub fn read_rows(mut self, mut visit: impl FnMut(&[u8], &[bool])) -> io::Result<()> {
        let is_planar = self.shorts(Tag::PlanarConfiguration)? == [PlanarConfiguration::Planar.to_u16()];
        let ([columns, rows], [width, height]) = (self.shape, self.chunk_shape());
        let row_bytes = columns * self.bands * self.bits.div_ceil(8);
        let (step, idle) = (JOB_BYTES.div_ceil(row_bytes.max(1)).next_multiple_of(height), Mutex::new(Vec::new()));
        let decode = |top: usize| {
            let spare = idle.lock().ok().and_then(|mut idle| idle.pop());
            let mut decoder = match spare {
                Some(decoder) => decoder,
                None => self.source.decoder().map_err(explained)?.with_limits(Limits::unlimited()),
            };
            let bytes = self.decode(&mut decoder, top..rows.min(top + step), if is_planar { self.bands } else { 1 })?;
            if let Ok(mut idle) = idle.lock() {
                idle.push(decoder);
            }
            io::Result::Ok((top, bytes))
        };
        let (across, mut gaps) = (columns.div_ceil(width), vec![false; columns]);
        // Where there are several planes, the last says what is left out.
        let is_absent =
            &self.is_absent[if is_planar { (self.bands - 1) * rows.div_ceil(height) * across } else { 0 }..];
        map_large_in_order(step.min(rows) * row_bytes, (0..rows).step_by(step), decode, |decoded| {
            let (top, bytes) = decoded?;
            for (band, number) in bytes.chunks(height.min(rows) * row_bytes).zip(top / height..) {
                gaps.chunks_mut(width).zip(&is_absent[number * across..]).for_each(|(gaps, &is_gap)| gaps.fill(is_gap));
                band.chunks_exact(row_bytes).for_each(|row| visit(row, &gaps));
            }
            Ok(())
        })
    }

    fn chunk_shape(&self) -> [usize; 2] {
        <[u32; 2]>::from(self.decoder.chunk_dimensions()).map(|length| length as usize)
    }

    /// The bytes of the `wanted` rows, which begin with a strip or a row of tiles.
    fn decode(&self, decoder: &mut GreyDecoder, wanted: Range<usize>, planes: usize) -> io::Result<Vec<u8>> {
        let ([columns, rows], [width, height], sample) = (self.shape, self.chunk_shape(), self.bits.div_ceil(8));
        let (across, down, pixel) = (columns.div_ceil(width), rows.div_ceil(height), self.bands * sample);
        let (mut bytes, mut unpacked) = (Vec::new(), Vec::new());
        reserve(&mut bytes, wanted.len() * columns * pixel)?;
        for top in wanted.step_by(height) {
            let start = bytes.len();
            for (plane, left) in
                (0..planes).flat_map(|plane| (0..columns).step_by(width).map(move |left| (plane, left)))
            {
                let (index, kept) = ((plane * down + top / height) * across + left / width, width.min(columns - left));
                let chunk = (!self.is_absent[index])
                    .then(|| decoder.read_chunk(index as u32))
                    .transpose()
                    .map_err(|error| invalid_data(format!("from row {top}, column {left} on, {}", explained(error))))?;
                bytes.resize(start + height.min(rows - top) * columns * pixel, 0);
                let Some(mut chunk) = chunk else { continue };
                let (chunk, samples) = (chunk.as_buffer(0), kept * self.bands / planes);
                let sources = chunk.as_bytes().chunks_exact((samples * self.bits).div_ceil(8));
                for (row, source) in bytes[start..].chunks_exact_mut(columns * pixel).zip(sources) {
                    let (target, source) =
                        (&mut row[left * pixel..][..kept * pixel], unpack(source, self.bits, &mut unpacked));
                    if planes == 1 {
                        target.copy_from_slice(&source[..target.len()]);
                    } else {
                        let places = target.chunks_exact_mut(sample).skip(plane).step_by(planes);
                        places.zip(source.chunks_exact(sample)).for_each(|(to, from)| to.copy_from_slice(from));
                    }
                }
            }
        }
        Ok(bytes)
    }

    fn absent_chunks(&mut self) -> io::Result<Vec<bool>> {
        let chunk_width = self.decoder.chunk_dimensions().0 as usize;
        let tags = match self.decoder.get_chunk_type() {
            ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
            ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
        };
        let [offsets, lengths] = tags.map(|tag| self.decoder.get_tag_u64_vec(tag).map_err(explained));
        let chunks: Vec<(u64, u64)> = offsets?.into_iter().zip(lengths?).collect();
        let end = chunks.iter().map(|&(offset, length)| offset.saturating_add(length)).max().unwrap_or(0);
        if end > self.file_length {
            return Err(damaged(format!("it has {} bytes, but its data runs to byte {end}", self.file_length)));
        }
        if chunk_width > self.shape[0].max(LARGEST_TILE_SIDE) {
            return Err(damaged(format!("its tiles are {chunk_width} columns wide")));
        }
        let is_absent: Vec<bool> = chunks.iter().map(|&chunk| chunk == (0, 0)).collect();
        let samples = (self.shape[0].max(chunk_width) as u64).saturating_mul((self.shape[1] * self.bands) as u64);
        let bytes = samples.saturating_mul(self.bits as u64) / 8;
        let least = match self.compression {
            _ if is_absent.contains(&true) => samples / BEST_COMPRESSION,
            Method::None => bytes,
            Method::LZW | Method::Deflate | Method::OldDeflate | Method::PackBits | Method::ModernJPEG => {
                bytes / BEST_OLD_COMPRESSION
            }
            _ => bytes / BEST_COMPRESSION,
        };
        check_length(self.shape, least, self.file_length)?;
        Ok(is_absent)
    }
}

fn unpack<'a>(packed: &'a [u8], bits: usize, room: &'a mut Vec<u8>) -> &'a [u8] {
    if bits >= 8 {
        return packed;
    }
    room.clear();
    room.extend(packed.iter().flat_map(|&byte| (0..8).step_by(bits).map(move |before| byte << before >> (8 - bits))));
    room
}
