//! `gridlark hydro`: from a deck to its output files and report.

use gridlark::{Precision, Simulation, Stop};
use gridlark_app::{Error, Options, Report, Result, Run};

use super::case::case;
use super::deck::Deck;
use super::log::Summary;
use super::march::march;
use super::output::{LOG_FILE, Output, PICTURE_FILE, draw_density};
use super::problems::{self, Verdict};
use super::schedule::Schedule;
use super::{Input, model};

/// Compressible gas dynamics in 2-D, from a CloverLeaf input deck
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "--steps takes the place of the deck's end_step; its end_time still applies.\n\
    The output folder gets clover.out, density.png, and VTK files if the deck sets visit_frequency.")]
pub struct Command {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    options: Options,
}

impl Command {
    /// Runs the deck, writes its output files and prints the report. A test problem that is not passed is an error.
    pub fn run(&self) -> Result<()> {
        let options = &self.options;
        let (deck, text) = self.input.load(options)?;
        let schedule = Schedule::new(&deck, options.steps());
        let model = model(&deck);
        let mut run = Run::start(case(&deck, &text), &model, options)?;
        run.simulation().ranks().require_same("their deck", &text)?;
        if deck.profiler_on {
            run.enable_profile();
        }

        let folder = options.create_out_folder()?;
        let mut output = Output::create(folder, &deck, &text, &mut run)?;
        let (summary, stop) = match march(&mut run, &mut output, schedule, deck.end_time) {
            Ok(ending) => ending,
            Err(error) if error.is_interruption() => return Err(error),
            Err(error) => {
                // The last sound state helps to find the cause. If it cannot be saved, the first error matters more.
                let _ = output.abandon(&error);
                if error.is_broken_requirement() || run.simulation().ranks().count() == 1 {
                    let _ = draw_density(folder, run.simulation(), options);
                }
                return Err(error);
            }
        };
        // The last checkpoint must not be ahead of the log.
        output.sync()?;
        let mut report = run.finish()?;

        let is_comparable = schedule.is_decks_own_end(run.simulation().step(), stop == Stop::Condition);
        let problem = deck.test_problem.filter(|_| is_comparable);
        let verdict = problem.and_then(|number| problems::verdict(number, summary.kinetic_energy));
        if let Some(table) = report.profile_table() {
            output.profile(&table)?;
        }
        output.finish(verdict, report.stepping_time())?;
        draw_density(folder, run.simulation(), options)?;

        add_results(&mut report, run.simulation(), &summary, verdict)?;
        if let Some(number) = deck.test_problem.filter(|_| !is_comparable) {
            let reason = "since the run did not end where its deck does";
            options.console().warn(format_args!("test problem {number} is not checked, {reason}"));
        }
        if let Some(cause) = verdict.and_then(|verdict| likely_cause(verdict, &deck, model.precision())) {
            report.line(cause);
        }
        report.cells(deck.cells.iter().map(|&cells| cells as u64).product());
        let [picture, log] = [PICTURE_FILE, LOG_FILE].map(|file| folder.join(file));
        report.line(format!("The log is {}", log.display()));
        report.line(format!("The picture is {}", picture.display())).print()?;
        match verdict {
            Some(verdict @ Verdict { problem, percent_error }) if !verdict.passed() => Err(Error::failure(format!(
                "test problem {problem} is NOT PASSED: the kinetic energy is off by {percent_error:.4}%"
            ))),
            _ => Ok(()),
        }
    }
}

/// Why a test problem was not passed, where that is known.
fn likely_cause(verdict: Verdict, deck: &Deck, precision: Precision) -> Option<String> {
    let [nx, ny] = problems::cells(verdict.problem).filter(|_| !verdict.passed())?;
    if deck.cells != [nx, ny] {
        Some(format!("That problem has {nx} × {ny} cells. If this deck is another, remove its `test_problem`"))
    } else if verdict.problem == problems::CHAOTIC {
        Some(
            "This problem is chaotic: one rounding error moves its result by more than the tolerance, in \
             CloverLeaf too. Problems 2, 4 and 5 are sound checks"
                .to_owned(),
        )
    } else {
        (precision == Precision::F32).then(|| "This run was in f32, and the tolerance is meant for f64".to_owned())
    }
}

pub(super) fn add_results(
    report: &mut Report,
    simulation: &mut Simulation,
    totals: &Summary,
    verdict: Option<Verdict>,
) -> Result<()> {
    report.real("time", simulation.time());
    if simulation.step() > 0 {
        report.real("dt", simulation.get("timestep")?);
    }
    report.real("volume", totals.volume).real("mass", totals.mass).real("pressure", totals.pressure);
    report.real("internal_energy", totals.internal_energy).real("kinetic_energy", totals.kinetic_energy);
    report.label("dt", "last time step", None).label("pressure", "mean pressure", None);
    report.label("internal_energy", "internal energy", None).label("kinetic_energy", "kinetic energy", None);
    report.line("All values are in the deck's own units");
    if let Some(verdict) = verdict {
        report.integer("test_problem", verdict.problem.into()).real("percent_error", verdict.percent_error);
        report.boolean("passed", verdict.passed()).line(verdict.to_string());
        report.json_only(&["test_problem", "percent_error", "passed"]);
    }
    Ok(())
}
