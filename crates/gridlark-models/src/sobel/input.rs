//! Which image to filter, and how.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Benchmark, Console, Error, Result};
use gridlark_io::{GreyImage, Pixels};

use super::{Border, Pixel, benchmark, model};

/// The edges in an image, by the Sobel filter
#[derive(Clone, Debug, clap::Args)]
// The benchmark has its own rule for the edges.
#[command(mut_arg("edge", |flag| flag.requires("image")))]
pub struct Input {
    /// A PNG, JPEG, PGM or TIFF file; if left out, the image of the `sobel` benchmark
    image: Option<PathBuf>,

    #[command(flatten)]
    filter: Filter,
}

impl Input {
    /// Reads the image and builds its model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        match &self.image {
            Some(path) => Ok(self.filter.load(path, console)?.0),
            None => benchmark::SMALL.prepared_model(console),
        }
    }
}

#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filter {
    /// What lies beyond the edges of the image
    #[arg(long, value_name = "RULE", default_value = "replicate")]
    edge: Border,

    /// What to keep of a colour image
    #[arg(long, default_value = "luma", requires = "image")]
    channel: Channel,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Channel {
    Luma,
    Red,
    Green,
    Blue,
}

/// The bits of a pixel.
#[derive(Clone, Copy, Debug)]
pub enum Depth {
    Eight,
    Sixteen,
}

impl Filter {
    /// The model of the image at `path`, whose gradient is not clamped.
    pub fn load(self, path: &Path, console: Console) -> Result<(Model, Depth)> {
        let channel = match self.channel {
            Channel::Luma => gridlark_io::Channel::Luma,
            Channel::Red => gridlark_io::Channel::Red,
            Channel::Green => gridlark_io::Channel::Green,
            Channel::Blue => gridlark_io::Channel::Blue,
        };
        console.note(format_args!("Reading {}", path.display()));
        Ok(self.model(GreyImage::read(path, channel).map_err(Error::input)?))
    }

    /// As [`Self::load`], for an image that is at hand.
    pub fn model(self, image: GreyImage) -> (Model, Depth) {
        let size = image.shape();
        match image.into_pixels() {
            Pixels::U8(pixels) => (self.model_of(size, pixels), Depth::Eight),
            deeper => (self.model_of(size, deeper.into_u16()), Depth::Sixteen),
        }
    }

    fn model_of<P: Pixel + Copy + Send + Sync + 'static>(self, size: [usize; 2], top_first: Vec<P>) -> Model {
        model(size, move |[x, y]| top_first[(size[1] - 1 - y) * size[0] + x], self.edge, false)
    }
}
