//! Cameras store rows as the sensor lay, and note which way was up.

use exif::{In, Reader, Tag};

use super::{GreyImage, Pixels};

/// The code in a block of EXIF data. Damage there is no reason to refuse the image.
pub fn from_exif(data: Option<&[u8]>) -> Option<u32> {
    Reader::new().read_raw(data?.to_vec()).ok()?.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)
}

impl GreyImage {
    /// As a viewer shows it. TIFF and EXIF share the codes.
    pub(super) fn upright(self, orientation: Option<u32>) -> Self {
        let Some(code @ 2..=8) = orientation else { return self };
        let ([columns, rows], is_transposed) = (self.shape, code >= 5);
        let shape = if is_transposed { [rows, columns] } else { self.shape };
        let source = |x: usize, y: usize| {
            let (column, row) = if is_transposed { (y, x) } else { (x, y) };
            let column = if matches!(code, 2 | 3 | 7 | 8) { columns - 1 - column } else { column };
            column + columns * if matches!(code, 3 | 4 | 6 | 7) { rows - 1 - row } else { row }
        };
        let sources = (0..shape[1]).flat_map(|y| (0..shape[0]).map(move |x| source(x, y)));
        let pixels = match &self.pixels {
            Pixels::U8(values) => Pixels::U8(sources.map(|index| values[index]).collect()),
            Pixels::U16(values) => Pixels::U16(sources.map(|index| values[index]).collect()),
        };
        Self { shape, pixels }
    }
}
