//! The `gridlark` command: a list of the models.

mod subject;

use std::io::{self, Write};

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use gridlark_app::{Bench, Error, Explain, Precompile, Result, Tune};
use gridlark_models::{BENCHMARKS, convection, hydro, julia, landslide, lu, sobel, solar};

use self::subject::Subject;

const EXAMPLES: &str = "\
Examples:
  gridlark hydro                              Run ./clover.in, or else a built-in deck, and draw it
  gridlark hydro --test-problem 2             Run one of CloverLeaf's test problems, and verify it
  gridlark hydro big.in --device cuda --json  Run a deck on the GPU and print the results as JSON
  mpirun -n 64 gridlark hydro big.in          Share its grid among 64 ranks
  gridlark convection rt.toml --every 500     Run a case, with a picture every 500 steps
  gridlark landslide --dem F --source F       Map a landslide on a terrain, as rasters for a GIS
  gridlark sobel photo.jpg                    Find the edges in an image
  gridlark lu --class C                       Run NAS LU, and verify it
  gridlark solar COLUMNS                      Find the solar fluxes and heating in columns of air
  gridlark bench                              Measure this machine on every model, in about a minute
  gridlark explain hydro big.in               See the kernels that a deck is fused into
  gridlark tune hydro big.in                  Find its fastest plan, for later runs to use
  gridlark devices                            See what this machine can run on

Exit status: 0 success, 1 the run or its verification failed, 2 bad input or usage,
129, 130 or 143 stopped by a signal, with a checkpoint.";

/// Run structured-grid models on any CPU, GPU or cluster, with the same bits
#[derive(Parser)]
#[command(name = "gridlark", version, after_help = EXAMPLES)]
enum Command {
    /// Compressible gas dynamics in 2-D, from a CloverLeaf input deck
    Hydro(hydro::Command),
    /// Thermal convection in 2-D, by the D2Q37 lattice Boltzmann method
    Convection(convection::Command),
    /// A landslide on real terrain, by the cellular automaton SciddicaT
    Landslide(landslide::Command),
    /// The edges in an image, by the Sobel filter
    Sobel(sobel::Command),
    /// A picture of a Julia set
    Julia(julia::Command),
    /// The LU benchmark of the NAS Parallel Benchmarks, with its official report
    Lu(lu::Command),
    /// Solar radiation in columns of the atmosphere, by NASA's scheme
    Solar(solar::Command),
    /// Time and verify the benchmarks on this machine
    #[command(after_help = format!("Benchmarks: {}", benchmark_names()))]
    Bench(Bench),
    /// Show how a model would run: its kernels, memory, and bytes and operations per cell
    #[command(subcommand)]
    Explain(Subject<Explain>),
    /// Search for the fastest way to run a model, and remember it
    #[command(subcommand)]
    Tune(Subject<Tune>),
    /// Compile a model's kernels now, for machines that have no compiler
    #[command(subcommand)]
    Precompile(Subject<Precompile>),
    /// List this machine's devices, and what any unusable one needs
    Devices {
        /// Print the list as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the script that has a shell complete this command's flags
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
}

fn benchmark_names() -> String {
    BENCHMARKS.iter().map(|benchmark| benchmark.name()).collect::<Vec<_>>().join(", ")
}

fn print_completions(shell: Shell) -> Result<()> {
    let names = PossibleValuesParser::new(BENCHMARKS.iter().map(|benchmark| benchmark.name()));
    let mut command = Command::command().mut_subcommand("bench", |it| it.mut_arg("names", |it| it.value_parser(names)));
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gridlark", &mut script);
    match io::stdout().write_all(&script) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::failure(cause)),
        _ => Ok(()),
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Hydro(command) => command.run(),
        Command::Convection(command) => command.run(),
        Command::Landslide(command) => command.run(),
        Command::Sobel(command) => command.run(),
        Command::Julia(command) => command.run(),
        Command::Lu(command) => command.run(),
        Command::Solar(command) => command.run(),
        Command::Bench(bench) => bench.run(BENCHMARKS),
        Command::Explain(it) => it.flags.run(&it.name, &it.model(&it.flags.devices(), it.flags.console())?),
        Command::Tune(it) => it.flags.run(&it.name, &it.model(&it.flags.devices(), it.flags.console())?),
        Command::Precompile(it) => {
            let models = it.all_models(&it.flags.devices(), it.flags.console())?;
            it.flags.run_with(&it.name, &models[0], &models[1..])
        }
        Command::Devices { json } => gridlark_app::list_devices(json),
        Command::Completions { shell } => print_completions(shell),
    }
}

/// Does what the command line says, and returns the exit status. The Python package's command calls this too.
pub fn main() -> u8 {
    gridlark_app::try_parse().map_or_else(|status| status, |command| gridlark_app::status_of(run(command)))
}
