//! Pictures of Julia sets.
//!
//! [`Command`] is the whole program. Its flags give a `View`, and it runs that view's `model`.

pub(crate) mod benchmark;
mod command;
mod input;
mod physics;

pub use command::Command;
pub use input::Input;
use physics::{View, model};
