//! The first image of a TIFF file or its mask, a row at a time, whatever its strips, tiles and planes.

use std::fs::File;
use std::io;
use std::path::Path;

use tiff::decoder::ifd::Value;
use tiff::decoder::{ChunkType, Decoder, Limits};
use tiff::tags::{CompressionMethod as Method, PhotometricInterpretation, PlanarConfiguration, SampleFormat, Tag};

use super::as_grey::AsGrey;
use super::directory::Directory;
use super::explained;
use crate::error::{damaged, invalid_data};
use crate::input::{check_length, promised_cells, reserve};

/// Tiles may overhang a small image, but a tile larger than both this and the image is damage.
const LARGEST_TILE_SIDE: usize = 1 << 14;
/// More than Zstandard achieves on a constant, and the most samples that a sparse file may have for each of its bytes.
const BEST_COMPRESSION: u64 = 1 << 16;
/// More than the older methods achieve.
const BEST_OLD_COMPRESSION: u64 = 1 << 12;

pub struct TiffFile {
    decoder: Decoder<AsGrey>,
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
        let reader = AsGrey::new(file, directory);
        let mut decoder = Decoder::new(reader).map_err(explained)?;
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
            Self { decoder, file_length, is_absent, shape, bands, bits, format, compression, interpretation };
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
        let ([columns, rows], sample) = (self.shape, self.bits.div_ceil(8));
        let [width, height] = <[u32; 2]>::from(self.decoder.chunk_dimensions()).map(|length| length as usize);
        let is_planar = self.shorts(Tag::PlanarConfiguration)? == [PlanarConfiguration::Planar.to_u16()];
        let (planes, is_absent) = (if is_planar { self.bands } else { 1 }, self.is_absent);
        let (across, down, pixel) = (columns.div_ceil(width), rows.div_ceil(height), self.bands * sample);
        let (mut band, mut gaps, mut unpacked) = (Vec::new(), vec![false; columns], Vec::new());
        reserve(&mut band, height.min(rows) * columns * pixel)?;
        let mut decoder = self.decoder.with_limits(Limits::unlimited());
        for top in (0..rows).step_by(height) {
            let band_rows = height.min(rows - top);
            band.clear();
            for (plane, left) in
                (0..planes).flat_map(|plane| (0..columns).step_by(width).map(move |left| (plane, left)))
            {
                let (index, kept) = ((plane * down + top / height) * across + left / width, width.min(columns - left));
                gaps[left..][..kept].fill(is_absent[index]);
                let chunk = (!is_absent[index])
                    .then(|| decoder.read_chunk(index as u32))
                    .transpose()
                    .map_err(|error| invalid_data(format!("from row {top}, column {left} on, {}", explained(error))))?;
                band.resize(band_rows * columns * pixel, 0);
                let Some(mut chunk) = chunk else { continue };
                let (chunk, samples) = (chunk.as_buffer(0), kept * self.bands / planes);
                let sources = chunk.as_bytes().chunks_exact((samples * self.bits).div_ceil(8));
                for (row, source) in band.chunks_exact_mut(columns * pixel).zip(sources) {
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
            band.chunks_exact(columns * pixel).for_each(|row| visit(row, &gaps));
        }
        Ok(())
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
