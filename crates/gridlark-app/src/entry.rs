//! A whole program in one call.

use std::process::ExitCode;

use clap::Parser;
use gridlark::{Model, Simulation};

use crate::{Case, Explain, Options, Precompile, Report, Result, Run, Tune, conclude, parse};

#[derive(Parser)]
#[command(about = "Run this Gridlark model", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    instead: Option<Instead>,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Show how the model would run: its kernels, memory, and bytes and operations per cell
    Explain(Explain),
    /// Search for the fastest way to run the model, and remember it
    Tune(Tune),
    /// Compile the kernels now, for machines that have no compiler
    Precompile(Precompile),
}

/// Runs `model` as a program with the common flags, for `default_steps` steps unless `--steps` is given.
///
/// `shown` names the states and outputs to show. A scalar becomes a result, and a column of the diagnostics. A field
/// is saved unless `--save` names others, by default as `NAME.png`. The speed counts the points of the first field.
/// The subcommands `explain`, `tune` and `precompile` take the place of a run.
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
    let Arguments { instead, options } = parse();
    conclude(match instead {
        Some(Instead::Explain(explain)) => explain.run(name, model),
        Some(Instead::Tune(tune)) => tune.run(name, model),
        Some(Instead::Precompile(precompile)) => precompile.run(name, model),
        None => run(name, model, default_steps, shown, &options).and_then(|report| report.print()),
    })
}

fn run(name: &str, model: &Model, default_steps: u64, shown: &[&str], options: &Options) -> Result<Report> {
    let mut run = Run::start(Case::new(name).fields(shown), model, options)?;
    let last_step = options.steps().unwrap_or(default_steps);
    run.begin_steps(last_step, None);
    run.advance_to(last_step)?;
    let mut report = run.finish()?;

    let shapes = shown.iter().map(|&name| Ok((name, run.simulation().shape(name)?))).collect::<Result<Vec<_>>>()?;
    let (scalars, fields): (Vec<_>, Vec<_>) = shapes.into_iter().partition(|(_, shape)| shape.is_empty());
    for (name, _) in scalars {
        add_result(&mut report, run.simulation(), name)?;
    }
    if let Some((_, shape)) = fields.first() {
        report.cells(shape.iter().map(|&points| points as u64).product());
    }
    Ok(report)
}

fn add_result(report: &mut Report, simulation: &mut Simulation, name: &str) -> Result<()> {
    if let Ok(value) = simulation.get(name) {
        report.integer(name, value);
    } else if let Ok(value) = simulation.get(name) {
        report.boolean(name, value);
    } else {
        report.real(name, simulation.get(name)?);
    }
    Ok(())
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
        run("doubling", &model, 3, shown, &Arguments::parse_from([&common, flags].concat()).options)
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
    fn explain_and_tune_take_their_own_flags_only() {
        let parse = |line: &str| Arguments::try_parse_from(line.split(' ')).map(|arguments| arguments.instead);
        assert!(matches!(parse("doubling explain --source --device cpu"), Ok(Some(Instead::Explain(_)))));
        assert!(matches!(parse("doubling tune --budget 2"), Ok(Some(Instead::Tune(_)))));
        for line in ["doubling --source", "doubling tune --steps 3", "doubling --device cpu tune"] {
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
