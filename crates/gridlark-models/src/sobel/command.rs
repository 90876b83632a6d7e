//! `gridlark sobel`: from an image to a picture of its edges, and a report.

use std::path::PathBuf;

use gridlark::Simulation;
use gridlark_app::{Case, Error, OneStep, Report, Result, for_each_row};
use gridlark_io::{GreyImage, Pixels};

use super::input::{Depth, Filter};
use super::scene;
use crate::checksums::Checksums;

const PICTURE_FILE: &str = "sobel.png";
const SCENE_FILE: &str = "scene.png";

/// The edges in an image, by the Sobel filter
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "The output folder gets sobel.png, with the image's depth; steeper gradients are white.\n\
    For the values themselves, add --save gradient --format npy.")]
pub struct Command {
    /// A PNG, JPEG, PGM or TIFF file, in grey or colour, of 8 or 16 bits; if left out, a built-in scene
    image: Option<PathBuf>,

    #[command(flatten)]
    filter: Filter,

    #[command(flatten)]
    one_step: OneStep,
}

impl Command {
    /// Filters the image, writes the picture and prints the report.
    pub fn run(&self) -> Result<()> {
        let options = self.one_step.options();
        let case = Case::new("sobel");
        let ((model, depth), case, scene) = match &self.image {
            Some(path) => {
                (self.filter.load(path, options.console())?, case.reads(path).own_files(&[PICTURE_FILE]), None)
            }
            None => {
                options.console().note("There is no IMAGE; using the built-in scene");
                let scene = scene::image();
                (self.filter.model(scene.clone()), case.own_files(&[PICTURE_FILE, SCENE_FILE]), Some(scene))
            }
        };
        let (mut run, mut report) = self.one_step.run(case, &model)?;

        let simulation = run.simulation();
        let shape = simulation.shape("gradient")?;
        let size = [shape[0], shape[1]];
        let pixels = match depth {
            Depth::Eight => Pixels::U8(survey(simulation, size, &mut report, u8::MAX)?),
            Depth::Sixteen => Pixels::U16(survey(simulation, size, &mut report, u16::MAX)?),
        };
        if simulation.ranks().is_first() {
            let folder = options.create_out_folder()?;
            if let Some(scene) = scene {
                scene.write(folder.join(SCENE_FILE))?;
                report.line(format!("The scene is {}", folder.join(SCENE_FILE).display()));
            }
            let path = folder.join(PICTURE_FILE);
            GreyImage::new(size, pixels).map_err(Error::failure)?.write(&path)?;
            report.line(format!("The picture is {}", path.display()));
        }
        report.print()
    }
}

/// Adds the results to `report`, and gives the first rank the gradient, clamped to `white`. Collective.
fn survey<P: Copy + TryFrom<i32>>(
    simulation: &mut Simulation,
    [columns, rows]: [usize; 2],
    report: &mut Report,
    white: P,
) -> Result<Vec<P>> {
    let (mut pixels, mut checksums) = (Vec::new(), Checksums::new());
    let (mut interior_sum, mut above_255, mut clamped_sum) = (0, 0, 0);
    for_each_row(simulation, "gradient", |y, row: &[i64]| {
        checksums.add_row(row);
        // A gradient fits 32 bits, in which vectors can compare it.
        let gradients = row.iter().map(|&value| value as i32);
        let (sum, clamped, above) = gradients
            .clone()
            .map(|it| (it, it.min(255), it > 255))
            .fold((0, 0, 0), |all, own| (all.0 + i64::from(own.0), all.1 + i64::from(own.1), all.2 + i64::from(own.2)));
        if (1..rows - 1).contains(&y) && columns > 2 {
            interior_sum += sum - row[0] - row[columns - 1];
        }
        (above_255, clamped_sum) = (above_255 + above, clamped_sum + clamped);
        pixels.extend(gradients.map(|value| P::try_from(value).unwrap_or(white)));
    })?;
    checksums.add_to(report.integer("rows", rows as i64).integer("cols", columns as i64));
    report.integer("interior_sum", interior_sum).integer("cells_above_255", above_255);
    report.integer("sum_clamped_to_255", clamped_sum);
    report.label("min", "least gradient", Some("grey levels")).label("max", "greatest gradient", Some("grey levels"));
    report.json_only(&["rows", "cols", "interior_sum", "cells_above_255", "sum_clamped_to_255"]);
    Ok(pixels)
}
