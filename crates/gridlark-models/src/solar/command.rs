//! `gridlark solar`: from columns in files to their fluxes and heating, a batch at a time.

use std::path::Path;

use gridlark_app::{Error, OneStep, Report, Result, Run, agree};
use gridlark_io::map_in_order;
use sha2::{Digest, Sha256};

use super::Fluxes;
use super::files::{Outcome, Plots, Profile, Profiles, Results};
use super::input::{BATCH_LAYERS, Source, Survey};
use super::models::Models;

/// The columns whose results a thread gathers at a time.
const JOB_COLUMNS: usize = 512;
const MEANS: [&str; 7] = [
    "checksum",
    "mean_net_top",
    "mean_net_surface",
    "mean_clear_net_surface",
    "mean_up_top",
    "mean_surface_direct",
    "mean_surface_diffuse",
];

/// Solar radiation in columns of the atmosphere, by NASA's scheme
#[derive(Clone, Debug, clap::Args)]
#[command(
    after_help = "The output folder gets levels.csv, surface.csv and heating.csv, or with --format netcdf solar.nc.\n\
    profiles.svg plots the first sunlit columns.",
    mut_args = only_own_outputs
)]
pub struct Command {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    one_step: OneStep,
}

fn only_own_outputs(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "save" | "range" | "colours" => flag.hide(true),
        "format" => {
            flag.hide_possible_values(true).help("The formats of the results: csv, netcdf or both [default: csv]")
        }
        _ => flag,
    }
}

/// What the first rank does with the columns. The others only compute.
struct ColumnFiles {
    profiles: Profiles,
    results: Vec<Results>,
    plots: Plots,
    hash: Sha256,
    /// As in [`MEANS`].
    sums: [f64; 7],
}

impl Command {
    /// Solves the columns, writes their results and prints the report.
    pub fn run(&self) -> Result<()> {
        let options = self.one_step.options();
        let (model, survey, tables) = self.source.load(options.console())?;
        let files = [&Results::SHEETS[..], &[Results::NETCDF, Plots::FILE]].concat();
        let steps = survey.main_height().columns.div_ceil(model.grid().cells()[0]) as u64;
        let mut run = Run::start(self.source.case().steps(steps).own_files(&files).streamed(), &model, options)?;
        let mut models = Models::new(&run, model.precision(), &tables, &self.source, &survey)?;
        let ranks = run.simulation().ranks().clone();
        let folder = agree(&ranks, ranks.is_first().then(|| options.create_out_folder()).transpose())?;
        let mut column_files = agree(&ranks, folder.map(|folder| self.open_files(folder, &survey)).transpose())?;

        let has_room_above = survey.with_air_above > 0 || !self.source.adds_air_above();
        let fits = |it: &Profile| it.layers() <= survey.layers && (has_room_above || !it.air.lacks_air_above(0));
        run.begin_steps();
        loop {
            let profiles =
                column_files.as_mut().map_or(Ok(Vec::new()), |column_files| column_files.read(&models, fits));
            let profiles = agree(&ranks, profiles)?;
            if ranks.all(profiles.is_empty()) {
                break;
            }
            let fluxes = models.solve(&mut run, &profiles)?;
            agree(&ranks, column_files.as_mut().map_or(Ok(()), |column_files| column_files.write(&profiles, &fluxes)))?;
        }

        let filed = column_files.zip(folder).map(|(column_files, folder)| column_files.finish(folder)).transpose();
        let (digest, sums, has_plots) = agree(&ranks, filed)?.unwrap_or_default();
        let mut report = run.finish_with_digest(digest)?;
        self.summarise(&mut report, &survey, sums);
        if let Some(folder) = folder {
            let written =
                self.formats().flat_map(|is_netcdf| if is_netcdf { &[Results::NETCDF][..] } else { &Results::SHEETS });
            let written: Vec<&str> = written.copied().chain(has_plots.then_some(Plots::FILE)).collect();
            report.line(format!("Saved in {}: {}", folder.display(), written.join(", ")));
        }
        report.print()
    }

    /// For each that is wanted, whether it is NetCDF.
    fn formats(&self) -> impl Iterator<Item = bool> {
        let [netcdf, csv] = ["netcdf", "csv"].map(|format| self.one_step.options().has_format(format));
        [(csv || !netcdf).then_some(false), netcdf.then_some(true)].into_iter().flatten()
    }

    fn open_files(&self, folder: &Path, survey: &Survey) -> Result<ColumnFiles> {
        let air_above = match survey.with_air_above {
            0 => "none added".to_owned(),
            count => format!("standard air and ozone added above {count} of the columns"),
        };
        let attributes = [("tables", self.source.tables()), ("air_above", air_above)];
        let create = |is_netcdf: bool| match is_netcdf {
            true => Results::netcdf(folder, survey.layers, survey.name_bytes, &attributes),
            false => Results::sheets(folder),
        };
        let results = self.formats().map(create).collect::<Result<_, _>>()?;
        Ok(ColumnFiles {
            profiles: self.source.open()?.0,
            results,
            plots: Plots::default(),
            hash: Sha256::new(),
            sums: [0.0; 7],
        })
    }

    fn summarise(&self, report: &mut Report, survey: &Survey, sums: [f64; 7]) {
        report.integer("columns", survey.columns as i64).integer("sunlit_columns", survey.sunlit as i64);
        report.integer("layers", survey.layers as i64);
        report.integer("columns_with_air_above", survey.with_air_above as i64);
        report.integer("clipped_values", survey.clipped_values() as i64).text("tables", self.source.tables());
        for (key, sum) in MEANS.into_iter().zip(sums) {
            report.real(key, sum / survey.columns as f64);
        }
        report.label("sunlit_columns", "sunlit columns", None).label("layers", "layers, at most", None);
        report.label("columns_with_air_above", "columns given air above", None).label(
            "clipped_values",
            "values clipped",
            None,
        );
        let fluxes = [
            "net flux at the top",
            "net flux at the surface",
            "the same with no clouds",
            "upward flux at the top",
            "direct flux at the surface",
            "diffuse flux at the surface",
        ];
        for (key, words) in MEANS[1..].iter().zip(fluxes) {
            report.label(key, words, None);
        }
        report
            .json_only(&["checksum"])
            .line("Each flux is a fraction of the incoming flux, and a mean over all columns");
    }
}

impl ColumnFiles {
    /// The next batch, with its night columns. Each must still fit the model that the survey chose.
    fn read(&mut self, models: &Models, fits: impl Fn(&Profile) -> bool) -> Result<Vec<Profile>> {
        let (mut profiles, mut own_columns, mut other_layers) = (Vec::new(), 0, 0);
        while own_columns < models.capacity() && other_layers < BATCH_LAYERS {
            let Some(profile) = self.profiles.next().transpose().map_err(Error::input)? else { break };
            if models.is_for_run(&profile) {
                own_columns += 1
            } else {
                other_layers += profile.layers()
            }
            profiles.push(profile);
        }
        match profiles.iter().all(fits) {
            true => Ok(profiles),
            false => Err(Error::input("the columns have changed since they were first read")),
        }
    }

    /// Each column has the results that hold its own, and its place in them.
    fn write(&mut self, profiles: &[Profile], fluxes: &[(&Fluxes, usize)]) -> Result<()> {
        let gather = |first: usize| {
            let columns = profiles[first..].iter().zip(&fluxes[first..]).take(JOB_COLUMNS);
            Vec::from_iter(columns.map(|(profile, &(fluxes, column))| Outcome::new(profile, fluxes, column)))
        };
        let jobs = (0..profiles.len()).step_by(JOB_COLUMNS);
        map_in_order(jobs, gather, |outcomes| outcomes.iter().try_for_each(|outcome| self.add(outcome)))
    }

    fn add(&mut self, outcome: &Outcome) -> Result<()> {
        let Outcome { profile, levels: levels @ [net, net_clear, up, _], surface, .. } = outcome;
        for fluxes in levels.iter().chain([surface]) {
            self.hash.update(Vec::from_iter(fluxes.iter().map(|flux| flux.to_le_bytes())).as_flattened());
        }
        let (last, regions) = (profile.layers(), &surface[..6]);
        let [direct, diffuse] = [0, 1].map(|first| regions[first..].iter().step_by(2).sum());
        let checksum = levels.iter().flatten().chain(regions).sum();
        let terms = [checksum, net[0], net[last], net_clear[last], up[0], direct, diffuse];
        self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        self.results.iter_mut().try_for_each(|results| results.add(outcome))?;
        self.plots.add(outcome);
        Ok(())
    }

    /// Returns the digest, the sums, and whether there is a plot.
    fn finish(self, folder: &Path) -> Result<(u64, [f64; 7], bool)> {
        self.results.into_iter().try_for_each(Results::finish)?;
        let digest = self.hash.finalize()[..8].iter().fold(0, |digest, &byte| digest << 8 | u64::from(byte));
        Ok((digest, self.sums, self.plots.write(folder)?))
    }
}
