//! Edge detection in images.

mod physics;

pub use physics::{Border, Pixel, model};
