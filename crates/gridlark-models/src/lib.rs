//! The models that ship with Gridlark, for use inside another program.
//!
//! The `gridlark` command is their usual face, and has the cellular automata too. What only it needs is hidden here.

mod checksums;
pub mod convection;
mod fingerprint;
mod fortran_format;
mod fortran_numbers;
#[cfg(test)]
#[path = "../../../tests/support/fuzz.rs"]
mod fuzz;
pub mod hydro;
mod input_error;
#[doc(hidden)]
pub mod julia;
#[doc(hidden)]
pub mod landslide;
pub mod lu;
mod small_file;
#[doc(hidden)]
pub mod sobel;
pub mod solar;
#[doc(hidden)]
pub mod stencils;

pub use input_error::InputError;

/// Names a folder of other people's data, which some benchmarks run on.
const DATA_VARIABLE: &str = "GRIDLARK_REFERENCE_DATA";

/// The rows of `gridlark bench`, quickest first.
#[doc(hidden)]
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
