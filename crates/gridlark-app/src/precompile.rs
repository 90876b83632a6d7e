//! The `precompile` subcommand.

use gridlark::{Model, Program};
use serde_json::json;

use crate::flags::{ChoiceFlags, PrecisionFlag};
use crate::layout::plural;
use crate::selection::JobFlags;
use crate::{Console, Result};

/// The flags of `precompile`, which fills the kernel cache for machines that have no compiler. Make it a subcommand of
/// a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Precompile {
    #[command(flatten)]
    job: JobFlags,

    #[command(flatten)]
    precision: PrecisionFlag,

    #[command(flatten)]
    choices: ChoiceFlags,

    #[command(flatten)]
    console: Console,
}

impl Precompile {
    /// Where notes and warnings go.
    pub fn console(&self) -> Console {
        self.console
    }

    /// Compiles all that a run with the same flags would. It allocates no grid and writes no output file.
    pub fn run(&self, name: &str, model: &Model) -> Result<()> {
        self.precision.apply(model);
        let (cluster, modules) = self.job.select("Compiling for", self.console, |cluster| {
            Program::precompile(model, cluster, &self.choices.resolve(model, cluster, self.console)?)
        })?;
        let object = json!({
            "model": name,
            "device": cluster.to_string(),
            "precision": model.precision().to_string(),
            "blocks": cluster.block_count(),
            "modules": modules,
        });
        let (modules, blocks) = (plural(modules as u64, "module"), plural(cluster.block_count() as u64, "block"));
        self.console
            .results(object, format!("{name} in {}: the kernel cache has {modules}, for {blocks}", model.precision()))
    }
}
