//! All that surrounds a figure's values: its heading, frames, ticks and their labels.

use std::ops::Range;

use super::canvas::{Canvas, Pen};
use super::scale::{Scale, brief};
use super::{Figure, real_range};

impl Figure {
    /// Writes the name, and below it the moment.
    pub(super) fn head(&self, canvas: &mut Canvas, step: u64, time: f64) {
        let ([left, top], pen) = (self.plot.each_ref().map(|pixels| pixels.start as f64), self.pen(0.0));
        canvas.write(&self.variable.name, [left, top - 2.7 * self.em], Pen { size: 1.45 * self.em, ..pen });
        canvas.write(&self.caption(step, time), [left, top - 1.1 * self.em], pen);
    }

    fn caption(&self, step: u64, time: f64) -> String {
        let quantity = |name: &str, value: f64, unit: Option<&str>| {
            format!(",  {name} = {}{}", brief(value), unit.map(|unit| format!(" {unit}")).unwrap_or_default())
        };
        let time = (!self.clock.counts_steps()).then(|| quantity("t", time, self.clock.unit()));
        let cut = self.variable.axes.get(2).map(|z| quantity(z.name(), z.coordinate(z.length / 2), z.unit.as_deref()));
        format!("step {step}{}{}", time.unwrap_or_default(), cut.unwrap_or_default())
    }

    fn line_width(&self) -> f64 {
        (self.em / 16.0).round()
    }

    fn pen(&self, anchor: f64) -> Pen {
        Pen { size: self.em, anchor, is_turned: false }
    }

    /// Draws a line just outside these columns of the plot's rows.
    pub(super) fn frame(&self, canvas: &mut Canvas, across: &Range<f64>) {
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
    pub(super) fn label_side(&self, canvas: &mut Canvas, scale: &Scale, title: &str, x: f64, side: f64) {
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

    pub(super) fn label_foot(&self, canvas: &mut Canvas, scale: &Scale, title: &str) {
        let [across, Range { end: foot, .. }] = self.plot.each_ref().map(real_range);
        for (share, label) in &scale.ticks {
            let x = across.start + share * (across.end - across.start);
            canvas.shade([self.tick(x), foot..(foot + 0.35 * self.em).round()], 0.8);
            canvas.write(label, [x, foot + 1.1 * self.em], self.pen(0.5));
        }
        canvas.write(&scale.title(title), [across.start.midpoint(across.end), foot + 2.6 * self.em], self.pen(0.5));
    }
}
