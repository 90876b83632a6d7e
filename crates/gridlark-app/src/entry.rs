//! A whole program in one call.

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Parser, Subcommand};
use gridlark::{Grid, Kind, Model, Quantity};

use crate::{Case, Explain, Options, Precompile, Report, Result, Run, Tune, conclude, parse};

/// The common flags, and the subcommands `explain`, `tune` and `precompile`, for a program that has flags of its own.
///
/// Add it to a clap parser with `#[command(flatten)]`. The optional flags that come before it there are taken after a
/// subcommand too. The [crate's front page](crate) has an example.
#[derive(Clone, Debug)]
pub struct App {
    options: Options,
    tool: Option<Tool>,
}

#[derive(Clone, Debug, Subcommand)]
enum Tool {
    /// Show how the model would run: its kernels, memory, and bytes and operations per cell
    Explain(Explain),
    /// Search for the fastest way to run the model, and remember it
    Tune(Tune),
    /// Compile the kernels now, for machines that have no compiler
    Precompile(Precompile),
}

impl App {
    /// Runs `model` until the [case's last step](Case::steps) or until it stops itself, and prints the report. The case's
    /// scalars are its results.
    pub fn run(&self, case: impl Into<Case>, model: &Model) -> Result<()> {
        let case = case.into();
        self.run_with(&case.name, model, |options| run_to_the_end(&case, model, options)?.print())
    }

    /// Calls `run`, which drives a [`Run`] by itself, unless a subcommand takes its place.
    pub fn run_with(&self, name: &str, model: &Model, run: impl FnOnce(&Options) -> Result<()>) -> Result<()> {
        match &self.tool {
            Some(Tool::Explain(explain)) => explain.run(name, model),
            Some(Tool::Tune(tune)) => tune.run(name, model),
            Some(Tool::Precompile(precompile)) => precompile.run(name, model),
            None => run(&self.options),
        }
    }
}

impl Args for App {
    fn augment_args(command: Command) -> Command {
        let tools = Tool::augment_subcommands(Command::new("tools"));
        let share = |flag: Arg| {
            let is_namesake = |other: &Arg| other.get_id() == flag.get_id() || other.get_long() == flag.get_long();
            let is_taken = tools.get_subcommands().flat_map(Command::get_arguments).any(is_namesake);
            if is_taken || flag.is_positional() || flag.is_required_set() { flag } else { flag.global(true) }
        };
        Options::augment_args(command.mut_args(share)).subcommands(tools.get_subcommands())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for App {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let options = Options::from_arg_matches(matches)?;
        let Some(tool) = matches.subcommand_name() else { return Ok(Self { options, tool: None }) };
        let of_runs = Options::augment_args(Command::new("run"));
        let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        if let Some(flag) = of_runs.get_arguments().find(is_given).and_then(Arg::get_long) {
            let refusal = format!("`--{flag}` is a flag of a run here; those of `{tool}` come after that word");
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, refusal));
        }
        Ok(Self { options, tool: Some(Tool::from_arg_matches(matches)?) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// Run this Gridlark model
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    app: App,
}

/// Runs `model` as a program with the common flags, for `default_steps` steps unless `--steps` is given.
///
/// `shown` names the states and outputs to show. A scalar becomes a result, and a column of the diagnostics. A field
/// is saved unless `--save` names others, by default as `NAME.png`.
/// It is short for an [`App`] with no flags of its own.
///
/// ```no_run
/// use gridlark::prelude::*;
///
/// fn main() -> std::process::ExitCode {
///     let model = Model::new(Grid::new([512, 512]).periodic());
///     let [x, y] = model.position();
///     let u = model.state("u", (x.lt(64.0) & y.lt(64.0)).select(1.0, 0.0));
///     model.update(u, 0.25 * (u.at([1, 0]) + u.at([-1, 0]) + u.at([0, 1]) + u.at([0, -1])));
///     model.output("heat", u.sum());
///     gridlark_app::main("heat", &model, 1000, &["u", "heat"])
/// }
/// ```
pub fn main(name: &str, model: &Model, default_steps: u64, shown: &[&str]) -> ExitCode {
    conclude(parse::<Arguments>().app.run(Case::new(name).steps(default_steps).fields(shown), model))
}

fn run_to_the_end(case: &Case, model: &Model, options: &Options) -> Result<Report> {
    let mut run = Run::start(case.clone(), model, options)?;
    run.begin_steps();
    run.advance_to(run.last_step())?;
    report_on(&mut run, case, model.grid())
}

/// Finishes a run, with the case's scalars as its results.
pub fn report_on(run: &mut Run, case: &Case, grid: &Grid) -> Result<Report> {
    let (mut report, simulation) = (run.finish()?, run.simulation());
    let known = simulation.quantities();
    let shown = case.diagnostics.iter().chain(&case.fields).filter_map(|name| known.iter().find(|it| it.name == *name));
    for Quantity { name, kind, .. } in shown.filter(|quantity| quantity.dimensions.is_empty()) {
        match kind {
            Kind::Int => report.integer(name, simulation.get(name)?),
            Kind::Bool => report.boolean(name, simulation.get(name)?),
            _ => report.real(name, simulation.get(name)?),
        };
    }
    report.cells(grid.cells().iter().map(|&cells| cells as u64).product());
    Ok(report)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use gridlark::prelude::*;
    use serde_json::json;

    use super::*;

    fn run_doubling(folder: &Path, flags: &[&str], shown: &[&str]) -> Result<Report> {
        let model = Model::new(Grid::new([4, 3, 2]));
        let [x, y, z] = model.position();
        let u = model.state("u", (x + y + z).lt(2.0).select(1.0, 0.0));
        model.update(u, 2.0 * u);
        model.output("total", u.sum());
        model.output("large", u.sum().gt(10.0));
        model.output("lit", u.gt(0.0));
        let common = ["doubling", "--quiet", "--device", "reference", "--out", folder.to_str().unwrap()];
        let options = Arguments::parse_from([&common, flags].concat()).app.options;
        run_to_the_end(&Case::new("doubling").steps(3).fields(shown), &model, &options)
    }

    #[test]
    fn scalars_become_results_and_fields_pictures() {
        let folder = tempfile::tempdir().unwrap();
        let results = |flags| {
            let report = run_doubling(folder.path(), flags, &["u", "lit", "total", "large", "step"]).unwrap();
            report.to_json()["results"].take()
        };
        assert_eq!(results(&[]), json!({ "total": 8.0, "large": false, "step": 3 }));
        assert_eq!(results(&["--steps", "5"]), json!({ "total": 32.0, "large": true, "step": 5 }));
        assert!(folder.path().join("u.png").is_file() && folder.path().join("lit.png").is_file());
    }

    #[test]
    fn the_summary_has_the_grid_the_units_and_an_early_stop() {
        let model = Model::new(Grid::new([8, 3]).spanning([0.0..2.0, -3.0..3.0]));
        let depth = model.state("depth", model.constant(0.0).on(Place::CELLS));
        model.update(depth, depth + 1.0 / 7.0);
        model.output("deepest", depth.maximum());
        model.stop_when(depth.maximum().gt(0.4));
        [("x", "km"), ("y", "km"), ("deepest", "m")].into_iter().for_each(|(name, unit)| model.set_unit(name, unit));

        let folder = tempfile::tempdir().unwrap();
        let run = |steps: &str| {
            let line =
                ["lake", "-q", "--device", "reference", "--out", folder.path().to_str().unwrap(), "--steps", steps];
            let options = Arguments::parse_from(line).app.options;
            let report = run_to_the_end(&Case::new("lake").diagnostics(&["deepest"]), &model, &options).unwrap();
            (report.summary(), report.to_json()["ended_by"].take())
        };
        let (summary, ended_by) = run("2");
        assert!(
            summary.contains("8 × 3 cells, spanning 2 km × 6 km\n") && summary.contains(" 0.285714 m\n"),
            "{summary}"
        );
        assert!(ended_by == "steps" && !summary.contains("--steps"), "{summary}");
        let (summary, ended_by) = run("50");
        assert!(summary.contains("condition to stop in step 4, and so did not go on to `--steps 50`"), "{summary}");
        assert_eq!(ended_by, "condition");
    }

    #[test]
    fn a_subcommand_takes_its_own_flags_and_the_programs() {
        #[derive(Parser)]
        struct Own {
            #[arg(long, default_value_t = 1)]
            cells: usize,
            /// `explain` has one too.
            #[arg(long)]
            source: Option<String>,
            #[command(flatten)]
            app: App,
        }
        let parse = |line: &str| Own::try_parse_from(line.split(' ')).map(|own| (own.cells, own.app.tool));
        assert!(matches!(parse("own --cells 2 --steps 3"), Ok((2, None))));
        assert!(matches!(parse("own --source a explain --source --cells 3"), Ok((3, Some(Tool::Explain(_))))));
        assert!(matches!(parse("own --cells 4 tune --budget 2"), Ok((4, Some(Tool::Tune(_))))));
        for line in ["own --code", "own tune --steps 3", "own --device cpu tune"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }

    #[test]
    fn a_wrong_name_is_refused_before_any_output() {
        let parent = tempfile::tempdir().unwrap();
        let error = run_doubling(&parent.path().join("out"), &[], &["u", "totl"]).unwrap_err();
        assert_eq!(error.exit_status(), 2);
        assert!(error.to_string().contains("`totl`"), "{error}");
        assert!(!parent.path().join("out").exists());
    }
}
