//! `_gridlark.core`, the extension module under the Python package. `python/_gridlark/core.pyi` describes its classes.
//!
//! The package in `python/gridlark` gives them Python's syntax and NumPy's meaning, and has all that users call. Every
//! call that may wait goes through `blocking`. A `simulation`, its `view`s and its `run` share one `session`.

#![allow(missing_debug_implementations, reason = "only Python sees these types")]

mod blocking;
mod builder;
mod commands;
mod conversions;
mod errors;
mod inherited;
mod placement;
mod program;
mod run;
mod session;
mod shipped;
mod simulation;
mod view;

#[pyo3::pymodule(gil_used = true)]
mod core {
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        builder::{Builder, Neighbourhood, Node},
        commands::{command, devices, explain_or_tune, main},
        placement::Ranks,
        program::Program,
        run::{Case, Run},
        shipped::{Solar, convection, hydro, landslide},
        simulation::Simulation,
        view::View,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let path = module.py().import("sys")?.getattr("path")?;
        gridlark::set_python_path(
            path.try_iter()?.filter_map(|folder| folder.ok()?.extract::<PathBuf>().ok()).collect(),
        );
        crate::inherited::note_import();
        crate::errors::keep_panics_quiet();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
