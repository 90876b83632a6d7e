//! Curves on panels, as an SVG file.
//!
//! `plotters` is not used, since it rounds curves to whole pixels, and labels every tick of a narrow range alike.

use std::path::Path;

use crate::figure::{Scale, fraction};
use crate::series::escaped;
use crate::{WriteError, finite_range, write_file};

/// The size of a panel's frame, and of the panel with its labels.
const FRAME: [f64; 2] = [330.0, 180.0];
const PANEL: [f64; 2] = [440.0, 280.0];
const FRAME_CORNER: [f64; 2] = [85.0, 38.0];
/// Up to this many points, each is marked with a dot.
const FEW_POINTS: usize = 40;
/// A curve with more is thinned.
const MANY_POINTS: usize = 4000;
const COLOURS: [&str; 4] = ["#1f66b0", "#e08214", "#1b9e77", "#a04aa0"];
const STYLE: &str = "text{font:12px 'DejaVu Sans',sans-serif}.title{font-size:14px;fill:#000}\
    .grid{stroke:#e4e4e4}.frame{fill:none;stroke:#888}\
    .curve,.dots{fill:none;stroke-width:1.6;stroke-linecap:round;stroke-linejoin:round}\
    .dots{stroke-width:5}";

/// Some curves in one frame, for [`write_chart`].
#[derive(Clone, Debug)]
pub struct Panel {
    title: String,
    across: String,
    downwards: Option<String>,
    curves: Vec<(String, Vec<[f64; 2]>)>,
}

/// Draws `panels` in rows of `columns`.
pub fn write_chart(path: impl AsRef<Path>, panels: &[Panel], columns: usize) -> Result<(), WriteError> {
    let path = path.as_ref();
    let columns = columns.max(1);
    let [width, height] = [columns as f64 * PANEL[0], panels.len().div_ceil(columns) as f64 * PANEL[1]];
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" fill="#333">
<style>{STYLE}</style>
<rect width="{width}" height="{height}" fill="white"/>
"##
    );
    for (index, panel) in panels.iter().enumerate() {
        let place = [index % columns, index / columns];
        let [left, top] = [0, 1].map(|axis| place[axis] as f64 * PANEL[axis] + FRAME_CORNER[axis]);
        svg += &format!("<g transform=\"translate({left} {top})\">\n{}</g>\n", panel.draw());
    }
    write_file(path, (svg + "</svg>\n").as_bytes())
}

impl Panel {
    /// An empty one. `across` labels the horizontal axis.
    pub fn new(title: &str, across: &str) -> Self {
        Self { title: title.to_owned(), across: across.to_owned(), downwards: None, curves: Vec::new() }
    }

    /// Has the vertical axis grow downwards, as a pressure or a depth does, and labels it.
    #[must_use]
    pub fn downwards(self, label: &str) -> Self {
        Self { downwards: Some(label.to_owned()), ..self }
    }

    /// Adds a curve through `[x, y]` points. One that is not finite leaves a gap.
    #[must_use]
    pub fn curve(mut self, label: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.curves.push((label.to_owned(), points.into_iter().collect()));
        self
    }

    fn draw(&self) -> String {
        let points = || self.curves.iter().flat_map(|(_, points)| points);
        let [x, y] = [0, 1].map(|axis| finite_range(&points().map(|point| point[axis]).collect::<Vec<_>>()));
        let [across, up] = match self.downwards {
            Some(_) => [Scale::around(x, 5), Scale::new(y, 5)],
            None => [Scale::new(x, 5), Scale::around(y, 5)],
        };
        let [width, height] = FRAME;
        let down = |share: f64| height * if self.downwards.is_some() { share } else { 1.0 - share };
        let mut parts =
            vec![text([0.5 * width, height + 36.0], r#"text-anchor="middle""#, &across.title(&self.across))];
        let title = if self.downwards.is_some() { self.title.clone() } else { up.title(&self.title) };
        parts.push(text([0.0, -10.0], r#"class="title""#, &title));
        let turned = r#"text-anchor="middle" transform="rotate(-90)""#;
        parts.extend(self.downwards.iter().map(|label| text([-0.5 * height, -50.0], turned, &up.title(label))));
        for (share, label) in &across.ticks {
            parts.push(format!(r#"<path class="grid" d="M{:.1} 0V{height}"/>"#, share * width));
            parts.push(text([share * width, height + 17.0], r#"text-anchor="middle""#, label));
        }
        for (share, label) in &up.ticks {
            parts.push(format!(r#"<path class="grid" d="M0 {:.1}H{width}"/>"#, down(*share)));
            parts.push(text([-6.0, down(*share) + 4.0], r#"text-anchor="end""#, label));
        }
        parts.push(format!(r#"<rect class="frame" width="{width}" height="{height}"/>"#));

        let place = |&[x, y]: &[f64; 2]| [fraction(across.range, x) * width, down(fraction(up.range, y))];
        // The first curve is drawn last, so that no other hides it.
        for (number, (label, points)) in self.curves.iter().enumerate().rev() {
            let colour = COLOURS[number % COLOURS.len()];
            for run in points.split(|point| !point.iter().all(|it| it.is_finite())).filter(|run| !run.is_empty()) {
                let places = Vec::from_iter(run.iter().map(place));
                let places = if points.len() <= MANY_POINTS { places } else { thinned(&places) };
                let mut run = Vec::from_iter(places.iter().map(|[left, top]| format!("{left:.1} {top:.1}")));
                run.dedup();
                parts.push(format!(r#"<path stroke="{colour}" class="curve" d="M{}"/>"#, run.join(" ")));
                if points.len() <= FEW_POINTS {
                    parts.push(format!(r#"<path stroke="{colour}" class="dots" d="M{}h0"/>"#, run.join("h0M")));
                }
            }
            if !label.is_empty() {
                let attributes = format!(r#"text-anchor="middle" fill="{colour}""#);
                parts.push(text(
                    [(number as f64 + 0.5) * width / self.curves.len() as f64, height + 52.0],
                    &attributes,
                    label,
                ));
            }
        }
        parts.join("\n") + "\n"
    }
}

/// Of the places in a row that fall within a third of a pixel, the first, the two extremes and the last draw them all.
fn thinned(places: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let outline = |strip: &[[f64; 2]]| {
        let mut kept = [0, 0, 0, strip.len() - 1];
        for (at, [_, top]) in strip.iter().enumerate() {
            kept[1] = if *top < strip[kept[1]][1] { at } else { kept[1] };
            kept[2] = if *top > strip[kept[2]][1] { at } else { kept[2] };
        }
        kept.sort_unstable();
        kept.map(|at| strip[at])
    };
    places.chunk_by(|one, next| (3.0 * one[0]) as i64 == (3.0 * next[0]) as i64).flat_map(outline).collect()
}

fn text([x, y]: [f64; 2], attributes: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, escaped(text))
}

#[test]
fn a_long_curve_is_thinned_and_keeps_its_spike() {
    let points = (0..50_000).map(|at| [f64::from(at), if at == 25_010 { 9.0 } else { f64::from(at % 2) }]);
    let svg = Panel::new("", "").curve("", points).draw();
    let path = svg.split("class=\"curve\" d=\"M").nth(1).unwrap().split('"').next().unwrap();
    let mut heights = Vec::from_iter(path.split(' ').skip(1).step_by(2));
    assert!(heights.len() < MANY_POINTS, "{}", heights.len());
    heights.sort_unstable();
    heights.dedup();
    assert_eq!(heights.len(), 3);
}
