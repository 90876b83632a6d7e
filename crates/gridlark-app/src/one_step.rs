//! The flags of a model that does all its work in one step.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use gridlark::Model;

use crate::{Case, Options, Report, Result, Run};

const FOR_MANY_STEPS: [&str; 5] = ["steps", "every", "checkpoint_every", "resume", "resume_from"];

/// [`Options`] for a model that takes one step, such as a filter. Those that need more are hidden, and refused.
#[derive(Clone, Debug)]
pub struct OneStep(Options);

impl OneStep {
    /// The flags that are left.
    pub fn options(&self) -> &Options {
        &self.0
    }

    /// Starts a run, takes the step and finishes.
    pub fn run(&self, case: impl Into<Case>, model: &Model) -> Result<(Run, Report)> {
        let mut run = Run::start(case.into().steps(1), model, &self.0)?;
        run.begin_steps();
        run.advance_to(1)?;
        run.finish().map(|report| (run, report))
    }
}

impl Args for OneStep {
    fn augment_args(command: Command) -> Command {
        let hide = |command: Command, id| command.mut_arg(id, |flag| flag.hide(true));
        FOR_MANY_STEPS.into_iter().fold(Options::augment_args(command), hide)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OneStep {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match FOR_MANY_STEPS.into_iter().find(|id| matches.value_source(id) == Some(ValueSource::CommandLine)) {
            None => Options::from_arg_matches(matches).map(Self),
            Some(id) => Err(clap::Error::raw(
                ErrorKind::ArgumentConflict,
                format!("`--{}` does not apply, since this model takes one step", id.replace('_', "-")),
            )),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
