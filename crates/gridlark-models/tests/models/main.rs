//! The models that ship, against known answers and on every device.

#[path = "../../../../tests/support/common.rs"]
mod common;
mod convection;
mod hydro;
mod lu;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod ranks;
mod solar;
mod stencils;
