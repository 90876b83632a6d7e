//! The flags that every model takes, and the settings that they stand for.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Instant;

use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::command_line::CommandLine;
use crate::config::DEFAULT_FOLDER;
use crate::flags::{ChoiceFlags, DeviceFlags, PrecisionFlag};
use crate::{CheckpointConfig, Colours, Console, Every, FixedRange, Format, Resume, RunConfig, SaveConfig};

/// The flags that every model takes. Add them to a clap parser with `#[command(flatten)]`.
///
/// It dereferences to the [`RunConfig`] that the flags ask for.
#[derive(Clone, Debug)]
pub struct Options(RunConfig);

impl From<Options> for RunConfig {
    /// For a host that has taken the flags from elsewhere than its command line, and that handles signals itself.
    fn from(Options(config): Options) -> Self {
        Self { handle_signals: false, own_arguments: None, ..config }
    }
}

impl Deref for Options {
    type Target = RunConfig;

    fn deref(&self) -> &RunConfig {
        &self.0
    }
}

impl Args for Options {
    fn augment_args(command: Command) -> Command {
        RunFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        RunFlags::from_arg_matches(matches).map(|flags| Self(flags.into_config()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

#[derive(Args)]
// The group would take this name, and could clash with a parser of the same.
#[group(skip)]
struct RunFlags {
    #[command(flatten)]
    device: DeviceFlags,

    /// Every N steps, move the cuts between blocks if sleeping tiles leave some with much more work
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    balance_every: Option<NonZeroU64>,

    #[command(flatten)]
    precision: PrecisionFlag,

    /// The step to stop at
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    steps: Option<u64>,

    /// The folder for output files
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    out: PathBuf,

    /// Delete the results that this run replaces in the folder, instead of keeping them in earlier-N
    #[arg(long)]
    overwrite: bool,

    /// The states and outputs to save, in place of the model's usual fields
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    save: Option<Vec<String>>,

    /// Save every so many steps (100), every so much of the model's time (0.5t), or only at the `end`
    #[arg(long, value_name = "INTERVAL", allow_hyphen_values = true)]
    every: Option<Every>,

    /// The formats of fields [default: png; with an interval also gif; with --save also netcdf]
    #[arg(long, value_name = "FORMAT,...", value_delimiter = ',')]
    format: Option<Vec<Format>>,

    /// Fix the scale of a field's pictures, or without NAME of all
    #[arg(long, value_name = "[NAME=]LOW:HIGH,...", value_delimiter = ',', allow_hyphen_values = true)]
    range: Option<Vec<FixedRange>>,

    /// The colours of pictures [default: blue-red for a signed field, else viridis]
    #[arg(long, value_name = "MAP")]
    colours: Option<Colours>,

    /// Save a checkpoint in --out every N steps and at the end, also once resumed. SIGINT, SIGTERM and SIGHUP always
    /// save one, and stop
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), allow_negative_numbers = true)]
    checkpoint_every: Option<u64>,

    /// Go on from the newest whole checkpoint in --out
    #[arg(long)]
    resume: bool,

    /// Go on from this checkpoint
    #[arg(long, value_name = "FILE", conflicts_with = "resume")]
    resume_from: Option<PathBuf>,

    /// Resume even if the model's equations are not those that made the checkpoint
    #[arg(long)]
    allow_changed_equations: bool,

    #[command(flatten)]
    choices: ChoiceFlags,

    /// Report the time and bandwidth of each kernel; timing them slows the run
    #[arg(long)]
    profile: bool,

    #[command(flatten)]
    console: Console,
}

impl RunFlags {
    fn into_config(self) -> RunConfig {
        let Self { save: names, every, format, range, colours, .. } = self;
        RunConfig {
            devices: self.device.config(),
            balance_every: self.balance_every,
            precision: self.precision.precision,
            steps: self.steps,
            out: self.out,
            overwrite: self.overwrite,
            save: SaveConfig { names, every, format, range, colours },
            checkpoints: CheckpointConfig {
                every: self.checkpoint_every.and_then(NonZeroU64::new),
                resume: self.resume_from.map(Resume::From).or(self.resume.then_some(Resume::Newest)),
                allow_changed_equations: self.allow_changed_equations,
            },
            choices: self.choices.choose.forced(),
            untuned: self.choices.untuned,
            profile: self.profile,
            json: self.console.json,
            quiet: self.console.quiet,
            handle_signals: true,
            own_arguments: own_arguments(),
            launched: Some(Instant::now()),
        }
    }
}

/// The command line without the flags that every model takes, which say where to run, or else count in other ways.
/// They say all that a program will do only if its code is one file.
fn own_arguments() -> Option<Vec<OsString>> {
    let CommandLine { words, program } = CommandLine::get();
    let (common, mut words, mut own) =
        (RunFlags::augment_args(Command::new("")), words.into_iter().skip(1), Vec::new());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let (name, has_value) = text.split_once('=').map_or((&*text, false), |(name, _)| (name, true));
        let is_named = |flag: &&clap::Arg| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        match common.get_arguments().find(is_named) {
            Some(flag) if flag.get_action().takes_values() && !has_value => drop(words.next()),
            Some(_) => {}
            None => own.push(word),
        }
    }
    program.map(|_| own)
}
