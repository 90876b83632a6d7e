//! `gridlark sobel`: from an image to a picture of its edges, and a report.

use std::path::PathBuf;
use std::sync::Mutex;

use gridlark::Simulation;
use gridlark_app::{Case, Error, OneStep, Report, Result, for_each_run};
use gridlark_io::{GreyImage, Pixels};

use super::input::{Depth, Filter};
use super::scene;
use crate::checksums::Checksums;

const PICTURE_FILE: &str = "sobel.png";
const SCENE_FILE: &str = "scene.png";
const NO_PANIC: &str = "no thread panics";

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
fn survey<P: Copy + Default + Send + Sync + TryFrom<i32>>(
    simulation: &mut Simulation,
    [columns, rows]: [usize; 2],
    report: &mut Report,
    white: P,
) -> Result<Vec<P>> {
    let mut pixels = vec![P::default(); if simulation.ranks().is_first() { columns * rows } else { 0 }];
    let lines = Vec::from_iter(pixels.chunks_mut(columns).rev().map(Mutex::new));
    let totals = Mutex::new((Checksums::new(), [0; 3]));
    for_each_run(simulation, "gradient", |[x, y], run: &[i64]| {
        let checksums = Checksums::of_run((rows - 1 - y) * columns + x, run);
        let (mut above_255, mut clamped_sum) = (0, 0);
        for (pixel, &value) in lines[y].lock().expect(NO_PANIC)[x..].iter_mut().zip(run) {
            // A gradient fits 32 bits, in which vectors can compare it.
            let value = value as i32;
            above_255 += i64::from(value > 255);
            clamped_sum += i64::from(value.min(255));
            *pixel = P::try_from(value).unwrap_or(white);
        }
        let interior = run.iter().take(columns - 1 - x).skip(usize::from(x == 0));
        let own = [if (1..rows - 1).contains(&y) { interior.sum() } else { 0 }, above_255, clamped_sum];
        let (all, sums) = &mut *totals.lock().expect(NO_PANIC);
        all.merge(&checksums);
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    })?;
    let (checksums, [interior_sum, above_255, clamped_sum]) = totals.into_inner().expect(NO_PANIC);
    checksums.add_to(report.integer("rows", rows as i64).integer("cols", columns as i64));
    report.integer("interior_sum", interior_sum).integer("cells_above_255", above_255);
    report.integer("sum_clamped_to_255", clamped_sum);
    report.label("min", "least gradient", Some("grey levels")).label("max", "greatest gradient", Some("grey levels"));
    report.json_only(&["rows", "cols", "interior_sum", "cells_above_255", "sum_clamped_to_255"]);
    Ok(pixels)
}
