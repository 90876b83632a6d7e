//! Cellular automata: their vocabulary, regions, narrow states and sleeping tiles.

#[path = "../common/mod.rs"]
mod common;
mod narrow;
mod regions;
mod sleep;
mod vocabulary;

#[allow(dead_code, reason = "only their models are tested")]
#[path = "../../../../examples"]
mod examples {
    pub mod life;
    pub mod mod2;
    pub mod sandpile;
}

use gridlark::prelude::*;

fn interpreted(model: &Model) -> Simulation {
    Program::compile(model, Device::reference()).unwrap().start().unwrap()
}

fn compiled(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> Simulation {
    Program::compile_with(model, cluster, &choices.parse().unwrap()).unwrap().start().unwrap()
}

fn complaint(model: &Model) -> String {
    Program::compile(model, Device::reference()).unwrap_err().to_string()
}

/// The interpreter, and then each prelude once.
fn everywhere(model: &Model) -> impl Iterator<Item = Simulation> {
    let start = |(device, choices)| Program::compile_with(model, device, &choices).unwrap().start().unwrap();
    [interpreted(model)].into_iter().chain(common::every_back_end().into_iter().map(start))
}
