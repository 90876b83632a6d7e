//! Which case to run.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Console, Error, Result};

use super::{Problem, benchmark, model};
use crate::small_file;

/// Thermal convection in 2-D, by the D2Q37 lattice Boltzmann method
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// The case file; if left out, the periodic box of the `convection` benchmark
    #[arg(value_name = "CASE.toml")]
    case: Option<PathBuf>,
}

impl Input {
    /// Reads the case and builds its model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        Ok(model(&load(self.case.as_deref(), benchmark::CASE, console)?.0))
    }
}

/// The case at `path`, or else `built_in`, with the text that it came from.
pub fn load(path: Option<&Path>, built_in: &str, console: Console) -> Result<(Problem, Vec<u8>)> {
    let name = path.map_or_else(|| "the built-in case".to_owned(), |path| path.display().to_string());
    let text = path.map_or_else(|| Ok(built_in.into()), small_file::read);
    let text = text.map_err(|cause| Error::input(format!("cannot read the case file {name}: {cause}")))?;
    console.note(format_args!("Reading {name}"));
    let (problem, warnings) = Problem::parse(&name, &text).map_err(Error::input)?;
    warnings.iter().for_each(|warning| console.warn(warning));
    Ok((problem, text))
}
