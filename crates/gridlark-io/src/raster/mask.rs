//! Mask bands: a second image, in the TIFF file or in a `.msk` file beside a raster, that is 0 where there is no data.

use std::io;
use std::path::Path;

use super::geotiff::GDAL_METADATA;
use super::side_files;
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::tiff_file::TiffFile;

pub const MSK: &str = "msk";
/// GDAL obeys a `.msk` file only if its metadata has this item.
const MARK_OF_A_MASK: &str = "INTERNAL_MASK_FLAGS_1";

/// Puts NaN in the cells that a mask hides. The `values` are in the file's order, as the mask is.
pub fn apply(path: &Path, is_tiff: bool, shape: [usize; 2], values: &mut [f64]) -> Result<(), ReadError> {
    if is_tiff && let Some(mask) = TiffFile::open_mask(path, shape).reading(path)? {
        return hide(mask, values).map_err(|error| invalid_data(format!("in its mask, {error}"))).reading(path);
    }
    let Some(side) = side_files::find(path, MSK, side_files::adding_extension) else { return Ok(()) };
    apply_side_file(&side, shape, values).reading(&side)
}

fn apply_side_file(path: &Path, [columns, rows]: [usize; 2], values: &mut [f64]) -> io::Result<()> {
    let mut mask = TiffFile::open(path, usize::MAX)?;
    if !String::from_utf8_lossy(&mask.text(GDAL_METADATA)?).contains(MARK_OF_A_MASK) {
        return Ok(());
    }
    if mask.shape != [columns, rows] {
        let sizes = format!("{} rows of {} columns, and its raster {rows} of {columns}", mask.shape[1], mask.shape[0]);
        return Err(invalid_data(format!("it has {sizes}; remove it if it is left over from another raster")));
    }
    hide(mask, values)
}

fn hide(mask: TiffFile, values: &mut [f64]) -> io::Result<()> {
    if !matches!(mask.bits, 1 | 2 | 4 | 8) {
        return Err(invalid_data(format!("its samples have {} bits, which no mask has", mask.bits)));
    }
    let (bands, mut rows) = (mask.bands, values.chunks_exact_mut(mask.shape[0]));
    mask.read_rows(|samples, _| {
        let cells = rows.next().into_iter().flatten().zip(samples.iter().step_by(bands));
        cells.filter(|(_, sample)| **sample == 0).for_each(|(value, _)| *value = f64::NAN);
    })
}
