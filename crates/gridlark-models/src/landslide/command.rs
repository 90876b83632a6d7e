//! `gridlark landslide`: from a terrain to its maps and report.

use std::convert::identity;

use clap::value_parser;
use gridlark::{Simulation, Stop};
use gridlark_app::{Case, Console, Options, Report, Result, Run, agree};

use super::maps::{Maps, RasterFormat, fetch, file_names};
use super::reach::Reach;
use super::sample::STANDARD_STEPS;
use super::{Input, Map, Rules, Slide, Terrain, deposit, model};
use crate::fingerprint::fingerprint;

/// A landslide on real terrain, by the cellular automaton SciddicaT
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "The run ends when the flow is at rest, or else after 4000 steps or --steps.\n\
    The output folder gets the rasters thickness, peak and arrival, and landslide.png.")]
pub struct Command {
    #[command(flatten)]
    input: Input,

    /// The format of the rasters; if left out, the DEM's
    #[arg(long, value_name = "FORMAT")]
    raster_format: Option<RasterFormat>,

    /// Also write landslide.gif, with a frame every so many steps [default: 50]
    #[arg(long, value_name = "STEPS", num_args = 0..=1, default_missing_value = "50")]
    #[arg(value_parser = value_parser!(u64).range(1..), allow_negative_numbers = true)]
    animate: Option<u64>,

    #[command(flatten)]
    options: Options,
}

impl Command {
    /// Runs the slide, writes its maps and prints the report.
    pub fn run(&self) -> Result<()> {
        let options = &self.options;
        let terrain = self.input.terrain(options.console())?;
        let slide = terrain.slide(self.input.rules);
        let format = self.raster_format.or(self.input.paths().map(|[dem, _]| RasterFormat::like(dem)));
        let (format, settings) = (format.unwrap_or(RasterFormat::Tif), self.settings(&slide));
        let mut run = Run::start(self.case(&settings, format), &model(&slide), options)?;
        let ranks = run.simulation().ranks().clone();
        ranks.require_same("their terrain or their flags", (settings, self.animate))?;

        let maps = agree(&ranks, ranks.is_first().then(|| Maps::new(&terrain, format, options)).transpose())?;
        maps.iter().filter(|_| run.continues_output()).for_each(|it| it.warn_of_stale_files(self.animate.is_some()));
        run.begin_steps();
        let stop = match self.animate {
            Some(interval) => animate(&mut run, maps.as_ref(), interval)?,
            None => run.advance_to(run.last_step())?,
        };
        let mut report = run.finish()?;

        add_results(
            &mut report,
            run.simulation(),
            stop,
            (&terrain, self.input.rules),
            maps.as_ref(),
            options.console(),
        )?;
        report.line(maps.map_or_else(String::new, |maps| maps.describe(self.animate.is_some()))).print()
    }

    /// What a checkpoint must agree in. The rasters count by their values, whatever files hold them.
    fn settings(&self, slide: &Slide) -> Vec<(&'static str, String)> {
        let (rules, [columns, rows]) = (self.input.rules, slide.cells);
        let cells = || (0..rows).flat_map(|y| (0..columns).map(move |x| [x, y]));
        let of = |map: &Map| fingerprint(cells().map(&**map));
        vec![
            ("edge", format!("{:?}", rules.edge).to_lowercase()),
            ("nodata", format!("{:?}", rules.nodata).to_lowercase()),
            ("epsilon", rules.epsilon.to_string()),
            ("r", rules.r.to_string()),
            ("dem", of(&slide.ground)),
            ("source", of(&slide.source)),
        ]
    }

    fn case(&self, settings: &[(&str, String)], format: RasterFormat) -> Case {
        let names = file_names(format, self.animate.is_some());
        let case = Case::new("landslide").steps(STANDARD_STEPS).styles_own_pictures();
        let case = case.own_files(&names.iter().map(String::as_str).collect::<Vec<_>>());
        let case = self.input.paths().into_iter().flatten().fold(case, Case::reads);
        settings.iter().fold(case, |case, (key, value)| case.setting(key, value))
    }
}

/// Adds what the final state shows to `report`, and writes it to any `maps`. Only the first rank learns all. Collective.
pub(super) fn add_results(
    report: &mut Report,
    simulation: &mut Simulation,
    stop: Stop,
    (terrain, rules): (&Terrain, Rules),
    maps: Option<&Maps>,
    console: Console,
) -> Result<()> {
    let (step, lost, ranks) = (simulation.step(), simulation.get("lost")?, simulation.ranks().clone());
    let is_at_rest = stop == Stop::Condition;
    report.cells(terrain.source().len() as u64).boolean("at_rest", is_at_rest).line(match is_at_rest {
        true => format!("The flow came to rest in step {step}"),
        false => format!("The flow is still moving after step {step}; `--steps` takes it further"),
    });
    report.json_only(&["at_rest"]).reals("cell_size_m", &terrain.cell_size_in_metres());
    report.label("cell_size_m", "cell width, height", Some("m"));

    let thickness = fetch(simulation, "thickness", identity)?;
    if ranks.is_first() {
        deposit::add_results(report, terrain, &thickness, lost);
    }
    let write = |maps: &Maps| maps.draw(&thickness, step).and_then(move |()| maps.write("thickness", thickness));
    agree(&ranks, maps.map_or(Ok(()), write))?;

    let peak = fetch(simulation, "peak", identity)?;
    agree(&ranks, maps.map_or(Ok(()), |maps| maps.write("peak", peak)))?;

    let arrival = fetch(simulation, "arrival", |step: i64| step as f64)?;
    if ranks.is_first() {
        let reach = Reach { terrain, arrival: &arrival };
        reach.add_results(report);
        reach.warn_of_limits(rules, console);
    }
    agree(&ranks, maps.map_or(Ok(()), |maps| maps.write("arrival", arrival)))
}

/// Takes the steps, with a frame at the first, at each multiple of `interval` and at the last. Collective.
fn animate(run: &mut Run, maps: Option<&Maps>, interval: u64) -> Result<Stop> {
    let (ranks, kept) = (run.simulation().ranks().clone(), run.continues_output().then(|| run.simulation().step()));
    let mut animation = agree(&ranks, maps.map(|maps| maps.open_animation(kept)).transpose())?;
    let (mut stop, last_step) = (Stop::Steps, run.last_step());
    loop {
        let step = run.simulation().step();
        let is_last = stop == Stop::Condition || step >= last_step;
        if is_last || step.is_multiple_of(interval) {
            let thickness = fetch(run.simulation(), "thickness", identity)?;
            agree(&ranks, animation.iter_mut().try_for_each(|it| Ok(it.append(&thickness, step)?)))?;
        }
        if is_last {
            return Ok(stop);
        }
        stop = run.advance_to((step - step % interval).saturating_add(interval).min(last_step))?;
    }
}
