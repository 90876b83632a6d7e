//! The models that ship with Gridlark.

pub mod convection;
pub mod hydro;
pub mod julia;
pub mod landslide;
mod small_file;
pub mod sobel;
pub mod stencils;

/// The rows of `gridlark bench`, quickest first.
pub const BENCHMARKS: &[&dyn gridlark_app::Benchmark] = &[
    &hydro::benchmark::SMALL,
    &stencils::benchmark::HEAT,
    &stencils::benchmark::WAVE,
    &convection::benchmark::PeriodicBox,
    &hydro::benchmark::LARGE,
];
