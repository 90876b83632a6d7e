//! The model that `explain`, `tune` or `precompile` works on: one built from input, or that of a benchmark.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use gridlark::Model;
use gridlark_app::{Benchmark, Console, DeviceConfig, Error, Result};
use gridlark_models::{BENCHMARKS, convection, hydro, julia, landslide, lu, sobel, solar};

/// Gives the run's own model, and then any others that it compiles.
type Build = dyn Fn(&ArgMatches, &DeviceConfig, Console) -> Result<Vec<Model>>;

/// A subcommand for each model, and then for each benchmark whose name is still free.
fn candidates() -> Vec<(Command, Box<Build>)> {
    let mut candidates = vec![
        from_input("hydro", hydro::Input::model),
        from_input("convection", convection::Input::model),
        from_input("landslide", landslide::Input::model),
        from_input("sobel", sobel::Input::model),
        from_input("julia", julia::Input::model),
        from_input("lu", lu::Input::model),
        with_several("solar", solar::Input::all_models),
    ];
    for &benchmark in BENCHMARKS {
        if candidates.iter().all(|(command, _)| command.get_name() != benchmark.name()) {
            candidates.push(from_benchmark(benchmark));
        }
    }
    candidates
}

fn from_input<I: Args + 'static>(name: &'static str, model: fn(&I, Console) -> Result<Model>) -> (Command, Box<Build>) {
    with_several(name, move |input, console| model(input, console).map(|it| vec![it]))
}

fn with_several<I: Args>(
    name: &'static str,
    models: impl Fn(&I, Console) -> Result<Vec<Model>> + 'static,
) -> (Command, Box<Build>) {
    let build = move |matches: &ArgMatches, _: &DeviceConfig, console| {
        models(&I::from_arg_matches(matches).map_err(Error::input)?, console)
    };
    (I::augment_args(Command::new(name)), Box::new(build))
}

fn from_benchmark(benchmark: &'static dyn Benchmark) -> (Command, Box<Build>) {
    let about = format!("The model of the `{}` benchmark", benchmark.name());
    (
        Command::new(benchmark.name()).about(about),
        Box::new(move |_, devices, console| {
            benchmark
                .on_gpu()
                .filter(|_| devices.are_gpus())
                .unwrap_or(benchmark)
                .prepared_model(console)
                .map(|it| vec![it])
        }),
    )
}

/// Where a model has a `--source` of its own, that of `explain` goes by its other name alone.
fn yield_source_flag(command: Command) -> Command {
    match command.get_arguments().filter(|flag| flag.get_long() == Some("source")).count() {
        2 => command.mut_arg("source", |flag| flag.long("code").alias(None)),
        _ => command,
    }
}

/// A model's name and arguments, and the `Flags` of what is to be done with it.
pub struct Subject<Flags> {
    pub name: String,
    pub flags: Flags,
    arguments: ArgMatches,
    build: Box<Build>,
}

impl<Flags> Subject<Flags> {
    /// A benchmark's model has the size at which it is timed on `devices`.
    pub fn model(&self, devices: &DeviceConfig, console: Console) -> Result<Model> {
        self.all_models(devices, console).map(|mut all| all.swap_remove(0))
    }

    pub fn all_models(&self, devices: &DeviceConfig, console: Console) -> Result<Vec<Model>> {
        (self.build)(&self.arguments, devices, console)
    }
}

impl<Flags: Args> Subcommand for Subject<Flags> {
    fn augment_subcommands(parent: Command) -> Command {
        let with_flags = |(command, _): (Command, _)| {
            // Adding the flags clears the description.
            let about = command.get_about().cloned().unwrap_or_default();
            yield_source_flag(Flags::augment_args(command)).about(about)
        };
        let parent = parent.subcommand_value_name("MODEL").subcommand_help_heading("Models");
        parent.disable_help_subcommand(true).subcommands(candidates().into_iter().map(with_flags))
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        candidates().iter().any(|(command, _)| command.get_name() == name)
    }
}

impl<Flags: Args> FromArgMatches for Subject<Flags> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, arguments) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let named = candidates().into_iter().find(|(command, _)| command.get_name() == name);
        let (_, build) = named.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        Ok(Self {
            name: name.to_owned(),
            flags: Flags::from_arg_matches(arguments)?,
            arguments: arguments.clone(),
            build,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
