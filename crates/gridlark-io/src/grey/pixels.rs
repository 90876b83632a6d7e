//! An image in memory.

use crate::Mismatch;

/// Of a file that is read whole. It allows the most pixels in a binary PPM file of 16 bits.
pub(super) const MOST_MEBIBYTES: u32 = 8 << 10;

/// What to keep of a colour. A grey image is the same in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// `(19595 red + 38470 green + 7471 blue + 32768) / 65536`, rounded down: the weights of ITU-R BT.601.
    #[default]
    Luma,
    /// Red alone.
    Red,
    /// Green alone.
    Green,
    /// Blue alone.
    Blue,
}

/// The values of a [`GreyImage`], the top row first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pixels {
    /// Of eight bits.
    U8(Vec<u8>),
    /// Of sixteen bits.
    U16(Vec<u16>),
}

impl Pixels {
    /// The same numbers, whatever their width.
    pub fn into_u16(self) -> Vec<u16> {
        match self {
            Self::U8(values) => values.into_iter().map(u16::from).collect(),
            Self::U16(values) => values,
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::U8(values) => values.len(),
            Self::U16(values) => values.len(),
        }
    }

    pub(super) fn bytes_each(&self) -> usize {
        if matches!(self, Self::U8(_)) { 1 } else { 2 }
    }
}

/// An image with one number for each pixel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GreyImage {
    pub(super) shape: [usize; 2],
    pub(super) pixels: Pixels,
}

impl GreyImage {
    /// Fails unless the pixels fill `[columns, rows]`.
    pub fn new(shape @ [columns, rows]: [usize; 2], pixels: Pixels) -> Result<Self, Mismatch> {
        if pixels.count() == 0 || columns.checked_mul(rows) != Some(pixels.count()) {
            return Err(Mismatch(format!("{} values do not make an image of {columns} × {rows}", pixels.count())));
        }
        Ok(Self { shape, pixels })
    }

    /// `[columns, rows]`.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The values.
    pub fn pixels(&self) -> &Pixels {
        &self.pixels
    }

    /// As [`Self::pixels`], with no copy.
    pub fn into_pixels(self) -> Pixels {
        self.pixels
    }

    pub(super) fn append_row(&self, row: usize, to_bytes: impl Fn(u16) -> [u8; 2], bytes: &mut Vec<u8>) {
        let span = row * self.shape[0]..(row + 1) * self.shape[0];
        match &self.pixels {
            Pixels::U8(values) => bytes.extend_from_slice(&values[span]),
            Pixels::U16(values) => bytes.extend(values[span].iter().flat_map(|&value| to_bytes(value))),
        }
    }
}
