//! One band in deflated strips. The encoder's own images compress only what is given to them whole, which costs a copy.

use std::io::{self, Seek, Write};

use miniz_oxide::deflate::compress_to_vec_zlib;
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{CompressionMethod, PhotometricInterpretation, SampleFormat, Tag, Type};
use tiff::{Directory, TiffError, TiffResult};

use crate::deflate::PIECE_BYTES;
use crate::error::invalid_input;
use crate::parallel::map_in_order;

/// Offsets of 32 bits reach 4 GiB, and deflate makes noise a little larger.
const MOST_CLASSIC_BYTES: usize = 3 << 30;

/// The value of a tag.
pub enum Field {
    Shorts(Vec<u16>),
    Doubles(Vec<f64>),
    Text(Vec<u8>),
}

pub struct Layout {
    pub shape: [usize; 2],
    pub format: SampleFormat,
    pub sample_bytes: usize,
    /// Empty ones are left out.
    pub tags: Vec<(Tag, Field)>,
}

/// `add_row` appends the row with a given number, from the top, in this machine's byte order.
pub fn write_tiff(
    out: impl Write + Seek,
    layout: &Layout,
    add_row: impl Fn(usize, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let is_big = layout.shape[0] * layout.shape[1] * layout.sample_bytes > MOST_CLASSIC_BYTES;
    let encode = if is_big { encode::<TiffKindBig> } else { encode::<TiffKindStandard> };
    encode(&mut { out }, layout, &add_row).map_err(|error| match error {
        TiffError::IoError(cause) => cause,
        error => invalid_input(error.to_string()),
    })
}

trait Seekable: Write + Seek {}

impl<T: Write + Seek> Seekable for T {}

fn encode<Kind: TiffKind>(
    out: &mut dyn Seekable,
    &Layout { shape: [columns, rows], format, sample_bytes, ref tags }: &Layout,
    add_row: &(dyn Fn(usize, &mut Vec<u8>) + Sync),
) -> TiffResult<()> {
    let mut encoder = TiffEncoder::<_, Kind>::new_generic(out)?;
    let mut directory = encoder.image_directory()?;
    let strip_rows = PIECE_BYTES.div_ceil(columns * sample_bytes).min(rows);
    let pack_strip = |top: usize| {
        let mut strip = Vec::with_capacity(strip_rows * columns * sample_bytes);
        (top..rows.min(top + strip_rows)).for_each(|row| add_row(row, &mut strip));
        // On samples that have few repeats, this is twice as fast as the encoder that `flate2` has.
        compress_to_vec_zlib(&strip, 1)
    };
    let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
    map_in_order((0..rows).step_by(strip_rows), pack_strip, |mut packed| {
        lengths.push(Kind::convert_offset(packed.len() as u64)?);
        pad(&mut packed);
        offsets.push(Kind::convert_offset(directory.write_data(&packed[..])?)?);
        TiffResult::Ok(())
    })?;
    directory.write_tag(Tag::ImageWidth, u32::try_from(columns)?)?;
    directory.write_tag(Tag::ImageLength, u32::try_from(rows)?)?;
    directory.write_tag(Tag::BitsPerSample, 8 * sample_bytes as u16)?;
    directory.write_tag(Tag::SampleFormat, format.to_u16())?;
    directory.write_tag(Tag::SamplesPerPixel, 1_u16)?;
    directory.write_tag(Tag::PhotometricInterpretation, PhotometricInterpretation::BlackIsZero.to_u16())?;
    directory.write_tag(Tag::Compression, CompressionMethod::Deflate.to_u16())?;
    directory.write_tag(Tag::RowsPerStrip, u32::try_from(strip_rows)?)?;
    directory.write_tag(Tag::StripOffsets, Kind::convert_slice(&offsets))?;
    directory.write_tag(Tag::StripByteCounts, Kind::convert_slice(&lengths))?;
    for (tag, field) in tags {
        match field {
            Field::Shorts(values) if !values.is_empty() => directory.write_tag(*tag, &values[..])?,
            Field::Doubles(values) if !values.is_empty() => directory.write_tag(*tag, &values[..])?,
            Field::Text(text) if !text.is_empty() => {
                let ended = [&text[..], &[0]].concat();
                let entry = directory.write_entry_bytes(Type::ASCII, &ended)?;
                // Padding is no part of the text, and a short text lies in the entry itself.
                if ended.len() % 2 == 1 && ended.len() > size_of::<Kind::OffsetType>() {
                    directory.write_data(0_u8)?;
                }
                directory.extend_from(&Directory::from_iter([(*tag, entry)]));
            }
            _ => {}
        }
    }
    directory.finish()
}

/// Whatever follows must begin at an even offset.
fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(2), 0);
}

#[test]
fn bigtiff_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut samples) = (folder.path().join("big.tif"), Vec::new());
    let tags = vec![(Tag::GdalNodata, Field::Text(b"-9999".to_vec()))];
    let layout = Layout { shape: [2, 3], format: SampleFormat::Uint, sample_bytes: 1, tags };
    let mut out = std::fs::File::create(&path).unwrap();
    encode::<TiffKindBig>(&mut out, &layout, &|row, strip| strip.extend([row as u8, 9])).unwrap();
    assert_eq!(std::fs::read(&path).unwrap()[2..4], 43_u16.to_ne_bytes());
    let mut file = super::TiffFile::open(&path, 6).unwrap();
    assert_eq!(file.text(Tag::GdalNodata).unwrap(), b"-9999");
    file.read_rows(|row, _| samples.extend_from_slice(row)).unwrap();
    assert_eq!(samples, [0, 9, 1, 9, 2, 9]);
}
