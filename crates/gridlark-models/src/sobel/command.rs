//! `gridlark sobel`: from an image to a picture of its edges, and a report.

use std::path::PathBuf;

use gridlark::Simulation;
use gridlark_app::{Case, Error, OneStep, Report, Result, for_each_row};
use gridlark_io::{GreyImage, Pixels};

use super::input::{Depth, Filter};
use crate::checksums::Checksums;

const PICTURE_FILE: &str = "sobel.png";

/// The edges in an image, by the Sobel filter
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "The output folder gets sobel.png, with the image's depth; steeper gradients are white.\n\
    For the values themselves, add --save gradient --format npy.")]
pub struct Command {
    /// A PNG, JPEG, PGM or TIFF file, in grey or colour, of 8 or 16 bits
    image: PathBuf,

    #[command(flatten)]
    filter: Filter,

    #[command(flatten)]
    one_step: OneStep,
}

impl Command {
    /// Filters the image, writes the picture and prints the report.
    pub fn run(&self) -> Result<()> {
        let options = self.one_step.options();
        let (model, depth) = self.filter.load(&self.image, options.console())?;
        let case = Case::new("sobel").reads(&self.image).own_files(&[PICTURE_FILE]);
        let (mut run, mut report) = self.one_step.run(case, &model)?;

        let simulation = run.simulation();
        let shape = simulation.shape("gradient")?;
        let size = [shape[0], shape[1]];
        let pixels = match depth {
            Depth::Eight => Pixels::U8(survey(simulation, size, &mut report, u8::MAX)?),
            Depth::Sixteen => Pixels::U16(survey(simulation, size, &mut report, u16::MAX)?),
        };
        if simulation.ranks().is_first() {
            let path = options.create_out_folder()?.join(PICTURE_FILE);
            GreyImage::new(size, pixels).map_err(Error::failure)?.write(&path)?;
            report.line(format!("The picture is {}", path.display()));
        }
        report.print()
    }
}

/// Adds the results to `report`, and gives the first rank the gradient, clamped to `white`. Collective.
fn survey<P: Copy + TryFrom<i64>>(
    simulation: &mut Simulation,
    [columns, rows]: [usize; 2],
    report: &mut Report,
    white: P,
) -> Result<Vec<P>> {
    let (mut pixels, mut checksums) = (Vec::new(), Checksums::new());
    let (mut interior_sum, mut above_255, mut clamped_sum) = (0, 0, 0);
    for_each_row(simulation, "gradient", |y, row: &[i64]| {
        checksums.add_row(row);
        if (1..rows - 1).contains(&y) {
            interior_sum += row[..columns - 1].iter().skip(1).sum::<i64>();
        }
        above_255 += row.iter().filter(|&&value| value > 255).count();
        clamped_sum += row.iter().map(|&value| value.min(255)).sum::<i64>();
        pixels.extend(row.iter().map(|&value| P::try_from(value).unwrap_or(white)));
    })?;
    checksums.add_to(report.integer("rows", rows as i64).integer("cols", columns as i64));
    report.integer("interior_sum", interior_sum).integer("cells_above_255", above_255 as i64);
    report.integer("sum_clamped_to_255", clamped_sum);
    Ok(pixels)
}
