//! The `precompile` subcommand.

use gridlark::{Model, Program};
use serde_json::json;

use crate::job::JobFlags;
use crate::layout::plural;
use crate::{Console, DeviceConfig, Result};

/// The flags of `precompile`, which fills the kernel cache for machines that have no compiler. Make it a subcommand of
/// a clap parser.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Precompile {
    #[command(flatten)]
    job: JobFlags,
}

impl Precompile {
    /// The devices that the flags name.
    #[doc(hidden)]
    pub fn devices(&self) -> DeviceConfig {
        self.job.devices()
    }

    /// Where notes and warnings go.
    #[doc(hidden)]
    pub fn console(&self) -> Console {
        self.job.console
    }

    /// Compiles all that a run with the same flags would. It allocates no grid and writes no output file.
    pub fn run(&self, name: &str, model: &Model) -> Result<()> {
        let (cluster, modules) =
            self.job.plan("Compiling for", model, |cluster, choices| Program::precompile(model, cluster, choices))?;
        let object = json!({
            "model": name,
            "device": cluster.to_string(),
            "precision": model.precision().to_string(),
            "blocks": cluster.block_count(),
            "modules": modules,
        });
        let (modules, blocks) = (plural(modules as u64, "module"), plural(cluster.block_count() as u64, "block"));
        self.job
            .console
            .results(object, format!("{name} in {}: the kernel cache has {modules}, for {blocks}", model.precision()))
    }
}
