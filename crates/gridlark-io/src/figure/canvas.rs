//! A picture of 256 colours: a colour map, a mark for values that are not finite, and greys for lines and text.

use std::convert::Infallible;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont, point};

use crate::parallel::map_in_order;
use crate::png_file::{Packing, PngLayout};

/// The colour map runs from entry 0 to this one. It is even, so that the middle of a range has a colour.
pub const BRIGHTEST: u8 = 238;
pub const NOT_FINITE: u8 = 239;
const BLACK: u8 = 240;
const WHITE: u8 = 255;
/// None of the maps has this green.
const NOT_FINITE_COLOUR: [u8; 3] = [0, 255, 0];
/// So many are worth a thread.
const BAND_PIXELS: usize = 1 << 17;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font is sound"));

/// How to write a line of text.
#[derive(Clone, Copy)]
pub struct Pen {
    pub size: f64,
    /// The share of the text that comes before its place: 0 to start there, and 1 to end there.
    pub anchor: f64,
    /// Whether it runs up the picture.
    pub is_turned: bool,
}

pub struct Canvas {
    pub size: [usize; 2],
    /// The top row first.
    pub pixels: Vec<u8>,
    pub palette: Vec<u8>,
}

impl Canvas {
    /// A white one. `colour` is given a share of the way along the map.
    pub fn new(size: [usize; 2], colour: impl Fn(f64) -> [u8; 3]) -> Self {
        let map = (0..=BRIGHTEST).flat_map(|shade| colour(f64::from(shade) / f64::from(BRIGHTEST)));
        let greys = (0..=WHITE - BLACK).flat_map(|level| [level * (u8::MAX / (WHITE - BLACK)); 3]);
        Self {
            size,
            pixels: vec![WHITE; size[0] * size[1]],
            palette: map.chain(NOT_FINITE_COLOUR).chain(greys).collect(),
        }
    }

    pub fn row(&mut self, y: usize, columns: Range<usize>) -> &mut [u8] {
        &mut self.pixels[y * self.size[0]..][columns]
    }

    /// Has `paint` fill each row of a rectangle, on all cores. It is told how many rows of the rectangle lie below.
    pub fn paint_rows(&mut self, [columns, rows]: &[Range<usize>; 2], paint: impl Fn(usize, &mut [u8]) + Sync) {
        let (width, height) = (self.size[0], BAND_PIXELS.div_ceil(self.size[0]));
        let bands = self.pixels[rows.start * width..rows.end * width].rchunks_mut(height * width).enumerate();
        let paint_band = |(number, band): (usize, &mut [u8])| {
            for (row, below) in band.rchunks_mut(width).zip(number * height..) {
                paint(below, &mut row[columns.clone()]);
            }
        };
        let Ok(()) = map_in_order(bands, paint_band, Ok::<(), Infallible>);
    }

    /// Darkens a rectangle, by `strength` from 0 to 1, and a pixel that it covers in part by less.
    pub fn shade(&mut self, [across, down]: [Range<f64>; 2], strength: f64) {
        let covered = |range: &Range<f64>| {
            let Range { start, end } = *range;
            let share = move |pixel: i64| end.min(pixel as f64 + 1.0) - start.max(pixel as f64);
            (start.floor() as i64..end.ceil() as i64).map(move |pixel| (pixel, share(pixel)))
        };
        for (y, height) in covered(&down) {
            covered(&across).for_each(|(x, width)| self.ink([x, y], strength * width * height));
        }
    }

    /// Writes `text` with the middle of its height at `place`.
    pub fn write(&mut self, text: &str, place: [f64; 2], Pen { size, anchor, is_turned }: Pen) {
        let (font, mut length, mut glyphs) = (FONT.as_scaled(size as f32), 0.0, Vec::new());
        for id in text.chars().map(|character| font.glyph_id(character)) {
            glyphs.push(id.with_scale_and_position(font.scale(), point(length, 0.0)));
            length += font.h_advance(id);
        }
        let start = [-anchor * f64::from(length), 0.31 * size].map(|shift| shift.round() as i64);
        let [x, y] = place.map(|coordinate| coordinate.round() as i64);
        for outline in glyphs.into_iter().filter_map(|glyph| font.outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            outline.draw(|column, row, coverage| {
                let along = start[0] + corner.x as i64 + i64::from(column);
                let below = start[1] + corner.y as i64 + i64::from(row);
                self.ink(if is_turned { [x + below, y - along] } else { [x + along, y + below] }, coverage.into());
            });
        }
    }

    /// Leaves the map's colours alone, so that values can be read back from them.
    fn ink(&mut self, [x, y]: [i64; 2], strength: f64) {
        if (0..self.size[0] as i64).contains(&x) && (0..self.size[1] as i64).contains(&y) {
            let pixel = &mut self.pixels[y as usize * self.size[0] + x as usize];
            *pixel = (*pixel).min(WHITE - (strength.min(1.0) * f64::from(WHITE - BLACK)).round() as u8);
        }
    }

    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        let layout =
            PngLayout { shape: self.size, palette: Some(&self.palette), pixel_bytes: 1, packing: Packing::Small };
        let mut bytes = Vec::new();
        layout.write_whole(&mut bytes, &self.pixels).map(|()| bytes)
    }
}
