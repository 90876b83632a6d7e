//! The `gridlark` command, run as a user would run it. Most cases use the interpreter, which compiles nothing.

mod bad_input;
mod bench;
mod explain;
mod flags;
mod hydro;
mod sandbox;
mod tune;
