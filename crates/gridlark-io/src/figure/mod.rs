//! A variable as a labelled picture: a colour map with its scale, or a curve if it has only one axis.

mod canvas;
mod scale;
mod style;

use std::ops::Range;

pub use canvas::Canvas;
use canvas::{BRIGHTEST, NOT_FINITE, Pen};
use scale::brief;
pub use scale::{Scale, fraction, pleasing_range};
pub use style::{Colours, Style};

use crate::variable::{Plane, titled};
use crate::{Axis, Clock, Variable, finite_range};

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
    pub fn new(variable: &Variable, clock: &Clock, style: Style, [least, most]: [usize; 2]) -> Self {
        let (values, aspect) = match &variable.axes[..] {
            [x, y, ..] => (x.length.max(y.length), (y.length as f64 * y.spacing) / (x.length as f64 * x.spacing)),
            _ => (most.min(2 * least), CURVE_ASPECT),
        };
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
        let [across, down] = self.plot.each_ref().map(real_range);
        let [columns, rows] =
            [(0, 6.0), (1, 4.5)].map(|(it, ems)| (self.plot[it].len() as f64 / ems / self.em) as usize);
        let [columns, rows] = [columns, rows].map(|ticks| ticks.min(6));
        let walls = |axis: &Axis, ticks| (Scale::new(walls(axis), ticks), titled(axis.name(), axis.unit.as_deref()));
        let (vertical, title) = if let Some(axis) = self.variable.axes.get(1) {
            self.paint_map(&mut canvas, plane, range);
            self.paint_bar(&mut canvas, &Scale::new(range, rows));
            walls(axis, rows)
        } else {
            let scale = Scale::around(range, rows);
            self.paint_curve(&mut canvas, &plane.values, scale.range);
            (scale, self.variable.title())
        };
        self.frame(&mut canvas, &across);
        self.label_side(&mut canvas, &vertical, &title, across.start, -1.0);
        if let Some((scale, title)) = self.variable.axes.first().map(|axis| walls(axis, columns)) {
            self.label_foot(&mut canvas, &scale, &title);
        }
        let pen = self.pen(0.0);
        canvas.write(
            &self.variable.name,
            [across.start, down.start - 2.7 * self.em],
            Pen { size: 1.45 * self.em, ..pen },
        );
        canvas.write(&self.caption(step, time), [across.start, down.start - 1.1 * self.em], pen);
        canvas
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

    fn caption(&self, step: u64, time: f64) -> String {
        let quantity = |name: &str, value: f64, unit: Option<&str>| {
            format!(",  {name} = {}{}", brief(value), unit.map(|unit| format!(" {unit}")).unwrap_or_default())
        };
        let time = (self.clock != Clock::Steps).then(|| quantity("t", time, self.clock.unit()));
        let cut = self.variable.axes.get(2).map(|z| quantity(z.name(), z.coordinate(z.length / 2), z.unit.as_deref()));
        format!("step {step}{}{}", time.unwrap_or_default(), cut.unwrap_or_default())
    }

    /// A pixel shows the mean of the values that fall in it.
    fn paint_map(&self, canvas: &mut Canvas, Plane { shape, values }: &Plane, range: [f64; 2]) {
        let [columns, rows] = [0, 1].map(|axis| spans(shape[axis], self.plot[axis].len()));
        for (y, rows) in self.plot[1].clone().rev().zip(rows) {
            for (pixel, columns) in canvas.row(y, self.plot[0].clone()).iter_mut().zip(&columns) {
                let within = rows.clone().flat_map(|row| &values[row * shape[0]..][columns.clone()]);
                let mean = within.map(|&value| if value.is_finite() { fraction(range, value) } else { f64::NAN });
                let share = mean.sum::<f64>() / (rows.len() * columns.len()) as f64;
                *pixel = if share.is_nan() { NOT_FINITE } else { shade(share) };
            }
        }
    }

    fn paint_bar(&self, canvas: &mut Canvas, scale: &Scale) {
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

    fn line_width(&self) -> f64 {
        (self.em / 16.0).round()
    }

    fn pen(&self, anchor: f64) -> Pen {
        Pen { size: self.em, anchor, is_turned: false }
    }

    /// Draws a line just outside these columns of the plot's rows.
    fn frame(&self, canvas: &mut Canvas, across: &Range<f64>) {
        let (down, width) = (real_range(&self.plot[1]), self.line_width());
        let widened = |range: &Range<f64>| range.start - width..range.end + width;
        let sides = |range: &Range<f64>| [range.start - width..range.start, range.end..range.end + width];
        sides(across).into_iter().for_each(|side| canvas.shade([side, widened(&down)], 0.8));
        sides(&down).into_iter().for_each(|side| canvas.shade([widened(across), side], 0.8));
    }

    /// The extent of a tick's line, at `place` or as near as is sharp.
    fn tick(&self, place: f64) -> Range<f64> {
        let start = (place - 0.5 * self.line_width()).round();
        start..start + self.line_width()
    }

    /// Labels the upright edge at `x`, on its right if `side` is 1, and on its left if that is -1.
    fn label_side(&self, canvas: &mut Canvas, scale: &Scale, title: &str, x: f64, side: f64) {
        let (down, out) = (real_range(&self.plot[1]), |ems: f64| (x + side * ems * self.em).round());
        for (share, label) in &scale.ticks {
            let y = down.end - share * (down.end - down.start);
            canvas.shade([x.min(out(0.35))..x.max(out(0.35)), self.tick(y)], 0.8);
            canvas.write(label, [out(0.6), y], self.pen(0.5 - 0.5 * side));
        }
        // Room for four letters at least, so that the title seldom moves from frame to frame.
        let letters = scale.ticks.iter().map(|(_, label)| label.chars().count()).fold(4, usize::max);
        let place = [out((1.5 + 0.55 * letters as f64).min(5.8)), down.start.midpoint(down.end)];
        canvas.write(&scale.title(title), place, Pen { is_turned: true, ..self.pen(0.5) });
    }

    fn label_foot(&self, canvas: &mut Canvas, scale: &Scale, title: &str) {
        let [across, Range { end: foot, .. }] = self.plot.each_ref().map(real_range);
        for (share, label) in &scale.ticks {
            let x = across.start + share * (across.end - across.start);
            canvas.shade([self.tick(x), foot..(foot + 0.35 * self.em).round()], 0.8);
            canvas.write(label, [x, foot + 1.1 * self.em], self.pen(0.5));
        }
        canvas.write(&scale.title(title), [across.start.midpoint(across.end), foot + 2.6 * self.em], self.pen(0.5));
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
