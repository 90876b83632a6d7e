//! Which picture to draw.

use clap::value_parser;
use gridlark::Model;
use gridlark_app::{Console, Result};

use super::benchmark::PUBLISHED;
use super::{View, model};

/// With this, any count times the number of pixels fits 63 bits.
const LONGEST_SIDE: i64 = 1 << 16;

/// A picture of a Julia set
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// Columns of pixels; if left out, as many as rows, or else 512 in a run and 15000 in a plan
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=LONGEST_SIDE))]
    #[arg(allow_negative_numbers = true)]
    width: Option<u32>,

    /// Rows of pixels; if left out, as many as columns
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=LONGEST_SIDE))]
    #[arg(allow_negative_numbers = true)]
    height: Option<u32>,

    /// A pixel that takes this many is a member of the set
    #[arg(long, value_name = "N", default_value_t = PUBLISHED.max_iterations)]
    #[arg(value_parser = value_parser!(i32).range(1..), alias = "max_iterations", allow_negative_numbers = true)]
    max_iterations: i32,

    /// At 1, the picture spans 3 along the real axis and 2 along the imaginary one
    #[arg(long, value_name = "K", default_value_t = PUBLISHED.zoom, value_parser = parse_positive)]
    #[arg(allow_hyphen_values = true)]
    zoom: f64,

    /// An orbit has escaped once it is further than this from 0
    #[arg(long, value_name = "T", default_value_t = PUBLISHED.threshold, value_parser = parse_positive)]
    #[arg(allow_hyphen_values = true)]
    threshold: f64,

    /// The constant in z ← z² + c
    #[arg(long, value_name = "REAL,IMAGINARY", value_parser = parse_complex, allow_hyphen_values = true)]
    #[arg(default_value = "-0.391,-0.587")]
    c: [f64; 2],
}

impl Input {
    /// Builds the model, to be explained, tuned or precompiled. With no size, it has the benchmark's.
    pub fn model(&self, _: Console) -> Result<Model> {
        Ok(model(&self.view(PUBLISHED.size[0])))
    }

    pub(super) fn view(&self, default_side: usize) -> View {
        let sides = [self.width.or(self.height), self.height.or(self.width)];
        let size = sides.map(|side| side.map_or(default_side, |side| side as usize));
        View { size, max_iterations: self.max_iterations, zoom: self.zoom, threshold: self.threshold, c: self.c }
    }
}

/// The limits keep the squares of coordinates and of the threshold finite.
fn parse_positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (1e-100..=1e100).contains(number)).ok_or("expected a number from 1e-100 to 1e100")
}

fn parse_complex(text: &str) -> Result<[f64; 2], &'static str> {
    let number = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let parts = text.trim_matches(['[', ']']).split_once(',');
    let parsed = parts.and_then(|(real, imaginary)| Some([number(real)?, number(imaginary)?]));
    parsed.ok_or("write the real and the imaginary part with a comma between them, as in -0.391,-0.587")
}
