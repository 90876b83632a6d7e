//! `gridlark julia`: from flags to a picture and a report.

use std::sync::Mutex;

use gridlark::Simulation;
use gridlark_app::{Case, OneStep, Result, for_each_run};
use gridlark_io::{Colours, shade_of, write_shades};

use super::benchmark::PUBLISHED;
use super::{Input, View, model};
use crate::checksums::Checksums;

const PICTURE_FILE: &str = "julia.png";
const NO_PANIC: &str = "no thread panics while it holds the lock";
const DEFAULT_SIDE: usize = 512;
/// The published view is hard work, but looks like noise. This one is a whole set, with spirals that pixels resolve.
const SPIRALS: View = View { size: [2400, 1600], zoom: 0.95, c: [-0.8, 0.156], ..PUBLISHED };

/// A picture of a Julia set
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "With none of the flags from --width to --c, it draws a built-in view.\n\
    The output folder gets julia.png. For the counts, add --save iterations --format npy.")]
pub struct Command {
    #[command(flatten)]
    input: Option<Input>,

    #[command(flatten)]
    one_step: OneStep,
}

impl Command {
    /// Computes the picture, writes it and prints the report.
    pub fn run(&self) -> Result<()> {
        let (options, view) = (self.one_step.options(), self.view());
        let case = Case::new("julia").own_files(&[PICTURE_FILE]).styles_own_pictures();
        let (mut run, mut report) = self.one_step.run(case, &model(&view))?;

        let limit = i64::from(view.max_iterations);
        let Census { checksums, members, escapes } = Census::take(run.simulation(), &view)?;
        checksums.add_to(report.integer("width", view.size[0] as i64).integer("height", view.size[1] as i64));
        report.integer("cells_at_max", members).json_only(&["width", "height"]);
        report.label("min", "shortest orbit", Some("iterations")).label("max", "longest orbit", Some("iterations"));
        report.label("cells_at_max", "never escaped", Some("pixels"));

        let style = options.style("iterations").or_colours(Colours::Inferno);
        let share = logarithmic_scale(style.range().unwrap_or(escapes.map(|count| count as f64)));
        let shade = |count: i64| shade_of(if count == limit { f64::NAN } else { share(count as f64) });
        // A logarithm for each pixel would take longer than a GPU takes for the orbits.
        let table: Vec<u8> = (0..=limit.min(u16::MAX.into())).map(shade).collect();
        let look_up = |count: i64| table.get(count as usize).copied().unwrap_or_else(|| shade(count));
        let shades = paint(run.simulation(), view.size, look_up)?;
        if run.simulation().ranks().is_first() {
            let path = options.create_out_folder()?.join(PICTURE_FILE);
            write_shades(&path, view.size, &shades, style)?;
            report.line(format!("The picture is {}", path.display()));
        }
        report.print()
    }

    fn view(&self) -> View {
        if let Some(input) = &self.input {
            return input.view(DEFAULT_SIDE);
        }
        let View { size: [width, height], zoom, c: [real, imaginary], .. } = SPIRALS;
        self.one_step.options().console().note(format_args!(
            "No view is given; using `--width {width} --height {height} --zoom {zoom} --c {real},{imaginary}`"
        ));
        SPIRALS
    }
}

/// What the report says of the counts. Only the first rank's is of the whole picture.
struct Census {
    checksums: Checksums,
    members: i64,
    /// The least and the greatest count of a pixel that has escaped.
    escapes: [i64; 2],
}

impl Census {
    /// Collective.
    fn take(simulation: &mut Simulation, view: &View) -> Result<Self> {
        let ([width, height], limit) = (view.size, i64::from(view.max_iterations));
        let census = Mutex::new(Self { checksums: Checksums::new(), members: 0, escapes: [limit, 0] });
        for_each_run(simulation, "iterations", |[x, y], run: &[i64]| {
            let (checksums, mut members, mut escapes) =
                (Checksums::of_run((height - 1 - y) * width + x, run), 0, [limit, 0]);
            for &count in run {
                members += i64::from(count == limit);
                escapes = [escapes[0].min(count), escapes[1].max(if count == limit { 0 } else { count })];
            }
            let mut all = census.lock().expect(NO_PANIC);
            all.checksums.merge(&checksums);
            all.members += members;
            all.escapes = [all.escapes[0].min(escapes[0]), all.escapes[1].max(escapes[1])];
        })?;
        Ok(census.into_inner().expect(NO_PANIC))
    }
}

/// Gives the first rank the shade of each pixel, the top row first. Collective.
fn paint(
    simulation: &mut Simulation,
    [width, height]: [usize; 2],
    shade: impl Fn(i64) -> u8 + Sync,
) -> Result<Vec<u8>> {
    let mut shades = vec![0; if simulation.ranks().is_first() { width * height } else { 0 }];
    let rows = Vec::from_iter(shades.chunks_mut(width).rev().map(Mutex::new));
    for_each_run(simulation, "iterations", |[x, y], run: &[i64]| {
        rows[y].lock().expect(NO_PANIC)[x..].iter_mut().zip(run).for_each(|(pixel, &count)| *pixel = shade(count));
    })?;
    Ok(shades)
}

/// Where a count lies in `range`, from 0 to 1. Most pixels escape early, and the logarithm spreads their colours.
fn logarithmic_scale(range: [f64; 2]) -> impl Fn(f64) -> f64 {
    let logarithm = |count: f64| libm::log(1.0 + count.max(0.0));
    let [low, high] = range.map(logarithm);
    move |count| if low < high { (logarithm(count) - low) / (high - low) } else { 0.5 }
}
