//! A flow over shaded terrain. The lower part of the canvas's colour map is given to the relief's greys.

use std::convert::Infallible;
use std::f64::consts::FRAC_1_SQRT_2;

use super::canvas::{BRIGHTEST, Canvas, NOT_FINITE};
use super::{Figure, Scale, fraction, spans};
use crate::Raster;
use crate::parallel::map_in_order;

const GREYS: u8 = 80;
/// Slopes are never black or white, so that they differ from both the flow and the blank page.
const GREY_RANGE: [f64; 2] = [70.0, 240.0];
/// Towards a sun in the north-west, 45° above the horizon.
const SUN: [f64; 3] = [-0.5, 0.5, FRAC_1_SQRT_2];
const NO_GROUND: u8 = u8::MAX;
/// So many are worth a thread.
const BAND_CELLS: usize = 1 << 17;

#[derive(Clone)]
pub struct Relief {
    shape: [usize; 2],
    /// Each cell's grey.
    light: Vec<u8>,
}

impl Relief {
    pub fn new(terrain: &Raster) -> Self {
        let (shape @ [columns, rows], [dx, dy]) =
            (terrain.georeference().shape(), terrain.georeference().cell_size_in_metres());
        let metres = terrain.metres_per_value().unwrap_or(terrain.metres_per_coordinate());
        let altitude = |x: usize, y: usize| {
            let value = (x < columns && y < rows).then(|| terrain.values()[y * columns + x]);
            value.filter(|&value| value.is_finite() && !terrain.is_nodata(value)).map(|value| value * metres)
        };
        let light = |x: usize, y: usize| {
            let here = altitude(x, y)?;
            let slope = |neighbours: [Option<f64>; 2], side: f64| {
                let steps = neighbours.iter().flatten().count().max(1);
                (neighbours[1].unwrap_or(here) - neighbours[0].unwrap_or(here)) / (steps as f64 * side)
            };
            let east = slope([altitude(x.wrapping_sub(1), y), altitude(x + 1, y)], dx);
            let north = slope([altitude(x, y.wrapping_sub(1)), altitude(x, y + 1)], dy);
            let cosine = (SUN[2] - SUN[0] * east - SUN[1] * north) / (1.0 + east * east + north * north).sqrt();
            Some((cosine * f64::from(GREYS - 1) + 0.5) as u8)
        };
        let (mut greys, height) = (vec![0; columns * rows], BAND_CELLS.div_ceil(columns));
        let light_band = |(number, band): (usize, &mut [u8])| {
            for (row, y) in band.chunks_mut(columns).zip(number * height..) {
                row.iter_mut().enumerate().for_each(|(x, grey)| *grey = light(x, y).unwrap_or(NO_GROUND));
            }
        };
        let Ok(()) = map_in_order(greys.chunks_mut(height * columns).enumerate(), light_band, Ok::<(), Infallible>);
        Self { shape, light: greys }
    }

    /// Values on cells that have no ground are not drawn.
    pub fn on_ground<'a>(&'a self, values: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        values.iter().zip(&self.light).filter(|(_, light)| **light != NO_GROUND).map(|(&value, _)| value)
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }
}

impl Figure {
    /// A pixel shows the greatest value above `dry` that falls in it, so that no thin flow is lost, or else the relief.
    pub fn draw_on_relief(&self, relief: &Relief, values: &[f64], dry: f64, range: [f64; 2], step: u64) -> Canvas {
        let mut canvas = Canvas::new(self.size(), shared_map(self.style.map(range)));
        let [columns, rows] = [0, 1].map(|axis| spans(relief.shape[axis], self.plot[axis].len()));
        canvas.paint_rows(&self.plot, |row, pixels| {
            for (pixel, columns) in pixels.iter_mut().zip(&columns) {
                let cells = rows[row].clone().flat_map(|row| columns.clone().map(move |x| row * relief.shape[0] + x));
                let (mut count, mut light, mut greatest) = (0, 0, dry);
                for cell in cells.filter(|&cell| relief.light[cell] != NO_GROUND) {
                    (count, light) = (count + 1, light + usize::from(relief.light[cell]));
                    greatest = greatest.max(values[cell]);
                }
                if greatest > dry {
                    *pixel = if greatest.is_finite() { flow_shade(fraction(range, greatest)) } else { NOT_FINITE };
                } else if let Some(mean) = light.checked_div(count) {
                    *pixel = mean as u8;
                }
            }
        });
        self.paint_bar(&mut canvas, &Scale::new(range, self.ticks(1)), flow_shade);
        self.label(&mut canvas, self.along(1), step, step as f64);
        canvas
    }
}

fn flow_shade(share: f64) -> u8 {
    GREYS + (share.clamp(0.0, 1.0) * f64::from(BRIGHTEST - GREYS) + 0.5) as u8
}

fn shared_map(flow: impl Fn(f64) -> [u8; 3]) -> impl Fn(f64) -> [u8; 3] {
    move |share| {
        let (shade, greys, [dark, pale]) = ((share * f64::from(BRIGHTEST)).round(), f64::from(GREYS), GREY_RANGE);
        match shade < greys {
            true => [(dark + (pale - dark) * shade / (greys - 1.0)) as u8; 3],
            false => flow((shade - greys) / f64::from(BRIGHTEST - GREYS)),
        }
    }
}
