//! The LU benchmark against NASA's values, on every device, and its input file.

mod digest;
mod input;
mod recorded;

use gridlark::prelude::*;
use gridlark_models::lu::{self, Problem};

fn from_file(name: &str) -> Problem {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models/lu").join(name);
    Problem::parse("inputlu.data", &std::fs::read(path).unwrap()).unwrap()
}

fn start(problem: &Problem, cluster: impl Into<Cluster>, choices: &str) -> Simulation {
    Program::compile_with(&lu::model(problem), cluster, &choices.parse().unwrap()).unwrap().start().unwrap()
}
