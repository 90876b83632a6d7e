//! Bare colour-mapped pictures of 2-D arrays, with no labels and of any size.

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{WriteError, invalid_input};
use crate::figure::{Style, fraction};
use crate::file::PendingFile;
use crate::parallel::map_in_order;
use crate::png_file::{Packing, PngLayout};

/// Small grids are enlarged until their longer side has at least this many pixels.
const VISIBLE_SIDE: usize = 512;
/// So many are worth a thread.
const RANGE_JOB_VALUES: usize = 1 << 19;
/// Palette entries 0 to `BRIGHTEST` run through the colour map.
const BRIGHTEST: u8 = 254;
/// The last palette entry.
const NOT_FINITE: u8 = 255;
/// Viridis has no red.
const NOT_FINITE_COLOUR: [u8; 3] = [255, 0, 0];

/// Draws an array of `[nx, ny]` values as a PNG file, with y pointing up.
///
/// Viridis spans the finite values, and a constant field takes its middle colour. NaN and infinities are red. A small
/// grid is enlarged by a whole factor, to at least 512 pixels on its longer side.
pub fn write_png(path: impl AsRef<Path>, shape: [usize; 2], values: &[f64]) -> Result<(), WriteError> {
    let path = path.as_ref();
    write_png_in_bands(path, shape, finite_range(values), [Ok(values)])
}

/// Like [`write_png`], for an array that comes a band of whole rows at a time, the top band first. Within a band, rows
/// go upwards as usual. Viridis spans `range`.
///
/// An error among the bands is passed on, and no file is left behind.
pub fn write_png_in_bands<Band: AsRef<[f64]>, E: From<WriteError>>(
    path: &Path,
    shape: [usize; 2],
    range: [f64; 2],
    bands: impl IntoIterator<Item = Result<Band, E>>,
) -> Result<(), E> {
    let (mut file, mut failure) = (PendingFile::create(path)?, None);
    let bands = bands.into_iter().map_while(|band| band.map_err(|error| failure = Some(error)).ok());
    let written = file.append(|out| encode(out, shape, ColourScale { least: range[0], greatest: range[1] }, bands));
    failure.map_or_else(|| Ok(written.and_then(|()| file.commit())?), Err)
}

/// The shade that lies this share of the way along a colour map. NaN has a shade of its own.
pub fn shade_of(share: f64) -> u8 {
    if share.is_nan() { NOT_FINITE } else { (share.clamp(0.0, 1.0) * f64::from(BRIGHTEST)).round() as u8 }
}

/// Saves [shades](shade_of), the top row first, as a PNG file with a pixel for each. The shade of NaN is black.
/// Speed is preferred to a small file.
pub fn write_shades(path: &Path, shape: [usize; 2], shades: &[u8], style: Style) -> Result<(), WriteError> {
    let mut file = PendingFile::create(path)?;
    let palette = palette(style, [0; 3]);
    let layout = PngLayout { shape, palette: Some(&palette), pixel_bytes: 1, packing: Packing::Fast };
    file.append(|out| layout.write_whole(out, shades))?;
    file.commit()
}

/// The least and the greatest finite value. If there is none, they are +∞ and -∞.
pub fn finite_range(values: &[f64]) -> [f64; 2] {
    let mut range = [f64::INFINITY, f64::NEG_INFINITY];
    let Ok(()) = map_in_order(values.chunks(RANGE_JOB_VALUES), finite_range_of_part, |[least, greatest]| {
        range = [range[0].min(least), range[1].max(greatest)];
        Ok::<(), Infallible>(())
    });
    range
}

fn finite_range_of_part(values: &[f64]) -> [f64; 2] {
    // Each lane has its own extremes, so that the loop is vectorised.
    const LANES: usize = 8;
    let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let mut add = |group: &[f64]| {
        for ((least, greatest), &value) in least.iter_mut().zip(&mut greatest).zip(group) {
            let finite = if value.is_finite() { value } else { f64::NAN };
            *least = if finite < *least { finite } else { *least };
            *greatest = if finite > *greatest { finite } else { *greatest };
        }
    };
    let (groups, rest) = values.as_chunks::<LANES>();
    groups.iter().for_each(|group| add(group));
    add(rest);
    [least.into_iter().fold(f64::INFINITY, f64::min), greatest.into_iter().fold(f64::NEG_INFINITY, f64::max)]
}

fn encode(
    out: impl Write,
    [nx, ny]: [usize; 2],
    scale: ColourScale,
    bands: impl Iterator<Item: AsRef<[f64]>>,
) -> io::Result<()> {
    let misfit = |count: usize| invalid_input(format!("{count} values do not make a picture of {nx} × {ny}"));
    let (cells, mut count) = (nx.checked_mul(ny).filter(|&cells| cells > 0).ok_or_else(|| misfit(0))?, 0);
    let zoom = VISIBLE_SIDE.div_ceil(nx.max(ny));
    let palette = palette(Style::default(), NOT_FINITE_COLOUR);
    let layout =
        PngLayout { shape: [nx * zoom, ny * zoom], palette: Some(&palette), pixel_bytes: 1, packing: Packing::Small };

    let length = nx * layout.band_rows().div_ceil(zoom);
    let bands = bands.take_while(|band| {
        count += band.as_ref().len();
        count <= cells && count % nx == 0
    });
    // A band may be of any size, and may not be free to leave this thread.
    let jobs = bands.flat_map(|band| {
        let ends = (1..=band.as_ref().len()).rev().step_by(length);
        ends.map(move |end| band.as_ref()[end.saturating_sub(length)..end].to_vec())
    });
    layout.write_bands(out, jobs, |values| {
        let mut pixels = Vec::with_capacity(values.len() * zoom * zoom);
        for row in values.chunks_exact(nx).rev() {
            pixels.extend(row.iter().flat_map(|&value| std::iter::repeat_n(scale.shade(value), zoom)));
            (1..zoom).for_each(|_| pixels.extend_from_within(pixels.len() - nx * zoom..));
        }
        pixels
    })?;
    if count == cells { Ok(()) } else { Err(misfit(count)) }
}

fn palette(style: Style, not_finite: [u8; 3]) -> Vec<u8> {
    let colour = style.map([0.0, 1.0]);
    (0..=BRIGHTEST).flat_map(|shade| colour(f64::from(shade) / f64::from(BRIGHTEST))).chain(not_finite).collect()
}

struct ColourScale {
    least: f64,
    greatest: f64,
}

impl ColourScale {
    fn shade(&self, value: f64) -> u8 {
        if value.is_finite() { shade_of(fraction([self.least, self.greatest], value)) } else { NOT_FINITE }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn palette() -> Vec<u8> {
        super::palette(Style::default(), NOT_FINITE_COLOUR)
    }

    /// The picture's size in pixels and its palette indices, top row first.
    fn draw(shape: [usize; 2], values: &[f64]) -> ([u32; 2], Vec<u8>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("field.png");
        write_png(&path, shape, values).unwrap();
        let mut reader = png::Decoder::new(io::Cursor::new(std::fs::read(path).unwrap())).read_info().unwrap();
        assert_eq!(reader.info().palette.as_deref(), Some(&palette()[..]));
        let mut shades = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut shades).unwrap();
        ([frame.width, frame.height], shades)
    }

    #[test]
    fn y_points_up_and_cells_are_square_blocks() {
        let (size, shades) = draw([3, 2], &[0.0, 1.0, 2.0, f64::NAN, f64::INFINITY, 0.0]);
        assert_eq!(size, [513, 342]);
        let block_row = |row: [u8; 3]| row.map(|shade| [shade; 171]).concat().repeat(171);
        assert_eq!(shades, [block_row([NOT_FINITE, NOT_FINITE, 0]), block_row([0, 127, 254])].concat());
    }

    #[test]
    fn a_large_constant_field_is_the_middle_colour_at_its_own_size() {
        assert_eq!(draw([600, 1], &[3.0; 600]), ([600, 1], vec![127; 600]));
    }

    #[test]
    fn extreme_ranges_are_scaled() {
        let values = [f64::MIN, 0.0, f64::MAX];
        let [least, greatest] = finite_range(&values);
        assert_eq!(values.map(|value| ColourScale { least, greatest }.shade(value)), [0, 127, 254]);
        assert_eq!(draw([512, 1], &[f64::NAN; 512]).1, [NOT_FINITE; 512]);
    }

    #[test]
    fn the_palette_is_viridis_then_red() {
        assert_eq!(palette()[..3], [68, 1, 84]);
        assert_eq!(palette()[762..], [253, 231, 37, 255, 0, 0]);
    }

    #[test]
    fn the_values_must_fill_the_shape() {
        let refusal = |shape, values: &[f64]| {
            encode(io::sink(), shape, ColourScale { least: 0.0, greatest: 1.0 }, [values].into_iter())
                .unwrap_err()
                .to_string()
        };
        assert_eq!(refusal([2, 2], &[0.0; 3]), "3 values do not make a picture of 2 × 2");
        assert_eq!(refusal([0, 2], &[]), "0 values do not make a picture of 0 × 2");
    }
}
