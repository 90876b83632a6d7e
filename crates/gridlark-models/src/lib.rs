//! The models that ship with Gridlark.

mod checksums;
pub mod convection;
mod fingerprint;
mod fortran_numbers;
#[cfg(test)]
#[path = "../../../tests/support/fuzz.rs"]
mod fuzz;
pub mod hydro;
pub mod julia;
pub mod landslide;
pub mod lu;
mod small_file;
pub mod sobel;
pub mod solar;
pub mod stencils;

/// Names a folder of other people's data, which some benchmarks run on.
const DATA_VARIABLE: &str = "GRIDLARK_REFERENCE_DATA";

/// The rows of `gridlark bench`, quickest first.
pub const BENCHMARKS: &[&dyn gridlark_app::Benchmark] = &[
    &landslide::benchmark::SMALL,
    &julia::benchmark::SMALL,
    &sobel::benchmark::SMALL,
    &solar::benchmark::SOLAR,
    &lu::benchmark::SMALL,
    &hydro::benchmark::SMALL,
    &stencils::benchmark::HEAT,
    &stencils::benchmark::WAVE,
    &convection::benchmark::PeriodicBox,
    &sobel::benchmark::LARGE,
    &hydro::benchmark::LARGE,
    &lu::benchmark::LARGE,
    &landslide::benchmark::LARGE,
    &julia::benchmark::LARGE,
];
