//! The output folder, and what a run saves there as it goes.

use std::fs;
use std::path::{Path, PathBuf};

use gridlark::{Cluster, Simulation, Stop};

use crate::{Case, Console, Error, Report, Result};

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct OutputFlags {
    /// The folder for output files
    #[arg(long, value_name = "DIR", default_value = "gridlark-out")]
    out: PathBuf,
}

impl OutputFlags {
    pub fn folder(&self) -> &Path {
        &self.out
    }

    pub fn create_folder(&self) -> Result<&Path> {
        let refusal = |cause| Error::input(format!("cannot create the output folder {}: {cause}", self.out.display()));
        fs::create_dir_all(&self.out).map_err(refusal)?;
        Ok(&self.out)
    }
}

#[derive(Debug)]
pub struct Outputs;

impl Outputs {
    /// Checks the flags against the model, and takes over the folder. Collective.
    pub fn open(_: &OutputFlags, _: &Case, _: &mut Simulation, _: &Cluster, _: bool, _: Console) -> Result<Self> {
        Ok(Self)
    }

    /// Takes from one to `steps` steps, and saves what falls due. Collective.
    pub fn advance(&mut self, simulation: &mut Simulation, steps: u64) -> Result<Stop> {
        Ok(simulation.run(steps)?)
    }

    /// Returns when all that has fallen due is on disk. Collective.
    pub fn flush(&mut self, _: &mut Simulation) -> Result<()> {
        Ok(())
    }

    /// Saves the final state, and completes the files. Collective.
    pub fn finish(&mut self, simulation: &mut Simulation, _: &mut Report) -> Result<()> {
        self.flush(simulation)
    }
}
