//! The models that ship with Gridlark.

pub mod hydro;
pub mod stencils;
