//! What a command line does: the `gridlark` command, a user's model as a program, and its subcommands as calls.

use std::ffi::OsString;
use std::path::PathBuf;

use gridlark_app::clap::{self, Parser};
use gridlark_app::{App, CommandLine, Explain, Tune};
use pyo3::prelude::*;

use crate::blocking::{Printout, cancellably, here};
use crate::builder::Builder;
use crate::conversions::parse_flags;
use crate::errors::without_panic;
use crate::placement::Ranks;
use crate::run::Case;

/// Run this Gridlark model
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    app: App,
}

/// `module` is the file of this library.
#[pyfunction]
pub fn command(py: Python<'_>, words: Vec<OsString>, module: PathBuf) -> PyResult<u8> {
    CommandLine { words, program: Some(module) }.adopt();
    Ok(py.detach(|| without_panic(|| Ok(gridlark_cli::main())))?)
}

#[pyfunction]
pub fn main(py: Python<'_>, builder: &Builder, case: &Case, words: Vec<OsString>) -> PyResult<u8> {
    CommandLine { words, program: None }.adopt();
    let run = |Arguments { app }| gridlark_app::status_of(app.run(case.0.clone(), &builder.model));
    Ok(py.detach(|| without_panic(|| Ok(gridlark_app::try_parse().map_or_else(|status| status, run))))?)
}

#[pyfunction]
pub fn explain_or_tune(
    py: Python<'_>,
    builder: &Builder,
    name: String,
    tunes: bool,
    flags: Vec<OsString>,
    ranks: Ranks,
) -> PyResult<Printout> {
    let model = builder.model.clone();
    let work = move || match tunes {
        true => Ok(parse_flags::<Tune>(flags)?.run(&name, &model)?),
        false => Ok(parse_flags::<Explain>(flags)?.run(&name, &model)?),
    };
    cancellably(py, &ranks.0, work)?.printout(py)
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Printout> {
    here(py, || Ok(gridlark_app::list_devices(true)?)).printout(py)
}
