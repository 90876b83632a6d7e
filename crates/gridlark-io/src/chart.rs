//! Scalars against time, as an SVG file with a panel for each.

use super::escaped;
use crate::figure::{Scale, fraction};
use crate::variable::titled;
use crate::{Clock, Variable, finite_range};

/// The size of a panel's frame, and of the panel with its labels.
const FRAME: [f64; 2] = [330.0, 180.0];
const PANEL: [f64; 2] = [440.0, 270.0];
const FRAME_CORNER: [f64; 2] = [85.0, 38.0];
/// Up to this many rows, each is marked with a dot.
const FEW_ROWS: usize = 40;
const STYLE: &str = "text{font:12px 'DejaVu Sans',sans-serif;fill:#333}.title{font-size:14px;fill:#000}\
    .grid{stroke:#e4e4e4}.frame{fill:none;stroke:#888}\
    .curve,.dots{fill:none;stroke:#1f66b0;stroke-width:1.6;stroke-linecap:round;stroke-linejoin:round}\
    .dots{stroke-width:5}";

pub struct Row {
    pub step: u64,
    pub time: f64,
    pub values: Vec<f64>,
}

pub fn svg(scalars: &[Variable], clock: &Clock, rows: &[Row]) -> String {
    let columns = scalars.len().isqrt().clamp(1, 3);
    let [width, height] = [columns as f64 * PANEL[0], scalars.len().div_ceil(columns) as f64 * PANEL[1]];
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>{STYLE}</style>
<rect width="{width}" height="{height}" fill="white"/>
"#
    );
    let times: Vec<f64> = rows.iter().map(|row| row.time).collect();
    let time_title = if clock.counts_steps() { "step".to_owned() } else { titled("time", clock.unit()) };
    for (index, scalar) in scalars.iter().enumerate() {
        let values: Vec<f64> = rows.iter().map(|row| row.values[index]).collect();
        let place = [index % columns, index / columns];
        let [left, top] = [0, 1].map(|axis| place[axis] as f64 * PANEL[axis] + FRAME_CORNER[axis]);
        let panel = panel([&time_title, &scalar.title()], [&times, &values]);
        svg += &format!("<g transform=\"translate({left} {top})\">\n{panel}</g>\n");
    }
    svg + "</svg>\n"
}

fn panel(titles: [&str; 2], [times, values]: [&[f64]; 2]) -> String {
    let [across, up] = [Scale::new(finite_range(times), 5), Scale::around(finite_range(values), 5)];
    let [width, height] = FRAME;
    let text = |[x, y]: [f64; 2], attribute: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" {attribute}>{}</text>"#, escaped(text))
    };
    let mut parts = vec![
        text([0.0, -10.0], r#"class="title""#, &up.title(titles[1])),
        text([0.5 * width, height + 36.0], r#"text-anchor="middle""#, &across.title(titles[0])),
    ];
    for (share, label) in &across.ticks {
        parts.push(format!(r#"<path class="grid" d="M{:.1} 0V{height}"/>"#, share * width));
        parts.push(text([share * width, height + 17.0], r#"text-anchor="middle""#, label));
    }
    for (share, label) in &up.ticks {
        parts.push(format!(r#"<path class="grid" d="M0 {:.1}H{width}"/>"#, (1.0 - share) * height));
        parts.push(text([-6.0, (1.0 - share) * height + 4.0], r#"text-anchor="end""#, label));
    }
    parts.push(format!(r#"<rect class="frame" width="{width}" height="{height}"/>"#));

    let place = |(&time, &value): (&f64, &f64)| {
        let [x, y] = [fraction(across.range, time) * width, (1.0 - fraction(up.range, value)) * height];
        (time.is_finite() && value.is_finite()).then(|| format!("{x:.1} {y:.1}"))
    };
    let mut points: Vec<Option<String>> = times.iter().zip(values).map(place).collect();
    points.dedup();
    // A value that is not finite leaves a gap.
    for run in points.split(Option::is_none).filter(|run| !run.is_empty()) {
        let run: Vec<&str> = run.iter().flatten().map(String::as_str).collect();
        parts.push(format!(r#"<path class="curve" d="M{}"/>"#, run.join(" ")));
        if times.len() <= FEW_ROWS {
            parts.push(format!(r#"<path class="dots" d="M{}h0"/>"#, run.join("h0M")));
        }
    }
    parts.join("\n") + "\n"
}
