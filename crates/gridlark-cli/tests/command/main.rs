//! The `gridlark` command, run as a user would run it. Most cases use the interpreter, which compiles nothing.

mod bad_input;
mod flags;
mod hydro;
mod sandbox;
