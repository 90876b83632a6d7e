//! The `precompile` subcommand.

use gridlark::{Choices, Model, Program};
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
        self.run_with(name, model, &[])
    }

    /// The same, for a run that also compiles `others`, in the model's precision and with no choices.
    #[doc(hidden)]
    pub fn run_with(&self, name: &str, model: &Model, others: &[Model]) -> Result<()> {
        let (cluster, modules) = self.job.plan("Compiling for", model, |cluster, choices| {
            others.iter().try_fold(Program::precompile(model, cluster, choices)?, |modules, other| {
                other.set_precision(model.precision());
                Ok(modules + Program::precompile(other, cluster, &Choices::default())?)
            })
        })?;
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
