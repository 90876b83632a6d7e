//! `gridlark lu`: from a class or a file to the official report.

use gridlark_app::{Case, Error, Options, Result, Run};

use super::input::DEFAULT_FILE;
use super::printout::Printout;
use super::{Class, Input, Problem, Results, model};

/// The LU benchmark of the NAS Parallel Benchmarks
#[derive(Clone, Debug, clap::Args)]
#[command(
    after_help = "The arithmetic is reorganised, so the Mop/s compare run times. They are no official NPB result."
)]
pub struct Command {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    options: Options,
}

impl Command {
    /// Solves the problem and prints the report. It fails if a class is not verified, or the solution has diverged.
    pub fn run(&self) -> Result<()> {
        let smallest = Class::named('S').expect("it is an official class");
        let (mut problem, text) = self.input.load(smallest, self.options.console())?;
        problem.itmax = self.options.steps().unwrap_or(problem.itmax);
        let case = Case::new("lu").steps(problem.itmax).setting("dt", problem.dt).setting("omega", problem.omega);
        let case = text.into_iter().fold(case, |case, text| case.input_file(DEFAULT_FILE, text));

        let mut run = Run::start(case, &model(&problem), &self.options)?;
        let first_step = run.simulation().step();
        let results = relax(&mut run, &problem)?;
        let (last_step, workers) = (run.simulation().step(), run.workers());
        if !results.all().all(f64::is_finite) && Class::of(&problem).is_none() {
            return Err(
                run.reject_state(format!("the solution has diverged by step {last_step}; try a smaller dt or omega"))
            );
        }
        let mut report = run.finish()?;

        let seconds = report.stepping_time().as_secs_f64();
        let class = Class::of(&Problem { itmax: problem.itmax.max(last_step), ..problem });
        let ranks = run.simulation().ranks().count();
        let printout = Printout { problem, class, results, steps: first_step..last_step, seconds, workers, ranks };
        report
            .reals("residual", &results.residual)
            .reals("error", &results.error)
            .real("surface_integral", results.surface_integral)
            .text("class", printout.class_name())
            .boolean("verified", printout.is_verified())
            .real("mops", printout.rate())
            .own_summary(&printout);
        report.print()?;
        match class.map_or(0, |class| results.failures(&class.expected)) {
            0 => Ok(()),
            count => Err(Error::failure(format!("verification failed: {count} of the 11 results are wrong"))),
        }
    }
}

/// Takes the steps, until the last or until the latest residual is small enough.
fn relax(run: &mut Run, &Problem { itmax, inorm, tolerances, .. }: &Problem) -> Result<Results> {
    let has_converged = |results: &Results| results.residual.iter().zip(tolerances).all(|(&norm, most)| norm < most);
    let (mut step, mut results) = (run.simulation().step(), Results::read(run.simulation())?);
    let is_tested = step.is_multiple_of(inorm) && has_converged(&results);
    // The official program takes one step before it looks at the first residual.
    let last = if is_tested && (step > 0 || inorm > 1) { itmax.min(step.max(1)) } else { itmax };
    run.begin_steps();
    while step < last {
        step = (step + 1).checked_next_multiple_of(inorm).map_or(last, |due| due.min(last));
        run.advance_to(step)?;
        results = Results::read(run.simulation())?;
        if has_converged(&results) || !results.all().all(f64::is_finite) {
            break;
        }
    }
    Ok(results)
}
