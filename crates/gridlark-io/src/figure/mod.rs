//! A variable as a labelled picture: a colour map with its scale, or a curve if it has only one axis.

mod canvas;
mod labels;
mod relief;
mod scale;
mod style;

use std::ops::Range;

pub use canvas::Canvas;
use canvas::{BRIGHTEST, NOT_FINITE};
pub use relief::Relief;
pub use scale::{Scale, fraction, pleasing_range, six_digits};
pub use style::{Colours, Style};

use crate::finite_range;
use crate::series::variable::{Plane, titled};
use crate::series::{Axis, Clock, Variable};

/// A map keeps its true proportions, unless one side would then be more than this many times the other.
const MOST_ELONGATION: f64 = 8.0;
/// The height of a curve's plot, over its width.
const CURVE_ASPECT: f64 = 0.55;

/// The layout depends on no value, so the frames of an animation share it.
pub struct Figure {
    pub variable: Variable,
    pub style: Style,
    clock: Clock,
    /// The columns and the rows of pixels that the values fill.
    plot: [Range<usize>; 2],
    /// The size of the labels' letters, in which all margins are measured.
    em: f64,
}

impl Figure {
    /// The longer side of the plot gets a pixel for each value, or several, as far as `[least, most]` allows.
    pub fn new(variable: &Variable, clock: &Clock, style: Style, sides: [usize; 2]) -> Self {
        let aspect = match &variable.axes[..] {
            [x, y, ..] => (y.length as f64 * y.spacing) / (x.length as f64 * x.spacing),
            _ => CURVE_ASPECT,
        };
        Self::with_aspect(variable, clock, style, sides, aspect)
    }

    /// Like [`Self::new`], given the plot's height over its width.
    pub fn with_aspect(
        variable: &Variable,
        clock: &Clock,
        style: Style,
        [least, most]: [usize; 2],
        aspect: f64,
    ) -> Self {
        let values = if let [x, y, ..] = &variable.axes[..] { x.length.max(y.length) } else { most.min(2 * least) };
        let longer = (values * least.div_ceil(values)).min(most) as f64;
        let aspect = aspect.clamp(1.0 / MOST_ELONGATION, MOST_ELONGATION);
        let (size, em) = ([longer / aspect.max(1.0), longer * aspect.min(1.0)], (longer / 42.0).max(14.0).round());
        let corner = [6.4 * em, 4.2 * em].map(|pixels| pixels as usize);
        let plot = [0, 1].map(|axis| corner[axis]..corner[axis] + size[axis].round() as usize);
        Self { variable: variable.clone(), style, clock: clock.clone(), plot, em }
    }

    pub fn is_map(&self) -> bool {
        self.variable.axes.len() > 1
    }

    pub fn size(&self) -> [usize; 2] {
        let ems = |count: f64| (count * self.em) as usize;
        let width = self.plot[0].end + ems(if self.is_map() { 8.4 } else { 2.5 });
        [width.max(ems(30.0)), self.plot[1].end + ems(3.8)]
    }

    pub fn draw(&self, plane: &Plane, range: [f64; 2], step: u64, time: f64) -> Canvas {
        let mut canvas = Canvas::new(self.size(), self.style.map(range));
        let vertical = if self.is_map() {
            self.paint_map(&mut canvas, plane, range);
            self.paint_bar(&mut canvas, &Scale::new(range, self.ticks(1)), shade);
            self.along(1)
        } else {
            let scale = Scale::around(range, self.ticks(1));
            self.paint_curve(&mut canvas, &plane.values, scale.range);
            (scale, self.variable.title())
        };
        self.label(&mut canvas, vertical, step, time);
        canvas
    }

    /// About how many fit along a side of the plot.
    fn ticks(&self, side: usize) -> usize {
        let ems_apart = [5.0, 4.5][side];
        (self.plot[side].len() / (ems_apart * self.em) as usize).min(6)
    }

    /// The scale and the title of one of the variable's axes.
    fn along(&self, side: usize) -> (Scale, String) {
        let axis = &self.variable.axes[side];
        (Scale::new(walls(axis), self.ticks(side)), titled(axis.name(), axis.unit.as_deref()))
    }

    fn label(&self, canvas: &mut Canvas, (vertical, title): (Scale, String), step: u64, time: f64) {
        let across = real_range(&self.plot[0]);
        self.frame(canvas, &across);
        self.label_side(canvas, &vertical, &title, across.start, -1.0);
        if !self.variable.axes.is_empty() {
            let (scale, title) = self.along(0);
            self.label_foot(canvas, &scale, &title);
        }
        self.head(canvas, step, time);
    }

    /// The values that the colours of a map stand for, a pixel at a time.
    pub fn read_back(&self, canvas: &Canvas, [low, high]: [f64; 2]) -> Plane {
        let value = |&shade: &u8| {
            let share = f64::from(shade) / f64::from(BRIGHTEST);
            if shade > BRIGHTEST { f64::NAN } else { (1.0 - share) * low + share * high }
        };
        let rows = self.plot[1].clone().rev().map(|y| &canvas.pixels[y * canvas.size[0]..][self.plot[0].clone()]);
        Plane { shape: self.plot.each_ref().map(Range::len), values: rows.flatten().map(value).collect() }
    }

    /// A pixel shows the mean of the values that fall in it.
    fn paint_map(&self, canvas: &mut Canvas, Plane { shape, values }: &Plane, range: [f64; 2]) {
        let [columns, rows] = [0, 1].map(|axis| spans(shape[axis], self.plot[axis].len()));
        let share_of = |&value: &f64| if value.is_finite() { fraction(range, value) } else { f64::NAN };
        canvas.paint_rows(&self.plot, |row, pixels| {
            let mut sums = vec![0.0; pixels.len()];
            for line in values[rows[row].start * shape[0]..rows[row].end * shape[0]].chunks_exact(shape[0]) {
                let shares: Vec<f64> = line.iter().map(share_of).collect();
                for (sum, columns) in sums.iter_mut().zip(&columns) {
                    *sum = shares[columns.clone()].iter().fold(*sum, |sum, share| sum + share);
                }
            }
            for ((pixel, sum), columns) in pixels.iter_mut().zip(sums).zip(&columns) {
                let share = sum / (rows[row].len() * columns.len()) as f64;
                *pixel = if share.is_nan() { NOT_FINITE } else { shade(share) };
            }
        });
    }

    fn paint_bar(&self, canvas: &mut Canvas, scale: &Scale, shade: fn(f64) -> u8) {
        let (left, rows) = (self.plot[0].end + self.em as usize, self.plot[1].clone());
        let columns = left..left + self.em as usize;
        for (height, y) in rows.clone().rev().enumerate() {
            canvas.row(y, columns.clone()).fill(shade((height as f64 + 0.5) / rows.len() as f64));
        }
        self.frame(canvas, &real_range(&columns));
        self.label_side(canvas, scale, &self.variable.title(), columns.end as f64, 1.0);
    }

    /// Each column of pixels is inked from the least to the greatest value that the curve takes in it.
    fn paint_curve(&self, canvas: &mut Canvas, values: &[f64], range: [f64; 2]) {
        let ([across, down], radius) = (self.plot.each_ref().map(real_range), 0.06 * self.em);
        let (last, per_pixel) = (values.len() - 1, values.len() as f64 / self.plot[0].len() as f64);
        let height = |value: f64| down.end - fraction(range, value).clamp(0.0, 1.0) * (down.end - down.start);
        let interpolated =
            |at: f64| (1.0 - at.fract()) * values[at as usize] + at.fract() * values[(at as usize + 1).min(last)];
        for x in (0..self.plot[0].len()).map(|column| column as f64) {
            let ends = [x, x + 1.0].map(|edge| (edge * per_pixel - 0.5).clamp(0.0, last as f64));
            let between = &values[(ends[0] as usize + 1).min(ends[1] as usize + 1)..=ends[1] as usize];
            let [low, high] = finite_range(&[between, &ends.map(interpolated)].concat());
            if low <= high {
                let middle = across.start + x + 0.5;
                canvas.shade([middle - radius..middle + radius, height(high) - radius..height(low) + radius], 1.0);
            }
        }
    }
}

fn shade(share: f64) -> u8 {
    (share.clamp(0.0, 1.0) * f64::from(BRIGHTEST) + 0.5) as u8
}

fn real_range(pixels: &Range<usize>) -> Range<f64> {
    pixels.start as f64..pixels.end as f64
}

/// The coordinates at the edges of the plot. Every value has half a cell on either side.
fn walls(axis: &Axis) -> [f64; 2] {
    [axis.coordinate(0) - 0.5 * axis.spacing, axis.coordinate(axis.length - 1) + 0.5 * axis.spacing]
}

/// For each pixel, the values that it shows: at least one.
fn spans(values: usize, pixels: usize) -> Vec<Range<usize>> {
    let span = |pixel: usize| match values > pixels {
        true => pixel * values / pixels..(pixel + 1) * values / pixels,
        false => {
            let nearest = (2 * pixel + 1) * values / (2 * pixels);
            nearest..nearest + 1
        }
    };
    (0..pixels).map(span).collect()
}
