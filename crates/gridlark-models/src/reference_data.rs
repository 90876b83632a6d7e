//! Other people's data, which some benchmarks run on. It is not distributed with Gridlark.

/// Names its folder.
pub const DATA_VARIABLE: &str = "GRIDLARK_REFERENCE_DATA";
