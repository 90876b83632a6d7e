//! Edge detection in images.
//!
//! [`Command`] is the whole program. It reads an image, or draws a `scene`, and runs its `model`.

pub(crate) mod benchmark;
mod command;
mod input;
mod physics;
mod scene;

pub use command::Command;
pub use input::Input;
use physics::{Border, Pixel, model};
