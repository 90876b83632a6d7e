//! The models that ship with Gridlark.

pub mod hydro;
pub mod stencils;

/// The rows of `gridlark bench`, quickest first.
pub const BENCHMARKS: &[&dyn gridlark_app::Benchmark] =
    &[&hydro::benchmark::SMALL, &stencils::benchmark::HEAT, &stencils::benchmark::WAVE, &hydro::benchmark::LARGE];
