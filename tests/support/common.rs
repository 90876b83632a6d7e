//! The devices that tests run on, and how a model starts on them.

#![allow(dead_code, reason = "each test program uses a different part")]

pub mod mpi;
pub mod unoptimised;

use gridlark::prelude::*;
use gridlark::{Choices, Error};

use crate::needs::lacks;

/// What was found, or `None` if it is not installed and may be skipped.
#[track_caller]
pub fn if_installed<T>(found: gridlark::Result<T>) -> Option<T> {
    match found {
        Err(Error::Unavailable(reason)) if lacks(&format!("what is not installed ({reason})"), false) => None,
        found => Some(found.unwrap_or_else(|error| panic!("{error}"))),
    }
}

/// Never required, since no package provides a GPU.
pub fn cuda_if_present() -> Option<Device> {
    match Device::open("cuda") {
        Err(Error::Unavailable(_)) => None,
        opened => Some(opened.unwrap()),
    }
}

/// The vector widths that this processor has.
pub fn cpu_widths() -> Vec<usize> {
    let description = Device::cpu().unwrap().to_string();
    [(2, ""), (4, "AVX"), (8, "AVX-512")]
        .into_iter()
        .filter(|(_, name)| description.contains(name))
        .map(|(lanes, _)| lanes)
        .collect()
}

/// Each prelude once: every vector width of the CPU, OpenCL and CUDA.
pub fn every_back_end() -> Vec<(Device, Choices)> {
    let with_lanes = |lanes| (Device::cpu().unwrap(), format!("lanes={lanes}").parse().unwrap());
    let others = if_installed(Device::open("opencl")).into_iter().chain(cuda_if_present());
    cpu_widths().into_iter().map(with_lanes).chain(others.map(|device| (device, Choices::default()))).collect()
}

pub fn interpreted(model: &Model) -> Simulation {
    Program::compile(model, Device::reference()).unwrap().start().unwrap()
}

pub fn compiled(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> Simulation {
    Program::compile_with(model, cluster, &choices.parse().unwrap()).unwrap().start().unwrap()
}

pub fn complaint(model: &Model) -> String {
    Program::compile(model, Device::reference()).unwrap_err().to_string()
}

/// The interpreter, and then each prelude once.
pub fn everywhere(model: &Model) -> impl Iterator<Item = Simulation> {
    let start = |(device, choices)| Program::compile_with(model, device, &choices).unwrap().start().unwrap();
    [interpreted(model)].into_iter().chain(every_back_end().into_iter().map(start))
}
