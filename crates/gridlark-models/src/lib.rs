//! The models that ship with Gridlark.
//!
//! The [`solar`] scheme is for use inside another program. The other models are run by the `gridlark` command. What only
//! that command needs is hidden here, and may change in any release.

mod checksums;
#[doc(hidden)]
pub mod convection;
mod fingerprint;
mod fortran_format;
mod fortran_numbers;
#[cfg(test)]
#[path = "../../../tests/support/fuzz.rs"]
mod fuzz;
#[doc(hidden)]
pub mod hydro;
mod input_error;
#[doc(hidden)]
pub mod julia;
#[doc(hidden)]
pub mod landslide;
#[doc(hidden)]
pub mod lu;
mod prepared;
mod reference_data;
mod small_file;
#[doc(hidden)]
pub mod sobel;
pub mod solar;
#[doc(hidden)]
pub mod stencils;
mod suite;

#[doc(hidden)]
pub use {
    input_error::InputError,
    prepared::{Field, Prepared},
};

/// The rows of `gridlark bench`, quickest first.
#[doc(hidden)]
pub const BENCHMARKS: &[&dyn gridlark_app::Benchmark] = &[
    &landslide::benchmark::SMALL,
    &julia::benchmark::SMALL,
    &sobel::benchmark::SMALL,
    &solar::benchmark::SOLAR,
    &lu::benchmark::SMALL,
    &hydro::benchmark::SMALL,
    &suite::benchmark::HEAT_SMALL,
    &suite::benchmark::ENSEMBLE,
    &suite::benchmark::CAHN_HILLIARD,
    &suite::benchmark::LIFE,
    &suite::benchmark::SHOT,
    &suite::benchmark::CHANNEL_STATS,
    &suite::benchmark::ELASTIC3D,
    &suite::benchmark::EULER3D,
    &stencils::benchmark::HEAT,
    &stencils::benchmark::WAVE,
    &convection::benchmark::PeriodicBox,
    &sobel::benchmark::LARGE,
    &hydro::benchmark::LARGE,
    &lu::benchmark::LARGE,
    &landslide::benchmark::LARGE,
    &julia::benchmark::LARGE,
];
