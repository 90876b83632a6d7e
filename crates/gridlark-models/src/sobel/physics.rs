//! The Sobel filter: the length of an image's gradient, rounded down.

use gridlark::Narrow;
use gridlark::prelude::*;

/// What lies beyond the edges of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Border {
    /// The nearest pixel
    #[default]
    Replicate,
    /// The other side of the image
    Periodic,
    /// Black
    Zero,
    /// As periodic, and the first and last columns of the result are 0
    Opencal,
}

/// A pixel of a grey image: `u8` or `u16`.
pub trait Pixel: Narrow {
    /// The brightest.
    const WHITE: i64;
    /// Holds any gradient.
    type Gradient: Narrow;
}

impl Pixel for u8 {
    const WHITE: i64 = 255;
    type Gradient = u16;
}

impl Pixel for u16 {
    const WHITE: i64 = 65535;
    type Gradient = i32;
}

/// Each step filters the state `image` into the state `gradient`, which may be clamped to a pixel's range. Rows count
/// from the bottom.
pub fn model<P: Pixel>(
    size: [usize; 2],
    pixel: impl Fn([usize; 2]) -> P + Send + Sync + 'static,
    border: Border,
    is_clamped: bool,
) -> Model {
    let wraps = matches!(border, Border::Periodic | Border::Opencal);
    let model = Model::new(if wraps { Grid::new(size).periodic() } else { Grid::new(size) });
    let image = model.state_from_fn("image", pixel);
    let p = image.edges(if border == Border::Zero { Edge::value(0) } else { Edge::clamp() });

    let [along_x, along_y] = [(Axis::X, Axis::Y), (Axis::Y, Axis::X)].map(|(along, across)| {
        let smoothed = |side: i64| {
            let line = p.along(along, side);
            line.along(across, -1) + 2 * line + line.along(across, 1)
        };
        smoothed(1) - smoothed(-1)
    });
    let square = (along_x * along_x + along_y * along_y).to_real();
    // The squares of 8-bit pixels are small enough for the root of an f32 to round down rightly.
    let mut length = if P::WHITE <= 255 { square.to_f32() } else { square.to_f64() }.sqrt().to_int();
    if border == Border::Opencal {
        let x = model.index(Axis::X);
        length = (x.eq(0) | x.eq(size[0] as i64 - 1)).select(0, length);
    }

    let black = model.constant(0).on(Place::CELLS);
    match is_clamped {
        true => model.update(model.state_as::<P>("gradient", black), length.min(P::WHITE)),
        false => model.update(model.state_as::<P::Gradient>("gradient", black), length),
    }
    model
}
