//! Writes PNG files, in bands of rows that are filtered and packed on all cores.

use std::io::{self, Write};
use std::ops::Range;

use png::chunk::IDAT;
use png::{BitDepth, ColorType, Encoder};
use zlib_rs::adler32::{adler32, adler32_combine};

use crate::deflate::{LAST_BLOCK, PIECE_BYTES, SMALL, pack, pack_differences};
use crate::error::invalid_input;
use crate::parallel::map_in_order;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];

/// How a byte is predicted from those to its left and above it. The numbers are the format's.
#[derive(Clone, Copy)]
enum Filter {
    Sub = 1,
    Up = 2,
    Average = 3,
    Paeth = 4,
}

/// What to prefer.
#[derive(Clone, Copy)]
pub enum Packing {
    Fast,
    Small,
}

pub struct PngLayout<'a> {
    pub shape: [usize; 2],
    /// Without one, the pixels are grey.
    pub palette: Option<&'a [u8]>,
    /// 1, or 2 with the high byte first.
    pub pixel_bytes: usize,
    pub packing: Packing,
}

impl PngLayout<'_> {
    /// The rows that are worth packing together.
    pub fn band_rows(&self) -> usize {
        PIECE_BYTES.div_ceil(self.row_bytes().max(1))
    }

    /// `band` gives the bytes of some rows, which are counted from the top.
    pub fn write<Band: AsRef<[u8]>>(
        &self,
        out: impl Write,
        band: impl Fn(Range<usize>) -> Band + Sync,
    ) -> io::Result<()> {
        let (rows, step) = (self.shape[1], self.band_rows());
        self.write_bands(out, (0..rows).step_by(step).map(|top| top..rows.min(top + step)), band)
    }

    /// For a picture that is whole in memory.
    pub fn write_whole(&self, out: impl Write, bytes: &[u8]) -> io::Result<()> {
        let ([columns, rows], width) = (self.shape, self.row_bytes());
        if width.checked_mul(rows) != Some(bytes.len()) {
            return Err(invalid_input(format!("{} values do not make a picture of {columns} × {rows}", bytes.len())));
        }
        self.write(out, |rows| &bytes[rows.start * width..rows.end * width])
    }

    /// `band` turns each of the `jobs` into whole rows. Together they must fill the picture from the top.
    pub fn write_bands<Job: Send, Band: AsRef<[u8]>>(
        &self,
        out: impl Write,
        jobs: impl Iterator<Item = Job>,
        band: impl Fn(Job) -> Band + Sync,
    ) -> io::Result<()> {
        let [nx, ny] = self.shape;
        let pixels =
            |count| u32::try_from(count).map_err(|_| invalid_input(format!("{nx} × {ny} is too large for a PNG file")));
        let mut encoder = Encoder::new(out, pixels(nx)?, pixels(ny)?);
        encoder.set_color(if self.palette.is_some() { ColorType::Indexed } else { ColorType::Grayscale });
        encoder.set_depth(if self.pixel_bytes == 1 { BitDepth::Eight } else { BitDepth::Sixteen });
        self.palette.into_iter().for_each(|palette| encoder.set_palette(palette));
        let (mut file, mut checksum) = (encoder.write_header()?, adler32(1, &[]));

        let piece = |job| {
            let filtered = self.filter(band(job).as_ref());
            let packed = match self.packing {
                Packing::Fast => pack_differences(&filtered),
                Packing::Small => pack(&filtered, SMALL),
            };
            (packed, adler32(1, &filtered), filtered.len() as u64)
        };
        file.write_chunk(IDAT, &ZLIB_HEADER)?;
        map_in_order(jobs, piece, |(packed, own, length)| {
            checksum = adler32_combine(checksum, own, length);
            // A chunk may hold less than 2 GiB, which one very long row can exceed.
            packed?.chunks(1 << 30).try_for_each(|chunk| file.write_chunk(IDAT, chunk)).map_err(io::Error::from)
        })?;
        file.write_chunk(IDAT, &[&LAST_BLOCK[..], &checksum.to_be_bytes()].concat())?;
        Ok(file.finish()?)
    }

    fn row_bytes(&self) -> usize {
        self.shape[0].saturating_mul(self.pixel_bytes)
    }

    /// The first row does not look at the one above, which is in another band. The others take the filter that leaves
    /// the least of the middle one.
    fn filter(&self, band: &[u8]) -> Vec<u8> {
        let (width, pixel) = (self.row_bytes(), self.pixel_bytes);
        let mut filtered = Vec::with_capacity(band.len() + band.len() / width);
        let pairs = band[width..].chunks_exact(width).zip(band.chunks_exact(width));
        let best = pairs.clone().nth(pairs.len() / 2).and_then(|(row, above)| {
            [Filter::Up, Filter::Sub, Filter::Average, Filter::Paeth].into_iter().min_by_key(|filter| {
                filter.apply(row, above, pixel, &mut filtered);
                filtered.drain(..).skip(1).map(|byte| u64::from((byte as i8).unsigned_abs())).sum::<u64>()
            })
        });
        Filter::Sub.apply(&band[..width], &band[..width], pixel, &mut filtered);
        pairs.for_each(|(row, above)| best.unwrap_or(Filter::Up).apply(row, above, pixel, &mut filtered));
        filtered
    }
}

impl Filter {
    /// Appends its number and the filtered `row`, whose pixels have so many bytes.
    fn apply(self, row: &[u8], above: &[u8], pixel: usize, filtered: &mut Vec<u8>) {
        filtered.push(self as u8);
        match self {
            Self::Sub => subtract(row, above, pixel, filtered, |left, _, _| left),
            Self::Up => subtract(row, above, pixel, filtered, |_, up, _| up),
            Self::Average => subtract(row, above, pixel, filtered, |left, up, _| left.midpoint(up)),
            Self::Paeth => subtract(row, above, pixel, filtered, paeth),
        }
    }
}

fn subtract(row: &[u8], above: &[u8], pixel: usize, filtered: &mut Vec<u8>, predict: impl Fn(u8, u8, u8) -> u8) {
    filtered.extend(row[..pixel].iter().zip(above).map(|(own, &up)| own.wrapping_sub(predict(0, up, 0))));
    let neighbours = row[pixel..].iter().zip(row).zip(above[pixel..].iter().zip(above));
    filtered.extend(neighbours.map(|((own, &left), (&up, &corner))| own.wrapping_sub(predict(left, up, corner))));
}

/// Whichever of the three is nearest to `left + up - corner`, or the first of those that tie.
/// It computes in bytes alone, so that a vector holds the most.
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let (from_left, from_up) = (up.abs_diff(corner), left.abs_diff(corner));
    // A corner that does not lie between the other two is at least as far as either.
    let from_corner = if (left < corner) == (up < corner) { u8::MAX } else { from_left.abs_diff(from_up) };
    let (nearer, distance) = if from_left <= from_up { (left, from_left) } else { (up, from_up) };
    if distance <= from_corner { nearer } else { corner }
}

#[test]
fn paeth_is_as_the_format_defines_it() {
    let bytes = || [0, 1, 2, 3, 4, 127, 128, 129, 252, 253, 254, 255].into_iter();
    for [left, up, corner] in bytes().flat_map(|a| bytes().flat_map(move |b| bytes().map(move |c| [a, b, c]))) {
        let guess = i32::from(left) + i32::from(up) - i32::from(corner);
        let nearest = [left, up, corner].into_iter().min_by_key(|&it| guess.abs_diff(it.into()));
        assert_eq!(Some(paeth(left, up, corner)), nearest);
    }
}

#[test]
fn noise_in_many_bands_reads_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for (columns, pixel_bytes, packing) in [(1, 1, Packing::Fast), (3, 2, Packing::Fast), (5, 1, Packing::Small)] {
        let (layout, mut file) = (PngLayout { shape: [columns, 700], palette: None, pixel_bytes, packing }, Vec::new());
        // Narrow noise gives each filter its turn.
        let bytes = Vec::from_iter((0..700 * layout.row_bytes()).map(|_| random.u8(..)));
        layout.write_bands(&mut file, bytes.chunks(3 * layout.row_bytes()), |band| band).unwrap();

        let mut decoder = png::Decoder::new(io::Cursor::new(file));
        decoder.ignore_checksums(false);
        let (mut reader, mut found) = (decoder.read_info().unwrap(), vec![0; bytes.len()]);
        reader.next_frame(&mut found).and_then(|_| reader.finish()).unwrap();
        assert_eq!(found, bytes);
    }
}
