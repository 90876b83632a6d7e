//! `gridlark julia`: from flags to a picture and a report.

use gridlark_app::{Case, Error, OneStep, Result, for_each_row};
use gridlark_io::{GreyImage, Pixels};

use super::{Input, model};
use crate::checksums::Checksums;

const PICTURE_FILE: &str = "julia.png";
const DEFAULT_SIDE: usize = 512;
/// The pixels that are last to escape can still be told from the members.
const DARKEST_GREY: f32 = 48.0;

/// A picture of a Julia set
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "The output folder gets julia.png. For the counts, add --save iterations --format npy.")]
pub struct Command {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    one_step: OneStep,
}

impl Command {
    /// Computes the picture, writes it and prints the report.
    pub fn run(&self) -> Result<()> {
        let view = self.input.view(DEFAULT_SIDE);
        let (mut run, mut report) = self.one_step.run(Case::new("julia").own_files(&[PICTURE_FILE]), &model(&view))?;

        let (mut pixels, mut checksums, mut members) = (Vec::new(), Checksums::new(), 0);
        let limit = i64::from(view.max_iterations);
        for_each_row(run.simulation(), "iterations", |_, row: &[i64]| {
            checksums.add_row(row);
            members += row.iter().filter(|&&count| count == limit).count();
            pixels.extend(row.iter().map(|&count| shade(count, limit)));
        })?;
        checksums.add_to(report.integer("width", view.size[0] as i64).integer("height", view.size[1] as i64));
        report.integer("cells_at_max", members as i64);
        if run.simulation().ranks().is_first() {
            let path = self.one_step.options().create_out_folder()?.join(PICTURE_FILE);
            GreyImage::new(view.size, Pixels::U8(pixels)).map_err(Error::failure)?.write(&path)?;
            report.line(format!("The picture is {}", path.display()));
        }
        report.print()
    }
}

/// Most pixels escape early, and the root spreads their greys.
fn shade(count: i64, limit: i64) -> u8 {
    if count == limit { 0 } else { (255.0 - (255.0 - DARKEST_GREY) * (count as f32 / limit as f32).sqrt()) as u8 }
}
