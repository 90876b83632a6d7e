//! Which problem to solve.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Console, Error, Result};

use super::{Class, Problem, benchmark, model};
use crate::small_file;

pub const DEFAULT_FILE: &str = "inputlu.data";

/// The LU benchmark of the NAS Parallel Benchmarks
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// A file of parameters; if left out, ./inputlu.data, or else class S in a run and class C in a plan
    #[arg(value_name = "INPUTLU")]
    file: Option<PathBuf>,

    /// One of the official problems: S, W, A, B, C, D or E
    #[arg(long, value_name = "LETTER", value_parser = parse_class, conflicts_with = "file")]
    class: Option<&'static Class>,
}

impl Input {
    /// Reads the parameters and builds their model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        Ok(model(&self.load(benchmark::LARGE.class(), console)?.0))
    }

    /// The problem, and the text of the file that it came from.
    pub(super) fn load(&self, fallback: &Class, console: Console) -> Result<(Problem, Option<Vec<u8>>)> {
        // A broken link counts as present: its owner did not mean to run a class.
        let default = Some(Path::new(DEFAULT_FILE)).filter(|path| path.symlink_metadata().is_ok());
        match (self.class, self.file.as_deref().or(default)) {
            (Some(class), _) => Ok((class.problem(), None)),
            (None, None) => {
                console.note(format_args!("There is no {DEFAULT_FILE} here; using class {}", fallback.name));
                Ok((fallback.problem(), None))
            }
            (None, Some(path)) => {
                let name = path.display();
                let text =
                    small_file::read(path).map_err(|cause| Error::input(format!("cannot read {name}: {cause}")))?;
                console.note(format_args!("Reading {name}"));
                Ok((Problem::parse(&name.to_string(), &text).map_err(Error::input)?, Some(text)))
            }
        }
    }
}

fn parse_class(text: &str) -> Result<&'static Class, &'static str> {
    text.parse().ok().and_then(Class::named).ok_or("the classes are S, W, A, B, C, D and E")
}
