//! Models from several fields, each written plainly and with default settings.
//!
//! Each has an output `error`, which is near zero if the run is right.

mod d3q27;
mod fdtd;
mod ising;
mod kdv;
mod level_set;
mod mhd;
mod mpdata;

use gridlark::prelude::*;
use gridlark_app::{Benchmark, Error, Result};

/// A model at one size.
pub struct Workload {
    name: &'static str,
    model: fn(usize) -> Model,
    /// The most that `error` may be.
    tolerance: f64,
    side: usize,
    steps: u64,
    on_gpu: Option<&'static Workload>,
}

/// Gives each model a small row, and a large one whose side and steps are given for a CPU and then for a GPU.
macro_rules! workloads {
    ($($name:literal, $module:ident: $small:expr, $large:expr, $on_gpu:expr;)+) => {&[$(
        workload(concat!($name, "-small"), $module::model, $module::TOLERANCE, $small),
        Workload {
            on_gpu: Some(&workload($name, $module::model, $module::TOLERANCE, $on_gpu)),
            ..workload($name, $module::model, $module::TOLERANCE, $large)
        },
    )+]};
}

pub const WORKLOADS: &[Workload] = workloads! {
    "mhd", mhd: (128, 200), (1024, 6), (4096, 20);
    "level-set", level_set: (128, 400), (2048, 6), (8192, 12);
    "d3q27", d3q27: (32, 400), (128, 6), (256, 24);
    "ising", ising: (256, 1200), (4096, 24), (16384, 48);
    "mpdata", mpdata: (48, 200), (512, 6), (1536, 12);
    "kdv", kdv: (1024, 12000), (1 << 23, 12), (1 << 26, 48);
    "fdtd", fdtd: (200, 2400), (2048, 48), (8192, 96);
};

const fn workload(name: &'static str, model: fn(usize) -> Model, tolerance: f64, size: (usize, u64)) -> Workload {
    Workload { name, model, tolerance, side: size.0, steps: size.1, on_gpu: None }
}

impl Benchmark for Workload {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        (self.model)(self.side)
    }

    fn on_gpu(&self) -> Option<&dyn Benchmark> {
        self.on_gpu.map(|workload| workload as _)
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        match simulation.get::<f64>("error")? {
            error if error.abs() <= self.tolerance => Ok(()),
            error => Err(Error::failure(format!("its error is {error:e}, beyond {:e}", self.tolerance))),
        }
    }
}

/// How far the total of `now` has moved from that of `initial`, as a share of it.
fn drift(now: Real, initial: Real) -> Real {
    (now.sum() / initial.sum() - 1.0).abs()
}

fn minmod(a: Real, b: Real) -> Real {
    (a * b).gt(0.0).select(a.abs().lt(b.abs()).select(a, b), 0.0)
}

#[test]
fn each_small_model_passes_its_check_after_a_few_steps() -> Result<()> {
    for workload in WORKLOADS.iter().filter(|workload| workload.on_gpu.is_none()) {
        let mut simulation = Program::compile(&workload.model(), Device::reference())?.start()?;
        let start = simulation.digest()?;
        // The models with many steps are cheap ones, and among them the spins need time to settle.
        simulation.run(if workload.steps > 1000 { 12 } else { 1 })?;
        assert!(workload.verify(&mut simulation).is_ok() && simulation.digest()? != start, "{}", workload.name);
    }
    Ok(())
}
