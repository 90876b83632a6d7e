//! A Julia set: how often z ← z² + c can be repeated before z escapes.

use gridlark::prelude::*;

/// A picture of a Julia set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// Its width and height in pixels.
    pub size: [usize; 2],
    /// A pixel that takes this many counts as a member of the set.
    pub max_iterations: i32,
    /// At 1, the picture spans 3 along the real axis and 2 along the imaginary one.
    pub zoom: f64,
    /// An orbit has escaped once it is further than this from 0.
    pub threshold: f64,
    /// The real and imaginary parts.
    pub c: [f64; 2],
}

/// Each step computes the state `iterations`. Its rows count from the bottom, and the picture's from the top.
pub fn model(view: &View) -> Model {
    let model = Model::new(Grid::new(view.size));
    let [zoom, threshold, c_real, c_imaginary] =
        [("zoom", view.zoom), ("threshold", view.threshold), ("c_real", view.c[0]), ("c_imaginary", view.c[1])]
            .map(|(name, value)| model.parameter(name, value));
    let limit = model.parameter("max_iterations", i64::from(view.max_iterations));

    let coordinate =
        |index: Int, pixels: usize, span: f64| span * (index.to_real() - pixels as f64 / 2.0) / (zoom * pixels as f64);
    let ([width, height], [column, y]) = (view.size, [Axis::X, Axis::Y].map(|axis| model.index(axis)));
    let start = (coordinate(column, width, 3.0), coordinate(height as i64 - 1 - y, height, 2.0), model.constant(0));
    let (_, _, count) = model.repeat_at_most(
        limit,
        start,
        |(a, b, _)| (a * a + b * b).le(threshold * threshold),
        |(a, b, count)| ((a * a - b * b) + c_real, 2.0 * a * b + c_imaginary, count + 1),
    );
    model.update(model.state_as::<i32>("iterations", model.constant(0).on(Place::CELLS)), count);
    model
}
